//! Tile kernels against plain loops, on the CPU and on a GPU.

mod folds;
mod layers;
mod moving;
mod products;
mod refusals;
mod stack;

use tenspan::Result;
use tenspan::prelude::*;

/// Small whole numbers, whose sums and products are exact in any type and order.
fn noise<T: Scalar, S: Shape>(shape: S, seed: u64) -> Result<Tensor<T, S>> {
    let mut random = fastrand::Rng::with_seed(seed);
    Tensor::from_fn(shape, |_| random.i32(-4..=4).cast())
}

/// Holds each element to the expected one, give or take `tolerance`, and names the first that is off.
#[track_caller]
fn expect<T: Scalar, S: Shape, M: Space>(
    what: &str,
    actual: &Tensor<T, S, M>,
    tolerance: f64,
    mut expected: impl FnMut(S::Index) -> f64,
) -> Result<()> {
    let actual = actual.to_host()?;
    let pairs = actual.shape().indices().map(|at| (at, actual[at].cast::<f64>(), expected(at)));
    let off: Vec<_> = pairs
        .filter(|(_, a, b)| {
            a != b && (a - b).abs().partial_cmp(&tolerance).is_none_or(|it| it.is_gt())
        })
        .collect();
    assert!(
        off.is_empty(),
        "{what}: {} of {:?} are off, first {:?}",
        off.len(),
        actual.shape(),
        &off[..off.len().min(6)]
    );
    Ok(())
}

/// Makes a test on the CPU and one on a GPU of each instance of a generic check.
macro_rules! instances {
    ($check:ident: $($name:ident<$($argument:tt),*>)*) => {
        mod $check {
            use super::*;
            $(fn $name<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
                super::$check::<$($argument,)* M>(on)
            })*
            crate::on_both!($($name)*);
        }
    };
}
use instances;
