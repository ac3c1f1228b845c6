//! Where values belong among sorted ones.

use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome};
use super::packing::{Packing, as_rows, reshaped};
use super::stored::Stored;
use super::{Expr, IntoExpr};
use crate::host::algorithms;
use crate::layout::Region;
use crate::program::{Algorithm, Routine, on_host, same_off_axis};
use crate::shape::position::number;
use crate::shape::rules::{self, prove};
use crate::shape::{AxisArg, HasRank, SameOffAxis, SameShape};
use crate::{IntoViewMut, Result, Scalar, Shape, Space, Tensor};

const OP: &str = "search_sorted";

/// Where a value goes among sorted ones that equal it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// Searches along `axis`, or with `None` for all values in one row.
///
/// # Safety
///
/// Both expressions give `T`, and the delivery is of `i64`. With an axis they have one rank.
unsafe fn search<T: Scalar, M: Space, D: Delivery<M>>(
    [sorted, values]: [Argument<'_, M::Handle>; 2],
    axis: Option<usize>,
    side: Side,
    to: D,
) -> Result<D::Output> {
    let packing = axis.map_or(Packing::RowMajor, Packing::Along);
    let [sorted, values] =
        Stored::<M>::pair(OP, [(sorted, packing), (values, packing)], to.like())?;
    let extents = values.region.extents;
    axis.map_or(Ok(()), |axis| same_off_axis(OP, &sorted.region.extents, &extents, axis))?;
    let rows =
        |it: &Region<_>| axis.map_or(reshaped(it, &[1, it.count()]), |axis| as_rows(it, axis));
    let algorithm = Algorithm::Search { is_after: side == Side::Right };
    let routine = Routine { op: OP, algorithm, host: on_host!(M, algorithms::search::run::<T>) };
    let outcome = Outcome { op: OP, extents, packing, like: Some(values.source()) };
    // SAFETY: all are packed with as many rows, and the search writes a result for each value.
    unsafe {
        to.deliver(outcome, &mut |target| match target.count() {
            0 => Ok(()),
            _ => routine.run::<M>(
                &[rows(&sorted.region), rows(&values.region)],
                &[rows(target)],
                None,
            ),
        })
    }
}

/// Binary search in an expression whose values rise, with NaN last. A result is the position at which
/// the value would be inserted. If the values are not sorted, it is some position.
///
/// ```
/// use tenspan::{Side, prelude::*};
///
/// let (edges, x) = (Tensor::vector([0.0, 0.5, 1.0]), Tensor::vector([0.5, 0.7, -1.0]));
/// assert_eq!(edges.search_sorted(&x, Side::Left)?.as_slice(), [1, 2, 0]);
/// assert_eq!(edges.search_sorted(&x, Side::Right)?.as_slice(), [2, 2, 0]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Searching: Expr {
    /// The position in this vector of each of `values`, which may have any shape.
    fn search_sorted<'i, V>(
        self,
        values: V,
        side: Side,
    ) -> Result<Tensor<i64, V::Shape, Self::Space>>
    where
        Self::Element: Scalar,
        Self::Shape: HasRank<1>,
        V: IntoExpr<'i, Element = Self::Element, Memory = Self::Space>,
    {
        arguments!(sorted = self, values: V);
        // SAFETY: the signature gives the element types.
        unsafe { search::<Self::Element, _, _>([sorted, values], None, side, New::TENSOR) }
    }

    /// As [`search_sorted`](Self::search_sorted), into an existing tensor.
    fn search_sorted_into<'i, 'o, V, Out>(self, values: V, side: Side, out: Out) -> Result<()>
    where
        Self::Element: Scalar,
        Self::Shape: HasRank<1>,
        V: IntoExpr<
                'i,
                Element = Self::Element,
                Memory = Self::Space,
                Shape: SameShape<Out::Shape>,
            >,
        Out: IntoViewMut<'o, Element = i64, Memory = Self::Space>,
    {
        const { prove(rules::same(V::Shape::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(sorted = self, values: V);
        // SAFETY: the signature gives the element types.
        unsafe { search::<Self::Element, _, _>([sorted, values], None, side, Existing::new(out)) }
    }

    /// Searches each row along `axis` for the values in the same row of `values`.
    fn search_sorted_along<'i, A: AxisArg, P, V>(
        self,
        axis: A,
        values: V,
        side: Side,
    ) -> Result<Tensor<i64, V::Shape, Self::Space>>
    where
        Self::Element: Scalar,
        Self::Shape: SameOffAxis<V::Shape, A::Key, P>,
        V: IntoExpr<'i, Element = Self::Element, Memory = Self::Space>,
    {
        arguments!(sorted = self, values: V);
        let axis = number::<<Self::Shape as SameOffAxis<V::Shape, A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe { search::<Self::Element, _, _>([sorted, values], Some(axis), side, New::TENSOR) }
    }

    /// As [`search_sorted_along`](Self::search_sorted_along), into an existing tensor.
    fn search_sorted_along_into<'i, 'o, A: AxisArg, P, V, Out>(
        self,
        axis: A,
        values: V,
        side: Side,
        out: Out,
    ) -> Result<()>
    where
        Self::Element: Scalar,
        Self::Shape: SameOffAxis<V::Shape, A::Key, P>,
        V: IntoExpr<
                'i,
                Element = Self::Element,
                Memory = Self::Space,
                Shape: SameShape<Out::Shape>,
            >,
        Out: IntoViewMut<'o, Element = i64, Memory = Self::Space>,
    {
        const { prove(rules::same(V::Shape::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(sorted = self, values: V);
        let axis = number::<<Self::Shape as SameOffAxis<V::Shape, A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            search::<Self::Element, _, _>([sorted, values], Some(axis), side, Existing::new(out))
        }
    }
}

impl<E: Expr> Searching for E {}
