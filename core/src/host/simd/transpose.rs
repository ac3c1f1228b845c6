//! Transposes in registers. The target is packed along `x`, and the source along `y`.
//!
//! A square has `L` cells a side, so that a row of it is 16 bytes. Each half of an AVX2 register
//! works on a square of its own. The last square on an axis overlaps the one before.

use core::arch::x86_64::*;

use super::x86::load_across_gaps;
use crate::host::mover::{Kernel, Plane, finish};

pub fn choose(plane: &Plane) -> Option<Kernel> {
    match plane.size {
        _ if plane.y.from != plane.size as isize || plane.x.from == 0 => None,
        1 => for_side::<16>(plane),
        2 => for_side::<8>(plane),
        4 => for_side::<4>(plane),
        8 => for_side::<2>(plane),
        _ => None,
    }
}

/// A kernel for a short `x` that squares would cover badly, and that `fold` continues in the target.
pub fn choose_folded(&Plane { size, x, y, fold }: &Plane) -> Option<Kernel> {
    let (kernel, side): (Kernel, usize) = match size {
        1 => (squares::<16>, 16),
        2 => (squares::<8>, 8),
        4 => (squares::<4>, 4),
        8 => (squares::<2>, 2),
        _ => return None,
    };
    let fits = [x.to, y.from] == [size as isize; 2] && fold.to == (x.len * size) as isize;
    let pays = x.len < 4 * side && !x.len.is_multiple_of(side) && y.len >= 4 * side;
    (fits && pays && x.len * fold.len >= side).then_some(kernel)
}

fn for_side<const L: usize>(&Plane { size, x, y, .. }: &Plane) -> Option<Kernel> {
    match (x.len >= L, y.len >= L) {
        (true, true) if x.len >= 2 * L && y.len < 8 * L => Some(short_rows::<L>),
        (true, true) => Some(squares::<L>),
        (true, false) if x.from >= size as isize => Some(few_target_rows::<L>),
        (false, true) if y.to == (x.len * size) as isize => Some(few_source_rows::<L>),
        _ => None,
    }
}

/// Transposes the square in each half of the registers, by `log2(L)` perfect shuffles.
#[inline]
#[target_feature(enable = "avx2")]
fn turn<const L: usize>(mut rows: [__m256i; L]) -> [__m256i; L] {
    macro_rules! shuffle {
        ($($least:literal)*) => {$(
            if L >= $least {
                let old = rows;
                for at in 0..L / 2 {
                    let (a, b) = (old[at], old[at + L / 2]);
                    (rows[2 * at], rows[2 * at + 1]) = match L {
                        16 => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
                        8 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
                        4 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
                        _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
                    };
                }
            }
        )*};
    }
    // Spelled out, because the compiler keeps a loop's rows in memory.
    shuffle!(2 4 8 16);
    rows
}

/// A [`Kernel`] for at least `L` cells along `y`, and along `x` with its fold.
#[target_feature(enable = "avx2")]
unsafe fn squares<const L: usize>(plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { x, y, fold, .. } = *plane;
    let (size, len) = (16 / L, x.len * fold.len);
    // Source rows that lie a power of two apart evict each other, so each is read to its end early.
    for column in (0..len.div_ceil(L)).map(|at| (at * L).min(len - L)) {
        let (mut sources, mut inner, mut outer) = ([from; L], column % x.len, column / x.len);
        for source in &mut sources {
            *source = from.wrapping_offset(inner as isize * x.from + outer as isize * fold.from);
            (inner, outer) = if inner + 1 < x.len { (inner + 1, outer) } else { (0, outer + 1) };
        }
        for pair in 0..y.len.div_ceil(2 * L) {
            let (low, high) = ((pair * 2 * L).min(y.len - L), (pair * 2 * L + L).min(y.len - L));
            // SAFETY: both squares lie in the plane, and each access is one row of one of them.
            unsafe {
                let mut rows = [_mm256_setzero_si256(); L];
                for (row, from) in rows.iter_mut().zip(&sources) {
                    let (low, high) = (from.add(low * size), from.add(high * size));
                    *row = _mm256_loadu2_m128i(high.cast(), low.cast());
                }
                let low = to.add(column * size).offset(low as isize * y.to);
                let high = to.add(column * size).offset(high as isize * y.to);
                for (at, &row) in turn(rows).iter().enumerate() {
                    let step = at as isize * y.to;
                    _mm256_storeu2_m128i(high.offset(step).cast(), low.offset(step).cast(), row);
                }
            }
        }
    }
}

/// A [`Kernel`] for at least `2 * L` cells along `x`, and `L` along `y`. Its pairs lie along `x`.
#[target_feature(enable = "avx2")]
unsafe fn short_rows<const L: usize>(plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { x, y, .. } = *plane;
    let size = 16 / L;
    for row in (0..y.len.div_ceil(L)).map(|at| (at * L).min(y.len - L)) {
        for column in (0..x.len.div_ceil(2 * L)).map(|at| (at * 2 * L).min(x.len - 2 * L)) {
            // SAFETY: both squares lie in the plane, and each access is one row of one or both.
            unsafe {
                let from = from.offset(column as isize * x.from).add(row * size);
                let mut rows = [_mm256_setzero_si256(); L];
                for (at, row) in rows.iter_mut().enumerate() {
                    let low = from.offset(at as isize * x.from);
                    *row = _mm256_loadu2_m128i(low.offset(L as isize * x.from).cast(), low.cast());
                }
                let to = to.offset(row as isize * y.to).add(column * size);
                for (at, &row) in turn(rows).iter().enumerate() {
                    _mm256_storeu_si256(to.offset(at as isize * y.to).cast(), row);
                }
            }
        }
    }
}

/// A [`Kernel`] for fewer than `L` cells along `y`, where the source rises along `x`.
#[target_feature(enable = "avx2")]
unsafe fn few_target_rows<const L: usize>(plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { size, x, y, .. } = *plane;
    // A load runs past its source row, so the last rows are left out.
    let rows = x.len.saturating_sub((16 - y.len * size).div_ceil(x.from as usize));
    let done = if rows < 2 * L { 0 } else { rows };
    for column in (0..done.div_ceil(2 * L)).map(|at| (at * 2 * L).min(done - 2 * L)) {
        // SAFETY: each load ends inside the source's span, and each store is `2 * L` cells of the
        // target. What was loaded past a source row ends up in the rows that are not stored.
        unsafe {
            let mut rows = [_mm256_setzero_si256(); L];
            for (at, row) in rows.iter_mut().enumerate() {
                let low = from.offset((column + at) as isize * x.from);
                let high = low.offset(L as isize * x.from);
                *row = _mm256_set_m128i(load_across_gaps(high), load_across_gaps(low));
            }
            for (at, &row) in turn(rows).iter().enumerate().take(y.len) {
                _mm256_storeu_si256(to.add(column * size).offset(at as isize * y.to).cast(), row);
            }
        }
    }
    // SAFETY: the contract is the same.
    unsafe { finish(plane, to, from, done, 0) }
}

/// A [`Kernel`] for fewer than `L` cells along `x`, where the whole target is packed.
#[target_feature(enable = "avx2")]
unsafe fn few_source_rows<const L: usize>(plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { size, x, y, .. } = *plane;
    // A store runs into the next target rows, which are written later, so the last are left out.
    let pitch = y.to as usize;
    let done = y.len.saturating_sub((16 - pitch).div_ceil(pitch)) / (2 * L) * (2 * L);
    for first in (0..done).step_by(2 * L) {
        // SAFETY: each load is `2 * L` cells of the source, and each store ends inside the target.
        unsafe {
            let mut rows = [_mm256_setzero_si256(); L];
            for (at, row) in rows.iter_mut().enumerate() {
                let from = from.offset(at.min(x.len - 1) as isize * x.from);
                *row = _mm256_loadu_si256(from.add(first * size).cast());
            }
            let (rows, to) = (turn(rows), to.add(first * pitch));
            for (at, &row) in rows.iter().enumerate() {
                _mm_storeu_si128(to.add(at * pitch).cast(), _mm256_castsi256_si128(row));
            }
            for (at, &row) in rows.iter().enumerate() {
                let high = _mm256_extracti128_si256::<1>(row);
                _mm_storeu_si128(to.add((L + at) * pitch).cast(), high);
            }
        }
    }
    // SAFETY: the contract is the same.
    unsafe { finish(plane, to, from, 0, done) }
}
