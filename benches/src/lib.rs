//! What the host and GPU benchmarks share: case files, inputs, a naive reference and the report.

pub mod algorithms;
mod case;
pub mod formulas;
mod inputs;
mod reference;
mod report;

pub use case::{Algorithm, Case, EPSILON, Formula, Op, Slice, read_cases};
pub use inputs::{Distribution, random_values};
pub use reference::check;
pub use report::{Arguments, Row, median, summary};

/// Runs `$body` with `$T` as the type of a case's `dtype` or `to`.
#[macro_export]
macro_rules! with_dtype {
    ($dtype:expr, $T:ident => $body:expr) => {
        if $dtype == tenspan::DType::U8 {
            type $T = u8;
            $body
        } else {
            $crate::with_float!($dtype, $T => $body)
        }
    };
}

/// The same where the case's operation takes only floats.
#[macro_export]
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        tenspan::dispatch!($dtype, $T: Float => $body).expect("parsing the case checked its type")
    };
}
