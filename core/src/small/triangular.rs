//! What the factorisations share. A triangular factor is a function of its row and column.

use crate::Float;
use crate::shape::{MAX_RANK, each_axis};

/// `for $step in 0..$N`, as straight-line code if it is short. The compiler does not unroll a loop
/// whose inner loops depend on it, and then a GPU cannot keep the matrix in registers.
macro_rules! unrolled {
    ($step:ident < $N:ident => $body:expr) => {
        $crate::small::triangular::repeat::<$N>(
            #[cfg_attr(not(debug_assertions), inline(always))]
            |$step| $body,
        )
    };
}
pub(super) use unrolled;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn repeat<const N: usize>(mut body: impl FnMut(usize)) {
    if const { N <= MAX_RANK } {
        each_axis!(step < N => body(step));
    } else {
        (0..N).for_each(body);
    }
}

/// Whether pivot `k` of the factors of `A = L U` stands clear of the rounding in them.
///
/// The computed factors are exact for some `A + E` with `|E|` near `ε |L| |U|`. To first order, `E`
/// moves the pivot by `y E x`, where `y` and `x` end in 1 at `k` and make the earlier entries of
/// `y L` and `U x` zero. Unlike a comparison with the largest element, that bound scales with the
/// rows and the columns.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn is_sound<W: Float, const N: usize>(
    k: usize,
    pivot: W,
    lower: impl Fn(usize, usize) -> W,
    upper: impl Fn(usize, usize) -> W,
) -> bool {
    let (mut x, mut y, mut noise) = ([W::one(); N], [W::one(); N], W::zero());
    unrolled!(back < N => if back < k {
        let j = k - 1 - back;
        let [mut across, mut down, mut across_size, mut down_size] = [W::zero(); 4];
        for at in j + 1..k + 1 {
            let (u, l) = (upper(j, at) * x[at], y[at] * lower(at, j));
            (across, across_size) = (across + u, across_size + u.abs());
            (down, down_size) = (down + l, down_size + l.abs());
        }
        (x[j], y[j]) = (-across / upper(j, j), -down / lower(j, j));
        noise = noise + across_size * (down_size * W::epsilon());
    });
    pivot.is_normal() && pivot.abs() > W::of(4.0) * noise
}

/// Solves `L U x = b` in place, where `x` holds `N` rows of `columns` values.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn substitute<W: Float, const N: usize>(
    x: &mut [W],
    columns: usize,
    lower: impl Fn(usize, usize) -> W,
    upper: impl Fn(usize, usize) -> W,
) {
    unrolled!(row < N => resolve(x, columns, row, 0..row, &lower));
    unrolled!(back < N => resolve(x, columns, N - 1 - back, N - back..N, &upper));
}

/// Finds one row of unknowns from the rows that are `known`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn resolve<W: Float>(
    x: &mut [W],
    columns: usize,
    row: usize,
    known: core::ops::Range<usize>,
    factor: &impl Fn(usize, usize) -> W,
) {
    let first = row * columns;
    for other in known {
        for at in 0..columns {
            x[first + at] = x[first + at] - factor(row, other) * x[other * columns + at];
        }
    }
    for at in 0..columns {
        x[first + at] = x[first + at] / factor(row, row);
    }
}
