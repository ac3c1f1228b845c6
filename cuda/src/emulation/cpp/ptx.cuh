// A twin of each function in the templates' `ptx.cuh`.
#pragma once

DEVICE f32 f16_to_f32(u16 bits) { return machine::from_half(bits); }
DEVICE u16 f32_to_f16(f32 value) { return machine::to_half(value); }

DEVICE u32 dot_bytes(u32 a, u32 b, u32 sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xff) * (b >> shift & 0xff);
    return sum;
}

DEVICE void hide(i32&) {}

#if __CUDA_ARCH__ >= 800
DEVICE u16 f32_to_bf16(f32 value) {
    const u32 bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

DEVICE f32 max_or_nan(f32 a, f32 b) { return a != a || a > b || (a == b && signbit(b)) ? a : b; }
DEVICE f32 min_or_nan(f32 a, f32 b) { return a != a || a < b || (a == b && signbit(a)) ? a : b; }

DEVICE void copy_async(char* to, const char* from) {
    const uint4 chunk = *reinterpret_cast<const uint4*>(from);
    // This write has the sanitizer check the address, and spoils a read that comes too early.
    uint4& place = *reinterpret_cast<uint4*>(to);
    place.x = place.y = place.z = place.w = machine::junk;
    machine::delay_copy(to, &chunk, sizeof chunk);
}

DEVICE void wait_for_copies() { machine::land_copies(); }
#endif

#if __CUDA_ARCH__ >= 900
DEVICE void cluster_arrive() { machine::cluster_arrive(); }
DEVICE void cluster_wait(CALLER) { machine::cluster_wait(site); }

template <class T> DEVICE T* in_block(T* address, u32 rank) { return (T*)machine::in_block(address, rank); }
#endif

DEVICE f32 flushed(f32 x) { return fabs(x) < 0x1p-126f ? copysign(0.0f, x) : x; }
DEVICE f32 quick_exp2(f32 x) { return flushed(exp2(x)); }
DEVICE f32 quick_recip(f32 x) { return flushed(1 / flushed(x)); }
