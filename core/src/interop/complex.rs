//! Complex numbers as elements.

use crate::{DType, Element, FieldType, StructType};

/// Describes `num_complex::Complex<T>`, with or without that crate.
#[allow(dead_code, reason = "not every feature uses it")]
#[repr(transparent)]
pub(super) struct Parts<T>([T; 2]);

#[allow(dead_code, reason = "not every feature uses it")]
impl<T: Element> Parts<T> {
    pub const DTYPE: DType = DType::Struct(&StructType::new::<Self>(
        "Complex",
        &[FieldType::new("re", T::DTYPE, 0), FieldType::new("im", T::DTYPE, size_of::<T>())],
    ));
}

// SAFETY: `Complex` is a `repr(C)` struct of `re` and `im`. Two fields of one type leave no padding.
#[cfg(feature = "num-complex-0_4")]
#[diagnostic::do_not_recommend]
unsafe impl<T: Element> Element for num_complex::Complex<T> {
    const DTYPE: DType = Parts::<T>::DTYPE;
}
