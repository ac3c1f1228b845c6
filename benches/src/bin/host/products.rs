//! Times the matrix products of inference. `benches/products.py` runs this beside NumPy.

use std::hint::black_box;

use anyhow::{Result, ensure};
use cpu_time::ProcessTime;
use serde_json::json;
use tenspan::prelude::*;

const EXTENTS: [[usize; 3]; 3] = [[1, 768, 3072], [128, 768, 3072], [1024, 1024, 1024]];

/// The least processor time of this many runs counts, which other load on the machine raises least.
const RUNS: usize = 6;

type Plane = (usize, usize);

fn operand(
    values: &[f32],
    (rows, columns): Plane,
    is_transposed: bool,
) -> Result<View<'_, f32, Plane, Strided>> {
    let strides = if is_transposed { [1, rows as isize] } else { [columns as isize, 1] };
    Ok(View::with_element_strides(values, (rows, columns), strides)?)
}

/// Prints a JSON line for each case.
pub fn run() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for [m, k, n] in EXTENTS {
        let [a, b] =
            [m * k, k * n].map(|len| Tensor::from_fn((len,), |_| f32::from(random.i8(-8..8))));
        let (a, b, mut out) = (a?, b?, Tensor::zeros((m, n))?);
        for transposed in ["neither", "left", "right"] {
            let a = operand(a.as_slice(), (m, k), transposed == "left")?;
            let b = operand(b.as_slice(), (k, n), transposed == "right")?;
            let mut seconds = f64::INFINITY;
            for _ in 0..RUNS {
                let start = ProcessTime::now();
                black_box(a).matmul_into(b, black_box(&mut out))?;
                seconds = seconds.min(start.elapsed().as_secs_f64());
            }
            for [row, column] in [(); 100].map(|()| [random.usize(..m), random.usize(..n)]) {
                let dot: f32 = (0..k).map(|at| a[[row, at]] * b[[at, column]]).sum();
                ensure!(out[[row, column]] == dot, "{m}x{k}x{n} is wrong");
            }
            println!(
                "{}",
                json!({"extents": [m, k, n], "transposed": transposed, "seconds": seconds})
            );
        }
    }
    Ok(())
}
