//! Arithmetic on extents and strides, done in types so that it works at any size on stable Rust.

use core::fmt;
use core::marker::PhantomData;

use super::dim::{Dim, sealed};
use crate::choice::{Choice, Yes};
use crate::element::Element;

/// A number that a type stands for.
pub trait Formula: 'static {
    const VALUE: usize;
}

/// A constant extent that is the result of arithmetic on other constants.
///
/// Spell one with [`Sum`], [`Difference`], [`Product`], [`Quotient`] or [`Remainder`]. It is
/// compared with other constants when the program is built, and `into_shape` turns it into the
/// equal [`Const`](super::Const).
#[repr(transparent)]
pub struct Computed<F>(PhantomData<fn() -> F>);

impl<F: Formula> sealed::Sealed for Computed<F> {}
#[diagnostic::do_not_recommend]
impl<F: Formula> Dim for Computed<F> {
    const STATIC: Option<usize> = Some(F::VALUE);
    type IsStatic = Yes;
    type Resized = usize;
    type Along<Old: Dim> = Self;
    type Array<T: crate::Element> = [T; 0];

    #[inline(always)]
    fn get(self) -> usize {
        F::VALUE
    }

    #[inline(always)]
    fn assume(_: usize) -> Self {
        Self(PhantomData)
    }
}

impl<F> Clone for Computed<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Computed<F> {}

impl<F> Default for Computed<F> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<F> PartialEq for Computed<F> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<F> Eq for Computed<F> {}

impl<F: Formula> fmt::Debug for Computed<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        F::VALUE.fmt(f)
    }
}

/// An operation on two constants.
pub trait Arithmetic {
    type Formula<A: Dim, B: Dim>: Formula;
}

/// An operation that can be applied to the axes of two shapes, pair by pair.
pub trait Operator {
    type Of<A: Dim, B: Dim>: Dim;
}

const fn value<D: Dim>() -> usize {
    match D::STATIC {
        Some(value) => value,
        None => panic!("a formula is made of constants"),
    }
}

// No formula fails. Operations check their own rules, so that each mistake gives one message.
macro_rules! formulas {
    ($($(#[$doc:meta])* $alias:ident = $formula:ident |$a:ident, $b:ident| $value:expr;)*) => {$(
        pub struct $formula<A = (), B = ()>(PhantomData<(A, B)>);

        impl $formula {
            #[inline(always)]
            pub(super) const fn of($a: usize, $b: usize) -> usize {
                $value
            }
        }

        impl<A: Dim, B: Dim> Formula for $formula<A, B> {
            const VALUE: usize = $formula::of(value::<A>(), value::<B>());
        }

        impl Arithmetic for $formula {
            type Formula<A: Dim, B: Dim> = $formula<A, B>;
        }

        impl Operator for $formula {
            type Of<A: Dim, B: Dim> = $alias<A, B>;
        }

        $(#[$doc])*
        pub type $alias<A, B> = <<A as Dim>::IsStatic as Choice>::Compute<$formula, A, B>;
    )*};
}

formulas! {
    /// `A + B`: a constant if both are, and otherwise `usize`.
    Sum = Plus |a, b| a.saturating_add(b);
    /// `A - B`, or 0 if that is negative: a constant if both are, and otherwise `usize`.
    Difference = Minus |a, b| a.saturating_sub(b);
    /// `A * B`: a constant if both are, and otherwise `usize`.
    Product = Times |a, b| a.saturating_mul(b);
    /// `A / B` rounded down, or 0 if `B` is 0: a constant if both are, and otherwise `usize`.
    Quotient = Over |a, b| match a.checked_div(b) { Some(quotient) => quotient, None => 0 };
    /// `A % B`, or `A` if `B` is 0: a constant if both are, and otherwise `usize`.
    Remainder = Modulo |a, b| if b == 0 { a } else { a % b };
    Smaller = Least |a, b| if a < b { a } else { b };

    // A stride is held as the bits of an `isize`, so its arithmetic wraps.
    StrideSum = Along |a, b| a.wrapping_add(b);
    StrideDifference = Against |a, b| a.wrapping_sub(b);
    Scaled = Scale |a, b| a.wrapping_mul(b);
    Stretched = Stretch |extent, stride| if extent == 1 { 0 } else { stride };
}

pub struct Bytes<T>(PhantomData<T>);

impl<T: Element> Formula for Bytes<T> {
    const VALUE: usize = size_of::<T>();
}

/// The size of an element, as an extent or a stride.
pub type SizeOf<T> = Computed<Bytes<T>>;
