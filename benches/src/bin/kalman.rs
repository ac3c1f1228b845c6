//! Times a Kalman filter's `predict`, which is `P = F P Fᵀ + Q`, beside loops over arrays.

use std::hint::black_box;
use std::time::Instant;

use tenspan::prelude::*;
use tenspan::small::{Matrix, Vector};
use tenspan_kalman::Filter;

type Square<const N: usize> = Matrix<f32, N, N>;
type Predict<const N: usize> = fn(&mut Filter<N>, Vector<f32, N>, &Square<N>, &Square<N>);

#[expect(clippy::op_ref, reason = "the reference makes it an expression")]
fn by_expressions<const N: usize>(
    filter: &mut Filter<N>,
    x: Vector<f32, N>,
    f: &Square<N>,
    q: &Square<N>,
) {
    let predict = || (&f.matmul_inline(&filter.p)?.matmul_inline(f.transpose())? + q).eval_inline();
    *filter = Filter { x, p: predict().expect("constant shapes") };
}

/// Runs `$body` for each value of the three indices, with the last one innermost.
macro_rules! nest {
    ($outer:ident $middle:ident $inner:ident, $body:expr) => {
        for $outer in 0..N {
            for $middle in 0..N {
                for $inner in 0..N {
                    $body;
                }
            }
        }
    };
}

/// Which order of the inner loops is faster depends on `N`.
fn by_loops<const N: usize, const BY_ROWS: bool>(
    filter: &mut Filter<N>,
    x: Vector<f32, N>,
    f: &Square<N>,
    q: &Square<N>,
) {
    let (p, f) = (filter.p.as_array(), f.as_array());
    let (mut fp, mut next) = ([[0.0; N]; N], q.into_array());
    if BY_ROWS {
        nest!(i k j, fp[i][j] += f[i][k] * p[k][j]);
        nest!(i k j, next[i][j] += fp[i][k] * f[j][k]);
    } else {
        nest!(i j k, fp[i][j] += f[i][k] * p[k][j]);
        nest!(i j k, next[i][j] += fp[i][k] * f[j][k]);
    }
    *filter = Filter { x, p: Inline::matrix(next) };
}

fn compare<const N: usize>() {
    let ways: [Predict<N>; 4] =
        [Filter::predict, by_expressions, by_loops::<N, true>, by_loops::<N, false>];
    // `F` shrinks `P`, so that it settles among ordinary values.
    let mut rng = fastrand::Rng::with_seed(1);
    let (f, q) = (Square::<N>::from_fn(|_| rng.f32() / N as f32), Square::<N>::identity());
    let mut filters = [Filter { x: Inline::zeros(), p: q }; 4];
    let (mut best, calls) = ([f64::INFINITY; 4], 200_000 / N.pow(3));
    for _ in 0..2000 {
        for ((predict, filter), best) in ways.iter().zip(&mut filters).zip(&mut best) {
            let (predict, start) = (black_box(predict), Instant::now());
            (0..calls).for_each(|_| predict(filter, Inline::zeros(), &f, &q));
            *best = best.min(start.elapsed().as_secs_f64() / calls as f64 * 1e9);
        }
    }
    assert!(filters.iter().all(|filter| (filter.p - filters[3].p).magnitude() < 1e-4));
    let ([value, expressions, ..], loops) = (best, best[2].min(best[3]));
    println!(
        "{N:>2} {loops:>8.1} ns {value:>8.1} ns {:>5.2} {expressions:>8.1} ns {:>5.2}",
        value / loops,
        expressions / loops
    );
}

fn main() {
    println!(" N {:>11} {:>17} {:>17}", "arrays", "product", "matmul_inline");
    compare::<4>();
    compare::<6>();
    compare::<9>();
    compare::<15>();
}
