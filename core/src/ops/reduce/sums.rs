//! The folds that add or multiply.

use core::marker::PhantomData;

use super::fold::{Fold, one_level};
use crate::host::{Folder, simd};
use crate::ops::map::Kind;
use crate::ops::map::kinds::{Add, Mul, NotEqual};
use crate::{DType, Float, Number, Scalar};

/// The sum of `T` in parts of `P`, or with `MEAN` that over the count.
///
/// An `f32` part meets at most 14 roundings on its way into a total of `f64`, and one on the way
/// out. So a sum of any length is off by less than 16 × 2^-24 of the sum of magnitudes. A mean has
/// parts of `f64`, in which narrower floats cannot overflow and equal ones add up exactly.
///
/// With `NATIVE`, `T` is `f16` and the processor converts it.
#[derive(Clone, Copy)]
pub struct Summing<T, P, const MEAN: bool, const NATIVE: bool = false>(PhantomData<(T, P)>);

impl<T: Number, P: Scalar, const MEAN: bool, const NATIVE: bool> Fold
    for Summing<T, P, MEAN, NATIVE>
{
    type Item = T;
    type Output = T::Accumulator;
    type Part = P;
    type Total = T::SumTotal;

    const NAME: &'static str = if MEAN { "Averaging" } else { "Summing" };
    const SPAN: usize = if Self::ROUNDS || size_of::<P>() == 2 { 256 } else { 1 << 16 };
    const ROUNDS: bool = T::DTYPE.is_float();

    #[inline(always)]
    fn identity() -> P {
        P::default()
    }

    #[inline(always)]
    fn lift(item: T) -> P {
        match NATIVE {
            // SAFETY: `host_loops` names this type only for `f16`, and asks the processor first.
            true => unsafe { simd::widen(core::mem::transmute_copy(&item)) }.cast(),
            false => item.cast(),
        }
    }

    #[inline(always)]
    fn combine(a: P, b: P) -> P {
        Add::of(a, b)
    }

    #[inline(always)]
    fn widen(part: P) -> T::SumTotal {
        part.cast()
    }

    #[inline(always)]
    fn merge(a: T::SumTotal, b: T::SumTotal) -> T::SumTotal {
        Add::of(a, b)
    }

    #[inline(always)]
    fn finish(total: T::SumTotal, count: usize) -> T::Accumulator {
        if MEAN { (total.cast::<f64>() / count as f64).cast() } else { total.cast() }
    }

    #[inline]
    fn host_loops() -> &'static Folder {
        if const { matches!(T::DTYPE, DType::F16) } && simd::has_f16() {
            return const { &Folder::of::<Summing<T, P, MEAN, true>>() };
        }
        const { &Folder::of::<Self>() }
    }
}

/// The mean of `f64`, for which no wider type is at hand.
#[derive(Clone, Copy)]
pub struct WideAveraging<T>(PhantomData<T>);

#[derive(Clone, Copy)]
pub struct WideSum {
    sum: f64,
    /// The sum of the items times [`SHRINK`], for when `sum` overflows.
    shrunk: f64,
    /// The bits that any item has, and that all have. They are equal if all items are.
    any: u64,
    all: u64,
}

/// One over more than any count.
const SHRINK: f64 = 1.0 / (1u128 << 64) as f64;

impl<T: Float> Fold for WideAveraging<T> {
    type Item = T;
    type Output = T::Accumulator;
    const NAME: &'static str = "WideAveraging";
    one_level!(WideSum);

    #[inline(always)]
    fn identity() -> WideSum {
        WideSum { sum: 0.0, shrunk: 0.0, any: 0, all: !0 }
    }

    #[inline(always)]
    fn lift(item: T) -> WideSum {
        let item: f64 = item.cast();
        WideSum { sum: item, shrunk: item * SHRINK, any: item.to_bits(), all: item.to_bits() }
    }

    #[inline(always)]
    fn combine(a: WideSum, b: WideSum) -> WideSum {
        let (any, all) = (a.any | b.any, a.all & b.all);
        WideSum { sum: a.sum + b.sum, shrunk: a.shrunk + b.shrunk, any, all }
    }

    #[inline(always)]
    fn span(items: &[T]) -> WideSum {
        let sum = Summing::<T, f64, true>::span(items).cast::<f64>();
        let mut total = WideSum { sum, shrunk: sum * SHRINK, ..Self::identity() };
        for item in items {
            let bits = item.cast::<f64>().to_bits();
            (total.any, total.all) = (total.any | bits, total.all & bits);
        }
        if !sum.is_finite() {
            total.shrunk = items.iter().map(|item| item.cast::<f64>() * SHRINK).sum();
        }
        total
    }

    #[inline(always)]
    fn finish(WideSum { sum, shrunk, any, all }: WideSum, count: usize) -> T::Accumulator {
        let count = count as f64;
        let mean = if sum.is_finite() { sum / count } else { shrunk / count / SHRINK };
        (if any == all { f64::from_bits(all) } else { mean }).cast()
    }
}

/// A sum of `f64` beside what its roundings have taken, for a scan, which cannot add in pairs.
#[derive(Clone, Copy)]
pub struct Compensated<T>(PhantomData<T>);

impl<T: Number> Fold for Compensated<T> {
    type Item = T;
    type Output = T::Accumulator;
    const NAME: &'static str = "Compensated";
    one_level!([f64; 2]);

    #[inline(always)]
    fn identity() -> [f64; 2] {
        [0.0; 2]
    }

    // Adding a negative zero takes no instruction.
    #[inline(always)]
    fn lift(item: T) -> [f64; 2] {
        [item.cast(), -0.0]
    }

    #[inline(always)]
    fn combine([a, a_lost]: [f64; 2], [b, b_lost]: [f64; 2]) -> [f64; 2] {
        let sum = a + b;
        let from_b = sum - a;
        [sum, a_lost + (b_lost + ((a - (sum - from_b)) + (b - from_b)))]
    }

    #[inline(always)]
    fn finish([sum, lost]: [f64; 2], _: usize) -> T::Accumulator {
        (if lost.is_finite() { sum + lost } else { sum }).cast()
    }
}

/// The product. Floats are multiplied as `f64`, and integers wrap.
#[derive(Clone, Copy)]
pub struct Multiplying<T>(PhantomData<T>);

impl<T: Number> Fold for Multiplying<T> {
    type Item = T;
    type Output = T::Accumulator;
    const NAME: &'static str = "Multiplying";
    const ROUNDS: bool = T::DTYPE.is_float();
    one_level!(T::SumTotal);

    #[inline(always)]
    fn identity() -> T::SumTotal {
        1u8.cast()
    }

    #[inline(always)]
    fn lift(item: T) -> T::SumTotal {
        item.cast()
    }

    #[inline(always)]
    fn combine(a: T::SumTotal, b: T::SumTotal) -> T::SumTotal {
        Mul::of(a, b)
    }

    #[inline(always)]
    fn finish(total: T::SumTotal, _: usize) -> T::Accumulator {
        total.cast()
    }
}

/// The number of items that are not zero.
#[derive(Clone, Copy)]
pub struct Counting<T>(PhantomData<T>);

impl<T: Scalar> Fold for Counting<T> {
    type Item = T;
    type Output = i64;
    type Part = u16;
    type Total = i64;
    const NAME: &'static str = "Counting";
    const SPAN: usize = 1 << 15;

    #[inline(always)]
    fn identity() -> u16 {
        0
    }

    #[inline(always)]
    fn lift(item: T) -> u16 {
        NotEqual::of(item, T::default()).cast()
    }

    #[inline(always)]
    fn combine(a: u16, b: u16) -> u16 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn widen(part: u16) -> i64 {
        part.into()
    }

    #[inline(always)]
    fn merge(a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn finish(total: i64, _: usize) -> i64 {
        total
    }
}
