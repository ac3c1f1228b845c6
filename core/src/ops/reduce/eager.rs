//! Reductions that run at once. Each is the lazy one, as the root of a program.

use super::{OnRows, Recipe, Reducer};
use crate::host::direct;
use crate::ops::node::{Census, Handle, Lowered, Lowering, Node};
use crate::ops::run::{self, Expression, Frame};
use crate::program::{AxisMap, AxisSet, FUSED_INPUTS, Target, Unwritten, Written};
use crate::{Result, Shape, Space, Tensor};

/// A reduction that nothing else is computed from.
struct Root<R, N>(OnRows<R, N>);

impl<R: Recipe, N: Node<Element = R::Item, Memory: Space>> Expression<Handle<N>> for Root<R, N> {
    fn census(&self) -> &'static Census {
        const { &OnRows::<R, N>::CENSUS }
    }

    fn lower<'a>(&'a self, axes: &AxisMap, to: &mut Lowering<'a, '_, Handle<N>>) -> Lowered {
        if const { R::FOLD.is_none() || N::CENSUS.folds > 0 || N::CENSUS.inputs > FUSED_INPUTS } {
            return to.tree(&self.0, axes);
        }
        let source = to.tree(&self.0.source, axes);
        match const { N::Memory::HOST.is_some() } {
            true => self.0.finish(source, axes, to, R::lower_alone::<_, true>),
            false => self.0.finish(source, axes, to, R::lower_alone::<_, false>),
        }
    }
}

impl<R: Recipe, N: Node<Element = R::Item, Memory: Space>> Root<R, N> {
    /// Writes the results with no program, to a target that has the extents of `frame`.
    ///
    /// It is called only if [`is_direct`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write<'t>(&self, frame: Frame, target: Target<'t, Handle<N>>) -> Result<Written<'t>> {
        let OnRows { source, axes, .. } = &self.0;
        let extents = source.extents()?;
        frame.expect(&self.0.result(extents)?, &target.extents)?;
        // SAFETY: the tree is on the host and has no fold, its extents are checked, and the target
        // has those of the results, each of which is written.
        unsafe {
            direct::reduce::<R, N>(&*target, (extents, *axes), source);
            Ok(target.written())
        }
    }
}

const fn is_direct<K: Reducer<N::Element>, N: Node<Memory: Space>, S: Shape>() -> bool {
    K::Recipe::FOLD.is_some() && run::is_direct::<N, S>()
}

/// The reduction of a source of shape `S` over `axes`, to a result of this rank.
#[inline(always)]
fn root<K: Reducer<N::Element>, N: Node, S: Shape>(
    source: N,
    axes: AxisSet,
    rank: usize,
) -> (Root<K::Recipe, N>, Frame) {
    let dropped = if rank == S::RANK { AxisSet::default() } else { axes };
    (Root(OnRows::of::<K>(source, axes)), Frame { op: K::NAME, rank: S::RANK, dropped })
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn to_new<K: Reducer<N::Element>, N: Node<Memory: Space>, S: Shape, To: Shape>(
    source: N,
    axes: AxisSet,
) -> Result<Tensor<K::Output, To, N::Memory>> {
    let (root, frame) = root::<K, N, S>(source, axes, To::RANK);
    if const { !is_direct::<K, N, S>() } {
        return run::erased::to_new(frame, &root);
    }
    let extents = frame.result(&root.0.extents()?);
    Unwritten::tensor(K::NAME, None, &extents, |target| root.write(frame, target))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn to_view<K: Reducer<N::Element>, N: Node<Memory: Space>, S: Shape>(
    source: N,
    axes: AxisSet,
    target: Target<'_, Handle<N>>,
) -> Result<()> {
    let (root, frame) = root::<K, N, S>(source, axes, target.extents.len());
    if const { !is_direct::<K, N, S>() } {
        return run::erased::to_same::<N::Memory>(frame, &root, target).map(drop);
    }
    root.write(frame, target).map(drop)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn to_value<K: Reducer<N::Element>, N: Node<Memory: Space>, S: Shape>(
    source: N,
) -> Result<K::Output> {
    let (root, frame) = root::<K, N, S>(source, const { AxisSet::first(S::RANK) }, 0);
    if const { !is_direct::<K, N, S>() } {
        return run::erased::to_value::<_, N::Memory>(frame, &root);
    }
    Unwritten::value::<_, N::Memory>(
        K::NAME,
        None,
        #[cfg_attr(not(debug_assertions), inline(always))]
        |target| root.write(frame, target),
    )
}
