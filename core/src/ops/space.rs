//! Memory that computes.

use core::marker::PhantomData;

use super::Lazy;
use super::lower::Node;
use super::node::{Cast, Counter};
use crate::Result;
use crate::element::{Integer, Number, Scalar};
use crate::layout::Region;
use crate::memory::Memory;
use crate::shape::{Extents, Shape};

/// Which reduction to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Gives the accumulator type.
    Sum,
    /// Of floats. Gives the accumulator type, and NaN for no element.
    Mean,
    /// Keeps the type. NaN wins.
    Min,
    /// Keeps the type. NaN wins.
    Max,
    /// Gives the row-major position among the reduced axes, as `i64`. NaN wins, then the first.
    ArgMin,
    /// As `ArgMin`.
    ArgMax,
    /// Of masks.
    Any,
    /// Of masks.
    All,
}

/// A reduction that applies to elements of type `T`: one of the types in [`reduce`](crate::reduce).
///
/// # Safety
///
/// `Output` is the type that `KIND` gives for `T`.
#[diagnostic::on_unimplemented(message = "the reduction `{Self}` does not apply to `{T}`")]
pub unsafe trait Reducer<T>: Copy {
    /// The element type of the result.
    type Output: Scalar;
    #[doc(hidden)]
    const KIND: Reduction;
}

/// Memory in which expressions run: [`Host`](crate::Host), or `tenspan_cuda::Device`.
///
/// A function that is generic over `M: Space` runs on either. The items of this trait are an
/// interface between tenspan's own crates. In all of them, a `target` is borrowed for writing and
/// may be uninitialised, and every other region and input is borrowed for reading.
///
/// # Safety
///
/// A method that returns `Ok` has written each element of its target, or has ordered that work
/// before any later use of it. It writes no other byte.
#[diagnostic::on_unimplemented(
    message = "expressions do not run in `{Self}` memory",
    note = "take a view of it with `host()` or `device()` first"
)]
pub unsafe trait Space: Memory {
    /// The numbers 0, 1, 2, … in row-major order, as a lazy expression that reads no memory.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let ramp = (Host::arange::<f32, _>(extents![4]) * 0.5 + 1.0).eval()?;
    /// assert_eq!(ramp.as_slice(), [1.0, 1.5, 2.0, 2.5]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline]
    fn arange<T: Number, S: Shape>(shape: S) -> Lazy<T, S, Self, Cast<T, Counter<Self>>> {
        Lazy::new(Cast(Counter(shape.extents(), PhantomData), PhantomData))
    }

    /// Writes the values of `node` to `target`.
    ///
    /// # Safety
    ///
    /// `target` has the node's element type, and the node's extents are checked and broadcast to
    /// it. An input overlaps `target` only if it is `target`, at the same index.
    #[doc(hidden)]
    unsafe fn assign<N: Node<Memory = Self>>(
        op: &'static str,
        target: &Region<Self::Handle>,
        node: &N,
    ) -> Result<()>;

    /// Copies elements of any type.
    ///
    /// # Safety
    ///
    /// The regions have the same element type and extents, and do not overlap.
    #[doc(hidden)]
    unsafe fn copy(
        op: &'static str,
        target: &Region<Self::Handle>,
        source: &Region<Self::Handle>,
    ) -> Result<()>;

    /// Reduces `node` along the axes on which `target` has extent 1.
    ///
    /// # Safety
    ///
    /// `extents` are the node's checked extents. `target` holds `R::Output`, has those extents but
    /// for 1 on the reduced axes, and overlaps no input. A reduction that picks an element has at
    /// least one to pick from.
    #[doc(hidden)]
    unsafe fn reduce<N: Node<Memory = Self, Element: Scalar>, R: Reducer<N::Element>>(
        op: &'static str,
        target: &Region<Self::Handle>,
        extents: &Extents,
        node: &N,
    ) -> Result<()>;

    /// Copies to host memory, and returns when the values are there.
    ///
    /// # Safety
    ///
    /// As for `copy`.
    #[doc(hidden)]
    unsafe fn read(
        op: &'static str,
        target: &Region<()>,
        source: &Region<Self::Handle>,
    ) -> Result<()>;

    /// Multiplies `[batch, m, k]` by `[batch, k, n]` into `[batch, m, n]`.
    ///
    /// Half floats accumulate in `f32`, and integers wrap. The strides are arbitrary: an operand
    /// that all batches share has a batch stride of zero.
    ///
    /// # Safety
    ///
    /// The regions hold `T` and have those extents, none of which is zero. `target` overlaps
    /// neither operand.
    #[doc(hidden)]
    unsafe fn matmul<T: Number>(
        op: &'static str,
        target: &Region<Self::Handle>,
        left: &Region<Self::Handle>,
        right: &Region<Self::Handle>,
    ) -> Result<()>;

    /// Copies row `indices[i]` of `source` to row `i` of `target`, for elements of any type.
    ///
    /// The first index that is negative or too large gives [`Error::Index`](crate::Error::Index)
    /// with axis 0 and the source's shape, even if the rows are empty. Nothing is written then.
    ///
    /// # Safety
    ///
    /// `indices` is `[n]` of `I`, `source` is `[rows, rest..]`, and `target` is `[n, rest..]` of
    /// the source's element type and overlaps neither.
    #[doc(hidden)]
    unsafe fn gather<I: Integer>(
        op: &'static str,
        target: &Region<Self::Handle>,
        source: &Region<Self::Handle>,
        indices: &Region<Self::Handle>,
    ) -> Result<()>;

    /// Takes the maximum over each run of adjacent rows whose ids are equal. NaN wins.
    ///
    /// It counts the runs, calls `target` once with the count, even if that is zero, and then
    /// writes the region that it is given.
    ///
    /// # Safety
    ///
    /// `ids` is `[n]` of `I`, and `values` is `[n, rest..]` of `T`. `target` gives
    /// `[runs, rest..]` of `T`, which overlaps neither and outlives this call.
    #[doc(hidden)]
    unsafe fn max_runs<T: Scalar, I: Integer>(
        op: &'static str,
        target: &mut dyn FnMut(usize) -> Result<Region<Self::Handle>>,
        values: &Region<Self::Handle>,
        ids: &Region<Self::Handle>,
    ) -> Result<()>;

    /// Whether the memory is the host's, so that a result for the host needs no allocation.
    /// If so, the handle is `()`.
    #[doc(hidden)]
    const IS_HOST: bool = false;
}
