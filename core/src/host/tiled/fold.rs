//! What the inner loops of a reduction work on and with, and the rules for sums.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;

use half::{bf16, f16};

use super::columns::joined_columns;
use super::pick::{Extreme, locator};
use super::rows::rows;
use crate::element::{BinaryOp, DType, Mask, Scalar};
use crate::host::simd::{self, vectorised};
use crate::ops::space::Reduction;

/// Rows of packed values, and the states that they are folded into.
#[derive(Clone, Copy)]
pub struct Batch {
    pub values: *const u8,
    /// The bytes from one row to the next.
    pub pitch: isize,
    pub rows: usize,
    pub len: usize,
    /// Whether the values lie in a tensor that is too large for the caches.
    pub is_far: bool,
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
