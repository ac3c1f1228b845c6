//! Dot, cross and outer products, and lengths.

use core::borrow::Borrow;

use super::scalars::{each, mul, sub, sum, wide_mul};
use super::{AsInline, Matrix, Vector};
use crate::kernel::Math;
use crate::shape::ConstShape;
use crate::{Const, Float, Inline, Number, Scalar};

impl<T: Number, const N: usize> Vector<T, N> {
    /// The sum of the products of the elements. Half floats accumulate in `f32`, and integers wrap.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn dot(&self, other: impl AsInline<T, (Const<N>,)>) -> T {
        let other = other.packed();
        let (a, b) = (self.as_array(), other.borrow().as_array());
        sum(N, |at| wide_mul(a[at], b[at])).cast()
    }

    /// The matrix whose element `[i, j]` is `self[i] * other[j]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn outer<const M: usize>(&self, other: impl AsInline<T, (Const<M>,)>) -> Matrix<T, N, M> {
        let other = other.packed();
        let (a, b) = (self.as_array(), other.borrow().as_array());
        Matrix::<T, N, M>::from_fn(|[row, column]| mul(a[row], b[column]))
    }
}

impl<T: Number> Vector<T, 3> {
    /// The right-handed cross product.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn cross(&self, other: impl AsInline<T, (Const<3>,)>) -> Self {
        let other = other.packed();
        let (a, b) = (self.as_array(), other.borrow().as_array());
        let minor = |i: usize, j: usize| sub(wide_mul(a[i], b[j]), wide_mul(a[j], b[i])).cast();
        Self::vector([minor(1, 2), minor(2, 0), minor(0, 1)])
    }
}

impl<T: Float, S: ConstShape> Inline<T, S> {
    /// The Euclidean norm of a vector, or the Frobenius norm of a matrix. It is right even where
    /// the squares overflow or vanish.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn magnitude(&self) -> T {
        magnitude::<T, T::Accumulator>(self.as_slice()).cast()
    }

    /// The sum of the squares of the elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn magnitude_squared(&self) -> T {
        let values = self.as_slice();
        sum(values.len(), |at| wide_mul(values[at], values[at])).cast()
    }

    /// This tensor divided by its magnitude, or `None` if that is zero, infinite or NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn normalised(&self) -> Option<Self> {
        normalised::<T, T::Accumulator, S>(self)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn normalised<T: Float, W: Float, S: ConstShape>(values: &Inline<T, S>) -> Option<Inline<T, S>> {
    let length: W = magnitude(values.as_slice());
    let is_usable = length > W::zero() && length.is_finite();
    is_usable.then(|| each(values, |value| (value.cast::<W>() / length).cast()))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn magnitude<T: Float, W: Float>(values: &[T]) -> W {
    let scaled_squares = |scale: W| {
        sum(values.len(), |at| {
            let value = values[at].cast::<W>() * scale;
            value * value
        })
    };
    let (squares, least) = (scaled_squares(W::one()), W::min_positive_value() / W::epsilon());
    if squares >= least && squares.is_finite() {
        return Math::sqrt(squares);
    }
    // A power of two, so scaling is exact. It takes the squares of all values that count into range.
    let exponent = if size_of::<W>() == 8 { 600 } else { 90 };
    let step: W = f64::from_bits((1023 + exponent) << 52).cast();
    let scale = if squares < least { step } else { step.recip() };
    Math::sqrt(scaled_squares(scale)) / scale
}
