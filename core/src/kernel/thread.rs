//! A thread of a kernel whose grid is given by hand.

use super::parameter::{Address, Operands, Parameter, Role, Site, sealed::Sealed};
use super::signature::Signature;
use super::target::{self, Team};
use crate::Result;
use crate::element::Element;
use crate::memory::Memory;

/// The number of threads in a warp.
pub const WARP: usize = 32;

/// CUDA's four built-in variables, each as `[x, y, z]`.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub thread: [usize; 3],
    pub block: [usize; 3],
    pub threads: [usize; 3],
    pub blocks: [usize; 3],
}

impl Position {
    #[inline(always)]
    pub fn global(&self) -> [usize; 3] {
        let along = |axis: usize| self.block[axis] * self.threads[axis] + self.thread[axis];
        [along(0), along(1), along(2)]
    }
}

/// The running thread of an `unsafe` kernel. It is a parameter that takes no argument.
///
/// Positions and sizes are `[x, y, z]`, as in CUDA.
#[derive(Clone, Copy)]
pub struct Thread<'k> {
    position: Position,
    pub(super) team: Team<'k>,
}

impl Thread<'_> {
    /// The thread's position in its block: `threadIdx`.
    #[inline(always)]
    pub fn local(&self) -> [usize; 3] {
        self.position.thread
    }

    /// The thread's position in the whole grid.
    #[inline(always)]
    pub fn global(&self) -> [usize; 3] {
        self.position.global()
    }

    /// The block's position in the grid: `blockIdx`.
    #[inline(always)]
    pub fn block(&self) -> [usize; 3] {
        self.position.block
    }

    /// The threads in a block: `blockDim`.
    #[inline(always)]
    pub fn threads(&self) -> [usize; 3] {
        self.position.threads
    }

    /// The blocks in the grid: `gridDim`.
    #[inline(always)]
    pub fn blocks(&self) -> [usize; 3] {
        self.position.blocks
    }

    /// The thread's number in its block, counted with `x` fastest.
    #[inline(always)]
    pub fn number(&self) -> usize {
        let ([x, y, z], [width, height, _]) = (self.local(), self.threads());
        (z * height + y) * width + x
    }

    /// The thread's number in its warp.
    #[inline(always)]
    pub fn lane(&self) -> usize {
        self.number() % WARP
    }

    /// Waits for the block's other threads, and then sees what they wrote: `__syncthreads`.
    ///
    /// # Safety
    ///
    /// Each thread of the block comes to this call or returns.
    #[inline(always)]
    pub unsafe fn barrier(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.team.barrier() }
    }

    /// Orders this thread's earlier accesses before its later ones, for the whole GPU.
    #[inline(always)]
    pub fn fence(&self) {
        target::fence();
    }

    /// The `value` that another lane of the warp passes. A `lane` of 32 or more gives one's own.
    ///
    /// # Safety
    ///
    /// The warp has 32 threads, and they all make this call.
    #[inline(always)]
    pub unsafe fn shuffle<T: Element>(&self, value: T, lane: usize) -> T {
        let lane = if lane < WARP { lane } else { self.lane() };
        // SAFETY: the caller's promise.
        unsafe { self.team.exchange(value, lane, WARP) }
    }

    /// The `value` of the lane that is `distance` higher, or one's own if there is none.
    ///
    /// # Safety
    ///
    /// As for [`shuffle`](Self::shuffle).
    #[inline(always)]
    pub unsafe fn shuffle_down<T: Element>(&self, value: T, distance: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.shuffle(value, self.lane().saturating_add(distance)) }
    }

    /// The `value` of the lane that is `distance` lower, or one's own if there is none.
    ///
    /// # Safety
    ///
    /// As for [`shuffle`](Self::shuffle).
    #[inline(always)]
    pub unsafe fn shuffle_up<T: Element>(&self, value: T, distance: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.shuffle(value, self.lane().checked_sub(distance).unwrap_or(WARP)) }
    }

    /// The `value` of the lane whose number differs in the bits of `mask`.
    ///
    /// # Safety
    ///
    /// As for [`shuffle`](Self::shuffle).
    #[inline(always)]
    pub unsafe fn shuffle_xor<T: Element>(&self, value: T, mask: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.shuffle(value, self.lane() ^ mask) }
    }
}

impl Sealed for Thread<'_> {}
#[diagnostic::do_not_recommend]
impl Parameter for Thread<'_> {
    type Argument<M: Memory> = ();
    type Value<'k> = Thread<'k>;
    type Bits = ();
    const ROLE: Role = Role::for_grid(Signature::of("Thread"));

    #[inline(always)]
    fn lower<M: Memory>((): (), _: &mut Operands<M::Handle>) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    unsafe fn raise<'k>((): (), _: Address, site: &Site<'k>) -> Thread<'k> {
        Thread { position: site.position, team: site.team }
    }
}
