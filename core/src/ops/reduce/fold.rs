//! The one trait behind every reduction.

use crate::Scalar;
use crate::host::Folder;
use crate::program::Twin;

/// A reduction in two levels: a few items join in a `Part`, which is cheap, and parts in a `Total`,
/// which is exact enough for any number of them. Both may have any size, and any order of joining
/// gives the same result but for rounding.
///
/// Its twin in `cuda/src/ops/kernels/folds.cuh` has the same members.
pub trait Fold: Copy + 'static {
    type Item: Scalar;
    type Output: Scalar;
    type Part: Copy;
    type Total: Copy;

    /// The name of the twin.
    const NAME: &'static str;
    /// The most items that a part takes, at least 32.
    const SPAN: usize = 256;
    /// Whether `combine` rounds, so that the compiler may not reorder it into vectors itself.
    const ROUNDS: bool = false;
    /// Whether an item may be joined twice, so that vectors may overlap.
    const REPEATS: bool = false;
    /// Whether it needs [`place`](Self::place).
    const LOCATES: bool = false;
    /// What the GPU's planner knows of it. A GPU keeps nothing narrower than a register.
    const TWIN: Twin = Twin {
        name: Self::NAME,
        total_bytes: if size_of::<Self::Total>() < 4 { 4 } else { size_of::<Self::Total>() },
        locates: Self::LOCATES,
    };

    /// The part of no item.
    fn identity() -> Self::Part;
    /// The part of one item.
    fn lift(item: Self::Item) -> Self::Part;
    fn combine(a: Self::Part, b: Self::Part) -> Self::Part;
    fn widen(part: Self::Part) -> Self::Total;
    fn merge(a: Self::Total, b: Self::Total) -> Self::Total;
    /// The result for `count` items.
    fn finish(total: Self::Total, count: usize) -> Self::Output;

    /// Adds an item to a part that has one already.
    #[inline(always)]
    fn push(part: Self::Part, item: Self::Item) -> Self::Part {
        Self::combine(part, Self::lift(item))
    }

    /// Notes the position of the one item in a part.
    #[inline(always)]
    fn place(part: Self::Part, _position: usize) -> Self::Part {
        part
    }

    /// The total of 1 to `SPAN` adjacent items, written so that the compiler uses vectors.
    #[inline(always)]
    fn span(items: &[Self::Item]) -> Self::Total {
        if const { Self::ROUNDS } {
            in_lanes::<Self>(items)
        } else {
            Self::widen(in_any_order::<Self>(items))
        }
    }

    /// The host's loops.
    #[inline]
    fn host_loops() -> &'static Folder {
        const { &Folder::of::<Self>() }
    }
}

#[inline(always)]
fn in_any_order<F: Fold>(items: &[F::Item]) -> F::Part {
    let mut part = F::identity();
    for &item in items {
        part = F::combine(part, F::lift(item));
    }
    part
}

/// Folds in a fixed order that suits vectors of 8 lanes.
#[inline(always)]
fn in_lanes<F: Fold>(items: &[F::Item]) -> F::Total {
    let (eights, rest) = items.as_chunks::<8>();
    let (blocks, eights) = eights.as_chunks::<4>();
    let mut lanes = [F::identity(); 8];
    for [a, b, c, d] in blocks {
        for at in 0..8 {
            let low = F::combine(F::lift(a[at]), F::lift(b[at]));
            let high = F::combine(F::lift(c[at]), F::lift(d[at]));
            lanes[at] = F::combine(lanes[at], F::combine(low, high));
        }
    }
    for eight in eights {
        for at in 0..8 {
            lanes[at] = F::combine(lanes[at], F::lift(eight[at]));
        }
    }
    // Left to see the next step, the compiler would keep the lanes in pairs.
    let [a, b, c, d, e, f, g, h] = core::hint::black_box(lanes);
    let low = F::combine(F::combine(a, b), F::combine(c, d));
    let high = F::combine(F::combine(e, f), F::combine(g, h));
    F::merge(F::widen(F::combine(low, high)), F::widen(in_any_order::<F>(rest)))
}

/// The members of a fold whose part is its total.
macro_rules! one_level {
    ($State:ty) => {
        type Part = $State;
        type Total = $State;

        #[inline(always)]
        fn widen(part: $State) -> $State {
            part
        }

        #[inline(always)]
        fn merge(a: $State, b: $State) -> $State {
            Self::combine(a, b)
        }
    };
}

pub(super) use one_level;
