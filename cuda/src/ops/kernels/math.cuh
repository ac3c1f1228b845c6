// The float functions that CUDA lacks, or has in a form that is too slow or loses tiny results.
#pragma once
#include "fits.cuh"
#include "functions.cuh"

// What rounding took from `a + b`.
template <class T> DEVICE T sum_error(T a, T b) {
    const T sum = a + b, from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
}

// `factor / (1 + exp(-y))`, for `y = high + low` with a tiny `low`.
template <class T> DEVICE T times_sigmoid(T factor, T high, T low) {
    // Far out, `exp(y)` is kept from turning subnormal until the factor is in.
    const bool is_far = high < T(-64);
    T small = exp(is_far ? high + T(64) : -fabs(high));
    small = fma(small, high < 0 ? low : -low, small);
    if (is_far) return factor * small * T(1.603810890548638e-28);
    return (high < 0 ? factor * small : factor) / (T(1) + small);
}

template <class T> DEVICE T sigmoid(T x) {
    const T small = exp(-fabs(x));
    return (x < 0 ? small : T(1)) / (T(1) + small);
}

template <class T> DEVICE T silu(T x) { return times_sigmoid(fmax(x, T(-800)), x, T(0)); }

// `x sigmoid(y)` with `y = x (linear + cubic x^2)`. An error in `y` is a relative one in the
// result, so each step carries its own along.
template <class T> DEVICE T gelu_tanh(T x) {
    constexpr f64 LINEAR = 1.5957691216057308, CUBIC = 0.07135481627260025;
    constexpr T linear = T(LINEAR), linear_low = T(LINEAR - linear - 9.96930880911092e-17);
    constexpr T cubic = T(CUBIC), cubic_low = T(CUBIC - cubic - 6.175149918155315e-19);
    const T factor = x < T(-23) ? T(-23) : x, a = fmin(factor, T(23));
    const T square = unfused_product(a, a), term = unfused_product(cubic, square);
    const T term_low = fma(cubic, square, -term) + cubic * fma(a, a, -square) + cubic_low * square;
    const T sum = term + linear, sum_low = sum_error(term, linear) + term_low + linear_low;
    const T y = unfused_product(a, sum);
    return times_sigmoid(factor, y, fma(a, sum_low, fma(a, sum, -y)));
}

// `x Phi(x)`, as `max(x, 0) - |x| Phi(-|x|)`. Half floats leave time for few instructions, so each
// does as much as it can: `root^2` is near `exp(-a^2 / 2 - 1)`, and `mend / -2` makes it exact.
DEVICE f32 gelu(f32 x) {
    constexpr f32 FOUR_LN_2 = 2.7725887f;
    const f32 a = fmin(fabs(x), 14.5f), square = fma(a, a, 2.0f);
    const f32 exponent = unfused_product(square, -1 / FOUR_LN_2), root = quick_exp2(exponent);
    const f32 mend = fma(a, a, -square) + fma(exponent, FOUR_LN_2, square);
    const f32 ratio = fits::tail_numerator(a) * quick_recip(fits::tail_denominator(a));
    return fma(ratio * mend * root * a, root, extreme<true>(x, -0.0f));
}

DEVICE f64 gelu(f64 x) {
    const f64 a = fmin(fabs(x), 38.75), square = unfused_product(a, a);
    const f64 ratio = fits::tail_numerator(a) / fits::tail_denominator(a);
    const f64 mended = fma(ratio, -0.5 * fma(a, a, -square), ratio);
    return fma(-a * mended, exp(-0.5 * square), x < 0 ? -0.0 : x);
}

template <class T> DEVICE T logaddexp(T a, T b) {
    const T greater = a > b ? a : b, lesser = a > b ? b : a;
    const T ratio = exp(lesser - greater), low = sum_error(lesser, -greater);
    // The gap between equal infinities is NaN, and an infinite gap has no low part.
    return lesser != lesser ? lesser : greater + log1p(low != low ? T(0) : fma(ratio, low, ratio));
}

// A quotient that was rounded up to a whole number leaves a remainder of the wrong sign.
template <class T> DEVICE T div_floor(T a, T b) {
    constexpr T LAST_COUNTED = T(1ull << (sizeof(T) == 4 ? 24 : 53));
    const T quotient = a / b, whole = floor(quotient), rest = fma(-whole, b, a);
    const bool is_over = quotient == whole && fabs(whole) <= LAST_COUNTED && (b < 0 ? rest > 0 : rest < 0);
    return is_over ? whole - 1 : whole;
}

template <class T> DEVICE T rem_floor(T a, T b) {
    const T rest = fmod(a, b);
    return copysign((b < 0 ? rest > 0 : rest < 0) ? rest + b : rest, b);
}

// Errors grow with each product, so these only go up to 4. An `f32` holds exponents up to 2^24.
template <class T> DEVICE T powi(T x, i32 n) {
    if (n < 0 || n > 4) return i64(T(n)) == n ? pow(x, T(n)) : T(pow(f64(x), f64(n)));
    const T square = x * x, even = n < 2 ? T(1) : n < 4 ? square : square * square;
    return unfused_product(even, n % 2 ? x : T(1));
}
