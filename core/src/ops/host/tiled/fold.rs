//! The inner loops of reductions, and the rules for sums.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;

use half::{bf16, f16};

use super::pick::{Extreme, locator};
use crate::element::{BinaryOp, DType, Mask, Scalar};
use crate::ops::host::simd::{self, Aligned, LINE, vectorised};
use crate::ops::space::Reduction;

/// Rows of packed values, and the states that they are folded into.
#[derive(Clone, Copy)]
pub struct Batch {
    pub values: *const u8,
    /// The bytes from one row to the next.
    pub pitch: isize,
    pub rows: usize,
    pub len: usize,
    /// Packed: one for each row, or one for each column.
    pub states: *mut u8,
    /// For `argmin` and `argmax`: the best position so far for each state, the position of the
    /// first value, and how that changes along the reduced axis.
    pub positions: *mut i64,
    pub position: i64,
    pub step: i64,
}

impl Batch {
    /// The values in one row.
    ///
    /// # Safety
    ///
    /// The batch holds `T`, and `row` is one of its rows.
    #[inline(always)]
    pub unsafe fn row<T>(&self, row: usize) -> &[T] {
        // SAFETY: the caller vouches for the row.
        unsafe {
            slice::from_raw_parts(self.values.offset(row as isize * self.pitch).cast(), self.len)
        }
    }
}

/// The bytes in a vector.
pub const VECTOR: usize = 32;

const PAGE: usize = 4096;

/// The most results that are worked on at a time.
pub const MAX_STATES: usize = 2048;

/// Room for the states of a reduction, each of at most 8 bytes, and for their positions.
pub type States = [[MaybeUninit<i64>; MAX_STATES]; 2];

/// One reduction of one element type, with the types erased.
///
/// The functions are unsafe because they trust the types and the counts. All but `start` need
/// states that were started.
#[derive(Clone, Copy)]
pub struct Folder {
    /// The bytes in an element and in a state.
    pub item: usize,
    pub state: usize,
    /// Whether the result is a position.
    pub locates: bool,
    /// Whether `rows` is fast on any row that fills a vector.
    pub takes_short_rows: bool,
    /// Sets so many states to that of no value.
    pub start: unsafe fn(&mut States, usize),
    /// Folds each row into its state.
    pub rows: unsafe fn(&Batch),
    /// Folds each column into its state.
    pub columns: unsafe fn(&Batch),
    /// Folds so many of the second states into the first.
    pub merge: unsafe fn(&mut States, &States, usize),
    /// Writes the packed results of so many states. A sum of floats is divided by the last argument.
    pub finish: unsafe fn(&States, usize, *mut u8, f64),
}

impl Folder {
    /// The loops for `kind` over `dtype`. Called in a constant, it has only those compiled.
    #[inline]
    pub const fn new(kind: Reduction, dtype: DType) -> Self {
        macro_rules! folders {
            ($($dtype:ident $item:ty: $part:ty, $state:ty, $output:ty;)*) => {
                match dtype {
                    $(DType::$dtype => match kind {
                        Reduction::Sum | Reduction::Mean => {
                            Self::of::<Sum<$item, $part, $state, $output>>()
                        }
                        Reduction::Max | Reduction::Any => Self::of::<Extreme<$item, true>>(),
                        Reduction::Min | Reduction::All => Self::of::<Extreme<$item, false>>(),
                        Reduction::ArgMax => locator::<$item, true>(),
                        Reduction::ArgMin => locator::<$item, false>(),
                    },)*
                    _ => panic!("only scalars are reduced"),
                }
            };
        }
        folders! {
            I8 i8: i16, i64, i64;
            I16 i16: i32, i64, i64;
            I32 i32: i64, i64, i64;
            I64 i64: i64, i64, i64;
            U8 u8: u16, u64, u64;
            U16 u16: u32, u64, u64;
            U32 u32: u64, u64, u64;
            U64 u64: u64, u64, u64;
            Mask Mask: u16, u64, u64;
            F16 f16: f32, f64, f32;
            BF16 bf16: f32, f64, f32;
            F32 f32: f32, f64, f32;
            F64 f64: f64, f64, f64;
        }
    }

    /// Faster loops than those of `new`, if this processor has an instruction for them.
    pub fn native(kind: Reduction, dtype: DType) -> Option<&'static Self> {
        let sums = matches!(kind, Reduction::Sum | Reduction::Mean);
        let folder = const { &Self::of::<Sum<f16, f32, f64, f32, true>>() };
        (sums && dtype == DType::F16 && simd::has_f16()).then_some(folder)
    }

    #[inline]
    const fn of<F: Fold>() -> Self {
        Self {
            item: size_of::<F::Item>(),
            state: size_of::<F::State>(),
            locates: false,
            takes_short_rows: F::REPEATS,
            start: start::<F>,
            rows: rows::<F>,
            columns: joined_columns::<F>,
            merge: merge::<F>,
            finish: finish::<F>,
        }
    }
}

/// A reduction in two levels: a few values join in a narrow `Part`, and parts in a wide `State`.
pub trait Fold {
    type Item: Copy;
    type Part: Copy;
    type State: Copy;
    type Output;

    /// The most values that a part takes, at least 32.
    const SPAN: usize;
    /// Whether `join` rounds, so that the compiler may not reorder it into vectors itself.
    const ROUNDS: bool = false;
    /// Whether a value may be joined twice, so that vectors may overlap.
    const REPEATS: bool = false;

    fn neutral() -> Self::Part;
    fn lift(item: Self::Item) -> Self::Part;
    fn join(a: Self::Part, b: Self::Part) -> Self::Part;
    fn widen(part: Self::Part) -> Self::State;
    fn merge(a: Self::State, b: Self::State) -> Self::State;
    fn finish(state: Self::State, divisor: f64) -> Self::Output;
}

/// The sum of `T`, in parts `P` and states `S`, as `U`.
///
/// A value of `f32` meets at most 14 roundings on its way into a state of `f64`, and one on the way
/// out. So a sum of any length is off by less than 16 × 2^-24 of the sum of magnitudes.
///
/// With `NATIVE`, `T` is `f16` and the processor converts it.
struct Sum<T, P, S, U, const NATIVE: bool = false>(PhantomData<(T, P, S, U)>);

impl<T: Scalar, P: Scalar, S: Scalar, U: Scalar, const NATIVE: bool> Fold
    for Sum<T, P, S, U, NATIVE>
{
    type Item = T;
    type Part = P;
    type State = S;
    type Output = U;

    const SPAN: usize = if Self::ROUNDS || size_of::<P>() == 2 { 256 } else { 1 << 16 };
    const ROUNDS: bool = matches!(S::DTYPE, DType::F64);

    #[inline(always)]
    fn neutral() -> P {
        P::default()
    }

    #[inline(always)]
    fn lift(item: T) -> P {
        match NATIVE {
            // SAFETY: `Folder::native` names this type only for `f16`, and asks the processor first.
            true => unsafe { simd::widen(core::mem::transmute_copy(&item)) }.cast(),
            false => item.cast(),
        }
    }

    #[inline(always)]
    fn join(a: P, b: P) -> P {
        a.binary(BinaryOp::Add, b)
    }

    #[inline(always)]
    fn widen(part: P) -> S {
        part.cast()
    }

    #[inline(always)]
    fn merge(a: S, b: S) -> S {
        a.binary(BinaryOp::Add, b)
    }

    #[inline(always)]
    fn finish(state: S, divisor: f64) -> U {
        match Self::ROUNDS && divisor != 1.0 {
            true => (state.cast::<f64>() / divisor).cast(),
            false => state.cast(),
        }
    }
}

unsafe fn start<F: Fold>(states: &mut States, count: usize) {
    let states = states.as_mut_ptr().cast::<F::State>();
    // SAFETY: there is room for `count` states.
    (0..count).for_each(|at| unsafe { states.add(at).write(F::widen(F::neutral())) });
}

unsafe fn merge<F: Fold>(states: &mut States, others: &States, count: usize) {
    let (to, from) = (states.as_mut_ptr().cast::<F::State>(), others.as_ptr().cast::<F::State>());
    // SAFETY: both hold `count` states.
    (0..count).for_each(|at| unsafe { *to.add(at) = F::merge(*to.add(at), *from.add(at)) });
}

vectorised! {
    unsafe fn finish<F: Fold>(states: &States, count: usize, out: *mut u8, divisor: f64) {
        let (out, states) = (out.cast::<F::Output>(), states.as_ptr().cast::<F::State>());
        for at in 0..count {
            // SAFETY: there are `count` states, and room for as many results.
            unsafe { out.add(at).write(F::finish(*states.add(at), divisor)) };
        }
    }
}

vectorised! {
    unsafe fn rows<F: Fold>(batch: &Batch) {
        if const { F::REPEATS } && (VECTOR..8 * VECTOR).contains(&(batch.len * size_of::<F::Item>())) {
            // SAFETY: the contract is the same, and a row fills a vector.
            return unsafe {
                match const { VECTOR / size_of::<F::Item>() } {
                    32 => short_rows::<F, 32>(batch),
                    16 => short_rows::<F, 16>(batch),
                    8 => short_rows::<F, 8>(batch),
                    _ => short_rows::<F, 4>(batch),
                }
            };
        }
        for row in 0..batch.rows {
            // SAFETY: the batch holds this row, and a state for it.
            let (values, state) =
                unsafe { (batch.row(row), &mut *batch.states.cast::<F::State>().add(row)) };
            let mut total = *state;
            for values in values.chunks(F::SPAN) {
                total = match const { F::ROUNDS } {
                    true => in_lanes::<F>(total, values),
                    false => F::merge(total, F::widen(in_any_order::<F>(values))),
                };
            }
            *state = total;
        }
    }
}

/// Folds rows of at least `N` values in whole vectors, of which the last overlaps the one before.
#[inline(always)]
unsafe fn short_rows<F: Fold, const N: usize>(batch: &Batch) {
    // SAFETY: the contract is the same, and these vectors start inside a row.
    unsafe {
        match (batch.len - 1) / N {
            0 | 1 => rows_of_vectors::<F, N>(batch, 1),
            2 => rows_of_vectors::<F, N>(batch, 2),
            whole => rows_of_vectors::<F, N>(batch, whole),
        }
    }
}

/// [`short_rows`], for rows that `whole` vectors and a last one cover.
#[inline(always)]
unsafe fn rows_of_vectors<F: Fold, const N: usize>(batch: &Batch, whole: usize) {
    let Batch { values, pitch, rows, len, states, .. } = *batch;
    for row in 0..rows {
        // SAFETY: the batch holds this row, in which each vector lies, and a state for it.
        unsafe {
            let values = values.offset(row as isize * pitch).cast::<F::Item>();
            simd::prefetch(values.cast::<u8>().wrapping_add(PAGE));
            let mut lanes = [F::neutral(); N];
            for (at, lane) in lanes.iter_mut().enumerate() {
                *lane = F::join(F::lift(*values.add(at)), F::lift(*values.add(len - N + at)));
            }
            for vector in 1..whole {
                for (at, lane) in lanes.iter_mut().enumerate() {
                    *lane = F::join(*lane, F::lift(*values.add(vector * N + at)));
                }
            }
            let mut part = F::neutral();
            for lane in lanes {
                part = F::join(part, lane);
            }
            let state = states.cast::<F::State>().add(row);
            *state = F::merge(*state, F::widen(part));
        }
    }
}

#[inline(always)]
fn in_any_order<F: Fold>(values: &[F::Item]) -> F::Part {
    let mut part = F::neutral();
    for &value in values {
        part = F::join(part, F::lift(value));
    }
    part
}

/// Folds at most `SPAN` values into `state`, in a fixed order that suits vectors of 8 lanes.
#[inline(always)]
fn in_lanes<F: Fold>(state: F::State, values: &[F::Item]) -> F::State {
    let (eights, rest) = values.as_chunks::<8>();
    let (blocks, eights) = eights.as_chunks::<4>();
    let mut lanes = [F::neutral(); 8];
    for [a, b, c, d] in blocks {
        for at in 0..8 {
            let low = F::join(F::lift(a[at]), F::lift(b[at]));
            let high = F::join(F::lift(c[at]), F::lift(d[at]));
            lanes[at] = F::join(lanes[at], F::join(low, high));
        }
    }
    for eight in eights {
        for at in 0..8 {
            lanes[at] = F::join(lanes[at], F::lift(eight[at]));
        }
    }
    // Left to see the next step, the compiler would keep the lanes in pairs.
    let [a, b, c, d, e, f, g, h] = core::hint::black_box(lanes);
    let low = F::join(F::join(a, b), F::join(c, d));
    let high = F::join(F::join(e, f), F::join(g, h));
    let part = F::merge(F::widen(F::join(low, high)), F::widen(in_any_order::<F>(rest)));
    F::merge(state, part)
}

/// As [`columns`], but reads short rows that follow each other as a few long ones.
unsafe fn joined_columns<F: Fold>(batch: &Batch) {
    const LONG: usize = 256;

    let Batch { len, pitch, rows, .. } = *batch;
    let joined = (LONG / len).min(rows / 8);
    if joined < 4 || pitch != (len * size_of::<F::Item>()) as isize {
        // SAFETY: the contract is the same.
        return unsafe { columns::<F>(batch) };
    }
    let Aligned(wide) = &mut Aligned([F::widen(F::neutral()); LONG]);
    let (states, done) = (wide.as_mut_ptr().cast(), rows / joined * joined);
    let (long_len, long_pitch) = (joined * len, joined as isize * pitch);
    // SAFETY: the long rows are the first `done` of the batch, which has no gaps, and `wide` has a
    // state for each of their columns.
    unsafe {
        columns::<F>(&Batch {
            len: long_len,
            pitch: long_pitch,
            rows: rows / joined,
            states,
            ..*batch
        });
        let values = batch.values.offset(done as isize * pitch);
        columns::<F>(&Batch { values, rows: rows - done, ..*batch });
        let states = slice::from_raw_parts_mut(batch.states.cast::<F::State>(), len);
        for row in wide[..long_len].chunks(len) {
            states.iter_mut().zip(row).for_each(|(state, &more)| *state = F::merge(*state, more));
        }
    }
}

vectorised! {
    unsafe fn columns<F: Fold>(batch: &Batch) {
        /// The rows that a part takes. A value meets at most 14 roundings in it.
        const ROWS: usize = 32;

        // SAFETY: the batch holds a state for each column, apart from its values.
        let states = unsafe { slice::from_raw_parts_mut(batch.states.cast(), batch.len) };
        if const { size_of::<F::State>() <= 2 * size_of::<F::Item>() } {
            let add = |state, part| F::merge(state, F::widen(part));
            // SAFETY: the batch holds these rows.
            return unsafe { add_rows::<F, _>(states, batch, 0..batch.rows, add) };
        }
        // In one loop with the narrow values, such wide states would leave the vectors mostly empty.
        let mut parts = Aligned([const { MaybeUninit::uninit() }; MAX_STATES]);
        for first in (0..batch.rows).step_by(ROWS) {
            let parts = &mut parts.0[..batch.len];
            parts.fill(MaybeUninit::new(F::neutral()));
            // SAFETY: the parts are filled, and the batch holds these rows.
            let parts = unsafe {
                let parts = parts.assume_init_mut();
                add_rows::<F, _>(parts, batch, first..batch.rows.min(first + ROWS), F::join);
                parts
            };
            for (state, part) in states.iter_mut().zip(parts) {
                *state = F::merge(*state, F::widen(*part));
            }
        }
    }
}

/// Joins up to 8 rows at a time, and passes the part of each column to `add` with its total.
///
/// # Safety
///
/// The batch holds those rows, each as long as `totals`.
#[inline(always)]
unsafe fn add_rows<F: Fold, S: Copy>(
    totals: &mut [S],
    batch: &Batch,
    mut rows: Range<usize>,
    add: impl Fn(S, F::Part) -> S,
) {
    let pitch = batch.pitch;
    // The processor's prefetcher follows one stream in a page, so near rows are taken far apart.
    let apart = rows.len() / 8;
    if pitch.unsigned_abs() < PAGE && apart > 1 {
        for row in rows.start..rows.start + apart {
            let top = batch.values.wrapping_offset(row as isize * pitch).cast();
            // SAFETY: the eighth of these rows is before `rows.start + 8 * apart`.
            unsafe { add_group::<F, S, 8>(totals, top, apart as isize * pitch, &add) };
        }
        rows.start += 8 * apart;
    }
    while !rows.is_empty() {
        let top = batch.values.wrapping_offset(rows.start as isize * pitch).cast::<F::Item>();
        // The processor's prefetcher takes a few lines to find each new row.
        if pitch.unsigned_abs() >= 16 * LINE {
            for line in 0..8 * 4 {
                let row = top.wrapping_byte_offset((8 + line % 8) * pitch).cast::<u8>();
                simd::prefetch(row.wrapping_offset(line / 8 * LINE as isize));
            }
        }
        // SAFETY: the caller vouches for the rows.
        rows.start += unsafe {
            match rows.len() {
                8.. => add_group::<F, S, 8>(totals, top, pitch, &add),
                3.. => add_group::<F, S, 3>(totals, top, pitch, &add),
                _ => add_group::<F, S, 1>(totals, top, pitch, &add),
            }
        };
    }
}

/// [`add_rows`] for the `N` rows from `top` on. It returns `N`.
#[inline(always)]
unsafe fn add_group<F: Fold, S: Copy, const N: usize>(
    totals: &mut [S],
    top: *const F::Item,
    pitch: isize,
    add: impl Fn(S, F::Part) -> S,
) -> usize {
    for (at, total) in totals.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the rows.
        unsafe {
            let mut part = F::lift(*top.add(at));
            for row in 1..N as isize {
                part = F::join(part, F::lift(*top.add(at).byte_offset(row * pitch)));
            }
            *total = add(*total, part);
        }
    }
    N
}
