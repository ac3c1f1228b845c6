//! Running a tree into a result.
//!
//! A small constant shape on the host is computed in place, in code that folds away. All else goes
//! through [`erased`], so that an expression costs its user's build little more than its loop.

pub mod erased;

pub use erased::Expression;

use super::node::{Handle, Node};
use crate::host::{self, direct};
use crate::program::{AxisSet, MAX_FOLDS, MAX_INPUTS, MAX_VALUES, Target, Unwritten, Written};
use crate::shape::message::Message;
use crate::shape::rules::{Verdict, prove};
use crate::shape::{ConstShape, MAX_RANK, each_axis};
use crate::{
    __message as message, Element, Error, Extents, Inline, OnHost, Result, Shape, Space, Tensor,
};

/// What a tree may hold, with room for the reduction that may end it.
const LIMITS: [(usize, &str); 3] =
    [(MAX_INPUTS, " tensors"), (MAX_FOLDS, " reductions"), (MAX_VALUES - ROOT_VALUES, " values")];

/// Fails the build of a `const` block, unless a tree is within the limits of a program.
pub(super) const fn require_room<N: Node>() {
    match N::CENSUS {
        census if census.inputs > LIMITS[0].0 => too_large::<0>(),
        census if census.folds > LIMITS[1].0 => too_large::<1>(),
        census if census.values > LIMITS[2].0 => too_large::<2>(),
        _ => {}
    }
}

/// The compiler prints the whole name of a constant that fails, and that of a large tree takes pages.
/// So the constant is in here, and is evaluated only by a call. Inlining would evaluate it always.
#[inline(never)]
const fn too_large<const LIMIT: usize>() {
    const { prove(Some(excess(LIMITS[LIMIT]))) }
}

const fn excess((limit, what): (usize, &str)) -> Message {
    message!(
        "this expression holds more than ",
        limit,
        what,
        ", counting each repeat: `eval` a part of it first"
    )
}

/// The most values that a reduction at the root adds.
const ROOT_VALUES: usize = 12;

/// What any tree that runs outside an update must obey.
pub(super) const fn rule<N: Node>() -> Verdict {
    if N::CENSUS.in_place {
        return Some(message!("the argument of `update`'s closure can only go into its result"));
    }
    require_room::<N>();
    None
}

/// Whether a tree with the shape `S` is computed one element at a time, with no program.
pub(super) const fn is_direct<N: Node<Memory: Space>, S: Shape>() -> bool {
    let is_small = matches!(S::OUTLINE.count(), Some(..=direct::SMALL));
    let is_odd = N::CENSUS.widest > host::MAX_ELEMENT || size_of::<N::Element>() == 0;
    // A tree hands each value on through the stack, which a large one would overflow.
    let needs_program = N::CENSUS.folds > 0 || N::IS_COPY && N::CENSUS.widest > host::MAX_ELEMENT;
    N::Memory::HOST.is_some() && !needs_program && (is_small || is_odd || !host::TILES)
}

/// How the value of an expression lies in its result.
#[derive(Clone, Copy)]
pub struct Frame {
    pub op: &'static str,
    /// The expression's rank.
    pub rank: usize,
    /// Its axes of extent 1 that the result lacks.
    pub dropped: AxisSet,
}

impl Frame {
    #[inline(always)]
    pub fn of<S: Shape>(op: &'static str) -> Self {
        Self { op, rank: S::RANK, dropped: AxisSet::default() }
    }

    /// The result's extents for an expression of these.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn result(&self, value: &Extents) -> Extents {
        let (mut extents, mut rank) = ([0; MAX_RANK], 0);
        each_axis!(axis < self.rank => if !self.dropped.contains(axis) {
            extents[rank] = value[axis];
            rank += 1;
        });
        Extents::from_array(rank, extents)
    }

    /// Checks that `target` is the result's extents.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn expect(&self, value: &Extents, target: &Extents) -> Result<()> {
        let (op, left, right) = (self.op, self.result(value), *target);
        if left == right {
            Ok(())
        } else {
            Err(Error::ShapeMismatch { op, left: left.into(), right: right.into() })
        }
    }
}

/// Checks that `value` fits `target`, where only its missing axes and those in `units` stretch.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn fits(op: &'static str, value: Extents, units: u8, target: Extents) -> Result<()> {
    let (added, mut fits, mut could_stretch) = (target.len() - value.len(), true, true);
    each_axis!(axis < value.len() => if value[axis] != target[added + axis] {
        could_stretch &= value[axis] == 1;
        fits &= could_stretch && units >> axis & 1 == 1;
    });
    match (fits, could_stretch) {
        (true, _) => Ok(()),
        (_, true) => Err(Error::NoStretch { op, left: value.into(), right: target.into() }),
        _ => Err(Error::ShapeMismatch { op, left: value.into(), right: target.into() }),
    }
}

/// A shape that stands for any whose extents are known only at run time.
pub type Unknown = (usize,);

/// Writes a tree to a target of shape `S`. Its missing axes and those in `units` stretch.
///
/// # Panics
///
/// Unless the target holds the tree's type and has at least its rank.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn write<'t, N: Node<Memory: Space>, S: Shape>(
    op: &'static str,
    target: Target<'t, Handle<N>>,
    node: &N,
    units: u8,
) -> Result<Written<'t>> {
    if const { !is_direct::<N, S>() } {
        return erased::to_stretched::<N::Memory>(op, node, units, target);
    }
    let element = const { N::Element::DTYPE };
    assert!(target.dtype.size() == element.size() && target.dtype.align() >= element.align());
    fits(op, node.extents()?, units, target.extents)?;
    if const { N::CENSUS.in_place } && !node.updates_only(&target) {
        return Err(Error::OtherDestination { op });
    }
    // SAFETY: the tree is on the host and has no fold, and its extents broadcast to the target's.
    // An input is a shared view, which a target excludes, or was just found to be the target.
    unsafe {
        direct::assign(&target, node);
        Ok(target.written())
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn eval<N: Node<Memory: Space>, S: Shape>(
    op: &'static str,
    node: &N,
) -> Result<Tensor<N::Element, S, N::Memory>> {
    if const { !is_direct::<N, S>() } {
        return erased::to_new(Frame::of::<S>(op), node);
    }
    Unwritten::tensor(op, None, &node.extents()?, |target| write::<N, S>(op, target, node, 0))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn eval_inline<N: Node<Memory: Space + OnHost>, S: ConstShape>(
    node: &N,
) -> Result<Inline<N::Element, S>> {
    const OP: &str = "eval_inline";
    let mut result = Inline::zeros();
    let target = Target::of(result.view_mut());
    if const { is_direct::<N, S>() } {
        S::checked(OP, &node.extents()?)?;
        write::<N, S>(OP, target, node, 0)?;
    } else {
        erased::to_same::<N::Memory>(Frame::of::<S>(OP), node, target)?;
    }
    Ok(result)
}

/// For a node of rank 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn item<N: Node<Memory: Space>>(node: &N) -> Result<N::Element> {
    if const { !is_direct::<N, ()>() } {
        return erased::to_value::<_, N::Memory>(Frame::of::<()>("item"), node);
    }
    Unwritten::value::<_, N::Memory>("item", None, |target| write::<N, ()>("item", target, node, 0))
}
