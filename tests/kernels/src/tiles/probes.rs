//! Tile kernels that report what each operation gives, in each way that a block holds a tile.

use tenspan::kernel;
use tenspan::kernel::{InColumns, InRows, InTile, OutColumns, OutTile, Prefetched, TileAtomics};
use tenspan::prelude::*;

type Plane = shape![_, _];

/// Adds to `out` the elements of `from` that lie so far down and to the right, or 7 outside it.
#[kernel((T, R, C) = [
    (u8, 1, 4096), (u8, 128, 32), (f16, 2, 1024), (f16, 16, 16), (f16, 64, 64), (f32, 1, 2048),
    (f32, 32, 64), (f32, 256, 2), (f64, 8, 64), (f64, 16, 32),
])]
pub fn add_shifted<T: Number, const R: usize, const C: usize>(
    from: View<T, Plane, Strided>,
    [down, right]: [i32; 2],
    out: OutTile<T, Plane, shape![{ R }, { C }], Strided>,
) {
    let [y, x] = out.origin();
    let origin = [y.wrapping_add_signed(down as isize), x.wrapping_add_signed(right as isize)];
    let sum =
        out.load(T::zero()) + out.block().load(from, origin, extents![{ R }, { C }], 7.cast());
    out.store(sum);
}

/// Combines in a way that neither commutes nor associates, so that any other order shows.
pub fn mix(earlier: i32, later: i32) -> i32 {
    earlier.wrapping_mul(3).wrapping_sub(later)
}

/// Reductions and scans along the axis `AXIS` of one tile, each stretched to the tile's shape again.
#[kernel(
    (R, C) = [(1, 8), (1, 4096), (4, 512), (8, 32), (16, 2), (16, 128), (64, 32), (256, 8)],
    AXIS = [0, 1],
)]
pub fn along<const R: usize, const C: usize, const AXIS: usize>(
    x: InTile<i32, Plane, shape![{ R }, { C }]>,
    mixed: OutTile<i32, Plane, shape![{ R }, { C }]>,
    scanned: OutTile<i32, Plane, shape![{ R }, { C }]>,
    sums: OutTile<f32, Plane, shape![{ R }, { C }]>,
    positions: OutTile<i64, Plane, shape![{ R }, { C }]>,
) {
    let x = x.load(0);
    let thirds = x.cast::<f32>() * 0.333;
    macro_rules! report {
        ($axis:expr) => {{
            mixed.store(x.reduce(Keep($axis), mix));
            scanned.store(x.scan($axis, mix));
            sums.store(thirds.sum(Keep($axis)));
            positions.store(x.argmax(Keep($axis)));
        }};
    }
    if const { AXIS == 0 } { report!(Axis::<0>) } else { report!(Last) }
}

/// The transpose.
#[kernel((T, R, C) = [(u8, 64, 32), (f16, 4, 256), (f32, 32, 32), (f64, 16, 8)])]
pub fn transpose<T: Scalar, const R: usize, const C: usize>(
    from: View<T, Plane>,
    out: OutTile<T, Plane, shape![{ R }, { C }]>,
) {
    let [y, x] = out.origin();
    let turned = out.block().load(from, [x, y], extents![{ C }, { R }], T::zeroed());
    out.store(turned.transpose());
}

/// The greatest value of each row, which leaves the tile as a vector.
#[kernel]
pub fn row_maxima(
    x: InRows<f64, shape![_, _, _], shape![32, 64]>,
    out: OutTile<f64, Plane, shape![32]>,
) {
    out.store(x.load(f64::NEG_INFINITY).max(Last));
}

/// Adds to `out` the element of each row that its label names, twice, through a load of what it stored.
#[kernel]
pub fn pick_twice(
    x: InRows<i32, Plane, shape![32, 64]>,
    labels: InTile<i32, shape![_], shape![32]>,
    out: OutTile<i32, shape![_], shape![32]>,
) {
    let columns = x.block().arange::<i32, _>(extents![64]).insert_axis(Axis::<0>);
    let is_named = labels.load(0).insert_axis(Last).equal(columns);
    let picked = is_named.select(x.load(0), i32::MIN).max(Keep(Last)).remove_axis(Last);
    for _ in 0..2 {
        out.store(out.load(0) + picked);
    }
}

/// The running sums down each column.
#[kernel]
pub fn column_sums(
    x: InColumns<u8, shape![_, _, _], shape![64, 16]>,
    out: OutColumns<u64, shape![_, _, _], shape![64, 16]>,
) {
    out.store(x.load(0).cumsum(Axis::<0>));
}

/// Adds the sum of each column to `totals`, and the number of elements to `count`.
#[kernel]
pub fn add_columns(
    x: InTile<i32, Plane, shape![16, 32]>,
    totals: TileAtomics<i64, shape![_]>,
    count: TileAtomics<i64, shape![]>,
) {
    totals.add(x.origin()[1], x.load(0).sum(Axis::<0>));
    count.add([], x.inside().count_nonzero(..));
}

/// Branches and loops on the result of a reduction that does not commute, around further barriers. If
/// each thread had a result of its own, they would part ways.
#[kernel]
pub fn branch_on_a_difference(x: View<i32, shape![_]>, out: OutTile<i32, shape![_], shape![1024]>) {
    let mut x = out.load_same(x, 0);
    let difference = x.reduce(.., |a, b| a - b).item();
    for _ in 0..difference.rem_euclid(4) {
        x += x.max(..);
    }
    if difference > 0 {
        x = x - x.min(..);
    }
    out.store(x);
}

/// Indexes a table, and adds a tile that is loaded from an array on the kernel's own stack.
#[kernel]
pub fn look_up_on_the_stack(
    table: View<f32, shape![_]>,
    at: InTile<i32, shape![_], shape![2048]>,
    extra: [f32; 8],
    out: OutTile<f32, shape![_], shape![2048]>,
) {
    let extra = Inline::vector(extra);
    let extra = out.block().load(extra.view(), 0, extents![2048], 0.0);
    out.store(at.load(0).look_up(table, -1.0) + extra);
}

/// The product `a b` three times: of tiles, and with `b` or its transpose in shared memory. The loop runs
/// across the transpose, so there the tile that was fetched ahead is never the one that is wanted.
#[kernel((T, M, K, N) = [
    (f16, 128, 64, 64), (bf16, 64, 64, 128), (f16, 256, 32, 32), (f16, 32, 16, 32), (bf16, 16, 32, 8),
    (f16, 4, 8, 64), (f32, 64, 16, 32),
])]
pub fn three_products<T: Float, const M: usize, const K: usize, const N: usize>(
    a: View<T, Plane>,
    b: View<T, Plane>,
    mut staged: Prefetched<T, Plane, shape![{ K }, { N }]>,
    mut transposed: Prefetched<T, Plane, shape![{ N }, { K }]>,
    of_tiles: OutTile<f32, Plane, shape![{ M }, { N }]>,
    of_staged: OutTile<f32, Plane, shape![{ M }, { N }]>,
    of_transposed: OutTile<f32, Plane, shape![{ M }, { N }]>,
) {
    let ([row, column], block) = (of_tiles.origin(), of_tiles.block());
    let [mut first, mut second, mut third] = [block.zeros(extents![{ M }, { N }]); 3];
    for at in (0..a.shape().1).step_by(K) {
        let left = block.load(a, [row, at], extents![{ M }, { K }], T::zeroed());
        first += left.matmul(block.load(b, [at, column], extents![{ K }, { N }], T::zeroed()));
        second = left.matmul_add(staged.load([at, column]), second);
        third = left.matmul_add(transposed.load([column, at]).transpose(), third);
    }
    of_tiles.store(first);
    of_staged.store(second);
    of_transposed.store(third);
}

/// Sums `signum(a b + addend) b` over the slices of `b`. The first two operands stay in their
/// registers from one turn of the loop to the next.
#[kernel]
pub fn standing_operands(
    a: InTile<f16, Plane, shape![128, 64]>,
    addend: InTile<f32, Plane, shape![128, 64]>,
    b: View<f16, Plane>,
    out: OutTile<f32, Plane, shape![128, 64]>,
) {
    let (a, addend, block) = (a.load(f16::ZERO), addend.load(0.0), out.block());
    let mut sum = block.zeros(extents![128, 64]);
    for at in (0..b.shape().0).step_by(64) {
        let b = block.load(b, [at, 0], extents![64, 64], f16::ZERO);
        sum = a.matmul_add(b, addend).signum().cast::<f16>().matmul_add(b, sum);
    }
    out.store(sum);
}

/// The product over the whole inner axis.
#[kernel((T, A, B, R, C) = [
    (f16, ColMajor, RowMajor, 128, 128), (bf16, ColMajor, ColMajor, 64, 128), (f16, Strided, Strided, 256, 64),
    (f16, ColMajor, RowMajor, 32, 32), (f32, RowMajor, ColMajor, 64, 64), (f32, ColMajor, RowMajor, 2, 128),
])]
pub fn whole_product<T: Float, A: Layout, B: Layout, const R: usize, const C: usize>(
    a: View<T, Plane, A>,
    b: View<T, Plane, B>,
    out: OutTile<f32, Plane, shape![{ R }, { C }]>,
) {
    out.store(out.product(a, b));
}
