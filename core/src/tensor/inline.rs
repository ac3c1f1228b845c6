//! Small tensors that need no heap.

use core::ptr::NonNull;

use crate::shape::{ConstShape, MAX_RANK, each_axis};
use crate::view::accessors::{readers, writers};
use crate::view::{Raw, into_view};
use crate::{Const, DType, Element, Host, RowMajor};

/// A row-major tensor of constant shape that holds its elements as an array does.
///
/// It is an [`Element`](trait@Element) itself, stored as its nested arrays. By value it has the
/// operators and the algebra of [`small`](crate::small), and a reference to it is an
/// [`Expr`](crate::Expr).
///
/// ```
/// use tenspan::prelude::*;
///
/// const TURN: Inline<f32, shape![2, 2]> = Inline::matrix([[0.0, -1.0], [1.0, 0.0]]);
/// let back = (TURN.view().transpose() * 2.0).eval_inline()?;
/// assert_eq!(back.into_array(), [[0.0, 2.0], [-2.0, 0.0]]);
/// # Ok::<(), tenspan::Error>(())
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Inline<T: Element, S: ConstShape>(S::Array<T>);

impl<T: Element, S: ConstShape> Inline<T, S> {
    /// The tensor with these nested arrays as its elements.
    #[inline(always)]
    pub const fn new(elements: S::Array<T>) -> Self {
        Self(elements)
    }

    /// A tensor whose bytes are all zero.
    #[inline(always)]
    pub const fn zeros() -> Self {
        // SAFETY: any bytes are a valid element.
        Self(unsafe { core::mem::zeroed() })
    }

    /// A tensor with `value` everywhere.
    #[inline]
    pub fn full(value: T) -> Self {
        Self::from_fn(|_| value)
    }

    /// A tensor with `element(index)` at each index, called in row-major order.
    #[inline(always)]
    pub fn from_fn(mut element: impl FnMut(S::Index) -> T) -> Self {
        let mut tensor = Self::zeros();
        let slots = tensor.as_mut_slice();
        Self::each_index(|at, index| slots[at] = element(index));
        tensor
    }

    /// Calls `visit` with each row-major position and its index, in counted loops that unroll.
    #[inline(always)]
    pub(crate) fn each_index(mut visit: impl FnMut(usize, S::Index)) {
        let (extents, last) = (S::assume(|_| 0).values(), S::RANK.saturating_sub(1));
        let count = const { S::OUTLINE.count().expect("the size of the shape overflows") };
        let columns = if S::RANK == 0 { 1 } else { extents[last] };
        for row in 0..count.checked_div(columns).unwrap_or(0) {
            let (mut index, mut rest) = (S::Index::default(), row);
            each_axis!(back < last => {
                let axis = last - 1 - back;
                index.as_mut()[axis] = if axis == 0 { rest } else { rest % extents[axis] };
                rest /= extents[axis];
            });
            for column in 0..columns {
                if let Some(at) = index.as_mut().last_mut() {
                    *at = column;
                }
                visit(row * columns + column, index);
            }
        }
    }

    /// The elements as nested arrays, borrowed.
    #[inline(always)]
    pub const fn as_array(&self) -> &S::Array<T> {
        &self.0
    }

    /// The elements as nested arrays.
    #[inline(always)]
    pub const fn into_array(self) -> S::Array<T> {
        self.0
    }

    #[inline(always)]
    fn locate(elements: NonNull<S::Array<T>>) -> Raw<S, RowMajor, Host> {
        // An empty array has no size that would bound its other extents.
        const {
            let fits = match S::OUTLINE.extents() {
                Some(extents) => crate::layout::check::fits(extents, size_of::<T>()),
                None => false,
            };
            assert!(fits, "the size of the shape overflows");
        }
        Raw::new(elements.cast(), S::assume(|_| 0), &[0; MAX_RANK], ())
    }

    #[inline(always)]
    fn raw(&self) -> Raw<S, RowMajor, Host> {
        Self::locate(NonNull::from(&self.0))
    }

    #[inline(always)]
    fn raw_mut(&mut self) -> Raw<S, RowMajor, Host> {
        Self::locate(NonNull::from(&mut self.0))
    }
}

impl<T: Element, const N: usize> Inline<T, (Const<N>,)> {
    /// A tensor of rank 1 with these elements.
    #[inline(always)]
    pub const fn vector(elements: [T; N]) -> Self {
        Self(elements)
    }
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Inline<T, (Const<ROWS>, Const<COLUMNS>)> {
    /// A tensor of rank 2 with these rows.
    #[inline(always)]
    pub const fn matrix(rows: [[T; COLUMNS]; ROWS]) -> Self {
        Self(rows)
    }
}

// SAFETY: it is a transparent wrapper of an element, and adds no invariant.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element, S: ConstShape> Element for Inline<T, S> {
    const DTYPE: DType = S::Array::<T>::DTYPE;
}

impl<T: Element, S: ConstShape> Default for Inline<T, S> {
    fn default() -> Self {
        Self::zeros()
    }
}

readers!([S: ConstShape] Inline<T, S> => '_, RowMajor, Host);
writers!([S: ConstShape] Inline<T, S> => RowMajor, Host);
into_view!([S: ConstShape] &'a Inline<T, S> => S, RowMajor, Host: |self| self.view());
into_view!(mut [S: ConstShape] &'a mut Inline<T, S> => S, RowMajor, Host: |self| self.view_mut());
