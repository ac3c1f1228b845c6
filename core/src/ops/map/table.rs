//! The table of elementwise functions. A row is all that a function needs.
//!
//! A row has the method, the type that stands for it, the arguments, `-> Mask` for a test, and the
//! bound on the element. Then come its bodies, for `float`, `integer` or `both`: Rust for the host,
//! and a C++ expression for the GPU. In both, `T` is the type that is computed in, which is `f32`
//! for a half float. `ulps` is the most that a float result is off, in last places of `T`; with
//! none it is the exact result, rounded.

/// Gives all rows to a macro.
macro_rules! function_rows {
    ($callback:ident) => { $callback! {
        operators {
            neg Neg(a): Number { float: -a, "-a"; integer: a.wrapping_neg(), "-Wrapping<T>(a)"; }
            not Not(a): Bits { integer: !a, "~a"; }
            add Add(a, b): Number {
                float: a + b, "a + b";
                integer: a.wrapping_add(&b), "Wrapping<T>(a) + Wrapping<T>(b)";
            }
            sub Sub(a, b): Number {
                float: a - b, "a - b";
                integer: a.wrapping_sub(&b), "Wrapping<T>(a) - Wrapping<T>(b)";
            }
            mul Mul(a, b): Number {
                float: a * b, "unfused_product(a, b)";
                integer: a.wrapping_mul(&b), "Wrapping<T>(a) * Wrapping<T>(b)";
            }
            div Div(a, b): Number {
                float: a / b, "a / b";
                integer: if b.is_zero() { b } else if is_minus_one(b) { a.wrapping_neg() } else { a / b },
                    "b == 0 ? T(0) : is_minus_one(b) ? T(-Wrapping<T>(a)) : T(a / b)";
            }
            rem Rem(a, b): Number {
                float: a % b, "fmod(a, b)";
                integer: if b.is_zero() || is_minus_one(b) { T::zero() } else { a % b },
                    "b == 0 || is_minus_one(b) ? T(0) : T(a % b)";
            }
            bitand BitAnd(a, b): Bits { integer: a & b, "a & b"; }
            bitor BitOr(a, b): Bits { integer: a | b, "a | b"; }
            bitxor BitXor(a, b): Bits { integer: a ^ b, "a ^ b"; }
            shl Shl(a, b): Integer {
                integer: shift_count(b).map_or(T::zero(), |count| a << count),
                    "is_shift(b) ? Wrapping<T>(a) << b : 0";
            }
            shr Shr(a, b): Integer {
                integer: shift_count(b).map_or(a >> (8 * size_of::<T>() - 1) >> 1, |count| a >> count),
                    "is_shift(b) ? a >> b : a >> (8 * sizeof(T) - 1) >> 1";
            }
        }
        methods {
            /// The absolute value. The lowest signed integer stays as it is.
            abs Abs(a): Number {
                float: a.abs(), "fabs(a)";
                integer: if a < T::zero() { a.wrapping_neg() } else { a },
                    "a < T(1) ? T(-Wrapping<T>(a)) : a";
            }
            /// `1 / x`.
            recip Recip(a): Float { float: T::one() / a, "T(1) / a"; }
            /// The square root.
            sqrt Sqrt(a): Float { float: a.sqrt(), "sqrt(a)"; }
            /// `e` to the power of each value.
            exp Exp(a): Float { float: math::exp(a), "exp(a)", ulps 2; }
            /// The natural logarithm.
            ln Ln(a): Float { float: math::ln(a), "log(a)", ulps 2; }
            /// The hyperbolic tangent.
            tanh Tanh(a): Float { float: math::tanh(a), "tanh(a)", ulps 2; }
            /// `1 / (1 + exp(-x))`.
            sigmoid Sigmoid(a): Float {
                float: T::one() / (T::one() + math::exp(-a)), "T(1) / (T(1) + exp(-a))", ulps 4;
            }
            /// The sine of radians.
            sin Sin(a): Float { float: math::sin(a), "sin(a)", ulps 2; }
            /// The cosine of radians.
            cos Cos(a): Float { float: math::cos(a), "cos(a)", ulps 2; }
            /// Rounds down.
            floor Floor(a): Float { float: a.floor(), "floor(a)"; }
            /// Rounds up.
            ceil Ceil(a): Float { float: a.ceil(), "ceil(a)"; }
            /// Rounds to the nearest whole number, and halves away from zero.
            round Round(a): Float { float: a.round(), "round(a)"; }
            /// Each value to the power of `other`.
            pow Pow(a, b): Float { float: a.powf(b), "pow(a, b)", ulps 4; }
            /// The smaller of each pair. NaN wins, and `-0.0` is less than `0.0`.
            minimum Minimum(a, b): Scalar {
                float: if (a < b) | a.is_nan() | (a == b) & a.is_sign_negative() { a } else { b },
                    "extreme<false>(a, b)";
                integer: Ord::min(a, b), "extreme<false>(a, b)";
            }
            /// The larger of each pair. NaN wins, and `0.0` is greater than `-0.0`.
            maximum Maximum(a, b): Scalar {
                float: if (a > b) | a.is_nan() | (a == b) & b.is_sign_negative() { a } else { b },
                    "extreme<true>(a, b)";
                integer: Ord::max(a, b), "extreme<true>(a, b)";
            }
            /// `==` on each pair.
            equal Equal(a, b) -> Mask: Scalar { both: a == b, "a == b"; }
            /// `!=` on each pair.
            not_equal NotEqual(a, b) -> Mask: Scalar { both: a != b, "a != b"; }
            /// `<` on each pair.
            less Less(a, b) -> Mask: Scalar { both: a < b, "a < b"; }
            /// `<=` on each pair.
            less_equal LessEqual(a, b) -> Mask: Scalar { both: a <= b, "a <= b"; }
            /// `>` on each pair.
            greater Greater(a, b) -> Mask: Scalar { both: a > b, "a > b"; }
            /// `>=` on each pair.
            greater_equal GreaterEqual(a, b) -> Mask: Scalar { both: a >= b, "a >= b"; }
        }
    }};
}

pub(crate) use function_rows;
