//! Memory that computes.

use core::marker::PhantomData;

use super::Lazy;
use super::map::Convert;
use super::node::{Counter, Unary};
use crate::Result;
use crate::element::Number;
use crate::layout::Region;
use crate::memory::Memory;
use crate::program::{Job, Request, Source, Target};
use crate::shape::Shape;

/// Memory in which expressions run: [`Host`](crate::Host), or `tenspan_cuda::Device`.
///
/// A function that is generic over `M: Space` runs on either. The items of this trait are an
/// interface between tenspan's own crates.
///
/// # Safety
///
/// A method that succeeds has written each element of its target, or has ordered that work
/// before any later use of it. It writes no other byte. `HOST` is given only for memory that the
/// host reads and writes at once, with nothing to wait for.
#[diagnostic::on_unimplemented(
    message = "expressions do not run in `{Self}` memory",
    note = "take a view of it with `host()` or `device()` first"
)]
pub unsafe trait Space: Memory {
    /// The numbers 0, 1, 2, … in row-major order, as a lazy expression that reads no memory.
    ///
    /// Their type is that of whatever they meet: an operand, a destination or the result.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let ramp: Tensor<f32, _> = (Host::arange(extents![4]) * 0.5 + 1.0).eval()?;
    /// assert_eq!(ramp.as_slice(), [1.0, 1.5, 2.0, 2.5]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline]
    fn arange<T: Number, S: Shape>(
        shape: S,
    ) -> Lazy<T, S, Self, Unary<Convert<u64, T>, Counter<Self>>> {
        Lazy::new(Unary(Convert::NEW, Counter(shape.extents(), PhantomData)))
    }

    /// Runs a job. It may give `false` for [`Work::Rows`](crate::backend::Work) and write nothing,
    /// and then gets the folds as jobs of their own.
    #[doc(hidden)]
    fn evaluate(job: &Job<'_, Self::Handle>) -> Result<bool>;

    /// Copies elements of any type.
    ///
    /// # Panics
    ///
    /// Unless both have the same element type and extents.
    #[doc(hidden)]
    fn copy(
        op: &'static str,
        target: &mut Target<'_, Self::Handle>,
        source: Source<'_, Self::Handle>,
    ) -> Result<()>;

    /// As `copy`, to host memory. It returns when the values are there.
    #[doc(hidden)]
    fn read(
        op: &'static str,
        target: &mut Target<'_, ()>,
        source: Source<'_, Self::Handle>,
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

    /// Runs an algorithm, and writes what that lists.
    #[doc(hidden)]
    fn perform(request: &Request<'_, Self::Handle>) -> Result<()>;

    /// The handle of all of this memory, if it is the host's own.
    #[doc(hidden)]
    const HOST: Option<Self::Handle> = None;
}
