//! The reductions as values, for [`reduce_into`](crate::Expr::reduce_into) and
//! [`reduce_all`](crate::Expr::reduce_all). Each does what the method of its name does.

use super::lower::Node;
use super::run::{self, Handle};
use super::space::{Reducer, Reduction};
use crate::layout::Region;
use crate::shape::rules::{self, Verdict};
use crate::shape::{AxisArg, MAX_RANK, Reduce, each_axis};
use crate::{
    Error, Extents, Float, Layout, Mask, Number, Result, Scalar, Shape, Space, Tensor, ViewMut,
};

macro_rules! reducers {
    ($($Reducer:ident $method:literal [$($generics:tt)*] $T:ty => $Output:ty;)*) => {$(
        #[doc = concat!("See [`Expr::", $method, "`](crate::Expr::", $method, ").")]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $Reducer;

        // SAFETY: the output is the one that `Reduction` states for this kind.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Reducer<$T> for $Reducer {
            type Output = $Output;
            const KIND: Reduction = Reduction::$Reducer;
        }
    )*

        const fn name(kind: Reduction) -> &'static str {
            match kind {
                $(Reduction::$Reducer => $method,)*
            }
        }
    };
}

reducers! {
    Sum "sum" [T: Number] T => T::Accumulator;
    Mean "mean" [T: Float] T => T::Accumulator;
    Min "min" [T: Scalar] T => T;
    Max "max" [T: Scalar] T => T;
    ArgMin "argmin" [T: Scalar] T => i64;
    ArgMax "argmax" [T: Scalar] T => i64;
    Any "any" [] Mask => Mask;
    All "all" [] Mask => Mask;
}

pub(super) const fn rule<N: Node, S: Shape + Reduce<A, P>, A, P>() -> Verdict {
    match (S::AXES, run::rule::<N>()) {
        (Some(axes), None) => rules::distinct(axes, S::OUTLINE),
        (_, verdict) => verdict,
    }
}

/// A reduction whose extents have been checked.
struct Plan {
    op: &'static str,
    source: Extents,
    reduced: [bool; MAX_RANK],
}

impl Plan {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(kind: Reduction, source: Extents, axes: &[usize]) -> Result<Self> {
        use Reduction::{ArgMax, ArgMin, Max, Min};
        let (op, mut reduced) = (name(kind), [false; MAX_RANK]);
        each_axis!(at < axes.len() => {
            if source[axes[at]] == 0 && matches!(kind, Min | Max | ArgMin | ArgMax) {
                return Err(Error::EmptyReduction { op, shape: source.into() });
            }
            reduced[axes[at]] = true;
        });
        Ok(Self { op, source, reduced })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn over<S: Reduce<A::Key, P>, A: AxisArg, P>(
        kind: Reduction,
        source: Extents,
        axes: A,
    ) -> Result<Self> {
        Self::new(kind, source, S::AXES.unwrap_or(&axes.chosen()[..1]))
    }

    /// The extents of a result of this rank, which has all axes or those that are not reduced.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn result(&self, rank: usize) -> Extents {
        let (mut extents, mut at) = ([1; MAX_RANK], 0);
        each_axis!(axis < self.source.len() => {
            if !self.reduced[axis] {
                extents[at] = self.source[axis];
            }
            at += usize::from(!self.reduced[axis] || rank == self.source.len());
        });
        Extents::from_fn(rank, |axis| extents[axis])
    }

    /// # Safety
    ///
    /// The plan is that of `node` and `R`. `target` can be written, holds `R::Output`, has the
    /// extents of `result` and overlaps no input.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run<N: Node<Memory: Space, Element: Scalar>, R: Reducer<N::Element>>(
        &self,
        node: &N,
        target: Region<Handle<N>>,
    ) -> Result<()> {
        let (rank, mut strides, mut at) = (self.source.len(), [0; MAX_RANK], 0);
        each_axis!(axis < rank => {
            if !self.reduced[axis] {
                strides[axis] = target.strides[at];
            }
            at += usize::from(!self.reduced[axis] || target.extents.len() == rank);
        });
        let target = Region { extents: self.result(rank), strides, ..target };
        // SAFETY: the same elements with extent 1 on the reduced axes. `new` found something to pick.
        unsafe { N::Memory::reduce::<N, R>(self.op, &target, &self.source, node) }
    }
}

pub(super) fn to_new<N, T, R, S, A, P>(node: &N, axes: A) -> Result<Tensor<T, S::Output, N::Memory>>
where
    N: Node<Memory: Space, Element: Scalar>,
    T: Scalar,
    R: Reducer<N::Element, Output = T>,
    S: Reduce<A::Key, P>,
    A: AxisArg,
{
    let plan = Plan::over::<S, A, P>(R::KIND, node.extents()?, axes)?;
    // SAFETY: the tensor is new and has the result's extents. `run` writes all of it, or it is dropped.
    unsafe {
        let result = run::output::<T, S::Output, N>(plan.op, node, &plan.result(S::Output::RANK))?;
        plan.run::<N, R>(node, result.region())?;
        Ok(result)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn to_view<N, R, S, A, P, To: Shape, L: Layout>(
    node: &N,
    axes: A,
    out: ViewMut<R::Output, To, L, N::Memory>,
) -> Result<()>
where
    N: Node<Memory: Space, Element: Scalar>,
    R: Reducer<N::Element>,
    S: Reduce<A::Key, P>,
    A: AxisArg,
{
    let plan = Plan::over::<S, A, P>(R::KIND, node.extents()?, axes)?;
    let (left, right) = (plan.result(S::Output::RANK), out.extents());
    if left != right {
        return Err(Error::ShapeMismatch { op: plan.op, left: left.into(), right: right.into() });
    }
    // SAFETY: a mutable view with the result's extents overlaps no input.
    unsafe { plan.run::<N, R>(node, out.region()) }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn to_value<N: Node<Memory: Space, Element: Scalar>, R: Reducer<N::Element>>(
    node: &N,
) -> Result<R::Output> {
    let source = node.extents()?;
    let plan = Plan::new(R::KIND, source, &Extents::from_fn(source.len(), |axis| axis))?;
    // SAFETY: `run` writes a new region of rank 0, which is the result when all axes are reduced.
    unsafe {
        run::value(
            plan.op,
            node,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |target| plan.run::<N, R>(node, target),
        )
    }
}
