//! The one path from a kernel's `launch` to the memory that runs it.

use core::cell::Cell;
use core::ffi::c_void;
use core::ptr;

use super::Grid;
use super::entry::Entry;
use super::parameter::{Address, MAX_PARAMETERS, Operands, Parameters, Site};
use super::total::Partials;
use super::work::Work;
use crate::Result;
use crate::memory::Memory;

/// Memory in which Rust kernels run: `tenspan_cuda::Device`, or with `std`, [`Host`](crate::Host).
///
/// A function that is generic over `M: Launch` launches kernels on either.
///
/// # Safety
///
/// `launch` runs each thread of the call at most once, with a site of its own, and orders the
/// threads after all earlier uses of their memory and before all later ones. `CALLS_THREADS` is true
/// only if it does as that says.
#[diagnostic::on_unimplemented(
    message = "kernels do not run in `{Self}` memory",
    note = "they run on `Device` views, and on `Host` views if tenspan has its feature `std`"
)]
pub unsafe trait Launch: Memory {
    /// Whether `launch` calls `thread`, for one thread at a time, and returns after the last.
    #[doc(hidden)]
    const CALLS_THREADS: bool;

    /// Runs the entry's PTX, or on the host calls `thread` for each thread.
    ///
    /// # Safety
    ///
    /// The allocations in `call.uses` are alive, and the kernel is sound on the call's threads.
    #[doc(hidden)]
    unsafe fn launch(
        call: &Call<'_, Self::Handle>,
        thread: impl Fn(&Site<'_>) + Sync,
    ) -> Result<()>;
}

/// A launch that has something to do, with its types erased.
pub struct Call<'a, H> {
    /// The kernel.
    pub entry: &'static Entry,
    /// The allocation behind each view, and whether the kernel writes it.
    pub uses: &'a [(H, bool)],
    pub(super) work: Work,
    /// The bytes of shared memory that the parameters take.
    shared: usize,
    /// The bytes of partial sums that each block leaves.
    summed: usize,
    /// Where the parameters hold [`Partials`].
    partials: &'a Cell<Partials>,
    /// The list of parameters for `cuLaunchKernel`.
    pub parameters: &'a [*const c_void],
}

impl<H> Call<'_, H> {
    /// The grid for a GPU, which is within the limits that all GPUs have.
    #[inline]
    pub fn grid(&self) -> Result<Grid> {
        let grid = self.work.grid().shared(self.shared);
        grid.check(self.entry.name).map(|()| grid)
    }

    /// What a GPU must do if the kernel has a [`Total`](super::Total).
    #[inline]
    pub fn summing(&self, grid: &Grid) -> Option<Summing<'_>> {
        let blocks = grid.blocks().iter().product::<usize>();
        let bytes = blocks.saturating_mul(self.summed).saturating_add(Partials::HEADER);
        let finish = Grid::new([Partials::FINISHERS], grid.threads()).shared(self.shared);
        let summing = Summing { bytes, finish, partials: self.partials };
        matches!(self.work, Work::Summed(_)).then_some(summing)
    }
}

/// A kernel with totals is launched twice: its blocks leave partial sums, and then add those up.
pub struct Summing<'a> {
    /// The device memory that both launches use.
    pub bytes: usize,
    /// The grid of the second launch.
    pub finish: Grid,
    partials: &'a Cell<Partials>,
}

impl Summing<'_> {
    /// Makes the call's parameters those of one of the launches. `memory` is aligned to 16 bytes.
    pub fn prepare(&self, memory: *mut u8, is_second: bool) {
        self.partials.set(Partials::new(memory, is_second));
    }
}

/// The first parameter of each kernel in PTX. One address for each Rust parameter follows it.
#[repr(C)]
pub struct Head<Bits> {
    pub(super) bits: Bits,
    pub(super) partials: Cell<Partials>,
}

/// Launches a kernel: on `grid`, or else once for each index of its domain.
///
/// # Safety
///
/// `entry` was made for `P` and for this `body`, and has a grid exactly if it is unsafe. If so, the
/// kernel is sound on that grid with these arguments.
#[inline]
pub unsafe fn launch<P: Parameters, M: Launch>(
    entry: &'static Entry,
    grid: Option<Grid>,
    arguments: P::Arguments<M>,
    body: impl for<'k> Fn(P::Values<'k>) + Sync,
) -> Result<()> {
    let mut operands = Operands::new(entry.name);
    let bits = P::lower(arguments, &mut operands)?;
    let domain = || P::domain(bits).expect("a safe kernel has a domain");
    let work = match (grid, P::ROLE.tile) {
        (Some(grid), _) => {
            grid.check(entry.name)?;
            Work::Given(grid.shared(operands.shared))
        }
        (None, Some(tile)) => Work::Tiles(tile.counts(domain())),
        (None, None) if P::ROLE.sums => Work::Summed(domain()),
        (None, None) => Work::Each(domain()),
    };
    if work.is_empty() {
        return Ok(());
    }

    let addresses: &[Address] = &operands.addresses[..operands.count];
    let head = Head { bits, partials: Cell::new(Partials::NONE) };
    let mut parameters = [ptr::from_ref(&head).cast(); MAX_PARAMETERS + 1];
    for (parameter, address) in parameters[1..].iter_mut().zip(addresses) {
        *parameter = ptr::from_ref(address).cast();
    }
    let parameters = &parameters[..=addresses.len()];
    let (shared, summed, partials) = (operands.shared, operands.summed, &head.partials);
    let call = Call { entry, uses: operands.uses(), work, shared, summed, partials, parameters };
    // SAFETY: the arguments' lifetimes outlast this call, and only the host calls the closure, once
    // for each site. A safe kernel writes only its own elements, atomics and totals, and an unsafe
    // one is the caller's promise.
    let run = |addresses: &[Address]| unsafe {
        M::launch(&call, |site| body(P::raise(bits, addresses, site)))
    };
    if const { !(P::ROLE.sums && M::CALLS_THREADS) } {
        return run(addresses);
    }
    let (mut addresses, mut result) = (operands.addresses, Ok(()));
    // SAFETY: the memory is the host's, and `run` ends inside this call.
    unsafe { P::around(bits, &mut addresses, 0, Partials::NONE, |it| result = run(it)) };
    result
}
