//! Scans, sorts, indexing and random numbers, held against naive loops.

mod generating;
mod indexing;
mod moving;
mod scans;
mod sorts;

use fastrand::Rng;
use tenspan::prelude::*;
use tenspan::shape::DynAxis;

use crate::sample::{Cube, cube};

/// A shape that is now and then empty or has an extent of 1, and one of its axes.
fn shape_and_axis(random: &mut Rng) -> (Cube, DynAxis<3>) {
    let mut extents: [usize; 3] = cube(random).into();
    if random.u8(..6) == 0 {
        extents[random.usize(..3)] = random.usize(..2);
    }
    (extents.into(), DynAxis::new(random.usize(..3)).unwrap())
}

fn resized(shape: Cube, axis: DynAxis<3>, len: usize) -> Cube {
    let mut extents: [usize; 3] = shape.into();
    extents[axis.get()] = len;
    extents.into()
}

/// Each row along `axis`.
fn rows<T: Element>(x: View<T, Cube, impl Layout>, axis: DynAxis<3>) -> Vec<Vec<T>> {
    let (extents, (a, b, c)) = (x.extents(), resized(x.shape(), axis, 1));
    let row = |at: usize| {
        let mut index = [at / c / b, at / c % b, at % c];
        let element = |step| {
            index[axis.get()] = step;
            x[index]
        };
        (0..extents[axis.get()]).map(element).collect()
    };
    (0..a * b * c).map(row).collect()
}

#[track_caller]
fn assert_fails<T>(result: tenspan::Result<T>, message: &str) {
    assert_eq!(result.err().expect("it fails").to_string(), message);
}
