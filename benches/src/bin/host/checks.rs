//! Whether time grows linearly with size, and whether static shapes cost what plain arrays do.

use std::array;
use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use tenspan::prelude::*;
use tenspan::reduce::Sum;
use tenspan_benches::{Case, median};

use crate::Clock;

pub fn run() -> Result<()> {
    static_shapes()?;
    println!("\ntime at ten times the first extent, over the time as listed");
    for line in include_str!("../../../cases/host.jsonl").lines() {
        let mut larger: serde_json::Value = serde_json::from_str(line)?;
        larger["shape"][0] = (10 * larger["shape"][0].as_u64().context("no shape")?).into();
        let (listed, larger) = (Case::parse(line)?, Case::parse(&larger.to_string())?);
        let [before, after] = [&listed, &larger].map(|case| crate::run(case, Clock::Wall, false));
        ensure!(before.correct && after.correct, "{} is wrong", listed.name);
        println!("{:<36} {:>5.1}", listed.name, after.seconds / before.seconds);
    }
    Ok(())
}

/// Prints the time of one call of each closure, which must give the same value.
fn compare<R: PartialEq>(
    name: &str,
    calls: usize,
    mut ours: impl FnMut() -> R,
    mut plain: impl FnMut() -> R,
) -> Result<()> {
    ensure!(ours() == plain(), "{name} is wrong");
    let each = |seconds: f64| seconds / calls as f64 * 1e9;
    // Short batches take turns, so that a drift in speed meets both.
    let (mut ours_times, mut plain_times) = (vec![], vec![]);
    for _ in 0..31 {
        ours_times.push(Clock::Wall.time(|| (0..calls).for_each(|_| drop(black_box(ours())))));
        plain_times.push(Clock::Wall.time(|| (0..calls).for_each(|_| drop(black_box(plain())))));
    }
    let (ours, plain) = (each(median(ours_times)), each(median(plain_times)));
    println!("{name:<36} {ours:>9.1} ns {plain:>9.1} ns  ratio {:.2}", ours / plain);
    Ok(())
}

const SIDE: usize = 64;
type Square = shape![{ SIDE }, { SIDE }];

/// The same loop for both ways to index.
macro_rules! stencil {
    ($from:ident, $to:ident, $at:ident) => {
        for y in 1..SIDE - 1 {
            for x in 1..SIDE - 1 {
                let across = $at!($from, y, x - 1) + $at!($from, y, x + 1);
                $at!($to, y, x) = 0.25 * (across + $at!($from, y - 1, x) + $at!($from, y + 1, x));
            }
        }
    };
}

#[inline(never)]
fn stencil_over_views(from: View<f32, Square>, mut to: ViewMut<f32, Square>) {
    macro_rules! at {
        ($tensor:ident, $y:expr, $x:expr) => {
            $tensor[[$y, $x]]
        };
    }
    stencil!(from, to, at);
}

#[inline(never)]
fn stencil_over_arrays(from: &[[f32; SIDE]; SIDE], to: &mut [[f32; SIDE]; SIDE]) {
    macro_rules! at {
        ($array:ident, $y:expr, $x:expr) => {
            $array[$y][$x]
        };
    }
    stencil!(from, to, at);
}

#[inline(never)]
fn transpose_view(mut grid: ViewMut<f32, Square>) {
    for y in 0..SIDE {
        for x in 0..y {
            (grid[[y, x]], grid[[x, y]]) = (grid[[x, y]], grid[[y, x]]);
        }
    }
}

#[inline(never)]
#[expect(clippy::needless_range_loop, reason = "indexing is what is timed")]
fn transpose_arrays(grid: &mut [[f32; SIDE]; SIDE]) {
    for y in 0..SIDE {
        for x in 0..y {
            (grid[y][x], grid[x][y]) = (grid[x][y], grid[y][x]);
        }
    }
}

fn static_shapes() -> Result<()> {
    println!("{:<36} {:>12} {:>12}", "static shapes", "tenspan", "arrays");
    let grid = Inline::<f32, Square>::from_fn(|[y, x]| (y * x % 7) as f32);
    let (mut out, nested) = (grid, grid.into_array());
    let mut nested_out = nested;
    compare(
        "indexed stencil, 64 x 64",
        200,
        || {
            stencil_over_views(black_box(grid.view()), black_box(out.view_mut()));
            out[[9, 9]]
        },
        || {
            stencil_over_arrays(black_box(&nested), black_box(&mut nested_out));
            nested_out[9][9]
        },
    )?;

    compare(
        "indexed transpose in place, 64 x 64",
        200,
        || {
            transpose_view(black_box(out.view_mut()));
            out[[9, 5]]
        },
        || {
            transpose_arrays(black_box(&mut nested_out));
            nested_out[9][5]
        },
    )?;

    const CALLS: usize = 100_000;
    let matrix = Inline::<f32, shape![4, 4]>::from_fn(|[y, x]| (y * 4 + x) as f32);
    let vector = Inline::vector([1.0f32, 2.0, 3.0, 4.0]);
    let (rows, items) = (matrix.into_array(), vector.into_array());
    compare(
        "transpose * 2 + row, 4 x 4",
        CALLS,
        || {
            let (a, b) = black_box((&matrix, &vector));
            (a.transpose() * 2.0 + b).eval_inline().expect("constant shapes").into_array()
        },
        || {
            let (a, b) = black_box((&rows, &items));
            array::from_fn(|y| array::from_fn(|x| a[x][y] * 2.0 + b[x]))
        },
    )?;
    compare(
        "sum of products, 4",
        CALLS,
        || {
            let (a, b) = black_box((&vector, &vector));
            (a * b).reduce_all(Sum).expect("constant shapes")
        },
        || {
            let (a, b) = black_box((&items, &items));
            a.iter().zip(b).map(|(a, b)| a * b).sum()
        },
    )?;
    compare(
        "matrix product, 4 x 4",
        CALLS,
        || {
            let (a, b) = black_box((&matrix, &matrix));
            a.matmul_inline(b).expect("constant shapes").into_array()
        },
        || {
            let (a, b) = black_box((&rows, &rows));
            array::from_fn(|y| array::from_fn(|x| (0..4).map(|at| a[y][at] * b[at][x]).sum()))
        },
    )
}
