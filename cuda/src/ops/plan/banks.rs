//! Chooses how threads cross a tile and how its inputs lie in shared memory, by counting conflicts.

use super::footprint::{Footprint, Placed};
use super::launch::Access;
use super::nest::Nest;
use super::shape::Shape;

/// Costs are in cycles of one multiprocessor, for one vector of each thread of a warp.
const ITEM_COST: f32 = 24.0;
/// For each separate line that a warp's store touches.
const LINE_COST: f32 = 1.0;
/// For each swizzled address.
const SWIZZLE_COST: f32 = 0.5;

/// How one input is kept and read.
pub(super) struct Stash {
    pub access: Access,
    pub placed: Placed,
    /// The shift of `locate` in `stage.cuh`.
    pub swizzle: usize,
}

/// The number of neighbouring threads that stay in one run, and a stash for each input.
/// `vectors` is the number of vectors in a typical run.
pub(super) fn arrange(
    nest: &Nest,
    shape: &Shape,
    footprints: &[Footprint],
    vectors: usize,
) -> (usize, Vec<Stash>) {
    let mut best = (f32::INFINITY, 0, Vec::new());
    let narrower = [32, 16, 8, 4, 2].into_iter().filter(|&lanes| lanes < vectors);
    for lanes in [vectors].into_iter().chain(narrower.filter(|_| shape.column_count() > 1)) {
        let waste = vectors.next_multiple_of(lanes) as f32 / vectors as f32;
        let mut cost = ITEM_COST + LINE_COST * (32.0 / lanes as f32).max(4.0);
        if cost * waste >= best.0 {
            continue;
        }
        let stash = |(input, footprint)| {
            let (reads, stash) = cheapest(nest, shape, input, footprint, lanes);
            cost += reads * shape.fold_count() as f32;
            stash
        };
        let stashes = footprints.iter().enumerate().map(stash).collect();
        if cost * waste < best.0 {
            best = (cost * waste, lanes, stashes);
        }
    }
    (best.1, best.2)
}

fn cheapest(
    nest: &Nest,
    shape: &Shape,
    input: usize,
    footprint: &Footprint,
    lanes: usize,
) -> (f32, Stash) {
    let place = |padding| footprint.place(nest, input, &shape.extents, padding);
    let (size, placed) = (nest.operands[input].size(), place(0));
    let (step, vector) = (placed.strides[0], shape.vector);
    let even = shape.jumps(&placed.strides).all(|jump| jump == 0);
    // A vector of adjacent elements may cross into the next row once.
    let whole = vector > 1 && (4..=16).contains(&(vector * size));
    let adjacent = whole && (even || shape.extents[0] >= vector);
    let mut access = match step {
        0 if even => Access::Same,
        _ if adjacent && step == size as isize => Access::Shifted,
        _ if adjacent && step == -(size as isize) => Access::Reversed,
        _ => Access::Scattered,
    };
    if access != Access::Scattered {
        return (0.0, Stash { access, placed, swizzle: 0 });
    }

    // Padding is free of instructions, but may cost a quarter more memory at most.
    let (paddings, room) = (if footprint.outer.is_empty() { 1 } else { 8 }, placed.bytes * 5 / 4);
    let ideal = size.div_ceil(4) as f32;
    let mut best = (f32::INFINITY, 0, 0);
    for (padding, placed) in (0..paddings).map(place).enumerate() {
        if placed.bytes > room || ideal >= best.0 {
            break;
        }
        let samples = sample(shape, &placed, lanes);
        for swizzle in [0, 3, 4, 5, 6, 7, 8, 9] {
            let extra = if swizzle == 0 { 0.0 } else { SWIZZLE_COST };
            if ideal + extra >= best.0 {
                break;
            }
            let passes = samples.iter().map(|offsets| passes(offsets, size, swizzle));
            let cost = passes.sum::<usize>() as f32 / samples.len() as f32 + extra;
            if cost < best.0 {
                best = (cost, padding, swizzle);
            }
        }
    }
    let (cost, padding, swizzle) = best;
    if swizzle != 0 {
        access = Access::Swizzled;
    }
    (cost * vector as f32, Stash { access, placed: place(padding), swizzle })
}

/// The offsets that a few loads of a few warps ask for, as `tile.cuh` computes them.
fn sample(shape: &Shape, placed: &Placed, lanes: usize) -> [[u32; 32]; 4] {
    let (vector, last) = (shape.vector, shape.run_length() - shape.vector);
    [(0, 0), (1, vector - 1), (2, vector / 2), (5, vector / 3)].map(|(warp, k)| {
        std::array::from_fn(|thread| {
            let (mut rest, mut offset) = ((32 * warp + thread) / lanes, placed.origin as isize);
            let mut take = |rest: &mut usize, axis: usize| {
                offset += (*rest % shape.extents[axis]) as isize * placed.strides[axis];
                *rest /= shape.extents[axis];
            };
            shape.columns.iter().for_each(|&axis| take(&mut rest, axis));
            let mut position =
                ((rest * lanes + (32 * warp + thread) % lanes) * vector).min(last) + k;
            (0..=shape.levels).for_each(|axis| take(&mut position, axis));
            offset as u32
        })
    })
}

/// The passes over the 32 banks that one load of a warp takes.
fn passes(offsets: &[u32; 32], size: usize, swizzle: usize) -> usize {
    let mask = if swizzle == 0 { 0 } else { 0x70 };
    let words = offsets.map(|offset| (offset ^ (offset >> swizzle & mask)) / 4);
    let busiest = |words: &[u32]| {
        // The different words of each bank, as a list through `before`. Positions count from 1.
        let (mut latest, mut before, mut most) = ([0u8; 32], [0u8; 32], 0);
        for (at, &word) in words.iter().enumerate() {
            let bank = word as usize % 32;
            let (mut other, mut count) = (usize::from(latest[bank]), 1);
            while other != 0 && words[other - 1] != word {
                (other, count) = (before[other - 1].into(), count + 1);
            }
            if other == 0 {
                (before[at], latest[bank], most) = (latest[bank], at as u8 + 1, most.max(count));
            }
        }
        most
    };
    // Eight-byte loads go half a warp at a time.
    words.chunks(if size == 8 { 16 } else { 32 }).map(busiest).sum()
}

#[cfg(test)]
mod tests {
    use super::passes;

    #[test]
    fn each_different_word_of_a_bank_takes_a_pass() {
        let apart = |step: u32| passes(&std::array::from_fn(|at| at as u32 * step), 1, 0);
        assert_eq!([0, 1, 4, 8, 64, 132].map(apart), [1, 1, 1, 2, 16, 1]);
        for lines in 1..=128 {
            assert_eq!(apart(128 * lines), 32, "{lines} lines apart");
        }
    }
}
