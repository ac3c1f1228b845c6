//! Holds the erased loops against naive ones. Built without `std`, this tests the portable kernels.

use std::vec::Vec;
use std::{format, vec};

use fastrand::Rng;

use super::operand::{Operand, advance};
use super::tiled;
use crate::MAX_RANK;
use crate::ops::reduce::picks::{Extreme, Locating};
use crate::ops::reduce::{Fold, Total};

/// Extents with about `count` elements, many of them as short as a pixel's channels.
fn extents(random: &mut Rng, count: usize) -> Vec<usize> {
    let (mut extents, mut left) = (vec![], random.usize(count / 8..count));
    for _ in 0..random.usize(0..5) {
        let most = random.choice([4, 4, 20, 150]).unwrap();
        extents.push(random.usize(1..=left.clamp(1, most)));
        left /= extents[extents.len() - 1];
    }
    extents.push(left.max(1));
    random.shuffle(&mut extents);
    extents
}

/// Random bytes, and a layout in them that touches the first and the last.
fn layout(random: &mut Rng, extents: &[usize], size: usize, stretches: bool) -> (Vec<u8>, Operand) {
    let mut order: Vec<_> = (0..extents.len()).rev().collect();
    if random.bool() {
        random.shuffle(&mut order);
    }
    let (mut strides, mut pitch, mut first, mut span) = ([0; MAX_RANK], size, 0, size);
    for axis in order {
        match random.u8(..16) {
            0 if stretches => continue,
            1 => pitch *= random.usize(2..4),
            2 => pitch += size,
            _ => {}
        }
        let (reach, flips) = (pitch * (extents[axis] - 1), random.u8(..6) == 0);
        strides[axis] = if flips { -(pitch as isize) } else { pitch as isize };
        (first, span) = (first + usize::from(flips) * reach, span + reach);
        pitch *= extents[axis];
    }
    let mut bytes = vec![0; span];
    random.fill(&mut bytes);
    let address = bytes.as_mut_ptr().wrapping_add(first);
    (bytes, Operand { address, strides, size, align: 1, is_counter: false })
}

fn for_each(extents: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut index = vec![0; extents.len()];
    visit(&index);
    while advance(&mut index, extents) {
        visit(&index);
    }
}

fn position(bytes: &[u8], operand: &Operand, index: &[usize]) -> usize {
    operand.at(index).addr() - bytes.as_ptr().addr()
}

#[test]
fn copies_write_each_element_and_no_gap() {
    for seed in 0..2500 {
        let random = &mut Rng::with_seed(seed);
        let size = random.choice([1, 1, 1, 2, 2, 4, 4, 8, 3, 6, 12, 24, 40, 300, 1100]).unwrap();
        let count = if seed % 50 == 0 { 200_000 / size + 8 } else { 4000 / size + 8 };
        let extents = extents(random, count);
        let (source, from) = layout(random, &extents, size, true);
        let (target, to) = layout(random, &extents, size, false);
        let mut expected = target.clone();
        for_each(&extents, |index| {
            let value = &source[position(&source, &from, index)..][..size];
            expected[position(&target, &to, index)..][..size].copy_from_slice(value);
        });
        // SAFETY: each layout lies in a vector of its own, and the target's does not overlap itself.
        unsafe { tiled::assign(&to, &extents, &mut [from], None) };
        assert!(target == expected, "seed {seed}: {extents:?} from {from:?} to {to:?}");
    }
}

#[test]
fn reductions_of_bytes_meet_each_element_once() {
    for seed in 0..900 {
        let random = &mut Rng::with_seed(seed);
        let extents = extents(random, if seed % 50 == 0 { 400_000 } else { 3000 });
        let kept: Vec<_> = extents.iter().map(|&it| if random.bool() { it } else { 1 }).collect();
        let reduced: Vec<_> = extents.iter().zip(&kept).map(|(all, kept)| all / kept).collect();
        let kind = ["sum", "min", "argmax"][seed as usize % 3];
        let size = if kind == "min" { 1 } else { 8 };
        let (source, from) = layout(random, &extents, 1, true);
        let (target, to) = layout(random, &kept, size, false);
        let folder = [
            Total::<u8>::host_loops(),
            Extreme::<u8, false>::host_loops(),
            Locating::<u8, true>::host_loops(),
        ][seed as usize % 3];
        // SAFETY: as above. Results reach the target by a copy of bytes, which needs no alignment.
        unsafe { tiled::reduce((&to, &kept), &extents, &mut [from], None, folder) };

        let case = format!("seed {seed}: {kind:?} of {extents:?} to {kept:?}");
        for_each(&kept, |outer| {
            let (mut values, start) = (vec![], from.at(outer));
            let lane = Operand { address: start, ..from };
            for_each(&reduced, |inner| values.push(source[position(&source, &lane, inner)]));
            let max = values.iter().max();
            let expected: u64 = match kind {
                "sum" => values.iter().map(|&value| u64::from(value)).sum(),
                "min" => values.iter().copied().min().unwrap().into(),
                _ => values.iter().position(|value| Some(value) == max).unwrap() as u64,
            };
            let actual = &target[position(&target, &to, outer)..][..size];
            let expected = if size == 1 { &[expected as u8][..] } else { &expected.to_ne_bytes() };
            assert_eq!(actual, expected, "{case}");
        });
    }
}
