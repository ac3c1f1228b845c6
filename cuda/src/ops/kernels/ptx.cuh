// All inline assembly of the templates, so that the tests can put a CPU's twin in its place.
#pragma once

DEVICE f32 f16_to_f32(u16 bits) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
    return wide;
}

DEVICE u16 f32_to_f16(f32 value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// Adds the products of the four pairs of bytes. Before 12.3, NVRTC has no `__dp4a`.
DEVICE u32 dot_bytes(u32 a, u32 b, u32 sum) {
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

// Keeps the compiler from knowing the value.
DEVICE void hide(i32& value) { asm volatile("" : "+r"(value)); }

#if __CUDA_ARCH__ >= 800
DEVICE u16 f32_to_bf16(f32 value) {
    u16 bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// NaN wins, and -0 is less than 0.
DEVICE f32 max_or_nan(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE f32 min_or_nan(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// Starts to copy 16 aligned bytes from global to shared memory.
DEVICE void copy_async(char* to, const char* from) {
    const u32 address = __cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
}

DEVICE void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#endif

#if __CUDA_ARCH__ >= 900
// The two halves of a barrier for all threads of a cluster.
DEVICE void cluster_arrive() { asm volatile("barrier.cluster.arrive.aligned;" ::: "memory"); }
DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

// The same place in the shared memory of another block of the cluster.
template <class T> DEVICE T* in_block(T* address, u32 rank) {
    asm("mapa.u64 %0, %0, %1;" : "+l"(address) : "r"(rank));
    return address;
}
#endif

// One instruction each, within 2 last places and 1. Both flush subnormals to zero.
DEVICE f32 quick_exp2(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE f32 quick_recip(f32 x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
