//! The folds that square their items: variance, standard deviation and norm.
//!
//! They compute in `f64`, where the square of a narrower float neither overflows nor vanishes.

use core::marker::PhantomData;

use super::fold::{Fold, one_level};
use crate::{Float, Scalar};

/// The root of the sum of squares.
#[derive(Clone, Copy)]
pub struct Length<T>(PhantomData<T>);

impl<T: Float> Fold for Length<T> {
    type Item = T;
    type Output = T::Accumulator;
    const NAME: &'static str = "Length";
    const ROUNDS: bool = true;
    one_level!(f64);

    #[inline(always)]
    fn identity() -> f64 {
        0.0
    }

    #[inline(always)]
    fn lift(item: T) -> f64 {
        item.cast::<f64>() * item.cast::<f64>()
    }

    #[inline(always)]
    fn combine(a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    fn finish(total: f64, _: usize) -> T::Accumulator {
        num_traits::Float::sqrt(total).cast()
    }
}

/// The variance, or with `ROOT` the standard deviation.
#[derive(Clone, Copy)]
pub struct Spread<T, const ROOT: bool>(PhantomData<T>);

/// Sums of the items' distances from a centre that lies among them, so that a large mean costs no
/// digits and equal items give exactly zero.
#[derive(Clone, Copy)]
pub struct Moments {
    centre: f64,
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    /// The same items, measured from another centre.
    #[inline(always)]
    fn about(self, centre: f64) -> Self {
        let shift = self.centre - centre;
        let sum = self.sum + self.count * shift;
        Self { centre, sum, squares: self.squares + shift * (self.sum + sum), ..self }
    }
}

impl<T: Float, const ROOT: bool> Fold for Spread<T, ROOT> {
    type Item = T;
    type Output = T::Accumulator;
    type Part = Moments;
    type Total = Moments;
    const NAME: &'static str = if ROOT { "Deviation" } else { "Variance" };

    #[inline(always)]
    fn identity() -> Moments {
        Moments { centre: 0.0, count: 0.0, sum: 0.0, squares: 0.0 }
    }

    #[inline(always)]
    fn lift(item: T) -> Moments {
        // An infinity must still give NaN.
        let (centre, zero) = (item.cast(), item.cast::<f64>() * 0.0);
        Moments { centre, count: 1.0, sum: zero, squares: zero }
    }

    #[inline(always)]
    fn push(part: Moments, item: T) -> Moments {
        let distance = item.cast::<f64>() - part.centre;
        let squares = part.squares + distance * distance;
        Moments { count: part.count + 1.0, sum: part.sum + distance, squares, ..part }
    }

    #[inline(always)]
    fn combine(a: Moments, b: Moments) -> Moments {
        let b = b.about(if a.count == 0.0 { b.centre } else { a.centre });
        Moments {
            count: a.count + b.count,
            sum: a.sum + b.sum,
            squares: a.squares + b.squares,
            ..b
        }
    }

    #[inline(always)]
    fn span(items: &[T]) -> Moments {
        let ((eights, rest), mut total) = (items.as_chunks::<8>(), Self::lift(items[0]));
        let (mut sums, mut squares) = ([0.0; 8], [0.0; 8]);
        for eight in eights {
            for at in 0..8 {
                let distance = eight[at].cast::<f64>() - total.centre;
                sums[at] += distance;
                squares[at] += distance * distance;
            }
        }
        // Left to see the next step, the compiler would keep the lanes in pairs.
        let add = |[a, b, c, d, e, f, g, h]: [f64; 8]| ((a + b) + (c + d)) + ((e + f) + (g + h));
        total.sum += add(core::hint::black_box(sums));
        total.squares += add(core::hint::black_box(squares));
        total.count = (8 * eights.len()) as f64;
        rest.iter().fold(total, |total, &item| Self::push(total, item))
    }

    #[inline(always)]
    fn widen(part: Moments) -> Moments {
        part
    }

    // Items of `f64` have no digits to spare for a first one that lies far from all the others.
    #[inline(always)]
    fn merge(a: Moments, b: Moments) -> Moments {
        let both = Self::combine(a, b);
        match size_of::<T>() {
            8 => both.about(both.centre + both.sum / both.count.max(1.0)),
            _ => both,
        }
    }

    #[inline(always)]
    fn finish(Moments { count, sum, squares, .. }: Moments, _: usize) -> T::Accumulator {
        let variance = (squares - sum * (sum / count)) / count;
        let variance = if variance < 0.0 { 0.0 } else { variance };
        (if ROOT { num_traits::Float::sqrt(variance) } else { variance }).cast()
    }
}

/// The fold `F` of `f64`, run on the items as they are, shrunk and grown, so that one of the three
/// has no square that overflows or vanishes. With `SQUARE`, its result scales as their square.
#[derive(Clone, Copy)]
pub struct Rescaled<T, F, const SQUARE: bool>(PhantomData<(T, F)>);

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

const SCALES: [f64; 3] = [1.0, power_of_two(-600), power_of_two(600)];

impl<T: Float, F: Fold<Item = f64, Output = f64>, const SQUARE: bool> Fold
    for Rescaled<T, F, SQUARE>
{
    type Item = T;
    type Output = T::Accumulator;
    type Part = [F::Part; 3];
    type Total = [F::Total; 3];
    const NAME: &'static str = match F::NAME.as_bytes() {
        b"Length" => "WideLength",
        b"Deviation" => "WideDeviation",
        b"Variance" => "WideVariance",
        _ => panic!("this fold has no rescaled twin"),
    };

    #[inline(always)]
    fn identity() -> Self::Part {
        [F::identity(); 3]
    }

    #[inline(always)]
    fn lift(item: T) -> Self::Part {
        let item: f64 = item.cast();
        [F::lift(item), F::lift(item * SCALES[1]), F::lift(item * SCALES[2])]
    }

    #[inline(always)]
    fn push([a, b, c]: Self::Part, item: T) -> Self::Part {
        let item: f64 = item.cast();
        [F::push(a, item), F::push(b, item * SCALES[1]), F::push(c, item * SCALES[2])]
    }

    #[inline(always)]
    fn combine(a: Self::Part, b: Self::Part) -> Self::Part {
        [F::combine(a[0], b[0]), F::combine(a[1], b[1]), F::combine(a[2], b[2])]
    }

    #[inline(always)]
    fn span(items: &[T]) -> Self::Total {
        let (mut totals, mut scaled) = ([F::widen(F::identity()); 3], [0.0; 256]);
        for (total, scale) in totals.iter_mut().zip(SCALES) {
            for (scaled, item) in scaled.iter_mut().zip(items) {
                *scaled = item.cast::<f64>() * scale;
            }
            *total = F::span(&scaled[..items.len()]);
        }
        totals
    }

    #[inline(always)]
    fn widen([a, b, c]: Self::Part) -> Self::Total {
        [F::widen(a), F::widen(b), F::widen(c)]
    }

    #[inline(always)]
    fn merge(a: Self::Total, b: Self::Total) -> Self::Total {
        [F::merge(a[0], b[0]), F::merge(a[1], b[1]), F::merge(a[2], b[2])]
    }

    #[inline(always)]
    fn finish([plain, shrunk, grown]: Self::Total, count: usize) -> T::Accumulator {
        let restored =
            |total, scale: f64| F::finish(total, count) * scale * if SQUARE { scale } else { 1.0 };
        let (plain, grown) = (F::finish(plain, count), restored(grown, SCALES[1]));
        let is_tiny = plain < const { power_of_two(if SQUARE { -900 } else { -450 }) };
        match plain.is_finite() {
            true if is_tiny && grown.is_finite() => grown.cast(),
            true => plain.cast(),
            false => restored(shrunk, SCALES[2]).cast(),
        }
    }
}
