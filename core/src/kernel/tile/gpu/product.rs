//! The product of two tiles, by whichever instructions suit them.
//!
//! The right operand is in shared memory, and is named by its transpose: both have the inner axis last.

use core::arch::asm;
use core::marker::PhantomData;

use super::instructions::{Room, converge, meet, publish, scratch, thread};
use super::shared::{Formatted, Packed, SharedTile};
use super::slots::{Folded, Of, Slots, Spreading};
use super::words::Words;
use super::{Values, index, warpgroup};
use crate::kernel::tile::prefetched::BUFFER_ALIGN;
use crate::kernel::tile::spread::{MAX_SLOTS, Spread};
use crate::kernel::unroll::{inlined, unrolled};
use crate::{DType, Dim, Scalar};

/// How much of the inner axis one instruction of the tensor cores takes.
pub const STEP: u32 = 16;

/// Whether tensor cores can multiply `T` over so long an inner axis, into this spread.
pub const fn suits_tensor_cores<T: Scalar>(sums: Spread, inner: u32) -> bool {
    cfg!(target_feature = "sm_80")
        && size_of::<T>() == 2
        && sums.suits_tensor_cores()
        && inner >= STEP
}

/// The left operand, as tensor cores take it.
pub trait Left<T>: Copy {
    /// Whether Hopper's can read it.
    const SUITS_WARPGROUPS: bool;
    /// That of its format, if it is in shared memory.
    const IS_TURNED: Option<bool>;

    /// The thread's share of 16 rows and one step. `group` counts the warp's groups of 16 rows.
    fn fragment<X: Spreading>(&self, group: usize, step: usize) -> [u32; 4];

    /// What Hopper's tensor cores read instead, if it is in shared memory.
    fn descriptor<X: Spreading>(&self, group: usize, step: usize) -> warpgroup::Descriptor;
}

/// A tile whose warps each have whole rows.
impl<T: Scalar, A: Spreading> Left<T> for &Slots<T, A> {
    const SUITS_WARPGROUPS: bool = true;
    const IS_TURNED: Option<bool> = None;

    #[inline(always)]
    fn fragment<X: Spreading>(&self, group: usize, step: usize) -> [u32; 4] {
        let pair = inlined!(|down: usize, right: usize| {
            let slot = A::SPREAD.join([2 * group + down, 4 * step + 2 * right]);
            Words::pack(
                2,
                #[inline(always)]
                |at| self.get(slot + at),
            )
            .0[0]
        });
        [pair(0, 0), pair(1, 0), pair(0, 1), pair(1, 1)]
    }

    #[inline(always)]
    fn descriptor<X: Spreading>(&self, _: usize, _: usize) -> warpgroup::Descriptor {
        unreachable!("it is in registers")
    }
}

impl<T: Scalar, F: Formatted> Left<T> for SharedTile<T, F> {
    const SUITS_WARPGROUPS: bool = warpgroup::can_read(F::FORMAT);
    const IS_TURNED: Option<bool> = Some(F::FORMAT.is_turned);

    #[inline(always)]
    fn fragment<X: Spreading>(&self, group: usize, step: usize) -> [u32; 4] {
        let rows = X::SPREAD.0[0];
        self.square(rows.of_thread(thread() & !31), [rows.of_slot(2 * group), step as u32 * STEP])
    }

    #[inline(always)]
    fn descriptor<X: Spreading>(&self, group: usize, step: usize) -> warpgroup::Descriptor {
        let rows = X::SPREAD.0[0];
        self.describe(
            rows.of_thread(warpgroup::first_thread()),
            [rows.of_slot(2 * group), step as u32 * STEP],
        )
    }
}

impl<T: Scalar, F: Formatted> SharedTile<T, F> {
    /// The thread's pairs of the 16 by 16 elements that start `down` rows below `first`. The four
    /// words are of the upper left, lower left, upper right and lower right quarter.
    #[inline(always)]
    fn square(self, down: u32, first: [u32; 2]) -> [u32; 4] {
        let lane = thread();
        let (a, b, c, d);
        // Each lane gives the address of one line of one quarter.
        let [row, column] = F::FORMAT.stored([lane % 8, 0]);
        // With only 8 columns to a warp, `down` may have the bit of the lower quarters, which go unused.
        let from = self.locate([(down ^ lane & 8) + row, (lane & 16) / 2 + column], first);
        macro_rules! load {
            ($form:literal) => {
                asm!(
                    concat!("ldmatrix.sync.aligned.m8n8.x4", $form, ".shared.b16 {{{}, {}, {}, {}}}, [{}];"),
                    out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in(reg32) from, options(readonly, nostack),
                )
            };
        }
        // SAFETY: the threads are in step, the tile can be read, and each address starts one of its vectors.
        unsafe { if const { F::FORMAT.is_turned } { load!(".trans") } else { load!("") } };
        [a, b, c, d]
    }
}

/// The four slots that the tensor cores' instructions name in a row, in the `block`th 8 columns.
#[inline(always)]
pub fn quad<X: Spreading>(group: usize, block: usize, at: usize) -> usize {
    X::SPREAD.join([2 * group + at / 2, 2 * block + at % 2])
}

/// Adds the product to `sums` with `mma.sync`, for which each warp loads its own operands.
#[inline(always)]
fn by_warps<T: Scalar, X: Spreading, B: Formatted>(
    left: impl Left<T>,
    right: SharedTile<T, B>,
    sums: &mut Slots<f32, X>,
) {
    let first_column = X::SPREAD.0[1].of_thread(thread() & !31);
    converge();
    unrolled!(step < B::FORMAT.extents[1] / STEP => {
        let mut fragments = [[0; 4]; MAX_SLOTS / 4];
        unrolled!(group < X::SPREAD.0[0].slots() / 2 => fragments[group] = left.fragment::<X>(group, step));
        unrolled!(pair < X::SPREAD.0[1].slots().div_ceil(4) => {
            let square = right.square(first_column, [pair as u32 * 16, step as u32 * STEP]);
            unrolled!(at < X::SPREAD.0[0].slots() / if X::SPREAD.0[1].slots() < 4 { 2 } else { 1 } => {
                let (group, half) = if X::SPREAD.0[1].slots() < 4 { (at, 0) } else { (at / 2, at % 2) };
                let [a, b, c, d] = fragments[group];
                let slot = inlined!(|at| quad::<X>(group, 2 * pair + half, at));
                let mut four = [sums.get(slot(0)), sums.get(slot(1)), sums.get(slot(2)), sums.get(slot(3))];
                macro_rules! multiply {
                    ($types:literal) => {
                        asm!(
                            concat!("mma.sync.aligned.m16n8k16.row.col.f32.", $types, ".f32 "),
                            "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
                            inout(reg32) four[0], inout(reg32) four[1], inout(reg32) four[2], inout(reg32) four[3],
                            in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d,
                            in(reg32) square[half], in(reg32) square[half + 2], options(nomem, nostack),
                        )
                    };
                }
                // SAFETY: the threads are in step, and it touches only registers.
                unsafe { if const { matches!(T::DTYPE, DType::F16) } { multiply!("f16.f16") } else { multiply!("bf16.bf16") } };
                unrolled!(at < 4 => sums.set(slot(at), four[at]));
            });
        });
    });
}

/// Adds the product to `sums` with fused multiply-adds.
#[inline(always)]
fn by_threads<T: Scalar, X: Spreading, A: Formatted, B: Formatted>(
    left: SharedTile<T, A>,
    right: SharedTile<T, B>,
    sums: &mut Slots<f32, X>,
) {
    let mut inner = 0;
    while inner < B::FORMAT.extents[1] {
        let of_rows = Slots::<f32, Folded<X, 1>>::from_fn(
            #[inline(always)]
            |slot| left.get([index::<Folded<X, 1>>(slot)[0], inner]).cast(),
        );
        let of_columns = Slots::<f32, Folded<X, 0>>::from_fn(
            #[inline(always)]
            |slot| right.get([index::<Folded<X, 0>>(slot)[1], inner]).cast(),
        );
        unrolled!(slot < X::SLOTS => {
            let [row, column] = X::SPREAD.split(slot);
            sums.set(slot, core::f32::math::mul_add(of_rows.get(row), of_columns.get(column), sums.get(slot)));
        });
        inner = super::shared::hidden(inner + 1);
    }
}

/// Adds the product to `sums` on the tensor cores. True if it may still be under way.
#[inline(always)]
fn start_on_tensor_cores<T: Scalar, X: Spreading, A: Left<T>, B: Formatted>(
    left: A,
    right: SharedTile<T, B>,
    sums: &mut Slots<f32, X>,
) -> bool {
    if const { A::SUITS_WARPGROUPS && warpgroup::can_read(B::FORMAT) && warpgroup::can_fill(X::SPREAD) }
    {
        if const { warpgroup::EXISTS } {
            warpgroup::start(left, right, sums);
            return true;
        }
        warpgroup::ask_for_build();
    }
    by_warps(left, right, sums);
    false
}

/// Adds the product to `sums`. True if it may still be under way, until `warpgroup::finish`.
#[inline(always)]
pub fn start<T: Scalar, X: Spreading, A: Formatted, B: Formatted>(
    left: SharedTile<T, A>,
    right: SharedTile<T, B>,
    sums: &mut Slots<f32, X>,
) -> bool {
    if const { suits_tensor_cores::<T>(X::SPREAD, B::FORMAT.extents[1]) } {
        start_on_tensor_cores(left, right, sums)
    } else {
        by_threads(left, right, sums);
        false
    }
}

/// The scratch memory of a product whose left operand has the spread `A`. `B` is the right operand if
/// that goes there too, and then comes first.
struct Staging<T, A, X, B>(PhantomData<(T, A, X, B)>);

impl<T: Scalar, A: Spreading, X: Spreading, B: Room> Staging<T, A, X, B> {
    const STAYS_IN_REGISTERS: bool =
        suits_tensor_cores::<T>(X::SPREAD, A::SPREAD.extents()[1]) && A::SPREAD.0[1].warps == 0;
    const LEFT: u32 = B::BYTES.next_multiple_of(BUFFER_ALIGN as u32);

    /// Adds the product to `sums`. `right` gets the scratch's address, and may write there.
    #[inline(always)]
    fn multiply<F: Formatted>(
        left: &Slots<T, A>,
        right: impl FnOnce(u32) -> SharedTile<T, F>,
        sums: &mut Slots<f32, X>,
    ) {
        if const { Self::BYTES > 0 } {
            meet();
        }
        let scratch = scratch::<Self>();
        let right = right(scratch).turned();
        let is_under_way = if const { Self::STAYS_IN_REGISTERS } {
            if const { Self::BYTES > 0 } {
                publish();
            }
            start_on_tensor_cores(left, right, sums)
        } else {
            // SAFETY: the scratch has room after the right operand, and is written between barriers.
            let shared = unsafe {
                let shared = SharedTile::<T, Packed<T, A>>::at(scratch + Self::LEFT);
                shared.write(left);
                shared
            };
            publish();
            start(shared, right, sums)
        };
        if is_under_way {
            warpgroup::finish(sums);
        }
    }
}

impl<T: Scalar, A: Spreading, X: Spreading, B: Room> Room for Staging<T, A, X, B> {
    const BYTES: u32 =
        Self::LEFT + if Self::STAYS_IN_REGISTERS { 0 } else { Packed::<T, A>::BYTES };
}

struct Nothing;

impl Room for Nothing {
    const BYTES: u32 = 0;
}

impl<T: Scalar, F: Formatted> SharedTile<T, F> {
    /// Adds `left` times `self`, which is not in the scratch memory, to `sums`.
    #[inline(always)]
    pub fn add_product<M: Dim, K: Dim, N: Dim>(
        self,
        left: Values<T, M, K>,
        sums: &mut Values<f32, M, N>,
    ) {
        Staging::<T, Of<M, K>, Of<M, N>, Nothing>::multiply(&left.0, |_| self, &mut sums.0);
    }
}

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    /// Adds `left` times `self` to `sums`.
    #[inline(always)]
    pub fn add_product<M: Dim, K: Dim>(self, left: Values<T, M, K>, sums: &mut Values<f32, M, C>) {
        // SAFETY: `multiply` gives room for this format, between two barriers.
        let right = inlined!(|scratch| unsafe {
            let right = SharedTile::<T, Packed<T, Of<R, C>>>::at(scratch);
            right.write(&self.0);
            right
        });
        Staging::<T, Of<M, K>, Of<M, C>, Packed<T, Of<R, C>>>::multiply(
            &left.0,
            right,
            &mut sums.0,
        );
    }
}
