//! From a sensor's frame to vertices and normals. A depth of zero is a hole.

use tenspan::kernel;
use tenspan::kernel::{Item, Math};
use tenspan::prelude::*;

use crate::geometry::{Camera, Frame, Pixel, Vertex};

/// The filter's standard deviations, in pixels and in depth.
const BLUR: f32 = 2.0;
const NOISE: f32 = 0.03;

/// Divides a sensor's numbers by their `scale`.
#[kernel]
pub fn to_metres(raw: Item<u16, shape![_, _], Pitched>, scale: f32, mut depth: Pixel<f32>) {
    *depth = f32::from(*raw) / scale;
}

/// A bilateral filter: the mean of 5×5 pixels, in which those across an edge hardly count.
#[kernel]
pub fn smooth(depth: Frame<f32>, mut smooth: Pixel<f32>) {
    let own = depth[smooth.index()];
    let (mut sum, mut weights) = (0.0, 0.0);
    for down in -2..3 {
        for right in -2..3 {
            if let Some(other) = neighbour(depth, smooth.index(), down, right) {
                let apart = (down * down + right * right) as f32 / (BLUR * BLUR);
                let unlike = Math::square(other - own) * (1.0 / (NOISE * NOISE));
                let weight = Math::exp_approx(-0.5 * (apart + unlike));
                (sum, weights) = (sum + weight * other, weights + weight);
            }
        }
    }
    *smooth = if own > 0.0 { sum / weights } else { 0.0 };
}

/// The next level of a pyramid: the mean of 2×2 pixels, without those across an edge.
#[kernel]
pub fn halve(depth: Frame<f32>, mut half: Pixel<f32>) {
    let corner = half.index().map(|at| 2 * at);
    let (own, mut sum, mut count) = (depth[corner], 0.0, 0.0);
    for near in 0..4 {
        if let Some(other) = neighbour(depth, corner, near / 2, near % 2)
            && Math::abs(other - own) < 3.0 * NOISE
        {
            (sum, count) = (sum + other, count + 1.0);
        }
    }
    *half = if own > 0.0 { sum / count } else { 0.0 };
}

/// Gives each pixel its position, and a normal from its four neighbours.
#[kernel]
pub fn to_vertices(depth: Frame<f32>, camera: Camera, mut vertex: Pixel<Vertex>) {
    *vertex = vertex_at(depth, camera, vertex.index()).unwrap_or(Vertex::HOLE);
}

fn vertex_at(depth: Frame<f32>, camera: Camera, [y, x]: [usize; 2]) -> Option<Vertex> {
    let point = |down, right| {
        let ray = camera.ray([y.wrapping_add_signed(down), x.wrapping_add_signed(right)]);
        Some(ray * neighbour(depth, [y, x], down, right)?)
    };
    let (across, down) = (point(0, 1)? - point(0, -1)?, point(1, 0)? - point(-1, 0)?);
    Some(Vertex { position: point(0, 0)?, normal: down.cross(across).normalised()? })
}

/// The depth near a pixel, unless that is a hole or outside the frame.
#[inline]
fn neighbour(depth: Frame<f32>, [y, x]: [usize; 2], down: isize, right: isize) -> Option<f32> {
    let value = *depth.get([y.wrapping_add_signed(down), x.wrapping_add_signed(right)])?;
    (value > 0.0).then_some(value)
}
