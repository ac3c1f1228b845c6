//! Seeded inputs, made on all cores.

use std::f32::consts::TAU;
use std::thread;

use fastrand::Rng;
use tenspan::{DType, Scalar};

/// How the values of an input are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// Any byte for `u8`, and floats from -64 to 320, so that a cast to `u8` saturates.
    Uniform,
    /// Standard normal.
    Normal,
}

/// The length of one piece of `count` items for each thread.
pub(crate) fn piece(count: usize) -> usize {
    count.div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1)
}

/// The Box–Muller transform.
fn normal(random: &mut Rng) -> f32 {
    (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (TAU * random.f32()).cos()
}

/// `count` seeded values.
pub fn random_values<T: Scalar>(distribution: Distribution, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    thread::scope(|scope| {
        for (piece, seed) in values.chunks_mut(piece(count)).zip(1..) {
            scope.spawn(move || {
                let mut random = Rng::with_seed(seed);
                piece.fill_with(|| match distribution {
                    Distribution::Uniform if T::DTYPE == DType::U8 => random.u8(..).cast(),
                    Distribution::Uniform => (random.f64() * 384.0 - 64.0).cast(),
                    Distribution::Normal => normal(&mut random).cast(),
                });
            });
        }
    });
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_values_have_a_mean_of_0_and_a_variance_of_1() {
        let values = random_values::<f64>(Distribution::Normal, 100_000);
        let moment = |power| values.iter().map(|value| value.powi(power)).sum::<f64>() / 1e5;
        assert!(moment(1).abs() < 0.02 && (moment(2) - 1.0).abs() < 0.02);
    }
}
