//! Sums of products in Einstein's notation.
//!
//! The macro checks the letters and finds the result's shape. What it calls here checks all of that
//! again, since anyone can call it.

mod contraction;
mod letters;

use alloc::vec::Vec;
use core::marker::PhantomData;

use self::contraction::Contraction;
use super::argument::Argument;
use super::delivery::{Delivery, Existing, New, Outcome};
use super::node::Node;
use super::packing::Packing;
use super::stored::Stored;
use super::{IntoExpr, run};
use crate::memory::require_allocator;
use crate::shape::SameShape;
use crate::shape::rules::{self, prove};
use crate::{__message as message, Dim, IntoViewMut, Number, Result, Shape, Space, Tensor};

const OP: &str = "einsum";

/// A sum of products, with a letter for each axis, as NumPy's `einsum` takes them.
///
/// ```
/// use tenspan::prelude::*;
///
/// dim!(Seq);
/// let q = Tensor::<f32, _>::zeros(extents![Seq(5), 12, 64])?;
/// let scores: Tensor<f32, shape![12, Seq, Seq]> = einsum!("qhd,khd->hqk", &q, &q)?;
///
/// let a = Tensor::matrix([[1, 2], [3, 4]]);
/// assert_eq!(einsum!("ii", &a)?.item()?, 5);
/// let mut cube = Tensor::zeros(extents![2, 2])?;
/// einsum!("ij,jk,kl->il", &a, &a, &a => &mut cube)?;
/// assert_eq!(cube.as_slice(), [37, 54, 81, 118]);
/// # Ok::<(), tenspan::Error>(())
/// ```
///
/// A letter that the result lacks is summed, and one that occurs twice in an operand takes its
/// diagonal. Without `->`, the result has the letters that occur once, in ASCII order. An operand is
/// [a view or an expression](crate::IntoExpr). `=> out` writes to an existing tensor.
///
/// All axes with one letter have the same extent: none stretches. Ranks, constants and names are
/// checked at compile time.
///
/// Operands are multiplied in pairs, in the order that takes the least work, and through
/// [`matmul`](crate::Expr::matmul) wherever that applies. Each partial result is rounded to the
/// element type.
///
/// # Errors
///
/// If the run-time extents of a letter differ, a partial result needs more than eight axes, or there
/// is no room.
#[macro_export]
macro_rules! einsum {
    ($($arguments:tt)*) => { $crate::backend::einsum::expand!($crate; $($arguments)*) };
}

pub use tenspan_macros::einsum as expand;

/// An operand, and the type of its shape.
pub struct Operand<N, S>(N, pub PhantomData<S>);

/// Keeps an operand for the length of the call.
pub fn operand<'a, E: IntoExpr<'a>>(operand: E) -> Operand<E::Node, E::Shape> {
    Operand(operand.into_tree(), PhantomData)
}

/// An operand of `T` with its letters.
pub struct Term<'a, T, M: Space>(Argument<'a, M::Handle>, &'static str, PhantomData<T>);

impl<N: Node<Memory: Space>, S: Shape> Operand<N, S> {
    /// Gives each axis a letter.
    pub fn term(&self, letters: &'static str) -> Term<'_, N::Element, N::Memory> {
        const { prove(run::rule::<N>()) };
        Term(Argument(&self.0, S::RANK), letters, PhantomData)
    }
}

/// Compares the computed extents of one letter, which the traits let through.
#[track_caller]
pub const fn require_same<A: Dim, B: Dim>(letter: &str) {
    if let (Some(a), Some(b)) = (A::STATIC, B::STATIC)
        && a != b
    {
        message!("einsum: the letter `", letter, "` stands for both ", a, " and ", b).fail()
    }
}

/// The sum in a new tensor.
pub fn to_new<T: Number, S: Shape, M: Space>(
    terms: &[Term<'_, T, M>],
    (result, _): (&str, PhantomData<S>),
) -> Result<Tensor<T, S, M>> {
    const { require_allocator::<M>() };
    // SAFETY: the signature gives the element type.
    unsafe { sum(terms, result, New::TENSOR) }
}

/// The sum in an existing tensor.
pub fn to_view<'o, T: Number, S: Shape + SameShape<Out::Shape>, M: Space, Out>(
    terms: &[Term<'_, T, M>],
    (result, _): (&str, PhantomData<S>),
    out: Out,
) -> Result<()>
where
    Out: IntoViewMut<'o, Element = T, Memory = M>,
{
    const { require_allocator::<M>() };
    const { prove(rules::same(S::OUTLINE, Out::Shape::OUTLINE)) };
    // SAFETY: the signature gives the element type.
    unsafe { sum(terms, result, Existing::new(out)) }
}

/// # Safety
///
/// The delivery is of `T`.
unsafe fn sum<T: Number, M: Space, D: Delivery<M>>(
    terms: &[Term<'_, T, M>],
    result: &str,
    to: D,
) -> Result<D::Output> {
    let mut like = to.like();
    for Term(argument, ..) in terms {
        like = like.or(argument.survey()?.1);
    }
    let stored = terms.iter().map(|term| Stored::<M>::of(OP, term.0, Packing::Any, like));
    let stored = stored.collect::<Result<Vec<_>>>()?;
    let operands = stored.iter().zip(terms).map(|(stored, term)| (stored.source(), term.1));
    let contraction = Contraction::<T, M>::new(operands, result)?;
    let (extents, like) = (contraction.result(), Some(stored[0].source()));
    // SAFETY: the operands and the target hold `T`, and `write` writes all of the target.
    unsafe {
        let outcome = Outcome { op: OP, extents, packing: Packing::Any, like };
        to.deliver(outcome, &mut |target| contraction.write(target))
    }
}
