//! The elementwise steps that are no row of the table: casts and closures.

use core::marker::PhantomData;

use crate::element::round_to_odd;
use crate::ops::node::{Step1, Step2};
use crate::program::{Op, Serial};
use crate::{DType, Element, Scalar};

/// The cast from `T` to `U`.
#[derive(Clone, Copy)]
pub struct Convert<T, U>(PhantomData<(T, U)>);

impl<T, U> Convert<T, U> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T: Scalar, U: Scalar> Step1 for Convert<T, U> {
    type Input = T;
    type Output = U;
    const OP: Op = Op::Cast;
    const ROUNDED: bool = matches!(U::DTYPE, DType::F16);

    #[inline(always)]
    fn apply(&self, a: T) -> U {
        a.cast()
    }

    // An integer that `f32` must round is too large for `f16` either way.
    #[inline(always)]
    fn unrounded(&self, a: T) -> f32 {
        if const { matches!(T::DTYPE, DType::F64) } { round_to_odd(a.cast()) } else { a.cast() }
    }
}

/// A closure from `T` to `U`.
#[derive(Clone, Copy)]
pub struct Mapping<F, T, U>(
    pub(in crate::ops) F,
    pub(in crate::ops) Serial,
    pub(in crate::ops) PhantomData<(T, U)>,
);

impl<T: Element, U: Element, F: Fn(T) -> U + Copy + Sync> Step1 for Mapping<F, T, U> {
    type Input = T;
    type Output = U;
    const OP: Op = Op::Closure(1);

    #[inline(always)]
    fn apply(&self, a: T) -> U {
        (self.0)(a)
    }

    #[inline(always)]
    fn serial(&self) -> Serial {
        self.1
    }
}

/// A closure from `A` and `B` to `U`.
#[derive(Clone, Copy)]
pub struct Zipping<F, A, B, U>(
    pub(in crate::ops) F,
    pub(in crate::ops) Serial,
    pub(in crate::ops) PhantomData<(A, B, U)>,
);

impl<A: Element, B: Element, U: Element, F: Fn(A, B) -> U + Copy + Sync> Step2
    for Zipping<F, A, B, U>
{
    type Left = A;
    type Right = B;
    type Output = U;
    const OP: Op = Op::Closure(2);

    #[inline(always)]
    fn apply(&self, a: A, b: B) -> U {
        (self.0)(a, b)
    }

    #[inline(always)]
    fn serial(&self) -> Serial {
        self.1
    }
}
