//! Kernels that need no `unsafe`.

#![forbid(unsafe_code)]

use tenspan::kernel::{Atomics, Item, Math, Row, Slot};
use tenspan::{Element, Pitched, View, kernel, shape};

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

/// The five-point Laplacian, with clamped edges.
#[kernel]
pub fn stencil(image: View<f32, shape![_, _], Pitched>, mut out: Slot<f32, shape![_, _], Pitched>) {
    let ([y, x], (height, width)) = (out.index(), image.shape());
    let centre = image[[y, x]];
    let (up, down) = (y.saturating_sub(1), (y + 1).min(height - 1));
    let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
    *out = image[[up, x]] + image[[down, x]] + image[[y, left]] + image[[y, right]] - 4.0 * centre;
}

/// Resizes a picture: bilinear, with half-pixel centres and clamped edges.
#[kernel]
pub fn resize(
    photo: View<Rgb, shape![_, _], Pitched>,
    mut out: Slot<[f32; 3], shape![{ SIDE }, { SIDE }]>,
) {
    let ([y, x], (height, width)) = (out.index(), photo.shape());
    *out = [0.0; 3];
    for (row, row_weight) in taps(y, height) {
        for (column, column_weight) in taps(x, width) {
            let Rgb { r, g, b } = photo[[row, column]];
            for (sum, value) in out.iter_mut().zip([r, g, b]) {
                *sum += row_weight * column_weight * f32::from(value);
            }
        }
    }
}

/// The two pixels around an output's centre, with their weights. Integers keep the position exact
/// in a picture of any size.
fn taps(at: usize, extent: usize) -> [(usize, f32); 2] {
    const STEPS: usize = 2 * SIDE;
    let position = ((2 * at + 1) * extent).saturating_sub(SIDE);
    let (low, weight) = (position / STEPS, (position % STEPS) as f32 / STEPS as f32);
    [(low, 1.0 - weight), ((low + 1).min(extent - 1), weight)]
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
