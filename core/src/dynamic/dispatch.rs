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
        $crate::dispatch!(@numbers $dtype, $T, $body, "a number or a mask"; Mask $crate::Mask,)
    };
    ($dtype:expr, $T:ident: Number => $body:expr) => {
        $crate::dispatch!(@numbers $dtype, $T, $body, "a number";)
    };
    ($dtype:expr, $T:ident: Integer => $body:expr) => {
        $crate::dispatch!(@integers $dtype, $T, $body, "an integer";)
    };
    ($dtype:expr, $T:ident: Float => $body:expr) => {
        $crate::dispatch!(@match $dtype, $T, $body, "a float";
            F16 $crate::f16, BF16 $crate::bf16, F32 f32, F64 f64,)
    };
    (@numbers $dtype:expr, $T:ident, $body:expr, $class:literal; $($more:tt)*) => {
        $crate::dispatch!(@integers $dtype, $T, $body, $class;
            F16 $crate::f16, BF16 $crate::bf16, F32 f32, F64 f64, $($more)*)
    };
    (@integers $dtype:expr, $T:ident, $body:expr, $class:literal; $($more:tt)*) => {
        $crate::dispatch!(@match $dtype, $T, $body, $class;
            I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, $($more)*)
    };
    (@match $dtype:expr, $T:ident, $body:expr, $class:literal; $($variant:ident $ty:ty,)*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $ty;
                $crate::Result::Ok($body)
            })*
            dtype => $crate::Result::Err($crate::Error::UnsupportedDType {
                op: "dispatch",
                dtype,
                expected: $class,
            }),
        }
    };
}
