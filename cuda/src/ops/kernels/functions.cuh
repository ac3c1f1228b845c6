// What the C++ bodies in the core crate's table of functions are written with.
#pragma once
#include "element.cuh"

// Integers are computed unsigned, where overflow is defined.
template <class T> using Wrapping = Either<sizeof(T) == 8, u64, u32>;

// The one divisor by which a division can overflow.
template <class T> DEVICE bool is_minus_one(T value) { return IS_SIGNED<T> && value == T(-1); }

// Whether a shift by `count` is not negative and leaves a bit.
template <class T> DEVICE bool is_shift(T count) { return Wrapping<T>(count) < 8 * sizeof(T); }

// Never fused with a following addition, which would round otherwise than the host.
DEVICE f32 unfused_product(f32 a, f32 b) { return __fmul_rn(a, b); }
DEVICE f64 unfused_product(f64 a, f64 b) { return __dmul_rn(a, b); }

// The greater value, or the lesser. NaN wins, and -0 is less than 0.
template <bool GREATEST, class T> DEVICE T extreme(T a, T b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (SAME_TYPE<T, f32>) return GREATEST ? max_or_nan(a, b) : min_or_nan(a, b);
#endif
    bool wins = GREATEST ? a > b : a < b;
    if constexpr (IS_FLOAT<T>) wins |= a != a || (a == b && signbit(GREATEST ? b : a));
    return wins ? a : b;
}
