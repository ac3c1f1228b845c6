//! A value with no fold, as something that turns packed runs of its inputs into a packed run.

use core::mem::MaybeUninit;

use super::registers::{Allotment, Block, Registers, spread};
use crate::program::{FUSED_INPUTS, Fused, Id, ValueSet};

/// The registers of a formula that goes step by step. They stay in the first cache.
const STEP_BYTES: usize = 12 << 10;

#[derive(Clone, Copy)]
enum Way<'a> {
    Fused(&'a Fused),
    Stepwise(&'a Allotment<'a>, Id),
}

/// How to compute runs of one value. Its inputs are the live ones, in order.
#[derive(Clone, Copy)]
pub struct Formula<'a> {
    way: Way<'a>,
    /// Whether an input is the target, so that the values must go through scratch memory.
    pub in_place: bool,
}

impl<'a> Formula<'a> {
    /// In one loop, which computes a repeated value each time that it occurs.
    pub fn fused(fused: &'a Fused, in_place: bool) -> Self {
        Self { way: Way::Fused(fused), in_place }
    }

    /// One step after another, if the registers fit. Each input is a wide value.
    pub fn stepwise(allotment: &'a Allotment<'a>, root: Id, in_place: bool) -> Option<Self> {
        let way = Way::Stepwise(allotment, root);
        (allotment.capacity(1, STEP_BYTES) > 0).then_some(Self { way, in_place })
    }

    /// Whether it keeps registers on the stack.
    pub fn is_stepwise(&self) -> bool {
        matches!(self.way, Way::Stepwise(..))
    }

    /// Writes `len` packed values to `out`.
    ///
    /// # Safety
    ///
    /// `runs` starts with a pointer to `len` packed, aligned values for each input. `out` is
    /// aligned, has room, and overlaps none of them.
    #[inline]
    pub unsafe fn run(&self, runs: &[*const u8; FUSED_INPUTS], out: *mut u8, len: usize) {
        // SAFETY: the caller's promise. A fused loop was made for its tree, which is still borrowed.
        // That tree starts the program and all of it is live, so an input's number is its run's.
        unsafe {
            match self.way {
                Way::Fused(Fused { node, run, reads, .. }) => {
                    let runs = reads.map(|input| runs[usize::from(input) % FUSED_INPUTS]);
                    run(*node, runs.as_ptr(), out, len);
                }
                Way::Stepwise(allotment, root) => in_steps(allotment, root, runs, out, len),
            }
        }
    }
}

/// The values of `live` that are not the same everywhere.
pub fn varying(program: &crate::program::Program<'_, ()>, live: &ValueSet) -> ValueSet {
    let mut varying = ValueSet::default();
    for id in live.iter() {
        if program.input(id).is_some()
            || program.value(id).args().iter().any(|&arg| varying.contains(arg))
        {
            varying.insert(id);
        }
    }
    varying
}

/// [`Formula::run`], step by step.
#[inline(never)]
unsafe fn in_steps(
    allotment: &Allotment<'_>,
    root: Id,
    runs: &[*const u8],
    out: *mut u8,
    len: usize,
) {
    let (program, piece) = (allotment.program, allotment.capacity(1, STEP_BYTES).min(len));
    let mut scratch = [const { MaybeUninit::uninit() }; STEP_BYTES];
    let mut registers = Registers::new(allotment, &mut scratch, 1, piece);
    let size = program.value(root).dtype.size();
    let is_step = allotment.along.contains(root) && program.input(root).is_none();
    for first in (0..len).step_by(piece) {
        let (block, mut runs) =
            (Block { rows: 1, len: piece.min(len - first), by_rows: true }, runs.iter());
        // SAFETY: the values come in order, and the piece lies in each run and in the output.
        unsafe {
            let out = out.add(first * size);
            for id in allotment.live.iter() {
                match program.input(id) {
                    Some(input) => {
                        let run = runs.next().expect("each input has a run");
                        registers.set(id, run.add(first * input.dtype.size()));
                    }
                    None => registers.compute(id, block, (id == root && is_step).then_some(out)),
                }
            }
            match (is_step, allotment.along.contains(root)) {
                (true, _) => {}
                (false, true) => {
                    out.copy_from_nonoverlapping(registers.get(root), block.len * size)
                }
                (false, false) => spread(out, registers.get(root), size, block),
            }
        }
    }
}
