//! A filter whose time goes into `exp`.

#![forbid(unsafe_code)]

use tenspan::kernel::{Math, Slot};
use tenspan::{Pitched, View, kernel, shape};

/// Smooths a frame over 7×7 pixels, and keeps its edges. A neighbour's weight is
/// `exp(-(spatial * distance² + tonal * difference²))`.
#[kernel]
pub fn bilateral(
    frame: View<u16, shape![_, _], Pitched>,
    spatial: f32,
    tonal: f32,
    mut out: Slot<u16, shape![_, _], Pitched>,
) {
    let [y, x] = out.index();
    let centre = f32::from(frame[[y, x]]);
    let (mut sum, mut weights) = (0.0, 0.0);
    for down in -3..=3 {
        for right in -3..=3 {
            let at = [y.wrapping_add_signed(down), x.wrapping_add_signed(right)];
            // With no branch around the work, the loads of several neighbours overlap.
            let found = frame.get(at).copied();
            let value = f32::from(found.unwrap_or(0));
            let (difference, distance) = (value - centre, (down * down + right * right) as f32);
            let weight =
                Math::exp(Math::mul_add(difference * difference, -tonal, -distance * spatial));
            let weight = if found.is_some() { weight } else { 0.0 };
            sum = Math::mul_add(weight, value, sum);
            weights += weight;
        }
    }
    *out = (sum / weights + 0.5) as u16;
}
