//! Hopper's tensor cores, which four warps drive together and which read shared memory by themselves.

use core::arch::asm;

use super::instructions::{converge, thread};
use super::product::{Left, STEP, quad};
use super::shared::{Format, Formatted, PANEL, SharedTile};
use super::slots::{Slots, Spreading};
use crate::kernel::tile::spread::Spread;
use crate::kernel::unroll::unrolled;
use crate::{DType, Scalar};

/// Whether this build is the one for Hopper.
pub const EXISTS: bool = cfg!(target_feature = "sm_90a");
const THREADS: u32 = 128;

/// Tells `tenspan-build` and the launcher that this kernel gains from the build for Hopper.
#[inline(always)]
pub fn ask_for_build() {
    // SAFETY: it is a comment.
    unsafe { asm!("// tenspan hopper;", options(nomem, nostack)) };
}

pub const fn can_read(format: Format) -> bool {
    format.pitch() == PANEL
}

/// Whether a warpgroup has 64 rows at a time, and a number of columns that `start` has an instruction for.
pub const fn can_fill(sums: Spread) -> bool {
    sums.0[0].warps >= 2 && matches!(columns(sums), 64 | 128 | 256)
}

const fn columns(sums: Spread) -> usize {
    4 * sums.0[1].slots()
}

#[inline(always)]
pub fn first_thread() -> u32 {
    thread() & THREADS
}

/// Where an operand starts, and how it goes on.
#[derive(Clone, Copy)]
pub struct Descriptor(u64);

impl<T: Scalar, F: Formatted> SharedTile<T, F> {
    /// The operand that starts `down` rows below `first`.
    #[inline(always)]
    pub fn describe(self, down: u32, first: [u32; 2]) -> Descriptor {
        const SWIZZLED_BY_128: u64 = 1 << 62;
        // Each field counts vectors. The step between panels is unused unless the operand is turned.
        let start = (self.address + F::FORMAT.offset([down, 0])) % (1 << 18) / 16
            + F::FORMAT.offset(first) / 16;
        let panels = if F::FORMAT.is_turned { F::FORMAT.extents[1] * PANEL / 16 } else { 1 };
        Descriptor(
            u64::from(start + (panels << 16)) | u64::from(8 * PANEL / 16) << 32 | SWIZZLED_BY_128,
        )
    }
}

/// Keeps the compiler from moving the value's definition, or its uses, across this place.
#[inline(always)]
fn pin(sums: &mut Slots<f32, impl Spreading>, slot: usize) {
    let mut value = sums.get(slot);
    // SAFETY: it is a comment.
    unsafe { asm!("// {}", inout(reg32) value, options(nomem, nostack)) };
    sums.set(slot, value);
}

/// A word of ones that no compiler knows, or computes before a loop.
#[inline(always)]
fn fresh_ones() -> u32 {
    let ones;
    // SAFETY: the threads are in step.
    unsafe {
        asm!(
            "{{ .reg .pred p; setp.eq.u32 p, 0, 0; vote.sync.ballot.b32 {}, p, -1; }}",
            out(reg32) ones, options(nomem, nostack),
        );
    }
    ones
}

/// The same word in a register of its own. Given a plain copy of an operand that does not change in a
/// loop, ptxas 13.0 drops the copy and then overwrites the original.
#[inline(always)]
fn renewed(word: u32, ones: u32) -> u32 {
    let copy;
    // SAFETY: it touches only registers.
    unsafe {
        asm!(
            "and.b32 {}, {}, {};",
            out(reg32) copy, in(reg32) word, in(reg32) ones, options(nomem, nostack),
        );
    }
    copy
}

/// One instruction, with its sums in the array `$sums`.
macro_rules! multiply {
    (64 $($rest:tt)*) => { multiply!(@ "64" [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31] $($rest)*) };
    (128 $($rest:tt)*) => { multiply!(@ "128" [
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
    ] $($rest)*) };
    (256 $($rest:tt)*) => { multiply!(@ "256" [
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
        64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95
        96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111
        112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127
    ] $($rest)*) };
    (@ $columns:literal [$($at:literal)*] $types:literal $sums:ident $operands:literal, $($arguments:tt)*) => {
        asm!(
            concat!(
                "wgmma.mma_async.sync.aligned.m64n", $columns, "k16.f32.", $types,
                " {{{0}", $(", {", $at, "}",)* "}}, ", $operands
            ),
            inout(reg32) $sums[0], $(inout(reg32) $sums[$at],)* $($arguments)* options(nostack),
        )
    };
}

/// Starts to add the product to `sums`, which nothing but `start` may use until `finish`. Neither operand
/// may change until then, or until `await_all_but_last` after the next `start`.
#[inline(always)]
pub fn start<T: Scalar, X: Spreading, A: Left<T>, B: Formatted>(
    left: A,
    right: SharedTile<T, B>,
    sums: &mut Slots<f32, X>,
) {
    let first_column = X::SPREAD.0[1].of_thread(first_thread());
    // Registers that the instructions read must be written before the fence.
    let mut fragments = [const { core::mem::MaybeUninit::<[u32; 4]>::uninit() };
        crate::kernel::tile::spread::MAX_SLOTS / 8];
    let steps = const { (B::FORMAT.extents[1] / STEP) as usize };
    if const { A::IS_TURNED.is_none() } {
        let ones = fresh_ones();
        unrolled!(at < X::SPREAD.0[0].slots() / 2 * (B::FORMAT.extents[1] / STEP) as usize => {
            let [a, b, c, d] = left.fragment::<X>(at / steps, at % steps);
            fragments[at].write([renewed(a, ones), renewed(b, ones), renewed(c, ones), renewed(d, ones)]);
        });
        unrolled!(slot < X::SLOTS => pin(sums, slot));
    }
    converge();
    // SAFETY: the threads are in step.
    unsafe { asm!("wgmma.fence.sync.aligned;", options(nostack)) };
    unrolled!(step < B::FORMAT.extents[1] / STEP => unrolled!(group < X::SPREAD.0[0].slots() / 2 => {
        let Descriptor(b) = right.describe(first_column, [0, step as u32 * STEP]);
        let mut own = [core::mem::MaybeUninit::<f32>::uninit(); 128];
        unrolled!(at < columns(X::SPREAD) / 2 => own[at].write(sums.get(quad::<X>(group, at / 4, at % 4))));
        macro_rules! operands {
            ($columns:tt $types:literal) => {
                if const { A::IS_TURNED.is_some() } {
                    let Descriptor(a) = left.descriptor::<X>(group, step);
                    multiply!($columns $types own "{a}, {b}, 1, 1, 1, {turn_a}, {turn_b};",
                        a = in(reg64) a, b = in(reg64) b,
                        turn_a = const matches!(A::IS_TURNED, Some(true)) as u32, turn_b = const B::FORMAT.is_turned as u32,)
                } else {
                    let [w, x, y, z] = fragments[group * steps + step].assume_init();
                    multiply!($columns $types own "{{{w}, {x}, {y}, {z}}}, {b}, 1, 1, 1, {turn_b};",
                        w = in(reg32) w, x = in(reg32) x, y = in(reg32) y, z = in(reg32) z, b = in(reg64) b,
                        turn_b = const B::FORMAT.is_turned as u32,)
                }
            };
            ($($columns:tt)*) => {$(
                if const { columns(X::SPREAD) == $columns && matches!(T::DTYPE, DType::F16) } {
                    operands!($columns "f16.f16")
                } else if const { columns(X::SPREAD) == $columns } {
                    operands!($columns "bf16.bf16")
                }
            )*};
        }
        // SAFETY: the threads are in step, the descriptors stay inside the operands, and the fragments
        // of an operand in registers were written above.
        unsafe { operands!(64 128 256); }
        // SAFETY: so many were written above, and the instruction leaves numbers in them.
        unrolled!(at < columns(X::SPREAD) / 2 => sums.set(quad::<X>(group, at / 4, at % 4), unsafe { own[at].assume_init() }));
    }));
    // SAFETY: the threads are in step.
    unsafe { asm!("wgmma.commit_group.sync.aligned;", options(nostack)) };
}

#[inline(always)]
pub fn await_all_but_last() {
    converge();
    // SAFETY: the threads are in step, and it only waits.
    unsafe { asm!("wgmma.wait_group.sync.aligned 1;", options(nostack)) };
}

/// Waits for all products that were started.
#[inline(always)]
pub fn finish<X: Spreading>(sums: &mut Slots<f32, X>) {
    converge();
    // SAFETY: the threads are in step, and it only waits.
    unsafe { asm!("wgmma.wait_group.sync.aligned 0;", options(nostack)) };
    unrolled!(slot < X::SLOTS => pin(sums, slot));
}
