//! Times the float functions on one thread, beside `exp`.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use tenspan::prelude::*;

/// The arguments and the results stay in the cache, so that only arithmetic is timed.
const LEN: usize = 4096;

/// The functions take turns and the least time counts, which other load on the machine cannot raise.
const TURNS: usize = 2000;

type Line<T> = Tensor<T, (usize,)>;
type Run<T> = fn(&Line<T>, &mut Line<T>) -> tenspan::Result<()>;

/// The name and the nanoseconds per element of each function, with `exp` first.
fn costs<T: Float>() -> Result<Vec<(&'static str, f64)>> {
    macro_rules! runs {
        ($($name:ident)*) => { [$((stringify!($name), (|x, out| out.assign(x.$name())) as Run<T>)),*] };
    }
    let runs = runs!(exp tanh erf ln sin cos sigmoid gelu gelu_tanh);
    let mut random = fastrand::Rng::with_seed(1);
    let signed = Line::<T>::from_fn((LEN,), |_| (16.0 * random.f64() - 8.0).cast())?;
    let (positive, mut out) = (signed.abs().eval()?, signed.clone());
    let mut costs = runs.map(|(name, _)| (name, f64::INFINITY));
    for _ in 0..TURNS {
        for ((name, run), (_, least)) in runs.iter().zip(&mut costs) {
            let x = if *name == "ln" { &positive } else { &signed };
            let start = Instant::now();
            run(black_box(x), black_box(&mut out))?;
            *least = least.min(start.elapsed().as_secs_f64() * 1e9 / LEN as f64);
        }
    }
    Ok(costs.into())
}

pub fn run() -> Result<()> {
    for (dtype, costs) in [("f32", costs::<f32>()?), ("f64", costs::<f64>()?)] {
        for &(name, nanos) in &costs {
            println!("{dtype} {name:<10} {nanos:>6.2} ns  {:.2} times exp", nanos / costs[0].1);
        }
    }
    Ok(())
}
