//! Joining tensors into a new one.

use super::Expr;
use super::argument::Argument;
use super::expr::{NodeOf, ShapeOf};
use super::node::{Handle, Node};
use super::run::{self, Unknown};
use crate::layout::Geometry;
use crate::memory::require_allocator;
use crate::program::{Source, Unwritten};
use crate::shape::position::number;
use crate::shape::rules::prove;
use crate::shape::{AxisArg, DimAt, HasAxis, Inserted, Insertion, Product, Resized};
use crate::{Const, Dim, Error, Extents, Result, Shape, Space, Tensor};

const CONCAT: &str = "concat";

mod sealed {
    pub trait Sealed {}
}

/// Expressions of one type: an array, whose length is a constant extent, or a slice or a vector.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array or a slice of expressions",
    note = "to join two expressions of different types, call `a.concat(axis, b)`"
)]
pub trait Parts: sealed::Sealed {
    /// The type of each.
    type Part: Expr;
    /// How many there are.
    type Count: Dim;
    #[doc(hidden)]
    fn parts(&self) -> &[Self::Part];
}

macro_rules! parts {
    ($($(#[$cfg:meta])* [$($generics:tt)*] $ty:ty => $Count:ty;)*) => {$(
        $(#[$cfg])*
        impl<E, $($generics)*> sealed::Sealed for $ty {}
        $(#[$cfg])*
        impl<E: Expr, $($generics)*> Parts for $ty {
            type Part = E;
            type Count = $Count;

            fn parts(&self) -> &[E] {
                self
            }
        }
    )*};
}

parts! {
    [const N: usize] [E; N] => Const<N>;
    [] &[E] => usize;
    #[cfg(feature = "alloc")]
    [] &alloc::vec::Vec<E> => usize;
}

type Joined<E, S> = Result<Tensor<<E as Expr>::Element, S, <E as Expr>::Space>>;
type Chained<S, A, P, Count> = Resized<S, A, Product<DimAt<S, A, P>, Count>, P>;

/// A new tensor with the parts one after the other along `axis`.
///
/// # Errors
///
/// If there is no part, a run-time extent of another axis differs, or there is no room.
pub fn concat<A: AxisArg, P, All: Parts>(
    axis: A,
    parts: All,
) -> Joined<All::Part, Chained<ShapeOf<All::Part>, A::Key, P, All::Count>>
where
    ShapeOf<All::Part>: HasAxis<A::Key, P>,
{
    const { prove(run::rule::<NodeOf<All::Part>>()) };
    const { require_allocator::<<All::Part as Expr>::Space>() };
    let axis = number::<<ShapeOf<All::Part> as HasAxis<A::Key, P>>::At>(axis);
    let nodes = parts.parts().iter().map(|part| part.into_node());
    let first = nodes.clone().next().ok_or(Error::NoParts { op: CONCAT })?;
    let rank = ShapeOf::<All::Part>::RANK;
    let (extents, like) = survey(&first, rank)?;
    let total = (nodes.clone().skip(1))
        .try_fold(extents, |total, node| extend(axis, total, survey(&node, rank)?.0))?;
    Unwritten::tensor(CONCAT, like, &total, |target| {
        let lengths = nodes.map(|node| Ok((survey(&node, rank)?.0[axis], node)));
        target
            .in_parts(axis, lengths, |node, part| run::write::<_, Unknown>(CONCAT, part, &node, 0))
    })
}

/// A new tensor with one part at each index of a new axis, which is the result's `axis`.
///
/// ```
/// use tenspan::prelude::*;
///
/// let (x, y) = (Tensor::vector([1, 2, 3]), Tensor::vector([4, 5, 6]));
/// let pairs: Tensor<i32, shape![3, 2]> = tenspan::stack(Last, [&x, &y])?;
/// assert_eq!(pairs.as_slice(), [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), tenspan::Error>(())
/// ```
///
/// # Errors
///
/// If there is no part, run-time extents differ, or there is no room.
pub fn stack<A: AxisArg, All: Parts>(
    axis: A,
    parts: All,
) -> Joined<All::Part, Inserted<ShapeOf<All::Part>, A::Key, All::Count>>
where
    ShapeOf<All::Part>: Insertion<A::Key>,
{
    const OP: &str = "stack";
    const { prove(run::rule::<NodeOf<All::Part>>()) };
    const { require_allocator::<<All::Part as Expr>::Space>() };
    let axis = number::<<ShapeOf<All::Part> as Insertion<A::Key>>::At>(axis);
    let nodes = parts.parts().iter().map(|part| part.into_node());
    let first = nodes.clone().next().ok_or(Error::NoParts { op: OP })?;
    let rank = ShapeOf::<All::Part>::RANK;
    let (left, like) = survey(&first, rank)?;
    for node in nodes.clone() {
        let right = survey(&node, rank)?.0;
        if left != right {
            return Err(Error::ShapeMismatch { op: OP, left: left.into(), right: right.into() });
        }
    }
    let mut total = Geometry::row_major(left, 0).insert_axis(axis).extents;
    total[axis] = nodes.len();
    Unwritten::tensor(OP, like, &total, |target| {
        target.in_parts(axis, nodes.map(|node| Ok((1, node))), |node, part| {
            run::write::<_, Unknown>(OP, part.with_unit_axes(left), &node, 0)
        })
    })
}

pub(super) fn two<A, B, S: Shape>(
    axis: usize,
    first: &A,
    second: &B,
    rank: usize,
) -> Result<Tensor<A::Element, S, A::Memory>>
where
    A: Node<Memory: Space>,
    B: Node<Element = A::Element, Memory = A::Memory>,
{
    let (left, right) = (survey(first, rank)?, survey(second, rank)?);
    let parts = [Ok((left.0[axis], true)), Ok((right.0[axis], false))];
    Unwritten::tensor(CONCAT, left.1.or(right.1), &extend(axis, left.0, right.0)?, |target| {
        target.in_parts(axis, parts.into_iter(), |is_first, part| match is_first {
            true => run::write::<_, Unknown>(CONCAT, part, first, 0),
            false => run::write::<_, Unknown>(CONCAT, part, second, 0),
        })
    })
}

/// The checked extents of a tree of this rank, and on a device the first tensor that it reads.
fn survey<N: Node<Memory: Space>>(
    node: &N,
    rank: usize,
) -> Result<(Extents, Option<Source<'_, Handle<N>>>)> {
    if const { N::Memory::HOST.is_some() } {
        return Ok((node.extents()?, None));
    }
    Argument(node, rank).survey()
}

/// The extents of `left` and then `right` along `axis`. A sum that saturates cannot be allocated.
fn extend(axis: usize, mut left: Extents, right: Extents) -> Result<Extents> {
    if (0..left.len()).any(|other| other != axis && left[other] != right[other]) {
        return Err(Error::ShapeMismatch { op: CONCAT, left: left.into(), right: right.into() });
    }
    left[axis] = left[axis].saturating_add(right[axis]);
    Ok(left)
}
