//! What the host and GPU benchmarks share: case files, inputs, a naive reference and the report.

mod case;
mod reference;
mod report;

pub use case::{Case, Op, Slice, read_cases};
pub use reference::{check, random_values};
pub use report::{Arguments, Row, median, summary};

/// Runs `$body` with `$T` as the type of a case's `dtype` or `to`.
#[macro_export]
macro_rules! with_dtype {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_dtype!(@ $dtype, $T, $body;
            U8 u8, F16 tenspan::f16, BF16 tenspan::bf16, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr; $($variant:ident $ty:ty),*) => {
        match $dtype {
            $(tenspan::DType::$variant => {
                type $T = $ty;
                $body
            })*
            other => unreachable!("a case cannot name {other}"),
        }
    };
}
