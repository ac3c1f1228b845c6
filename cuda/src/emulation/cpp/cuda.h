// The keywords and intrinsics of CUDA C++ that the templates use, for g++.
//
// It includes no standard header, which would take longer to compile than most kernels.
#pragma once
#include "atomics.h"
#include "libm.h"
#include "machine.h"

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())
#define memcpy __builtin_memcpy

// These stand between `void` and a kernel's name. Each ends that declaration, notes its number and
// starts another, so only one kernel of a source may have them.
#define NOTE(name, number) unused(); template <> constexpr unsigned machine::name<void> = number; extern "C" void
#define __launch_bounds__(threads, ...) NOTE(THREAD_BOUND, threads)
#define __cluster_dims__(blocks, ...) NOTE(CLUSTER_BLOCKS, blocks)

struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };

// Barriers, shuffles and votes. Each knows where it was called, for the scheduler's messages.

#define CALLER machine::Site site = {__builtin_FILE(), __builtin_LINE()}

inline void __syncthreads(CALLER) { machine::sync_block(false, site); }
inline int __syncthreads_count(bool vote, CALLER) { return machine::sync_block(vote, site); }
inline int __syncthreads_or(bool vote, CALLER) { return machine::sync_block(vote, site) != 0; }
inline int __syncthreads_and(bool vote, CALLER) { return machine::sync_block(!vote, site) == 0; }
inline unsigned __activemask(CALLER) { return machine::active_lanes(site); }

inline void __syncwarp(unsigned mask = ~0u, CALLER) {
    machine::sync_warp(machine::WarpOp::Sync, mask, 0, 0, site);
}

inline unsigned __ballot_sync(unsigned mask, bool vote, CALLER) {
    return machine::sync_warp(machine::WarpOp::Ballot, mask, vote, 0, site);
}

inline bool __any_sync(unsigned mask, bool vote, CALLER) { return __ballot_sync(mask, vote, site); }
inline bool __all_sync(unsigned mask, bool vote, CALLER) { return !__ballot_sync(mask, !vote, site); }

template <class T> unsigned __match_any_sync(unsigned mask, T value, CALLER) {
    static_assert(sizeof value <= sizeof(machine::Bits));
    machine::Bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    return machine::sync_warp(machine::WarpOp::Match, mask, bits, 0, site);
}

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32, CALLER) {
    static_assert(sizeof value <= sizeof(machine::Bits));
    machine::Bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    const unsigned lane = (machine::thread % 32 & -width) | (source & (width - 1));
    bits = machine::sync_warp(machine::WarpOp::Shuffle, mask, bits, lane, site);
    memcpy(&value, &bits, sizeof value);
    return value;
}

// A lane may read from an earlier group of `width` lanes, but not from a later one.
template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32, CALLER) {
    const int lane = machine::thread % 32, source = lane ^ (flip & 31);
    return __shfl_sync(mask, value, source <= (lane | (width - 1)) ? source : lane, 32, site);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32, CALLER) {
    const unsigned lane = machine::thread % width;
    return __shfl_sync(mask, value, by <= lane ? lane - by : lane, width, site);
}

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32, CALLER) {
    const unsigned lane = machine::thread % width;
    return __shfl_sync(mask, value, by < width - lane ? lane + by : lane, width, site);
}

// Integers.

template <class A, class B> auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> auto max(A a, B b) { return a > b ? a : b; }

inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __popcll(machine::Bits word) { return __builtin_popcountll(word); }
inline int __clz(int word) { return word ? __builtin_clz(word) : 32; }
inline int __clzll(long long word) { return word ? __builtin_clzll(word) : 64; }
inline int __ffs(int word) { return __builtin_ffs(word); }
inline int __ffsll(long long word) { return __builtin_ffsll(word); }
inline unsigned __umulhi(unsigned a, unsigned b) { return machine::Bits(a) * b >> 32; }

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return (machine::Bits(high) << 32 | low) >> by % 32;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
    return (machine::Bits(high) << 32 | low) << min(by, 32u) >> 32;
}

inline unsigned __vminu2(unsigned a, unsigned b) { return min(a >> 16, b >> 16) << 16 | min(a & 0xffff, b & 0xffff); }
inline unsigned __vmaxu2(unsigned a, unsigned b) { return max(a >> 16, b >> 16) << 16 | max(a & 0xffff, b & 0xffff); }

// Conversions.

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }

inline float __double2float_rz(double value) { return machine::toward_zero(value); }
inline float __ll2float_rz(long long value) { return machine::toward_zero(value); }
inline float __ull2float_rz(machine::Bits value) { return machine::toward_zero(value); }

// They saturate. What NaN gives differs among the instructions, so a template must not rely on it.
#define TRUNCATION(name, To, lowest, highest)                       \
    inline To __double2##name##_rz(double value) {                  \
        if (value != value) return machine::junk;                   \
        if (value <= double(lowest)) return lowest;                 \
        return value >= double(highest) ? highest : (To)value;      \
    }                                                               \
    inline To __float2##name##_rz(float value) { return __double2##name##_rz(value); }

TRUNCATION(int, int, -__INT_MAX__ - 1, __INT_MAX__)
TRUNCATION(uint, unsigned, 0, ~0u)
TRUNCATION(ll, long long, -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__)
TRUNCATION(ull, unsigned long long, 0, ~0ull)
#undef TRUNCATION

namespace machine {

template <class> constexpr unsigned THREAD_BOUND = 1024;
template <class> constexpr unsigned CLUSTER_BLOCKS = 1;

template <class T> T*& dynamic_as(T (*)[1]) { return reinterpret_cast<T*&>(dynamic_shared); }

template <int... AT> struct Places {
    template <auto RUN, class... Parameter> static void call(const char* const* parameters) {
        RUN(*reinterpret_cast<const Parameter*>(parameters[AT])...);
    }
};

template <auto RUN, class Late = void, class... Parameter> constexpr Entry entry_of(void (*)(Parameter...)) {
    constexpr int COUNT = sizeof...(Parameter);
    constexpr auto call = Places<__integer_pack(COUNT)...>::template call<RUN, Parameter...>;
    return {call, THREAD_BOUND<Late>, CLUSTER_BLOCKS<Late>, COUNT, {sizeof(Parameter)...}};
}

}  // namespace machine
