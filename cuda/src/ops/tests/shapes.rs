//! The extents of seeded cases.
//!
//! A typed expression has its rank and its reduced axes in its type. So every case has all eight
//! axes, of which the odd ones are reduced, and gives extent 1 to those that it does not need.

use fastrand::Rng;
use tenspan::{Extents, MAX_RANK, Shape};

/// Some of a case's axes.
pub(super) trait Axes {
    type Shape: Shape;
    const AXES: &[usize];
}

macro_rules! axes {
    ($($(#[$doc:meta])* $Name:ident: $Shape:ty = $axes:expr;)*) => {$(
        $(#[$doc])*
        pub(super) enum $Name {}

        impl Axes for $Name {
            type Shape = $Shape;
            const AXES: &[usize] = &$axes;
        }
    )*};
}

axes! {
    Every: tenspan::shape![_, _, _, _, _, _, _, _] = [0, 1, 2, 3, 4, 5, 6, 7];
    /// What is left of them after a reduction over [`reduced!`].
    Kept: (usize, usize, usize, usize) = [0, 2, 4, 6];
    /// The three axes of a [`table`].
    Table: (usize, usize, usize) = [5, 6, 7];
    /// The first of those.
    TableRows: (usize,) = [5];
    /// The same axis between two others, for the algorithms.
    Block: (usize, usize, usize) = [4, 5, 6];
    /// The axes of indices into it, and what those name in a block.
    Picks: (usize,) = [7];
    Grid: (usize, usize) = [3, 7];
    Picked: (usize, usize, usize) = [4, 7, 6];
    PickedGrid: (usize, usize, usize, usize) = [4, 3, 7, 6];
    Single: () = [];
}

macro_rules! reduced {
    () => {
        tenspan::axes![1, 3, 5, 7]
    };
}
pub(super) use reduced;

/// Axes, outermost first: an extent, and whether it is reduced.
pub(super) type Drawn = Vec<(usize, bool)>;

/// Puts each axis in the last free place of its kind, or of the other if places run short.
pub(super) fn spread(axes: &Drawn) -> Extents {
    let (mut extents, mut place) = ([1; MAX_RANK], MAX_RANK);
    for (before, &(extent, reduced)) in axes.iter().enumerate().rev() {
        place -= 1;
        place -= usize::from((place % 2 == 1) != reduced && place > before);
        extents[place] = extent;
    }
    Extents::new(&extents).unwrap()
}

/// A number whose logarithm is uniform.
pub(super) fn any_scale(random: &mut Rng, low: usize, high: usize) -> usize {
    (low as f64 * (high as f64 / low as f64).powf(random.f64())).round() as usize
}

/// Extents of which some are short, odd or round, with about `count` elements.
fn any_rank(random: &mut Rng, count: usize) -> Vec<usize> {
    let (rank, mut extents) = ([1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8][random.usize(..12)], vec![]);
    let (round, mut rest) = (random.u8(..3) == 0, count);
    for left in (1..=rank).rev() {
        let even = (rest as f64).powf(1.0 / f64::from(left));
        let extent = match random.u8(..3) {
            _ if left == 1 => rest,
            0 => random.usize(1..=[4, 16][random.clone().usize(..2)]).min(rest),
            _ => (even.powf(0.5 + random.f64()) as usize).clamp(1, rest),
        };
        extents.push(if round && extent > 16 { extent / 16 * 16 } else { extent });
        rest = rest.div_ceil(extents[extents.len() - 1]);
    }
    random.shuffle(&mut extents);
    extents
}

/// Any rank and any axes. Most cases are just large enough for the fast paths.
pub(super) fn any(random: &mut Rng) -> Drawn {
    let (small, large) = (random.usize(1..3000), random.usize(70_000..120_000));
    let extents = match random.u8(..8) {
        0 => any_rank(random, small),
        // Long on both axes, or long over short rows, as the paths of long reductions need.
        1 | 2 => vec![random.usize(260..400), random.usize(260..500)],
        3 => vec![random.usize(4..7), random.usize(2000..3000), random.usize(9..20)],
        // A middle axis that a tile holds, between axes that are often permuted.
        4 => vec![random.usize(64..70), random.usize(24..40), random.usize(64..70)],
        _ => any_rank(random, large),
    };
    let (one, several) = (random.usize(..extents.len()), random.u8(..3) == 0);
    let reduced = |(axis, extent)| (extent, axis == one || (several && random.bool()));
    extents.into_iter().enumerate().map(reduced).collect()
}

/// Rows of each length that a kernel treats in its own way, last or followed by columns.
pub(super) fn rows(random: &mut Rng) -> Drawn {
    let (len, columns) = match random.u8(..10) {
        0..=2 => return any(random),
        3 => (random.usize(2..64), 1),
        4 | 5 => (any_scale(random, 64, 9000), 1),
        6 => (any_scale(random, 9000, 300_000), 1),
        7 => (any_scale(random, 2, 3000), random.usize(2..12)),
        _ => (any_scale(random, 2, 9000), any_scale(random, 12, 80)),
    };
    let is_round = random.bool();
    let round = |it: usize| if is_round && it > 8 { it / 8 * 8 } else { it };
    let (len, columns) = (round(len), round(columns));
    let count = random.usize(70_000..90_000).div_ceil(len * columns) + random.usize(..2);
    vec![(count, false), (len, true), (columns, false)]
}

/// No rows or one, with no elements or one.
pub(super) fn degenerate(random: &mut Rng) -> Drawn {
    let rank = random.usize(..5);
    (0..rank).map(|_| ([0, 1, 1, 1, 2, 3][random.usize(..6)], random.bool())).collect()
}

/// Images whose rows are whole vectors, with a few channels first or last.
pub(super) fn images(random: &mut Rng) -> Drawn {
    let (channels, width) = (random.usize(1..=4), 16 * random.usize(8..40));
    let mut axes = vec![(70_000usize.div_ceil(channels * width), false), (width, false)];
    axes.insert([0, 0, 2][random.usize(..3)], (channels, true));
    axes
}

/// Few or many rows, each of one element, of a few or of a matrix.
pub(super) fn table(random: &mut Rng) -> Drawn {
    let columns = [(); 2].map(|()| if random.bool() { 1 } else { any_scale(random, 2, 40) });
    let rows = any_scale(random, 50, 150_000).div_ceil(columns[0] * columns[1]);
    vec![(rows, true), (columns[0], false), (columns[1], true)]
}
