//! The table of elementwise functions. A row is all that a function needs.
//!
//! A row has the method, the type that stands for it, the arguments, `-> Mask` for a test, and the
//! bound on the element. After `=` comes the formula that the tests hold it to, unless they know the
//! function by its name.
//!
//! Then come its bodies, for `float`, `integer` or `both`: Rust for the host and for Rust kernels,
//! and C++ for the GPU's expressions. In both, `T` is the type that is computed in, which is `f32` for
//! a half float. Where that will not do, a `stored` body gets floats as they are, and C++ has
//! `stored_a` and `stored_b`.
//!
//! `ulps` is the most that a float result is off, in last places of `T`; with none it is the exact
//! result, rounded. After `of` comes a formula whose last place counts where it is the greater.
//! `reads_signs` marks a float body for which the sign of a NaN counts.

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
                    "quotient(a, b)";
            }
            rem Rem(a, b): Number {
                float: math::remainder(a, b), "fmod(a, b)";
                integer: if b.is_zero() || is_minus_one(b) { T::zero() } else { a % b },
                    "leftover(a, b)";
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
            /// -1, 0 or 1. Unlike `f32::signum`, this leaves both zeros as they are.
            signum Signum(a): Number {
                float: if a.abs() > T::zero() { T::one().copysign(a) } else { a },
                    "fabs(a) > 0 ? copysign(T(1), a) : a";
                integer: if a < T::zero() { !T::zero() } else { Ord::min(a, T::one()) },
                    "a > 0 ? 1 : a == 0 ? 0 : -1";
            }
            /// The size of each value with the sign of `other`.
            copysign Copysign(a, b): Float {
                float: a.copysign(b), "has_sign(stored_b) ? -fabs(a) : fabs(a)", reads_signs true;
            }
            /// The next value of the type in the direction of `other`, or `other` if they are equal.
            next_after NextAfter(a, b): Float {
                stored: next_after(a, b.cast()), "widen(next_after(stored_a, stored_b))";
            }

            /// Rounds down.
            floor Floor(a): Float { float: math::floor(a), "floor(a)"; }
            /// Rounds up.
            ceil Ceil(a): Float { float: math::ceil(a), "ceil(a)"; }
            /// Rounds toward zero.
            trunc Trunc(a): Float { float: math::trunc(a), "trunc(a)"; }
            /// Rounds to the nearest whole number, and halves away from zero.
            round Round(a): Float { float: math::round(a), "round(a)"; }
            /// Rounds to the nearest whole number, and halves to the even one, as NumPy's `round`.
            round_ties_even RoundTiesEven(a): Float { float: math::round_ties_even(a), "rint(a)"; }
            /// The quotient, rounded down, as Python's `//`. An integer divided by zero gives 0.
            div_floor DivFloor(a, b): Number {
                float: math::div_floor(a, b), "div_floor(a, b)", ulps 1;
                integer: if differ_in_sign(Rem::of(a, b), b) { a / b - T::one() } else { Div::of(a, b) },
                    "quotient(a, b) - differ_in_sign(leftover(a, b), b)";
            }
            /// What [`div_floor`](Self::div_floor) leaves, as Python's `%`. It has the sign of `other`.
            rem_floor RemFloor(a, b): Number {
                float: math::rem_floor(a, b), "rem_floor(a, b)";
                integer: if differ_in_sign(Rem::of(a, b), b) { a % b + b } else { Rem::of(a, b) },
                    "leftover(a, b) + (differ_in_sign(leftover(a, b), b) ? b : 0)";
            }

            /// `x * x`.
            square Square(a): Number = "a * a" {
                float: a * a, "unfused_product(a, a)";
                integer: a.wrapping_mul(&a), "Wrapping<T>(a) * Wrapping<T>(a)";
            }
            /// `1 / x`.
            recip Recip(a): Float = "1 / a" { float: T::one() / a, "T(1) / a"; }
            /// The square root.
            sqrt Sqrt(a): Float { float: math::sqrt(a), "sqrt(a)"; }
            /// `1 / sqrt(x)`.
            rsqrt Rsqrt(a): Float = "1 / sqrt(a)" { float: math::rsqrt(a), "rsqrt(a)", ulps 2; }
            /// `sqrt(x² + other²)`, with no overflow or underflow on the way.
            hypot Hypot(a, b): Float { float: math::hypot(a, b), "hypot(a, b)", ulps 3; }
            /// Each value to the power of `other`. Integers wrap, and are cut toward zero if
            /// `other` is negative.
            pow Pow(a, b): Number {
                float: math::powf(a, b), "pow(a, b)", ulps 4;
                integer: wrapping_power(a, b), "wrapping_power(a, b)";
            }
            /// Each value to the power of an `i32`. From 0 to 4 this only multiplies.
            powi Powi(a, b: i32): Float = "pow(a, b)" {
                stored: powi(a, b.cast()), "powi(a, b)", ulps 4;
            }

            /// `e` to the power of each value.
            exp Exp(a): Float { float: math::exp(a), "exp(a)", ulps 2; }
            /// `exp(x) - 1`, accurate near zero too.
            exp_m1 ExpM1(a): Float { float: math::exp_m1(a), "expm1(a)", ulps 3; }
            /// The natural logarithm.
            ln Ln(a): Float { float: math::ln(a), "log(a)", ulps 2; }
            /// `ln(1 + x)`, accurate near zero too.
            ln_1p Ln1p(a): Float { float: math::ln_1p(a), "log1p(a)", ulps 2; }
            /// The logarithm to base 2.
            log2 Log2(a): Float = "ln(a) / ln(2)" { float: math::log2(a), "log2(a)", ulps 2; }
            /// The logarithm to base 10.
            log10 Log10(a): Float = "ln(a) / ln(10)" { float: math::log10(a), "log10(a)", ulps 3; }
            /// `ln(exp(x) + exp(other))`, with no overflow on the way.
            logaddexp Logaddexp(a, b): Float = "maximum(a, b) + ln_1p(exp(-abs(a - b)))" {
                float: math::logaddexp(a, b), "logaddexp(a, b)", ulps 6 of "maximum(a, b)";
            }

            /// The sine of radians.
            sin Sin(a): Float { float: math::sin(a), "sin(a)", ulps 3; }
            /// The cosine of radians.
            cos Cos(a): Float { float: math::cos(a), "cos(a)", ulps 3; }
            /// The tangent of radians.
            tan Tan(a): Float { float: math::tan(a), "tan(a)", ulps 5; }
            /// The inverse sine, from -π/2 to π/2.
            asin Asin(a): Float { float: math::asin(a), "asin(a)", ulps 3; }
            /// The inverse cosine, from 0 to π.
            acos Acos(a): Float { float: math::acos(a), "acos(a)", ulps 3; }
            /// The inverse tangent, from -π/2 to π/2.
            atan Atan(a): Float { float: math::atan(a), "atan(a)", ulps 3; }
            /// The angle of the point whose y is this value and whose x is `other`, from -π to π.
            atan2 Atan2(a, b): Float { float: math::atan2(a, b), "atan2(a, b)", ulps 3; }
            /// The hyperbolic sine.
            sinh Sinh(a): Float { float: math::sinh(a), "sinh(a)", ulps 4; }
            /// The hyperbolic cosine.
            cosh Cosh(a): Float { float: math::cosh(a), "cosh(a)", ulps 3; }
            /// The hyperbolic tangent.
            tanh Tanh(a): Float { float: math::tanh(a), "tanh(a)", ulps 3; }
            /// The inverse hyperbolic sine.
            asinh Asinh(a): Float { float: math::asinh(a), "asinh(a)", ulps 4; }
            /// The inverse hyperbolic cosine.
            acosh Acosh(a): Float { float: math::acosh(a), "acosh(a)", ulps 4; }
            /// The inverse hyperbolic tangent.
            atanh Atanh(a): Float { float: math::atanh(a), "atanh(a)", ulps 4; }

            /// The error function.
            erf Erf(a): Float { float: math::erf(a), "erf(a)", ulps 3; }
            /// `1 / (1 + exp(-x))`.
            sigmoid Sigmoid(a): Float = "1 / (1 + exp(-a))" {
                float: math::sigmoid(a), "sigmoid(a)", ulps 5;
            }
            /// `x * sigmoid(x)`, also called swish.
            silu Silu(a): Float = "a / (1 + exp(-a))" { float: math::silu(a), "silu(a)", ulps 6; }
            /// `x` times the standard normal distribution function: the exact form of GELU.
            gelu Gelu(a): Float = "a * erfc(-a / sqrt(2)) / 2" {
                float: math::gelu(a), "gelu(a)", ulps 12;
            }
            /// GELU as GPT-2 has it: `x (1 + tanh(√(2 / π) (x + 0.044715 x³))) / 2`.
            gelu_tanh GeluTanh(a): Float = "a / (1 + exp(-sqrt(8 / pi) * (a + 0.044715 * a * a * a)))" {
                float: math::gelu_tanh(a), "gelu_tanh(a)", ulps 6;
            }

            /// Whether each value is NaN.
            is_nan IsNan(a) -> Mask: Float { float: a.is_nan(), "a != a"; }
            /// Whether each value is an infinity.
            is_infinite IsInfinite(a) -> Mask: Float { float: a.is_infinite(), "isinf(a)"; }
            /// Whether each value is neither an infinity nor NaN.
            is_finite IsFinite(a) -> Mask: Float { float: a.is_finite(), "isfinite(a)"; }
            /// Whether the sign bit is set, as it is in `-0.0`.
            is_sign_negative IsSignNegative(a) -> Mask: Float {
                float: a.is_sign_negative(), "has_sign(stored_a)", reads_signs true;
            }
            /// Whether the sign bit is clear, as it is in `0.0`.
            is_sign_positive IsSignPositive(a) -> Mask: Float {
                float: a.is_sign_positive(), "!has_sign(stored_a)", reads_signs true;
            }

            /// The smaller of each pair. NaN wins, and `-0.0` is less than `0.0`.
            minimum Minimum(a, b): Scalar {
                float: math::minimum(a, b), "extreme<false>(a, b)";
                integer: Ord::min(a, b), "extreme<false>(a, b)";
            }
            /// The larger of each pair. NaN wins, and `0.0` is greater than `-0.0`.
            maximum Maximum(a, b): Scalar {
                float: math::maximum(a, b), "extreme<true>(a, b)";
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
