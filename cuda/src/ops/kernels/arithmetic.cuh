// Operations on widened values, by the rules of the core crate's `element/arithmetic.rs`.
#pragma once
#include "element.cuh"

namespace op {

// Integers are computed unsigned, where overflow is defined.
template <class T> using Wrapping = Either<IS_FLOAT<T>, T, Either<sizeof(T) == 8, u64, u32>>;

template <class T> DEVICE T Neg(T a) { return T(-Wrapping<T>(a)); }
template <class T> DEVICE T Not(T a) { return T(~a); }
DEVICE bool Not(bool a) { return !a; }

template <class T> DEVICE T Abs(T a) {
    if constexpr (IS_FLOAT<T>) return fabs(a);
    else if constexpr (IS_SIGNED<T>) return a < 0 ? Neg(a) : a;
    else return a;
}

template <class T> DEVICE T Sqrt(T a) { return sqrt(a); }
template <class T> DEVICE T Exp(T a) { return exp(a); }
template <class T> DEVICE T Ln(T a) { return log(a); }
template <class T> DEVICE T Tanh(T a) { return tanh(a); }
template <class T> DEVICE T Sigmoid(T a) { return T(1) / (T(1) + exp(-a)); }
template <class T> DEVICE T Sin(T a) { return sin(a); }
template <class T> DEVICE T Cos(T a) { return cos(a); }
template <class T> DEVICE T Floor(T a) { return floor(a); }
template <class T> DEVICE T Ceil(T a) { return ceil(a); }
template <class T> DEVICE T Round(T a) { return round(a); }

template <class T> DEVICE T Add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
template <class T> DEVICE T Sub(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
template <class T> DEVICE T Mul(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }
// These are never fused with a following addition, which would round otherwise than the host.
DEVICE f32 Mul(f32 a, f32 b) { return __fmul_rn(a, b); }
DEVICE f64 Mul(f64 a, f64 b) { return __dmul_rn(a, b); }

template <class T> DEVICE T Div(T a, T b) {
    if constexpr (IS_FLOAT<T>) return a / b;
    else return b == 0 ? T(0) : IS_SIGNED<T> && b == T(-1) ? Neg(a) : T(a / b);
}

template <class T> DEVICE T Rem(T a, T b) {
    if constexpr (IS_FLOAT<T>) return fmod(a, b);
    else return b == 0 || (IS_SIGNED<T> && b == T(-1)) ? T(0) : T(a % b);
}

template <class T> DEVICE T Pow(T a, T b) { return pow(a, b); }
template <class T> DEVICE T Min(T a, T b) { return a <= b || a != a ? a : b; }
template <class T> DEVICE T Max(T a, T b) { return a >= b || a != a ? a : b; }
template <class T> DEVICE T And(T a, T b) { return a & b; }
template <class T> DEVICE T Or(T a, T b) { return a | b; }
template <class T> DEVICE T Xor(T a, T b) { return a ^ b; }
template <class T> DEVICE T Shl(T a, T b) { return T(Wrapping<T>(a) << (b & (8 * sizeof(T) - 1))); }
template <class T> DEVICE T Shr(T a, T b) { return T(a >> (b & (8 * sizeof(T) - 1))); }

template <class T> DEVICE bool Eq(T a, T b) { return a == b; }
template <class T> DEVICE bool Ne(T a, T b) { return a != b; }
template <class T> DEVICE bool Lt(T a, T b) { return a < b; }
template <class T> DEVICE bool Le(T a, T b) { return a <= b; }
template <class T> DEVICE bool Gt(T a, T b) { return a > b; }
template <class T> DEVICE bool Ge(T a, T b) { return a >= b; }

template <class T> DEVICE T Select(bool mask, T yes, T no) { return mask ? yes : no; }
template <class T> DEVICE T Load(u64 address) { return *reinterpret_cast<const T*>(address); }

}  // namespace op
