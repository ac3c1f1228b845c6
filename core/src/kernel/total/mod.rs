//! Sums over all threads of a safe kernel.

#[cfg(not(target_arch = "nvptx64"))]
mod cpu;
#[cfg(target_arch = "nvptx64")]
mod gpu;

use core::marker::PhantomData;

#[cfg(not(target_arch = "nvptx64"))]
use cpu as target;
#[cfg(target_arch = "nvptx64")]
use gpu as target;

use super::parameter::{Address, Operands, Pair, Parameter, Role, Site, sealed::Sealed};
use super::signature::Signature;
use super::thread::WARP;
use super::views::{located, lower};
use super::work::THREADS;
use crate::shape::ConstShape;
use crate::view::Raw;
use crate::{Host, Layout, Memory, Number, Result, RowMajor, Shape, ViewMut};

/// Each sum takes a register in each thread.
const MAX_SUMS: usize = 256;

/// A small tensor that gets the sum of what all threads add. Its argument is a [`ViewMut`], whose
/// old values are replaced.
///
/// The order of the additions depends on the launch's shape alone, so a launch gives the same bits
/// each time and on each GPU. `T` is `f32`, `f64`, `i64` or `u64`, and `S` has at most 256 elements.
///
/// ```
/// use tenspan::kernel::{Item, Total};
/// use tenspan::{kernel, prelude::*};
///
/// #[kernel]
/// fn moments(x: Item<f32, shape![_]>, mut sums: Total<f32, shape![2]>) {
///     sums.add([*x, *x * *x]);
/// }
///
/// let mut sums = Tensor::zeros(extents![2])?;
/// moments::launch([1.0, 2.0, 3.0][..].into(), sums.view_mut())?;
/// assert_eq!(sums.as_slice(), [6.0, 14.0]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct Total<'k, T: Number, S, L = RowMajor> {
    /// One for each element of `S`. No other `Total` reaches them during `'k`.
    sums: *mut target::Sum<T>,
    borrow: PhantomData<(&'k mut T, S, L)>,
}

impl<T: Number, S: ConstShape, L> Total<'_, T, S, L> {
    /// Adds a number, or an array of the tensor's shape. Integers wrap.
    #[inline(always)]
    pub fn add(&mut self, values: S::Array<T>) {
        // SAFETY: the invariant of `sums`, and the nested arrays are one `T` for each element.
        unsafe { target::add::<T, S>(self.sums, (&raw const values).cast()) }
    }
}

/// The number of elements of a constant shape.
const fn count<S: Shape>() -> usize {
    S::OUTLINE.count().expect("the shape is constant")
}

/// Where the element with this row-major number is.
///
/// # Safety
///
/// As for [`Raw::locate`], and the number is below the count.
#[inline(always)]
unsafe fn element<T, S: Shape, L: Layout>(raw: Raw<S, L, Host>, mut number: usize) -> *mut T {
    let (extents, mut index) = (raw.shape().extents(), S::Index::default());
    for axis in (0..S::RANK).rev() {
        (index.as_mut()[axis], number) = (number % extents[axis], number / extents[axis]);
    }
    // SAFETY: the caller's promise.
    unsafe { raw.locate(index.as_ref()).as_ptr() }
}

/// A GPU's memory for the blocks' sums, with its lowest bit set in the launch that adds those up.
/// It starts with the number of blocks.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Partials(u64);

impl Partials {
    pub(super) const NONE: Self = Self(0);
    /// The bytes before the first sum.
    pub(super) const HEADER: usize = 16;
    /// The blocks of the second launch.
    pub(super) const FINISHERS: usize = 32;

    pub(super) fn new(memory: *mut u8, is_second: bool) -> Self {
        Self(memory.expose_provenance() as u64 | u64::from(is_second))
    }
}

impl<T: Number, S, L> Sealed for Total<'_, T, S, L> {}
#[diagnostic::do_not_recommend]
impl<'a, T: Number, S: ConstShape, L: Layout> Parameter for Total<'a, T, S, L> {
    type Argument<M: Memory> = ViewMut<'a, T, S, L, M>;
    type Value<'k> = Total<'k, T, S, L>;
    /// With the bytes of a block's sums that belong to earlier parameters.
    type Bits = Pair<usize, Raw<S, L, Host>>;
    const ROLE: Role = Role {
        sums: true,
        refusal: if size_of::<T>() < size_of::<T::Accumulator>() {
            Some("a `Total` holds `f32`, `f64`, `i64` or `u64`, in which sums are taken")
        } else if count::<S>() > MAX_SUMS {
            Some("a `Total` has at most 256 elements; add to a larger tensor through `Atomics`")
        } else {
            None
        },
        ..Role::per_thread(Signature::view::<T, S, L>("Total"))
    };

    #[inline(always)]
    fn lower<M: Memory>(
        view: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        let before = operands.summed;
        operands.summed += const { (count::<S>() * size_of::<T>()).next_multiple_of(8) };
        operands.shared = operands.summed * (THREADS / WARP);
        Ok(Pair(before, lower(view, operands)?))
    }

    #[inline(always)]
    unsafe fn raise<'k>(_: Self::Bits, address: Address, _: &Site<'k>) -> Total<'k, T, S, L> {
        // The address is that of the sums in `around`, where one index is visited at a time.
        Total { sums: address.0.cast(), borrow: PhantomData }
    }

    #[inline(always)]
    unsafe fn around(
        Pair(before, raw): Self::Bits,
        address: Address,
        partials: Partials,
        inner: impl FnOnce(Address),
    ) {
        // SAFETY: the caller's promise.
        unsafe { target::around::<T, S, L>(located(raw, address), before, partials, inner) }
    }
}
