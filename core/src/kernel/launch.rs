//! The one path from a kernel's `launch` to the memory that runs it.

use core::ffi::c_void;
use core::ptr;

use super::Grid;
use super::entry::Entry;
use super::parameter::{Address, MAX_PARAMETERS, Operands, Parameters, Site};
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
/// threads after all earlier uses of their memory and before all later ones.
#[diagnostic::on_unimplemented(
    message = "kernels do not run in `{Self}` memory",
    note = "they run on `Device` views, and on `Host` views if tenspan has its feature `std`"
)]
pub unsafe trait Launch: Memory {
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

/// A launch with at least one thread, with its types erased.
pub struct Call<'a, H> {
    /// The kernel.
    pub entry: &'static Entry,
    /// The allocation behind each view, and whether the kernel writes it.
    pub uses: &'a [(H, bool)],
    pub(super) work: Work,
    /// The list of parameters for `cuLaunchKernel`.
    pub parameters: &'a [*const c_void],
}

impl<H> Call<'_, H> {
    /// The grid for a GPU, which is within the limits that all GPUs have.
    #[inline]
    pub fn grid(&self) -> Result<Grid> {
        let grid = self.work.grid();
        grid.check(self.entry.name).map(|()| grid)
    }
}

/// The first parameter of each kernel in PTX. One address for each Rust parameter follows it.
#[repr(C)]
pub struct Head<Bits> {
    pub(super) bits: Bits,
    /// rustc would leave out a parameter without a size.
    never_empty: u64,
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
    let work = match grid {
        Some(grid) => {
            grid.check(entry.name)?;
            Work::Given(grid.shared(operands.shared))
        }
        None => Work::Each(P::domain(bits).expect("a safe kernel has a domain")),
    };
    if work.is_empty() {
        return Ok(());
    }

    let addresses: &[Address] = &operands.addresses[..operands.count];
    let head = Head { bits, never_empty: 0 };
    let mut parameters = [ptr::from_ref(&head).cast(); MAX_PARAMETERS + 1];
    for (parameter, address) in parameters[1..].iter_mut().zip(addresses) {
        *parameter = ptr::from_ref(address).cast();
    }
    let parameters = &parameters[..=addresses.len()];
    let call = Call { entry, uses: operands.uses(), work, parameters };
    // SAFETY: the arguments' lifetimes outlast this call, and only the host calls the closure, once
    // for each site. A safe kernel writes only the elements at its own index and atomics, and an
    // unsafe one is the caller's promise.
    unsafe { M::launch(&call, |site| body(P::raise(bits, addresses, site))) }
}
