//! The usual ways to use `get` and `get_mut`, with indices that often miss.

use tenspan::kernel::{Slot, Thread};
use tenspan::prelude::*;
use tenspan::{Pitched, kernel};

/// A depth image in millimetres.
pub type Depth<'a> = View<'a, u16, shape![_, _], Pitched>;

/// A running mean of the distance to a surface.
#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Voxel {
    /// The mean, in metres.
    pub distance: f16,
    /// How many values it has seen.
    pub weight: u16,
}

/// Projects each voxel into the image, and averages in how far it lies before the surface.
#[kernel]
pub fn integrate(depth: Depth, focal: f32, mut voxel: Slot<Voxel, shape![_, _, _]>) {
    let [z, y, x] = voxel.index().map(|at| at as f32 / 16.0 - 1.0);
    let (row, column) = (y / z * focal + 12.5, x / z * focal + 16.5);
    if !(z > 0.0 && row >= 0.0 && column >= 0.0) {
        return;
    }
    let Some(&seen) = depth.get([row as u32 as usize, column as u32 as usize]) else { return };
    let ahead = f32::from(seen) / 1000.0 - z;
    if seen != 0 && ahead > -0.25 {
        let weight = f32::from(voxel.weight);
        let mean = (voxel.distance.cast::<f32>() * weight + ahead) / (weight + 1.0);
        *voxel = Voxel { distance: mean.cast(), weight: voxel.weight + 1 };
    }
}

/// The sum of a pixel's nine neighbours, with 7 for each that is missing.
#[kernel]
pub fn or_default(depth: Depth, mut out: Slot<u32, shape![_, _]>) {
    let [y, x] = out.index();
    for near in 0..9 {
        let at = [(y + near / 3).wrapping_sub(1), (x + near % 3).wrapping_sub(1)];
        *out += u32::from(depth.get(at).copied().unwrap_or(7));
    }
}

/// Follows two pixels to a third.
#[kernel]
pub fn chained(depth: Depth, mut out: Slot<u32, shape![_, _]>) {
    fn follow(depth: Depth, [y, x]: [usize; 2]) -> Option<u32> {
        let (row, column) = (*depth.get([y, x])?, *depth.get([x, y])?);
        Some((*depth.get([usize::from(row % 32), usize::from(column % 64)])?).into())
    }
    *out = follow(depth, out.index()).unwrap_or(7);
}

/// Adds a pixel's neighbours to the right and below, as far as they exist.
#[kernel]
pub fn matched(depth: Depth, mut out: Slot<u32, shape![_, _]>) {
    let [y, x] = out.index();
    *out = match (depth.get([y, x]), depth.get([y, x + 1]), depth.get([y + 1, x])) {
        (Some(&own), Some(&right), Some(&below)) if own != 0 => (own + right + below).into(),
        (Some(&own), None, Some(&below)) => (own + below).into(),
        _ => 7,
    };
}

/// Copies what both tensors have room for.
///
/// # Safety
///
/// The grid has two axes.
#[kernel]
pub unsafe fn overlap(thread: Thread, depth: Depth, mut out: ViewMut<u32, shape![_, _]>) {
    let [x, y, _] = thread.global();
    if let (Some(to), Some(&from)) = (out.get_mut([y, x]), depth.get([y, x])) {
        *to = from.into();
    }
}

/// Takes a pixel or else its mirror image, and asks only later whether there is one, and often.
#[kernel]
pub fn deferred(depth: Depth, rounds: u32, mut out: Slot<u32, shape![_, _]>) {
    let [y, x] = out.index();
    let pixel = depth.get([y, x]).or(depth.get([x, y]));
    for round in 0..rounds {
        *out = *out / 3 + pixel.map_or(round, |&pixel| pixel.into());
    }
}
