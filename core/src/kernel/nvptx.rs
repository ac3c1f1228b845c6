//! The GPU's instructions. `cpu` has the same names for the host.

mod exchange;

use core::arch::{asm, nvptx};
use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::launch::Head;
use super::parameter::{Address, Parameters, Site};
use super::thread::Position;
use super::unroll::inlined;
use super::work::{for_each_index, tile_of_block};
use crate::element::Element;
use crate::shape::MAX_RANK;

#[cfg(tenspan_build)]
#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the kernel, and is allowed anywhere.
    unsafe { nvptx::trap() }
}

// Each launch says how large this is.
core::arch::global_asm!(".extern .shared .align 16 .b8 tenspan_shared[];");

/// Runs one thread of a kernel. The comments that it leaves in the PTX are for the launcher.
///
/// # Safety
///
/// `head` and the addresses are the parameters of a launch that `launch::<P, _>` made for this `body`.
#[inline(always)]
pub unsafe fn enter<P: Parameters, const SIGNATURE: u64>(
    head: *const u64,
    addresses: &mut [Address],
    body: impl for<'k> Fn(P::Values<'k>),
) {
    // SAFETY: it is a comment.
    unsafe { asm!("// tenspan signature {};", const SIGNATURE, options(nomem, nostack)) };
    // SAFETY: the launch passed a `Head` of this type, which is aligned to 8 bytes.
    let Head { bits, partials } = unsafe { head.cast::<Head<P::Bits>>().read() };
    let (position, copies) = (position(), &Cell::new(0));
    let run = inlined!(|index, addresses: &[Address]| {
        let site = Site { index, position, team: Team(PhantomData), copies };
        // SAFETY: the caller's promise. Each index of the domain comes once in the whole grid.
        body(unsafe { P::raise(bits, addresses, &site) });
    });
    let Some(extents) = P::domain(bits) else { return run([0; MAX_RANK], addresses) };
    if let Some(tile) = const { P::ROLE.tile } {
        // SAFETY: it is a comment.
        unsafe { asm!("// tenspan tiles;", options(nomem, nostack)) };
        let block = position.block[0] as u32;
        run(tile_of_block(&tile.counts(extents), block, tile.is_banded), addresses);
        super::tile::finish_copies(copies);
    } else if const { P::ROLE.sums } {
        let partials = partials.get();
        let visit = inlined!(|addresses: &[Address]| {
            if !partials.is_second() {
                for_each_index(&extents, &position, inlined!(|index| run(index, addresses)));
            }
        });
        // SAFETY: the caller's promise, and every thread comes here.
        unsafe { P::around(bits, addresses, 0, partials, visit) };
    } else {
        for_each_index(&extents, &position, inlined!(|index| run(index, addresses)));
    }
}

#[inline(always)]
pub(super) fn position() -> Position {
    use nvptx::*;
    // SAFETY: these read registers that every thread has.
    unsafe {
        Position {
            thread: [_thread_idx_x() as _, _thread_idx_y() as _, _thread_idx_z() as _],
            block: [_block_idx_x() as _, _block_idx_y() as _, _block_idx_z() as _],
            threads: [_block_dim_x() as _, _block_dim_y() as _, _block_dim_z() as _],
            blocks: [_grid_dim_x() as _, _grid_dim_y() as _, _grid_dim_z() as _],
        }
    }
}

/// The threads of one block.
#[derive(Clone, Copy)]
pub struct Team<'k>(pub(super) PhantomData<&'k Cell<()>>);

impl Team<'_> {
    /// # Safety
    ///
    /// As for `Thread::barrier`.
    #[inline(always)]
    pub unsafe fn barrier(self) {
        // SAFETY: unlike `bar.sync`, this form stays right if the optimiser duplicates it.
        unsafe { asm!("barrier.sync 0;", options(nostack)) }
    }

    /// # Safety
    ///
    /// As for `Thread::shuffle`.
    #[inline(always)]
    pub unsafe fn shuffle(self, word: u32, lane: usize) -> u32 {
        let received;
        // SAFETY: the caller vouches that all 32 lanes take part.
        unsafe {
            asm!(
                "shfl.sync.idx.b32 {}, {}, {}, 31, 0xffffffff;",
                out(reg32) received, in(reg32) word, in(reg32) lane as u32,
                options(nomem, nostack),
            );
        }
        received
    }

    #[inline(always)]
    pub fn shared(self) -> SharedAddress {
        let address;
        // SAFETY: it only takes the address of the array that is declared above.
        unsafe {
            asm!("mov.u32 {}, tenspan_shared;", out(reg32) address, options(pure, nomem, nostack));
        }
        SharedAddress(address)
    }
}

#[inline(always)]
pub fn fence() {
    // SAFETY: a fence only orders memory accesses.
    unsafe { asm!("fence.sc.gpu;", options(nostack)) }
}

/// An address in the shared window. Through a pointer, every access would be the slower generic one.
#[derive(Clone, Copy)]
pub struct SharedAddress(u32);

/// Expands `$access` for the widest piece of a `T` that its alignment allows.
macro_rules! pieces {
    ($T:ty, $access:ident) => {
        match align_of::<$T>() {
            1 => $access!(u8, u16, reg16, "u8"),
            2 => $access!(u16, u16, reg16, "b16"),
            4 => $access!(u32, u32, reg32, "b32"),
            _ => $access!(u64, u64, reg64, "b64"),
        }
    };
}

impl SharedAddress {
    #[inline(always)]
    pub fn add(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u32))
    }

    #[inline(always)]
    pub fn pointer<T>(self) -> *mut T {
        let pointer;
        // SAFETY: it only converts a number.
        unsafe {
            asm!(
                "cvta.shared.u64 {}, {};", out(reg64) pointer, in(reg64) u64::from(self.0),
                options(pure, nomem, nostack),
            );
        }
        pointer
    }

    /// # Safety
    ///
    /// An aligned `T` lies here, and no other thread is writing it.
    #[inline(always)]
    pub unsafe fn load<T: Element>(self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        macro_rules! load {
            ($piece:ty, $word:ty, $class:ident, $suffix:literal) => {
                for at in 0..size_of::<T>() / size_of::<$piece>() {
                    let (word, from): ($word, u32);
                    from = self.add(at * size_of::<$piece>()).0;
                    asm!(
                        concat!("ld.shared.", $suffix, " {}, [{}];"),
                        out($class) word, in(reg32) from, options(readonly, nostack),
                    );
                    value.as_mut_ptr().cast::<$piece>().add(at).write(word as $piece);
                }
            };
        }
        // SAFETY: the pieces are aligned and cover the `T` exactly, and any bytes are an element.
        unsafe {
            pieces!(T, load);
            value.assume_init()
        }
    }

    /// # Safety
    ///
    /// An aligned `T` lies here, and no other thread is reading or writing it.
    #[inline(always)]
    pub unsafe fn store<T: Element>(self, value: T) {
        macro_rules! store {
            ($piece:ty, $word:ty, $class:ident, $suffix:literal) => {
                for at in 0..const { T::DTYPE.size() } / size_of::<$piece>() {
                    let word = <$word>::from((&raw const value).cast::<$piece>().add(at).read());
                    asm!(
                        concat!("st.shared.", $suffix, " [{}], {};"),
                        in(reg32) self.add(at * size_of::<$piece>()).0, in($class) word,
                        options(nostack),
                    );
                }
            };
        }
        // SAFETY: the pieces are aligned and cover the `T` exactly, which has no padding.
        unsafe { pieces!(T, store) }
    }
}
