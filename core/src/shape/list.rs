//! List operations on shape types.
//!
//! Each is defined for every shape, so that generic code needs no bound to use it. Where there is no
//! true answer (the head of rank 0, a ninth axis) the result is a placeholder, and the public
//! operation carries a bound that rules the case out. Strides are tuples of `Dim`s too, and go
//! through the same operations.

use super::computed::Operator;
use super::position::Fixed;
use super::{Dim, Shape};

pub trait List: Copy {
    type Rank: typenum::Unsigned;
    /// The extents in a C struct.
    type Packed: Copy + Send + Sync + Unpin + 'static;

    type Head: Dim;
    type Tail: Shape;
    type Init: Shape;
    type LastDim: Dim;
    type Prepend<D: Dim>: Shape;
    type Append<D: Dim>: Shape;
    type Join<S: Shape>: Shape;
    type WithHead<D: Dim>: Shape;

    /// Every extent replaced by `D`.
    type Fill<D: Dim>: Shape;
    /// `O` of each extent and the one at its position in `S`.
    type Zip<O: Operator, S: Shape>: Shape;
    /// `S` without as many leading axes as `Self` has.
    type Skip<S: Shape>: Shape;
    /// The extents at whose position `Mask` is constant.
    type Filter<Mask: Shape>: Shape;

    /// The strides of packed data whose last axis has the stride `Step`.
    type RowMajor<Step: Dim>: Shape;
    /// The strides of packed data whose first axis has the stride `Step`.
    type ColMajor<Step: Dim>: Shape;

    fn pack(self) -> Self::Packed;
    fn unpack(packed: Self::Packed) -> Self;
    /// Takes the run-time extents from `extent`, and trusts the constant ones to agree.
    fn assume(extent: impl FnMut(usize) -> usize) -> Self;
    /// The extents, and zero beyond the rank.
    fn values(self) -> [usize; super::MAX_RANK];
}

/// A shape of rank 1 or more.
pub trait NonEmpty: Shape {
    type LastAxis: Fixed;
}

/// Rust tuples have no C layout, and kernels need one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Link<D, Rest>(pub(super) D, pub(super) Rest);

pub type Head<S> = <S as List>::Head;
pub type Tail<S> = <S as List>::Tail;
pub type Init<S> = <S as List>::Init;
pub type LastDim<S> = <S as List>::LastDim;
pub type Prepend<D, S> = <S as List>::Prepend<D>;
pub type Append<S, D> = <S as List>::Append<D>;
pub type Join<A, B> = <A as List>::Join<B>;
pub type Fill<S, D> = <S as List>::Fill<D>;
pub type Zip<O, A, B> = <A as List>::Zip<O, B>;
