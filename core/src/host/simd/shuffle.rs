//! Copies that repeat a short pattern of bytes. The target is packed along `x`.

use core::arch::x86_64::*;

use super::x86::load_across_gaps;
use crate::host::mover::{Kernel, Line, Plane, finish};

/// A kernel that splits packed pixels of two to four channels into planes, or joins them.
pub fn for_channels(&Plane { size, x, y, .. }: &Plane) -> Option<Kernel> {
    fn pick<const JOIN: bool>(size: usize, channels: usize, pixels: usize) -> Option<Kernel> {
        Some(match (size, channels) {
            _ if pixels * size < 32 => return None,
            (1, 2) => regroup::<1, 2, JOIN>,
            (1, 3) => regroup::<1, 3, JOIN>,
            (1, 4) => regroup::<1, 4, JOIN>,
            (2, 2) => regroup::<2, 2, JOIN>,
            (2, 3) => regroup::<2, 3, JOIN>,
            (2, 4) => regroup::<2, 4, JOIN>,
            (4, 2) => regroup::<4, 2, JOIN>,
            (4, 3) => regroup::<4, 3, JOIN>,
            _ => return None,
        })
    }
    let split = (x.from == (y.len * size) as isize).then(|| pick::<false>(size, y.len, x.len));
    let join = (y.to == (x.len * size) as isize).then(|| pick::<true>(size, x.len, y.len));
    split.flatten().or(join.flatten()).filter(|_| y.from == size as isize)
}

/// For each of `C` output vectors, the bytes that it takes from each of `C` input vectors.
const fn masks<const C: usize>(size: usize, join: bool) -> [[[i8; 16]; C]; C] {
    let (mut masks, mut packed) = ([[[-1; 16]; C]; C], 0);
    while packed < 16 * C {
        let cell = packed / size;
        let planar = cell % C * 16 + cell / C * size + packed % size;
        let (to, from) = if join { (packed, planar) } else { (planar, packed) };
        masks[to / 16][from / 16][to % 16] = (from % 16) as i8;
        packed += 1;
    }
    masks
}

/// A [`Kernel`] between packed pixels of `C` channels and `C` planes of at least 32 bytes each.
#[target_feature(enable = "avx2")]
unsafe fn regroup<const SIZE: usize, const C: usize, const JOIN: bool>(
    plane: &Plane,
    to: *mut u8,
    from: *const u8,
) {
    let Plane { x, y, .. } = *plane;
    let masks = const { &masks::<C>(SIZE, JOIN) };
    let bytes = SIZE * if JOIN { y.len } else { x.len };
    // The last step overlaps the one before.
    for at in (0..bytes.div_ceil(32)).map(|step| (32 * step).min(bytes - 32)) {
        // SAFETY: a step covers 32 bytes of each plane, and the `32 * C` packed bytes that match.
        unsafe {
            let mut inputs = [_mm256_setzero_si256(); C];
            for (part, input) in inputs.iter_mut().enumerate() {
                *input = if JOIN {
                    _mm256_loadu_si256(from.offset(part as isize * x.from).add(at).cast())
                } else {
                    let low = from.add(at * C + 16 * part);
                    _mm256_loadu2_m128i(low.add(16 * C).cast(), low.cast())
                };
            }
            for (part, masks) in masks.iter().enumerate() {
                let mut output = _mm256_setzero_si256();
                for (&input, mask) in inputs.iter().zip(masks) {
                    let mask = _mm256_broadcastsi128_si256(_mm_loadu_si128(mask.as_ptr().cast()));
                    output = _mm256_or_si256(output, _mm256_shuffle_epi8(input, mask));
                }
                if JOIN {
                    let low = to.add(at * C + 16 * part);
                    _mm256_storeu2_m128i(low.add(16 * C).cast(), low.cast(), output);
                } else {
                    _mm256_storeu_si256(to.offset(part as isize * y.to).add(at).cast(), output);
                }
            }
        }
    }
}

/// A kernel for flips, steps, and pixels whose channels are picked, reversed or repeated.
pub fn for_pixels(plane: &Plane) -> Option<Kernel> {
    let Plane { size, x, y, .. } = *plane;
    if y.to == (x.len * size) as isize && Steps::new(size, x, y).is_some() {
        Some(pixels::<true>)
    } else {
        Steps::new(size, Line::SINGLE, x).map(|_| pixels::<false> as Kernel)
    }
}

/// How one load, shuffle and store at a time cover a row of pixels.
struct Steps {
    /// The pixels that a step completes.
    pixels: usize,
    /// The number of steps whose 16 bytes stay inside the row, on both sides.
    count: usize,
    /// Where a load starts, from the first channel of its first pixel.
    start: isize,
}

impl Steps {
    fn new(size: usize, channels: Line, row: Line) -> Option<Self> {
        let reach = channels.from * (channels.len - 1) as isize;
        let (width, pitch) = (reach.unsigned_abs() + size, row.from.unsigned_abs());
        let pixels = (16usize.checked_sub(width)?.checked_div(pitch)? + 1).min(16 / row.to as usize);
        if pixels * channels.len < 2 {
            return None;
        }
        let needed = ((16 - width).div_ceil(pitch) + 1).max(16usize.div_ceil(row.to as usize));
        let count = row.len.checked_sub(needed)? / pixels + 1;
        let start = reach.min(0) + if row.from < 0 { width as isize - 16 } else { 0 };
        (count > 1).then_some(Self { pixels, count, start })
    }
}

/// A [`Kernel`] for a row of pixels along `y` with their channels along `x`, or without `CHANNELS`
/// for rows of single cells along `x`.
#[target_feature(enable = "avx2")]
unsafe fn pixels<const CHANNELS: bool>(plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { size, x, y, .. } = *plane;
    let (channels, row, rows) = if CHANNELS { (x, y, Line::SINGLE) } else { (Line::SINGLE, x, y) };
    let steps = Steps::new(size, channels, row).expect("the kernel was chosen for this plane");
    let (mut mask, mut filled) = ([-1i8; 16], 0);
    for pixel in 0..steps.pixels as isize {
        for channel in 0..channels.len as isize {
            for byte in 0..size as isize {
                mask[filled] = (pixel * row.from + channel * channels.from + byte - steps.start) as i8;
                filled += 1;
            }
        }
    }
    // SAFETY: `Steps` keeps each load inside the span of its source row and each store inside its
    // packed target row. The mask picks only cells, and a later step or `finish` overwrites the
    // zeros that follow them.
    unsafe {
        let mask = _mm_loadu_si128(mask.as_ptr().cast());
        for at in 0..rows.len as isize {
            let (to, from) = (to.offset(at * rows.to), from.offset(at * rows.from + steps.start));
            for first in (0..steps.count).map(|step| (step * steps.pixels) as isize) {
                let bytes = load_across_gaps(from.offset(first * row.from));
                _mm_storeu_si128(to.offset(first * row.to).cast(), _mm_shuffle_epi8(bytes, mask));
            }
        }
        let done = steps.count * steps.pixels;
        finish(plane, to, from, if CHANNELS { 0 } else { done }, if CHANNELS { done } else { 0 });
    }
}
