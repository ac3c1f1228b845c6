// What the C++ bodies in the core crate's table of functions are written with.
#pragma once
#include "element.cuh"

// The `T` of a body, for elements of type `E`.
template <class E> using Computed = Either<SAME_TYPE<E, Mask>, u8, decltype(widen(E()))>;

// Integers are computed unsigned, where overflow is defined.
template <class T> using Wrapping = Either<sizeof(T) == 8, u64, u32>;

// The one divisor by which a division can overflow.
template <class T> DEVICE bool is_minus_one(T value) { return IS_SIGNED<T> && value == T(-1); }

template <class T> DEVICE T quotient(T a, T b) {
    return b == 0 ? T(0) : is_minus_one(b) ? T(-Wrapping<T>(a)) : T(a / b);
}

template <class T> DEVICE T leftover(T a, T b) { return b == 0 || is_minus_one(b) ? T(0) : T(a % b); }

// Whether a remainder shows that its quotient was rounded up.
template <class T> DEVICE bool differ_in_sign(T rest, T divisor) {
    return divisor > T(0) ? rest != 0 && !(rest > T(0)) : IS_SIGNED<T> && rest > T(0);
}

template <class T> DEVICE T wrapping_power(T base, T exponent) {
    // The powers of 1 and -1 depend on the lowest bit alone, which a negative exponent has too.
    if (exponent != 0 && !(exponent > T(0)) && base != 1 && !is_minus_one(base)) return 0;
    Wrapping<T> power = 1, square = base;
    for (Wrapping<T> bits = exponent; bits != 0; bits >>= 1, square *= square) {
        if (bits & 1) power *= square;
    }
    return T(power);
}

// Widening a half float may lose the sign of a NaN, so these take floats as they are stored.
template <class E> DEVICE bool has_sign(E value) {
    return bit_cast<Word<sizeof(E)>>(value) >> (8 * sizeof(E) - 1);
}

template <class E> DEVICE E next_after(E from, E toward) {
    typedef Word<sizeof(E)> Bits;
    const auto a = widen(from), b = widen(toward);
    if (!(a < b || a > b)) return a != a ? from : toward;
    if (a == 0) return bit_cast<E>(Bits(Bits(b < 0) << (8 * sizeof(E) - 1) | 1));
    return bit_cast<E>(Bits(bit_cast<Bits>(from) + ((a < b) == (a > 0) ? 1 : -1)));
}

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
