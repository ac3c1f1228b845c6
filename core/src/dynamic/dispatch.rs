//! From a run-time element type to generic code.

/// Evaluates an expression with a type name bound to the element type that a
/// [`DType`](crate::DType) describes.
///
/// The bound is `Scalar`, `Number`, `Integer` or `Float`. The expression is compiled once for each
/// type within it. The result is `Ok` of its value, or an error for any other dtype.
///
/// ```
/// use tenspan::dynamic::DynView;
/// use tenspan::{DType, Number, Result, Strided, dispatch, shape};
///
/// fn total<T: Number>(values: DynView) -> Result<f64> {
///     let values = values.typed::<T, shape![_], Strided>()?;
///     Ok(values.iter().map(|value| value.cast::<f64>()).sum())
/// }
///
/// let values = DynView::from_bytes(DType::I8, &[3], &[1, 2, 255])?;
/// assert_eq!(dispatch!(values.dtype(), T: Number => total::<T>(values)?)?, 2.0);
///
/// let refused = dispatch!(values.dtype(), T: Float => total::<T>(values)?).unwrap_err();
/// assert_eq!(refused.to_string(), "dispatch: the element type i8 is not a float");
/// # Ok::<(), tenspan::Error>(())
/// ```
#[macro_export]
macro_rules! dispatch {
    ($dtype:expr, $T:ident: Scalar => $body:expr) => {
        $crate::__dtype_rows!(
            Scalar => [$crate::dispatch] @($dtype, $T, $body, "a number or a mask")
        )
    };
    ($dtype:expr, $T:ident: Number => $body:expr) => {
        $crate::__dtype_rows!(Number => [$crate::dispatch] @($dtype, $T, $body, "a number"))
    };
    ($dtype:expr, $T:ident: Integer => $body:expr) => {
        $crate::__dtype_rows!(Integer => [$crate::dispatch] @($dtype, $T, $body, "an integer"))
    };
    ($dtype:expr, $T:ident: Float => $body:expr) => {
        $crate::__dtype_rows!(Float => [$crate::dispatch] @($dtype, $T, $body, "a float"))
    };
    (
        @($dtype:expr, $T:ident, $body:expr, $expected:literal)
        $(($variant:ident, $ty:ty, $($rest:tt)*))*
    ) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $ty;
                $crate::Result::Ok($body)
            })*
            // Other crates must have this arm. Each type within the bound has its own above.
            dtype => $crate::Result::Err($crate::Error::UnsupportedDType {
                op: "dispatch",
                dtype,
                expected: $expected,
            }),
        }
    };
}
