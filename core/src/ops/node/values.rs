//! Nodes that compute.

use super::{Census, Handle, Lowered, Lowering, Node, Reader};
use crate::layout::Region;
use crate::program::{AxisMap, Op, Serial};
use crate::shape::{MAX_RANK, each_axis};
use crate::{Element, Error, Extents, Mask, Result};

/// What is done to one value. Only a closure holds data, and `OP` says what `apply` does.
pub trait Step1: Copy {
    type Input: Element;
    type Output: Element;
    const OP: Op;
    /// As [`Node::ROUNDED`].
    const ROUNDED: bool = false;

    fn apply(&self, a: Self::Input) -> Self::Output;

    /// As [`Node::unrounded`].
    fn unrounded(&self, _: Self::Input) -> f32 {
        unreachable!("the step does not round")
    }

    /// What the copies of a closure have in common.
    fn serial(&self) -> Serial {
        Serial::NONE
    }
}

/// As [`Step1`], for two values.
pub trait Step2: Copy {
    type Left: Element;
    type Right: Element;
    type Output: Element;
    const OP: Op;

    fn apply(&self, a: Self::Left, b: Self::Right) -> Self::Output;

    fn serial(&self) -> Serial {
        Serial::NONE
    }
}

/// The shape of the result: aligned from the right, only missing axes and `Unit` stretch.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn join(
    op: &'static str,
    left: Extents,
    right: Extents,
    units: [u8; 2],
) -> Result<Extents> {
    // The ranks and the extents are taken apart, so that no variable index and no call keeps a
    // constant rank in memory.
    let ((i_end, a), (j_end, b)) = (left.into_parts(), right.into_parts());
    let (rank, mut joined, mut agree) = (i_end.max(j_end), [0; MAX_RANK], true);
    each_axis!(axis < rank => {
        joined[axis] = match ((axis + i_end).checked_sub(rank), (axis + j_end).checked_sub(rank)) {
            (Some(i), Some(j)) if a[i] == 1 && units[0] >> i & 1 == 1 => b[j],
            (Some(i), Some(j)) => {
                agree &= a[i] == b[j] || b[j] == 1 && units[1] >> j & 1 == 1;
                a[i]
            }
            (Some(i), None) => a[i],
            (None, _) => b[axis],
        };
    });
    if !agree {
        let copy = |rank, values: [usize; MAX_RANK]| Extents::from_fn(rank, |axis| values[axis]);
        return Err(Error::mismatch(op, copy(i_end, a), copy(j_end, b)));
    }
    let joined = Extents::from_array(rank, joined);
    crate::layout::check::packed_size(op, joined, 1)?;
    Ok(joined)
}

/// The name of a step in errors.
const fn name(op: Op) -> &'static str {
    if let Op::Apply(function) = op { function.row().name } else { "zip" }
}

#[derive(Clone, Copy)]
pub struct Unary<K, N>(pub(in crate::ops) K, pub(in crate::ops) N);

impl<K, N> Unary<K, N> {
    #[inline(always)]
    pub fn new(step: K, source: N) -> Self {
        Self(step, source)
    }
}

// SAFETY: the argument's program and inputs, and one step from its type to `Element`.
unsafe impl<K: Step1, N: Node<Element = K::Input>> Node for Unary<K, N> {
    type Element = K::Output;
    type Memory = N::Memory;
    const CENSUS: Census = N::CENSUS.and(Census::of::<K::Output>(0));
    const ROUNDED: bool = K::ROUNDED;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        self.1.extents()
    }

    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, Handle<N>>,
    ) -> Lowered {
        let mut value = self.1.lower::<LOOPS>(axes, to);
        value.id = to.step1::<K, LOOPS>(&self.0, value.id);
        value
    }

    #[inline(always)]
    fn updates_only(&self, target: &Region<Handle<N>>) -> bool {
        self.1.updates_only(target)
    }

    #[inline(always)]
    unsafe fn value<R: Reader>(&self, reader: R) -> K::Output {
        // SAFETY: the caller's promise.
        self.0.apply(unsafe { self.1.value(reader) })
    }

    #[inline(always)]
    unsafe fn unrounded<R: Reader>(&self, reader: R) -> f32 {
        // SAFETY: the caller's promise.
        self.0.unrounded(unsafe { self.1.value(reader) })
    }
}

// Each struct around an argument would count against the compiler's limit on depth, so there is none.
#[derive(Clone, Copy)]
pub struct Binary<K, A, B> {
    pub(in crate::ops) step: K,
    pub(in crate::ops) left: A,
    pub(in crate::ops) right: B,
    /// For each argument, a bit for every axis that its type lets stretch.
    pub(in crate::ops) units: [u8; 2],
}

// SAFETY: both programs and their inputs in order, each of whose extents broadcast to the joined
// ones, and one step from their types to `Element`.
unsafe impl<K: Step2, A, B> Node for Binary<K, A, B>
where
    A: Node<Element = K::Left>,
    B: Node<Element = K::Right, Memory = A::Memory>,
{
    type Element = K::Output;
    type Memory = A::Memory;
    const CENSUS: Census = A::CENSUS.and(B::CENSUS).and(Census::of::<K::Output>(0));

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        join(const { name(K::OP) }, self.left.extents()?, self.right.extents()?, self.units)
    }

    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, Handle<A>>,
    ) -> Lowered {
        let mut value = self.left.lower::<LOOPS>(axes, to);
        let right = self.right.lower::<LOOPS>(axes, to);
        to.join(const { name(K::OP) }, &mut value.extents, &right.extents, self.units);
        value.id = to.step2::<K, LOOPS>(&self.step, value.id, right.id);
        value
    }

    #[inline(always)]
    fn updates_only(&self, target: &Region<Handle<A>>) -> bool {
        self.left.updates_only(target) && self.right.updates_only(target)
    }

    #[inline(always)]
    unsafe fn value<R: Reader>(&self, reader: R) -> K::Output {
        let later = reader.after(const { A::CENSUS.inputs });
        // SAFETY: the caller's promise.
        unsafe { self.step.apply(self.left.value(reader), self.right.value(later)) }
    }
}

/// A mask, the value where it is true, and the value where it is false.
#[derive(Clone, Copy)]
pub struct Select<C, A, B> {
    pub(in crate::ops) mask: C,
    pub(in crate::ops) yes: A,
    pub(in crate::ops) no: B,
    /// As in [`Binary`]: for the first two, and then for both of them together and the third.
    pub(in crate::ops) units: [[u8; 2]; 2],
}

// SAFETY: the three programs and their inputs in order, each of whose extents broadcast to the
// joined ones, and a step that takes a mask and two values of one type.
unsafe impl<C, A, B> Node for Select<C, A, B>
where
    C: Node<Element = Mask>,
    A: Node<Memory = C::Memory>,
    B: Node<Element = A::Element, Memory = C::Memory>,
{
    type Element = A::Element;
    type Memory = C::Memory;
    const CENSUS: Census = C::CENSUS.and(A::CENSUS).and(B::CENSUS).and(Census::of::<()>(0));

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        let first = join("select", self.mask.extents()?, self.yes.extents()?, self.units[0])?;
        join("select", first, self.no.extents()?, self.units[1])
    }

    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, Handle<C>>,
    ) -> Lowered {
        let mut value = self.mask.lower::<LOOPS>(axes, to);
        let yes = self.yes.lower::<LOOPS>(axes, to);
        to.join("select", &mut value.extents, &yes.extents, self.units[0]);
        let no = self.no.lower::<LOOPS>(axes, to);
        to.join("select", &mut value.extents, &no.extents, self.units[1]);
        value.id = to.select::<A::Element, LOOPS>([value.id, yes.id, no.id]);
        value
    }

    #[inline(always)]
    fn updates_only(&self, target: &Region<Handle<C>>) -> bool {
        self.mask.updates_only(target)
            && self.yes.updates_only(target)
            && self.no.updates_only(target)
    }

    #[inline(always)]
    unsafe fn value<R: Reader>(&self, reader: R) -> A::Element {
        let second = reader.after(const { C::CENSUS.inputs });
        let third = second.after(const { A::CENSUS.inputs });
        // SAFETY: the caller's promise.
        let (mask, yes, no) =
            unsafe { (self.mask.value(reader), self.yes.value(second), self.no.value(third)) };
        if mask.get() { yes } else { no }
    }
}
