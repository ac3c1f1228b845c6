//! Nodes that compute.

use core::marker::PhantomData;

use crate::element::{Arithmetic, BinaryOp, Comparison, UnaryOp};
use crate::ops::lower::{AxisMap, Lowering, Node, Step};
use crate::shape::{MAX_RANK, each_axis};
use crate::{DType, Element, Error, Extents, Mask, Memory, OnHost, Result, Scalar};

/// An operation as a type, so that the host's loop is compiled for it.
pub trait Kind<Op>: Copy {
    const OP: Op;
    const NAME: &'static str;
}

pub mod kinds {
    use super::{BinaryOp, Comparison, Kind, UnaryOp};

    macro_rules! kinds {
        ($Op:ident: $($Kind:ident $name:literal),*) => {$(
            #[derive(Clone, Copy)]
            pub struct $Kind;

            impl Kind<$Op> for $Kind {
                const OP: $Op = $Op::$Kind;
                const NAME: &'static str = $name;
            }
        )*};
    }

    kinds!(UnaryOp: Neg "neg", Not "not", Abs "abs", Sqrt "sqrt", Exp "exp", Ln "ln", Tanh "tanh");
    kinds!(UnaryOp: Sigmoid "sigmoid", Sin "sin", Cos "cos", Floor "floor", Ceil "ceil", Round "round");
    kinds!(BinaryOp: Add "add", Sub "sub", Mul "mul", Div "div", Rem "rem", Pow "pow", Min "minimum");
    kinds!(BinaryOp: Max "maximum", And "bitand", Or "bitor", Xor "bitxor", Shl "shl", Shr "shr");
    kinds!(Comparison: Eq "equal", Ne "not_equal", Lt "less", Le "less_equal", Gt "greater");
    kinds!(Comparison: Ge "greater_equal");
}

/// Two arguments, and for each a bit for every axis that its type lets stretch.
#[derive(Clone, Copy)]
pub struct Pair<A, B> {
    pub(in crate::ops) left: A,
    pub(in crate::ops) right: B,
    pub(in crate::ops) units: [u8; 2],
}

/// The shape of the result: aligned from the right, only missing axes and `Unit` stretch.
#[cfg_attr(not(debug_assertions), inline(always))]
fn join(op: &'static str, left: Extents, right: Extents, units: [u8; 2]) -> Result<Extents> {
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

impl<A: Node, B: Node<Memory = A::Memory>> Pair<A, B> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self, op: &'static str) -> Result<Extents> {
        join(op, self.left.extents()?, self.right.extents()?, self.units)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<<A::Memory as Memory>::Handle>) {
        self.left.lower(axes, to);
        self.right.lower(axes, to);
    }

    /// # Safety
    ///
    /// As for [`Node::get`], with the inputs of `left` and then those of `right`.
    #[inline(always)]
    unsafe fn get(&self, runs: &[*const u8], at: usize) -> (A::Element, B::Element) {
        // SAFETY: the caller's promise.
        unsafe { (self.left.get(runs, at), self.right.get(runs.get_unchecked(A::INPUTS..), at)) }
    }
}

#[derive(Clone, Copy)]
pub struct Unary<K, N>(pub(in crate::ops) N, pub(in crate::ops) K);
#[derive(Clone, Copy)]
pub struct Cast<U, N>(pub(in crate::ops) N, pub(in crate::ops) PhantomData<U>);
#[derive(Clone, Copy)]
pub struct Map<F, N>(pub(in crate::ops) N, pub(in crate::ops) F);

// A closure has no step: only the host runs it, and the host computes with `get`.
macro_rules! of_one {
    ($([$($generics:tt)*] $Node:ty => $Element:ty, $step:expr, |$this:ident, $a:ident| $value:expr $(, {$($more:tt)*})?;)*) => {$(
        // SAFETY: the argument's program and inputs, and one step from its type to `Element`.
        unsafe impl<$($generics)*> Node for $Node {
            type Element = $Element;
            type Memory = N::Memory;
            const INPUTS: usize = N::INPUTS;
            const IN_PLACE: bool = N::IN_PLACE;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn extents(&self) -> Result<Extents> {
                self.0.extents()
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<<N::Memory as Memory>::Handle>) {
                self.0.lower(axes, to);
                if let Some(step) = $step {
 to.step(step);
}
            }

            #[inline(always)]
            unsafe fn get(&$this, runs: &[*const u8], at: usize) -> $Element {
                // SAFETY: the caller's promise.
                let $a = unsafe { $this.0.get(runs, at) };
                $value
            }

            $($($more)*)?
        }
    )*};
}

of_one! {
    [K: Kind<UnaryOp>, N: Node<Element: Scalar>]
    Unary<K, N> => N::Element, Some(Step::Unary(K::OP)), |self, a| a.unary(K::OP);

    [U: Scalar, N: Node<Element: Scalar>]
    Cast<U, N> => U, Some(Step::Cast(U::DTYPE)), |self, a| a.cast(), {
        const ROUNDED: bool = matches!(U::DTYPE, DType::F16);

        #[inline(always)]
        unsafe fn get_unrounded(&self, runs: &[*const u8], at: usize) -> f32 {
            // SAFETY: the caller's promise.
            unsafe { self.0.get(runs, at) }.cast()
        }
    };

    [U: Element, F: Fn(N::Element) -> U + Copy + Sync, N: Node<Memory: OnHost>]
    Map<F, N> => U, None, |self, a| (self.1)(a);
}

#[derive(Clone, Copy)]
pub struct Binary<K, A, B>(pub(in crate::ops) Pair<A, B>, pub(in crate::ops) K);
#[derive(Clone, Copy)]
pub struct Compare<K, A, B>(pub(in crate::ops) Pair<A, B>, pub(in crate::ops) K);
#[derive(Clone, Copy)]
pub struct Zip<F, A, B>(pub(in crate::ops) Pair<A, B>, pub(in crate::ops) F);

macro_rules! of_two {
    ($(
        [$($generics:tt)*] $Node:ty => $Element:ty, $name:expr, $step:expr,
        |$this:ident, $a:ident, $b:ident| $value:expr;
    )*) => {$(
        // SAFETY: both programs and their inputs in order, each of whose extents broadcast to the
        // joined ones, and one step from their types to `Element`.
        unsafe impl<$($generics)*> Node for $Node {
            type Element = $Element;
            type Memory = A::Memory;
            const INPUTS: usize = A::INPUTS + B::INPUTS;
            const IN_PLACE: bool = A::IN_PLACE || B::IN_PLACE;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn extents(&self) -> Result<Extents> {
                self.0.extents($name)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<<A::Memory as Memory>::Handle>) {
                self.0.lower(axes, to);
                if let Some(step) = $step {
 to.step(step);
}
            }

            #[inline(always)]
            unsafe fn get(&$this, runs: &[*const u8], at: usize) -> $Element {
                // SAFETY: the caller's promise.
                let ($a, $b) = unsafe { $this.0.get(runs, at) };
                $value
            }
        }
    )*};
}

of_two! {
    [K: Kind<BinaryOp>, A: Node<Element: Scalar>, B: Node<Element = A::Element, Memory = A::Memory>]
    Binary<K, A, B> => A::Element, K::NAME, Some(Step::Binary(K::OP)), |self, a, b| a.binary(K::OP, b);

    [K: Kind<Comparison>, A: Node<Element: Scalar>, B: Node<Element = A::Element, Memory = A::Memory>]
    Compare<K, A, B> => Mask, K::NAME, Some(Step::Compare(K::OP)), |self, a, b| K::OP.holds(a, b).into();

    [
        U: Element, F: Fn(A::Element, B::Element) -> U + Copy + Sync,
        A: Node<Memory: OnHost>, B: Node<Memory = A::Memory>
    ]
    Zip<F, A, B> => U, "zip", None, |self, a, b| (self.1)(a, b);
}

/// A mask and the value where it is true, and then the value where it is false.
#[derive(Clone, Copy)]
pub struct Select<C, A, B>(pub(in crate::ops) Pair<Pair<C, A>, B>);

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
    const INPUTS: usize = C::INPUTS + A::INPUTS + B::INPUTS;
    const IN_PLACE: bool = C::IN_PLACE || A::IN_PLACE || B::IN_PLACE;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        join("select", self.0.left.extents("select")?, self.0.right.extents()?, self.0.units)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<<C::Memory as Memory>::Handle>) {
        self.0.left.lower(axes, to);
        self.0.right.lower(axes, to);
        to.step(Step::Select);
    }

    #[inline(always)]
    unsafe fn get(&self, runs: &[*const u8], at: usize) -> A::Element {
        // SAFETY: the caller's promise.
        let ((mask, yes), no) = unsafe {
            (
                self.0.left.get(runs, at),
                self.0.right.get(runs.get_unchecked(C::INPUTS + A::INPUTS..), at),
            )
        };
        if mask.get() { yes } else { no }
    }
}
