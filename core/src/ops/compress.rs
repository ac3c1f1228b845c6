//! Choosing by a mask.

use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome, counted, fill, through_packed};
use super::packing::{Packing, reshaped};
use super::stored::Stored;
use super::take::take_stored;
use super::{Expr, IntoExpr};
use crate::host::algorithms;
use crate::layout::Region;
use crate::program::{Algorithm, Lookup, Routine, Source, on_host};
use crate::shape::position::number;
use crate::shape::rules::{self, prove};
use crate::shape::{AxisArg, DimAt, HasAxis, HasRank, Replaced, SameShape};
use crate::{DType, Element, Error, Extents, IntoViewMut, Mask, Result, Shape, Space, Tensor};

/// A packed mask, and the packed values that it chooses from unless positions are wanted.
struct Choice<'a, M: Space> {
    routine: Routine,
    mask: Stored<'a, M>,
    values: Option<Stored<'a, M>>,
}

impl<'a, M: Space> Choice<'a, M> {
    /// # Safety
    ///
    /// The first expression is a mask. The values are `T`, or else `T` is `i64`.
    unsafe fn new<T: Element>(
        op: &'static str,
        mask: Argument<'a, M::Handle>,
        values: Option<Argument<'a, M::Handle>>,
        like: Option<Source<'_, M::Handle>>,
    ) -> Result<Self> {
        let host = on_host!(M, algorithms::compress::run::<T>);
        let (routine, packing) =
            (Routine { op, algorithm: Algorithm::Compress, host }, Packing::RowMajor);
        let Some(values) = values else {
            return Ok(Self { routine, mask: Stored::of(op, mask, packing, like)?, values: None });
        };
        let [values, mask] = Stored::pair(op, [(values, packing), (mask, packing)], like)?;
        match (values.region.extents, mask.region.extents) {
            (left, right) if left == right => Ok(Self { routine, mask, values: Some(values) }),
            (left, right) => {
                Err(Error::ShapeMismatch { op, left: left.into(), right: right.into() })
            }
        }
    }

    /// Writes as many as fit, and the number of all.
    ///
    /// # Safety
    ///
    /// Both are borrowed for writing: a packed vector of the result's type, and one `i64`.
    unsafe fn write(&self, target: &Region<M::Handle>, count: &Region<M::Handle>) -> Result<()> {
        let flat = |it: &Stored<'_, M>| reshaped(&it.region, &[it.region.count()]);
        let sources = [flat(&self.mask), flat(self.values.as_ref().unwrap_or(&self.mask))];
        let sources = &sources[..1 + usize::from(self.values.is_some())];
        // SAFETY: the sources are packed with one length, and the caller vouches for the targets.
        unsafe {
            match sources[0].count() {
                0 => fill::<i64, M>(self.routine.op, count, 0),
                _ => self.routine.run::<M>(sources, &[*target, *count], None),
            }
        }
    }

    /// # Safety
    ///
    /// `T` is the result's type.
    unsafe fn new_vector<T: Element>(&self) -> Result<Tensor<T, (usize,), M>> {
        let (op, like, packing) = (self.routine.op, self.mask.source(), Packing::RowMajor);
        // SAFETY: a target with no element touches no memory. The second target has room for just
        // the chosen values, so all of it is written. The second count is not read.
        unsafe {
            let len = counted::<M>(op, like, &mut |count| {
                self.write(&reshaped(&Region { dtype: T::DTYPE, ..*count }, &[0]), count)
            })?;
            let count =
                Stored::<M>::unwritten(op, Some(like), DType::I64, Extents::default(), packing)?;
            let outcome =
                Outcome { op, extents: Extents::from_fn(1, |_| len), packing, like: Some(like) };
            New::TENSOR.deliver(outcome, &mut |target| self.write(target, &count.region))
        }
    }

    /// # Safety
    ///
    /// `out` is a vector of the result's type, and `count` is one `i64`.
    unsafe fn fill_start(&self, out: Existing<'_, M>, count: Existing<'_, M>) -> Result<()> {
        let write = &mut |target: &_| {
            // SAFETY: the caller's promise, and the target is packed.
            unsafe { self.write(target, &count.0) }
        };
        // SAFETY: a mutable view is initialised.
        unsafe { through_packed::<M>(self.routine.op, &out.0, (Packing::RowMajor, true), write) }
    }
}

type Vector<T, E> = Result<Tensor<T, (usize,), <E as Expr>::Space>>;
type Thinned<E, A, P> = Replaced<<E as Expr>::Shape, A, (usize,), P>;

/// Choosing from an expression by a mask, in row-major order.
///
/// The length of a result depends on the mask, so a GPU waits for it. The `_into` twins do not wait:
/// they write as much as fits to the start of a vector, and the whole length to `count`.
///
/// ```
/// use tenspan::prelude::*;
///
/// let x = Tensor::vector([3, -1, 4, -1]);
/// assert_eq!(x.compress(x.greater(0))?.as_slice(), [3, 4]);
/// assert_eq!(x.less(0).nonzero()?.as_slice(), [1, 3]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Compressing: Expr {
    /// The values where `mask`, which has the same shape, is true.
    fn compress<'i, K>(self, mask: K) -> Vector<Self::Element, Self>
    where
        K: IntoExpr<'i, Element = Mask, Memory = Self::Space>,
        Self::Shape: SameShape<K::Shape>,
    {
        const { prove(rules::same(Self::Shape::OUTLINE, K::Shape::OUTLINE)) };
        arguments!(x = self, mask: K);
        // SAFETY: the signature gives the element types.
        unsafe { Choice::new::<Self::Element>("compress", mask, Some(x), None)?.new_vector() }
    }

    /// As [`compress`](Self::compress), with no wait.
    fn compress_into<'i, 'o, 'c, K, Out, Count>(self, mask: K, out: Out, count: Count) -> Result<()>
    where
        K: IntoExpr<'i, Element = Mask, Memory = Self::Space>,
        Self::Shape: SameShape<K::Shape>,
        Out: IntoViewMut<'o, Element = Self::Element, Shape: HasRank<1>, Memory = Self::Space>,
        Count: IntoViewMut<'c, Element = i64, Shape = (), Memory = Self::Space>,
    {
        const { prove(rules::same(Self::Shape::OUTLINE, K::Shape::OUTLINE)) };
        arguments!(x = self, mask: K);
        let (out, count) = (Existing::new(out), Existing::new(count));
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            Choice::new::<Self::Element>("compress", mask, Some(x), count.like())?
                .fill_start(out, count)
        }
    }

    /// The parts along `axis` where the vector `mask` is true. For no wait, `take` at the positions
    /// that [`nonzero_into`](Self::nonzero_into) gives.
    fn compress_along<'i, A: AxisArg, P, K>(
        self,
        axis: A,
        mask: K,
    ) -> Result<Tensor<Self::Element, Thinned<Self, A::Key, P>, Self::Space>>
    where
        K: IntoExpr<'i, Element = Mask, Memory = Self::Space>,
        Self::Shape: HasAxis<A::Key, P>,
        (DimAt<Self::Shape, A::Key, P>,): SameShape<K::Shape>,
    {
        arguments!(x = self, mask: K);
        let (op, axis) =
            ("compress_along", number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis));
        let (right, like) = mask.survey()?;
        let x = Stored::<Self::Space>::of(op, x, Packing::Any, like)?;
        if x.region.extents[axis] != right[0] {
            return Err(Error::ShapeMismatch {
                op,
                left: x.region.extents.into(),
                right: right.into(),
            });
        }
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            let choice = Choice::<Self::Space>::new::<i64>(op, mask, None, Some(x.source()))?;
            let (positions, lookup) =
                (choice.new_vector::<i64>()?, Lookup { axis, is_elementwise: false });
            take_stored::<i64, _, _>(
                op,
                [x.source(), Source::of(positions.view())],
                (lookup, false),
                New::TENSOR,
            )
        }
    }

    /// The row-major positions at which this mask is true.
    fn nonzero(self) -> Vector<i64, Self>
    where
        Self: Expr<Element = Mask>,
    {
        arguments!(mask = self);
        // SAFETY: the signature gives the element types.
        unsafe { Choice::new::<i64>("nonzero", mask, None, None)?.new_vector() }
    }

    /// As [`nonzero`](Self::nonzero), with no wait.
    fn nonzero_into<'o, 'c, Out, Count>(self, out: Out, count: Count) -> Result<()>
    where
        Self: Expr<Element = Mask>,
        Out: IntoViewMut<'o, Element = i64, Shape: HasRank<1>, Memory = Self::Space>,
        Count: IntoViewMut<'c, Element = i64, Shape = (), Memory = Self::Space>,
    {
        arguments!(mask = self);
        let (out, count) = (Existing::new(out), Existing::new(count));
        // SAFETY: the signature gives the element types and the ranks.
        unsafe { Choice::new::<i64>("nonzero", mask, None, count.like())?.fill_start(out, count) }
    }
}

impl<E: Expr> Compressing for E {}
