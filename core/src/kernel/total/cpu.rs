//! Totals on the host: one running sum for the whole launch, in the widest type.

use super::{Partials, count, element};
use crate::element::Arithmetic;
use crate::kernel::parameter::Address;
use crate::ops::map::{Kind, kinds::Add};
use crate::shape::ConstShape;
use crate::view::Raw;
use crate::{Element, Host, Layout, Number, Scalar};

pub type Sum<T> = <T as Arithmetic>::SumTotal;

/// # Safety
///
/// Both pointers lead to one value for each element of `S`, and nothing else uses the sums.
#[inline(always)]
pub unsafe fn add<T: Number, S: ConstShape>(sums: *mut Sum<T>, values: *const T) {
    for at in 0..const { count::<S>() } {
        // SAFETY: the caller's promise.
        unsafe { *sums.add(at) = Add::of(*sums.add(at), (*values.add(at)).cast()) };
    }
}

/// # Safety
///
/// `output` is host memory that is borrowed for writing.
#[inline(always)]
pub unsafe fn around<T: Number, S: ConstShape, L: Layout>(
    output: Raw<S, L, Host>,
    _: usize,
    _: Partials,
    inner: impl FnOnce(Address),
) {
    let mut array = S::Array::<Sum<T>>::zeroed();
    let sums = (&raw mut array).cast::<Sum<T>>();
    inner(Address(sums.cast()));
    for at in 0..const { count::<S>() } {
        // SAFETY: the array and the output have so many elements.
        unsafe { *element::<T, S, L>(output, at) = (*sums.add(at)).cast() };
    }
}
