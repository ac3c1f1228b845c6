//! Seeded arguments that reach the edges of a type, and of the functions' ranges.

use std::f64::consts::{FRAC_PI_2, LN_2};

use fastrand::Rng;

use crate::floats::Format;
use crate::number::Exact;

/// The number of random arguments, which `TENSPAN_SAMPLES` raises for a longer search.
fn count() -> usize {
    std::env::var("TENSPAN_SAMPLES").map_or(10_000, |count| count.parse().expect("a count"))
}

fn scaled(value: f64, exponent: i32) -> f64 {
    Exact::from(value).scaled(exponent).near()
}

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)))
}

/// Values for `a` and `b`, which are yet to be rounded to the format, and an `i32` for `b`.
pub fn floats(format: Format) -> Vec<(f64, f64, i32)> {
    let (epsilon, least) = (scaled(1.0, 1 - format.digits), 2 - format.greatest - format.digits);
    let (tiniest, greatest) = (scaled(1.0, least), scaled(2.0 - epsilon, format.greatest));
    let limits = [0.0, tiniest, tiniest / epsilon, greatest, f64::INFINITY, f64::NAN];
    let ties = [0.5 - epsilon / 4.0, 0.5, 1.5, 2.5, 0.5 / epsilon + 0.5, 1.0 / epsilon + 1.0];
    let plain = [0.1, 1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 2.0, 3.0, 1000.0];
    // The `f32` and the `f64` that are closest to a multiple of a quarter turn.
    let turns = [scaled(16_367_173.0, 72), scaled(6_381_956_970_095_103.0, 797)];
    let edges = [&limits[..], &ties, &plain, &turns].concat();
    let edges: Vec<_> = edges.into_iter().flat_map(|value| [value, -value]).collect();
    let counts = [0, 1, 2, 3, 4, 5, -1, -2, -3, 257, 2049, (1 << 24) + 1, i32::MAX, i32::MIN];
    let edges = pairs(&edges).zip(counts.into_iter().cycle()).map(|((a, b), n)| (a, b, n));

    let signed = |rng: &mut Rng| 2.0 * rng.f64() - 1.0;
    let last_places = |rng: &mut Rng| 1.0 + epsilon * f64::from(rng.i32(-2..=2));
    // Between these, `exp` goes from the least value to the greatest.
    let logarithms = [f64::from(least), f64::from(format.greatest + 1)].map(|it| it * LN_2);
    let any = |rng: &mut Rng| {
        let size = match rng.u8(..12) {
            0..3 => scaled(1.0 + rng.f64(), rng.i32(least..=format.greatest)),
            3..7 => scaled(rng.f64(), rng.i32(-2..7)),
            7 => scaled(rng.f64(), rng.i32(-format.digits..format.digits + 4)),
            8 => 1.0 + scaled(signed(rng), -rng.i32(0..format.digits)),
            9 => (logarithms[rng.usize(..2)] + 8.0 * signed(rng)).abs(),
            10 => scaled(rng.f64(), rng.i32(2..30)).ceil() * FRAC_PI_2,
            _ => f64::from(rng.u8(..)) / 4.0 * last_places(rng),
        };
        size.copysign(signed(rng))
    };
    let mut rng = Rng::with_seed(7);
    let random = (0..count()).map(|_| {
        let (rng, a) = (&mut rng.fork(), any(&mut rng));
        // The exponent with which a power of `a` lands anywhere in the type's range.
        let reaching = logarithms[0] * 1.05 * signed(rng) / a.abs().ln();
        let b = match rng.u8(..8) {
            0..3 => any(rng),
            3 => a * scaled(signed(rng), rng.i32(-format.digits..format.digits)),
            4 => a / f64::from(rng.i8(..)) * last_places(rng),
            5 => a + 30.0 * signed(rng),
            6 => reaching.round(),
            _ => reaching,
        };
        (a, b, if rng.bool() { reaching as i32 } else { rng.i32(-6..=6) })
    });
    edges.chain(random).collect()
}

/// Values for `a` and `b`, of which the low `bits` count.
pub fn integers(bits: u32) -> Vec<(i64, i64)> {
    let (lowest, width) = (-1i64 << (bits - 1), i64::from(bits));
    let edges = [0, 1, 2, 3, 7, width - 1, width, width + 1, !lowest, lowest, 1 << (bits / 2)];
    let edges: Vec<_> = edges.into_iter().flat_map(|it| [it, it.wrapping_neg()]).collect();
    let mut rng = Rng::with_seed(7);
    let mut any = || rng.i64(..) >> rng.u32(64 - bits..64);
    pairs(&edges).chain((0..count() / 4).map(|_| (any(), any()))).collect()
}
