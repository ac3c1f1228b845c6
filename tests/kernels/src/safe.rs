//! Kernels that need no `unsafe`.

#![forbid(unsafe_code)]

use tenspan::kernel::{Atomics, Item, Math, Row, Slot};
use tenspan::small::{Matrix, Vector};
use tenspan::{Element, Pitched, View, extents, kernel, shape};

/// The side of a resized picture.
pub const SIDE: usize = 224;

/// A pixel.
#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Rgb {
    /// Red.
    pub r: u8,
    /// Green.
    pub g: u8,
    /// Blue.
    pub b: u8,
}

/// Adds `a * x` to `y`.
#[kernel]
pub fn saxpy(a: f32, x: View<f32, shape![_]>, mut y: Slot<f32, shape![_]>) {
    *y += a * x[y.index()];
}

/// The five-point Laplacian. `out` is two smaller than `image` on each axis.
#[kernel]
pub fn stencil(image: View<f32, shape![_, _], Pitched>, mut out: Slot<f32, shape![_, _], Pitched>) {
    let [y, x] = out.index();
    let at = |down, right| image[[y + down, x + right]];
    *out = at(0, 1) + at(1, 0) + at(1, 2) + at(2, 1) - 4.0 * at(1, 1);
}

/// Resizes a picture: bilinear, with half-pixel centres and clamped edges.
#[kernel]
pub fn resize(
    photo: View<Rgb, shape![_, _], Pitched>,
    mut out: Slot<[f32; 3], shape![{ SIDE }, { SIDE }]>,
) {
    let ([y, x], (height, width)) = (out.index(), photo.shape());
    let ((top, bottom, down), (left, right, across)) = (taps(y, height), taps(x, width));
    let pixel = |y, x| {
        let Rgb { r, g, b } = photo[[y, x]];
        [r, g, b].map(f32::from)
    };
    let row = |y| mix(pixel(y, left), pixel(y, right), across);
    *out = mix(row(top), row(bottom), down);
}

fn mix(from: [f32; 3], to: [f32; 3], share: f32) -> [f32; 3] {
    core::array::from_fn(|channel| from[channel] + share * (to[channel] - from[channel]))
}

/// The two pixels around an output's centre, and the share of the second. Integers keep the position
/// exact in a picture of any size.
fn taps(at: usize, extent: usize) -> (usize, usize, f32) {
    const STEPS: usize = 2 * SIDE;
    let position = ((2 * at + 1) * extent).saturating_sub(SIDE);
    let (low, share) = (position / STEPS, (position % STEPS) as f32 / STEPS as f32);
    (low, (low + 1).min(extent - 1), share)
}

/// Counts each value.
#[kernel]
pub fn histogram(value: Item<u8, shape![_, _]>, counts: Atomics<u32, shape![256]>) {
    counts.at(usize::from(*value)).add(1);
}

/// Scales each row to a length of 1.
#[kernel]
pub fn normalise_rows(mut row: Row<f32, shape![_, _], Pitched>) {
    let length = Math::sqrt(row.iter().map(|value| value * value).sum::<f32>());
    row.iter_mut().for_each(|value| *value /= length);
}

/// A point on a surface.
#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Surfel {
    /// Where it is.
    pub at: Vector<f32, 3>,
    /// Two directions in the surface, as rows.
    pub tangents: Matrix<f32, 2, 3>,
}

/// Moves each point by `pose`, and gives it with its unit normal, or with zeros if it has none.
#[kernel]
pub fn place(
    pose: Matrix<f32, 4, 4>,
    surfel: Item<Surfel, shape![_]>,
    mut out: Slot<Matrix<f32, 2, 3>, shape![_]>,
) {
    let turn = pose.block(extents![0, 0], extents![3, 3]);
    let shift = pose.column(3).block(extents![0], extents![3]);
    let tangents = surfel.tangents.product(turn.transpose());
    out.set_row(0, turn.product(surfel.at) + shift);
    out.set_row(1, tangents.row(0).cross(tangents.row(1)).normalised().unwrap_or_default());
}

/// Solves each system by LU and by Cholesky, and gives zeros where one fails.
#[kernel]
pub fn solve(
    a: Item<Matrix<f32, 6, 6>, shape![_]>,
    b: Vector<f32, 6>,
    mut x: Slot<[Vector<f32, 6>; 2], shape![_]>,
) {
    *x = [a.solve(b), a.cholesky().map(|factor| factor.solve(b))].map(Option::unwrap_or_default);
}
