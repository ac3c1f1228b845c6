//! Regrouping axes while the elements keep their row-major order.

use super::{Access, Found, Raw, Span, Strides};
use crate::layout::Regrouped;
use crate::layout::check::packed_size;
use crate::shape::list::{Append, Join, List, Prepend};
use crate::shape::position::{After, At, Before, Fixed, Splice, number};
use crate::shape::rules::{self, prove, proved};
use crate::shape::{AxisArg, DimAt, HasAxis, HasRoom, MAX_RANK, Removed, Replaced, ShapeArg};
use crate::{Dim, Extents, IsRowMajor, Layout, Memory, Result, RowMajor, Shape};

/// The shape that `To` stands for when it holds the elements of `S`.
pub type Reshaped<S, To> = <To as ShapeArg>::Shape<<S as Shape>::Count>;

/// `S` with `D` in place of its axes from `First` to `Last`.
type Merged<S, First, Last, D> = Join<Before<First, S>, Prepend<D, After<Last, S>>>;
type Between<S, First, Last> =
    <Before<First, S> as List>::Skip<Append<Before<Last, S>, At<Last, S>>>;
type Flattened<S, First, Last> = Merged<S, First, Last, <Between<S, First, Last> as Shape>::Count>;
type FlattenedView<R, S, L, M, First, Last> = Span<
    R,
    Flattened<S, First, Last>,
    Regrouped<L, Merged<Strides<R, S, L>, First, Last, usize>>,
    M,
>;

type Pieces<S, A, P, To> = <To as ShapeArg>::Shape<DimAt<S, <A as AxisArg>::Key, P>>;
type Spread<X, Axis, New> = Splice<Axis, X, <New as List>::RowMajor<At<Axis, X>>>;
type Unflattened<R, S, L, M, A, P, To> = Span<
    R,
    Replaced<S, <A as AxisArg>::Key, Pieces<S, A, P, To>, P>,
    Regrouped<L, Spread<Strides<R, S, L>, Found<S, A, P>, Pieces<S, A, P, To>>>,
    M,
>;

/// The rule for regrouping the shape `From` as `To`.
pub const fn fits<From: Shape, To: ShapeArg>(op: &str) -> rules::Verdict {
    let given = <To::Given as Shape>::Count::STATIC;
    rules::reshape(op, From::OUTLINE, To::Written::OUTLINE, given, To::INFERRED)
}

impl<S: Shape, L: Layout, M: Memory> Raw<S, L, M> {
    /// The same packed elements under another shape.
    #[inline(always)]
    pub fn reshaped<T, To: ShapeArg>(&self, shape: To) -> Result<Raw<Reshaped<S, To>, RowMajor, M>>
    where
        L: IsRowMajor,
    {
        let extents = shape.resolve("reshape", self.shape().extents())?;
        packed_size("reshape", extents, size_of::<T>())?;
        Ok(Raw::new(
            self.address,
            Shape::checked("reshape", &extents)?,
            &[0; MAX_RANK],
            self.handle,
        ))
    }
}

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// The same elements under another shape, in which one extent may be `_`.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let x = Tensor::<f32, _>::zeros(extents![4, 6])?;
    /// assert_eq!(x.view().reshape(extents![3, _]).extents(), [3, 8]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn reshape<To: ShapeArg>(self, shape: To) -> Span<R, Reshaped<S, To>, RowMajor, M>
    where
        L: IsRowMajor,
    {
        const { prove(fits::<S, To>("reshape")) };
        proved(self.try_reshape(shape))
    }

    /// [`reshape`](Self::reshape), with an error if the numbers of elements differ.
    #[inline(always)]
    pub fn try_reshape<To: ShapeArg>(
        self,
        shape: To,
    ) -> Result<Span<R, Reshaped<S, To>, RowMajor, M>>
    where
        L: IsRowMajor,
    {
        let raw = self.raw.reshaped::<R::Element, To>(shape)?;
        // SAFETY: both views are packed and have as many elements. `self` is consumed.
        Ok(unsafe { Span::from_raw(raw) })
    }

    /// All elements along one axis, whose extent is constant if the shape's are.
    #[inline(always)]
    pub fn flatten(self) -> Span<R, (S::Count,), RowMajor, M>
    where
        L: IsRowMajor,
    {
        let shape = (S::Count::assume(self.raw.shape().extents().iter().product()),);
        // SAFETY: both views are packed and have as many elements. `self` is consumed.
        unsafe {
            Span::from_raw(Raw::new(self.raw.address, shape, &[0; MAX_RANK], self.raw.handle))
        }
    }

    /// Merges the axes from `first` to `last`, both included, into one.
    #[inline(always)]
    pub fn flatten_axes<A: AxisArg, B: AxisArg, PA, PB>(
        self,
        first: A,
        last: B,
    ) -> FlattenedView<R, S, L, M, Found<S, A, PA>, Found<S, B, PB>>
    where
        S: HasAxis<A::Key, PA, At: Fixed> + HasAxis<B::Key, PB, At: Fixed>,
        L: IsRowMajor,
    {
        const {
            prove(rules::in_order(S::OUTLINE, Found::<S, A, PA>::NUMBER, Found::<S, B, PB>::NUMBER))
        };
        proved(self.merge::<Found<S, A, PA>, Found<S, B, PB>>(first, last))
    }

    /// [`flatten_axes`](Self::flatten_axes) for any layout, with an error if the elements are not
    /// evenly spaced along those axes.
    #[inline(always)]
    pub fn try_flatten_axes<A: AxisArg, B: AxisArg, PA, PB>(
        self,
        first: A,
        last: B,
    ) -> Result<FlattenedView<R, S, L, M, Found<S, A, PA>, Found<S, B, PB>>>
    where
        S: HasAxis<A::Key, PA, At: Fixed> + HasAxis<B::Key, PB, At: Fixed>,
    {
        const {
            prove(rules::in_order(S::OUTLINE, Found::<S, A, PA>::NUMBER, Found::<S, B, PB>::NUMBER))
        };
        self.merge::<Found<S, A, PA>, Found<S, B, PB>>(first, last)
    }

    #[inline(always)]
    fn merge<First: Fixed, Last: Fixed>(
        self,
        first: impl AxisArg,
        last: impl AxisArg,
    ) -> Result<FlattenedView<R, S, L, M, First, Last>> {
        let merged = self.geometry().flatten(
            "flatten_axes",
            number::<First>(first),
            number::<Last>(last),
        )?;
        // SAFETY: callers proved the axes in order. The types have the product of their extents and
        // a run-time stride in their place. `self` is consumed.
        Ok(unsafe { self.derive(merged) })
    }

    /// Splits `axis` into the axes of `shape`, in which one extent may be `_`. It works in any layout.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let tokens = 10;
    /// let x = Tensor::<f32, _>::zeros(extents![tokens, 64])?;
    /// let _: View<f32, shape![_, 8, 8]> = x.view().unflatten(Last, extents![8, _]).into_shape();
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn unflatten<A: AxisArg, P, To: ShapeArg>(
        self,
        axis: A,
        shape: To,
    ) -> Unflattened<R, S, L, M, A, P, To>
    where
        S: HasAxis<A::Key, P>,
        Removed<S, A::Key, P>: HasRoom<To::Given>,
    {
        const { prove(fits::<(DimAt<S, A::Key, P>,), To>("unflatten")) };
        proved(self.try_unflatten(axis, shape))
    }

    /// [`unflatten`](Self::unflatten), with an error if `shape` does not hold the axis.
    #[inline(always)]
    pub fn try_unflatten<A: AxisArg, P, To: ShapeArg>(
        self,
        axis: A,
        shape: To,
    ) -> Result<Unflattened<R, S, L, M, A, P, To>>
    where
        S: HasAxis<A::Key, P>,
        Removed<S, A::Key, P>: HasRoom<To::Given>,
    {
        let (whole, axis) = (self.geometry(), number::<S::At>(axis));
        let pieces = shape.resolve("unflatten", Extents::from_fn(1, |_| whole.extents[axis]))?;
        let split = whole.unflatten("unflatten", axis, pieces, size_of::<R::Element>())?;
        // SAFETY: the pieces hold as many elements as the axis, and the types give them the same
        // row-major strides on top of its stride. `self` is consumed.
        Ok(unsafe { self.derive(split) })
    }
}
