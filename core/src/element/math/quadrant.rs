//! Takes whole quarter turns out of an angle of any size, by the method of Payne and Hanek.
//!
//! The angle is multiplied by `2 / π`. Its exponent says which digits of that constant matter:
//! earlier ones add whole turns, and later ones too little. So every angle takes the same steps.

use core::f64::consts::{FRAC_PI_2, FRAC_PI_4};
use core::hint::select_unpredictable as select;

use super::Real;
use super::pair::Pair;

/// A whole number of quarter turns, and what is left.
#[derive(Clone, Copy)]
pub struct Quadrant<T> {
    /// In radians, at most 1 in size for `f32` and `π / 4` for `f64`. NaN if there is no angle.
    pub angle: T,
    /// The square of the angle, which can be ready before its last digits are.
    pub square: T,
    /// Whether the number of quarter turns is odd.
    pub is_odd: bool,
    /// Its sign bit is set if the number of half turns is odd.
    pub sign: T,
}

pub trait Angle: Sized {
    /// The quadrant of `self`, which is not negative, after `ahead` more quarter turns.
    fn quadrant(self, ahead: u32) -> Quadrant<Self>;
}

/// The binary digits of `2 / π` after the point.
const DIGITS: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// `count` digits of `2 / π` as an integer, from 1 to 64. The first of them is worth `2^-first`.
const fn digits(first: i32, count: i32) -> u64 {
    const fn word(index: i32) -> u128 {
        if index < 0 { 0 } else { DIGITS[index as usize] as u128 }
    }
    // The compiler runs this for each piece, and would take half a second digit by digit.
    let (index, skipped) = ((first - 1) >> 6, (first - 1) & 63);
    ((word(index) << 64 | word(index + 1)) << skipped >> (128 - count)) as u64
}

impl Angle for f32 {
    /// Picks its digits with selects and shifts, which cost less than eight loads from a table.
    #[inline(always)]
    fn quadrant(self, ahead: u32) -> Quadrant<Self> {
        /// Times the last place of 1, the first digit here is half a turn.
        const fn word(index: i32) -> u32 {
            digits(32 * index - 24, 32) as u32
        }
        let exponent = (self.to_bits() >> 23).wrapping_sub(127);
        let significand = self.to_bits() & 0x7f_ffff | 0x80_0000;

        let [a, b, c, d, e] = match exponent & 64 {
            0 => const { [word(0), word(1), word(2), word(3), word(4)] },
            _ => const { [word(2), word(3), word(4), word(5), word(6)] },
        };
        let (a, b, c, d) = if exponent & 32 == 0 { (a, b, c, d) } else { (b, c, d, e) };
        let window = |high: u32, low: u32| high << (exponent & 31) | low >> 1 >> (!exponent & 31);
        let (a, b, c) = (window(a, b), window(b, c), window(c, d));

        // In units of 2^-32 turns. No `f32` lies within one unit of a whole number of quarter turns.
        let carried = ((u64::from(significand) * u64::from(b)) >> 32) as u32;
        let turns = significand.wrapping_mul(a).wrapping_add(carried);
        let half = |bits: u32| (bits >> 1) as i32 as f32;
        let scaled = f32::from_bits(self.to_bits() & 0x7f_ffff | (127 - 9) << 23);
        let fraction = (half(significand.wrapping_mul(b)) + scaled * half(c)) / (1 << 29) as f32;

        // In units of 2^-32 quarter turns, with a leading part whose product is exact.
        let rounded = turns.wrapping_add(1 << 17);
        let leading = rounded >> 18 << 20;
        let trailing = (turns << 2).wrapping_sub(leading) as i32 as f32 + fraction;
        let leading = leading as i32 as f32;
        let radians = Pair::<f32>::constant(FRAC_PI_2 / (1u64 << 32) as f64, 0.0);
        // `self * 0` is NaN for an infinity.
        let angle = (leading * radians.high + self * 0.0)
            + (leading * radians.low + trailing * radians.rounded());

        let is_small = self < 1.0;
        let quarters = select(is_small, 0, rounded.wrapping_add(1 << 29));
        let quarters = quarters.wrapping_add(ahead << 30);
        let angle = select(is_small, self, angle);
        Quadrant {
            angle,
            square: angle * angle,
            is_odd: quarters & 1 << 30 != 0,
            sign: f32::from_bits(quarters),
        }
    }
}

/// Adding this rounds to an integer, and leaves that integer in the low bits.
const ROUND: f64 = (3u64 << 51) as f64;

/// The 52 digits from each place on, as a signed number with 26 of them after the point. Pieces
/// that are 52 places apart add up to `2 / π`, since each takes back the rounding of the last.
static PIECES: [f64; 1026 + 3 * 52] = {
    let (mut pieces, mut index) = ([0.0; _], 0);
    while index < pieces.len() {
        // Times the last place of 1/2, the first digit of piece 0 is half a turn.
        let signed = (digits(index as i32 - 54, 53) << 11) as i64 >> 11;
        pieces[index] = ((signed + 1) >> 1) as f64 / (1 << 26) as f64;
        index += 1;
    }
    pieces
};

impl Angle for f64 {
    /// An `f64` can lie within 2^-61 of a whole number of quarter turns, so the sum runs to 2^-125.
    #[inline(always)]
    fn quadrant(self, ahead: u32) -> Quadrant<Self> {
        /// What a piece is worth beside the one before it.
        const STEP: f64 = f64::EPSILON;

        let exponent = ((self.to_bits() >> 52 & 0x7ff) as usize).saturating_sub(1022);
        let piece = |index: usize| PIECES[exponent + 52 * index];
        let halves = |piece: f64| {
            let whole = (piece + ROUND) - ROUND;
            (whole, piece - whole)
        };
        let ((a, b), (c, d), (e, f)) = (halves(piece(0)), halves(piece(1)), halves(piece(2)));
        // The significand, with a last place of 2^-24. `high` is a multiple of 4, so that its
        // product with `a` is whole turns.
        let significand = self.to_bits() & ((1 << 52) - 1) | (1023 + 28) << 52;
        let high = f64::from_bits(significand & !0 << 26);
        // `self * 0` is NaN for an infinity.
        let low = f64::from_bits(significand) - high + self * 0.0;

        // In quarter turns. Each is 2^26 times finer than the last, and all but the fifth are exact.
        let first = low * a + high * b;
        let second = low * b + high * STEP * c;
        let third = (low * c + high * d) * STEP;
        let fourth = (low * d + high * STEP * e) * STEP;
        let fifth = (low * piece(2) + high * f + high * STEP * piece(3)) * (STEP * STEP);

        let shifted = (first + second) + ROUND;
        let exact = (first - (shifted - ROUND)) + second;
        let later = third + fourth;
        let last = ((third - later) + fourth) + fifth;
        let (sum, leading) = (exact + later, (exact + later).leading_half());
        let trailing = ((exact - leading) + later) + last;
        let radians = Pair::<f64>::constant(FRAC_PI_2, 6.123_233_995_736_766e-17);
        let angle = leading * radians.high + (leading * radians.low + trailing * FRAC_PI_2);

        let is_small = self < FRAC_PI_4;
        let quarters = select(is_small, 0, shifted.to_bits()).wrapping_add(ahead.into());
        Quadrant {
            angle: select(is_small, self, angle),
            square: select(is_small, self * self, sum * sum * (FRAC_PI_2 * FRAC_PI_2)),
            is_odd: 1f64.copysign(f64::from_bits(quarters << 63)) < 0.0,
            sign: f64::from_bits(quarters << 62),
        }
    }
}
