//! Joining tensors into a new one.

use super::Expr;
use super::expr::{NodeOf, ShapeOf};
use super::lower::Node;
use super::run::{self, Handle};
use crate::layout::{Geometry, Region};
use crate::shape::position::number;
use crate::shape::rules::prove;
use crate::shape::{AxisArg, DimAt, HasAxis, Inserted, Insertion, Product, Resized};
use crate::{Const, Dim, Error, Extents, Result, Shape, Space, Tensor};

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
    let axis = number::<<ShapeOf<All::Part> as HasAxis<A::Key, P>>::At>(axis);
    let nodes = parts.parts().iter().map(|part| part.into_node());
    let first = nodes.clone().next().ok_or(Error::NoParts { op: "concat" })?;
    let total = nodes
        .clone()
        .skip(1)
        .try_fold(first.extents()?, |total, node| extend(axis, total, node.extents()?))?;
    // SAFETY: the parts' checked extents add up to `total`, so they write all of the new tensor, or
    // it is dropped.
    unsafe {
        let result = run::output("concat", &first, &total)?;
        nodes
            .into_iter()
            .try_fold(0, |start, node| append(&result.region(), axis, start, &node))?;
        Ok(result)
    }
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
    let axis = number::<<ShapeOf<All::Part> as Insertion<A::Key>>::At>(axis);
    let nodes = parts.parts().iter().map(|part| part.into_node());
    let first = nodes.clone().next().ok_or(Error::NoParts { op: OP })?;
    let left = first.extents()?;
    for node in nodes.clone() {
        let right = node.extents()?;
        if left != right {
            return Err(Error::ShapeMismatch { op: OP, left: left.into(), right: right.into() });
        }
    }
    let mut total = Geometry::row_major(left, 0).insert_axis(axis).extents;
    total[axis] = nodes.len();
    // SAFETY: each part has the extents of the new tensor at one index of `axis`, and there is one
    // for each index. So they write all of it, or it is dropped.
    unsafe {
        let result = run::output(OP, &first, &total)?;
        let whole = result.region();
        for (index, node) in nodes.enumerate() {
            let part = whole.part(whole.geometry().index_axis(OP, axis, index)?);
            <All::Part as Expr>::Space::assign(OP, &part, &node)?;
        }
        Ok(result)
    }
}

pub(super) fn two<A, B, S: Shape>(
    axis: usize,
    first: &A,
    second: &B,
) -> Result<Tensor<A::Element, S, A::Memory>>
where
    A: Node<Memory: Space>,
    B: Node<Element = A::Element, Memory = A::Memory>,
{
    let total = extend(axis, first.extents()?, second.extents()?)?;
    // SAFETY: as in `concat`.
    unsafe {
        let result = match run::first_handle(first) {
            Some(_) => run::output("concat", first, &total)?,
            None => run::output("concat", second, &total)?,
        };
        let middle = append(&result.region(), axis, 0, first)?;
        append(&result.region(), axis, middle, second)?;
        Ok(result)
    }
}

/// The extents of `left` and then `right` along `axis`. A sum that saturates cannot be allocated.
fn extend(axis: usize, mut left: Extents, right: Extents) -> Result<Extents> {
    if (0..left.len()).any(|other| other != axis && left[other] != right[other]) {
        return Err(Error::ShapeMismatch { op: "concat", left: left.into(), right: right.into() });
    }
    left[axis] = left[axis].saturating_add(right[axis]);
    Ok(left)
}

/// Writes `node` from `start` on along `axis`, and returns where it ends.
///
/// # Safety
///
/// `whole` is a new tensor of the node's type, with the node's extents on every other axis.
unsafe fn append<N: Node<Memory: Space>>(
    whole: &Region<Handle<N>>,
    axis: usize,
    start: usize,
    node: &N,
) -> Result<usize> {
    let end = start + node.extents()?[axis];
    let part = whole.part(whole.geometry().slice("concat", axis, start..end)?);
    // SAFETY: the part has the node's checked extents, and a new tensor overlaps no input.
    unsafe { N::Memory::assign("concat", &part, node) }?;
    Ok(end)
}
