//! The table of functions and the approximate forms, as kernels.

#![forbid(unsafe_code)]

use tenspan::backend::Function;
use tenspan::kernel::{Item, Math, Slot};
use tenspan::{f16, kernel, shape};

macro_rules! table {
    ($($name:ident $T:ty),*) => {$(
        /// Applies the function in row `row` to `a` and `b`, for which `wide` stands in: it can
        /// hold a count too.
        #[kernel]
        pub fn $name(
            row: u32,
            wide: Item<f64, shape![_]>,
            b: Item<$T, shape![_]>,
            mut a: Slot<$T, shape![_]>,
        ) {
            *a = match Function::ALL[row as usize] {
                // A conversion on a GPU drops the sign of a NaN.
                Function::Copysign => Math::copysign(*a, *b),
                function => function.of(*a, *wide),
            };
        }
    )*};
}

table!(table_f16 f16, table_f32 f32, table_f64 f64);

/// The highest bits of `|x|` and of `-|x|`, for which the compiler counts on the sign.
#[kernel]
pub fn signs(x: Item<f64, shape![_]>, y: Item<f32, shape![_]>, mut out: Slot<[u32; 4], shape![_]>) {
    let (x, y) = (Math::abs(*x), Math::abs(*y));
    let high = |x: f64| (x.to_bits() >> 52) as u32;
    *out = [high(x), high(-x), y.to_bits() >> 23, (-y).to_bits() >> 23];
}

macro_rules! approximate {
    ($($name:ident)*) => {
        /// The functions of [`approximate`], in order.
        pub const APPROXIMATE: [&str; 12] = [$(stringify!($name)),*];

        /// Applies each approximate form.
        #[kernel]
        pub fn approximate(x: Item<f32, shape![_]>, mut out: Slot<[f32; 12], shape![_]>) {
            *out = [$(Math::$name(*x)),*];
        }
    };
}

approximate! {
    exp_approx exp2_approx ln_approx recip_approx sqrt_approx rsqrt_approx sin_approx cos_approx
    tanh_approx sigmoid_approx silu_approx gelu_tanh_approx
}

/// Applies the functions that tiles repeat most, which must stay a few instructions long.
#[kernel]
pub fn short(a: f32, b: f32, mut out: Slot<[f32; 10], shape![]>) {
    *out = [
        Math::maximum(a, b),
        Math::minimum(a, b),
        Math::copysign(a, b),
        Math::abs(a),
        Math::sqrt(a),
        Math::floor(a),
        Math::ceil(a),
        Math::trunc(a),
        Math::round_ties_even(a),
        Math::exp(a),
    ];
}
