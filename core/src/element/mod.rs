//! What a tensor can hold.

mod arithmetic;
mod branchless;
mod byte_floats;
mod dtype;
mod mask;
pub(crate) mod math;
mod number;
#[cfg(target_arch = "nvptx64")]
mod nvptx;
mod order;
mod padding;
mod table;
#[cfg(test)]
mod tests;

use core::marker::PhantomData;

pub use arithmetic::{Arithmetic, Body, Whole, round_to_odd};
pub use dtype::{ArrayType, Class, DType, FieldType, Form, ScalarType, StructType};
pub use mask::Mask;
pub use math::Real;
pub use number::{Bits, Float, Integer, Number, Scalar};
pub use order::Keyed;
pub use padding::padding_after;
pub(crate) use table::match_dtype;
pub use table::{dtype_rows, for_each_dtype};

/// Plain data that a tensor can hold, on the host or on a device.
///
/// Numbers, [`Mask`], arrays of elements and [`Inline`](crate::Inline) tensors are elements.
/// For a struct, derive it:
///
/// ```
/// use tenspan::Element;
///
/// #[derive(Element, Clone, Copy)]
/// #[repr(C)]
/// struct Rgb { r: u8, g: u8, b: u8 }
///
/// assert_eq!((Rgb::DTYPE.size(), Rgb::B.offset()), (3, 2));
/// ```
///
/// # Safety
///
/// The type has a C layout with no padding, any bytes are a valid value of it, it holds no pointer
/// and no interior mutability, and `DTYPE` states its size, alignment and fields truly.
///
/// A generic type may have padding for some arguments, if `DTYPE` then fails to compile. So code
/// that reads an element's bytes must name its `DTYPE`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the element of a tensor",
    label = "not plain data with a C layout",
    note = "elements are fixed-width numbers, `Mask` (in place of `bool`), arrays of elements, and \
            structs with `#[derive(Element)]`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// The run-time description of this type.
    const DTYPE: DType;

    /// The value whose bytes are all zero.
    fn zeroed() -> Self {
        // SAFETY: any bytes are a valid value of an element.
        unsafe { core::mem::zeroed() }
    }
}

// SAFETY: an array lays its elements end to end with no padding, and adds no invariant to them.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const DTYPE: DType = DType::Array(&ArrayType::new(T::DTYPE, N));
}

/// The bytes of one element.
pub fn bytes_of<T: Element>(value: &T) -> &[u8] {
    let size = const { T::DTYPE.size() };
    // SAFETY: an element whose `DTYPE` compiles has that size and no padding, so all of its bytes
    // are initialised. It has no interior mutability, so they stay as they are while it is borrowed.
    unsafe { core::slice::from_raw_parts(core::ptr::from_ref(value).cast(), size) }
}

/// Names a field of type `F` in the struct `T`.
///
/// `#[derive(Element)]` gives a struct one constant of this type for each field, as visible as the
/// field: `Point::X` for `x`, and `Pair::FIELD_0` in a tuple struct.
pub struct Field<T, F> {
    offset: usize,
    types: PhantomData<fn(T) -> F>,
}

impl<T: Element, F: Element> Field<T, F> {
    /// The field that starts `offset` bytes into a `T`.
    ///
    /// # Panics
    ///
    /// If an `F` at that offset is misaligned or does not lie inside a `T`.
    #[track_caller]
    pub const fn at(offset: usize) -> Self {
        // Through `DTYPE`, which rules out padding.
        let (whole, part) = const { (T::DTYPE.size(), F::DTYPE.size()) };
        assert!(
            offset <= whole && part <= whole - offset,
            "the field does not lie inside its struct"
        );
        assert!(
            offset.is_multiple_of(align_of::<F>()) && align_of::<F>() <= align_of::<T>(),
            "the field is misaligned"
        );
        Self { offset, types: PhantomData }
    }

    /// Where the field starts, in bytes.
    pub const fn offset(self) -> usize {
        self.offset
    }
}

impl<T, F> Clone for Field<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F> Copy for Field<T, F> {}
