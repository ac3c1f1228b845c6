//! Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".

use crate::ops::node::Step2;
use crate::program::Op;

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

#[inline(always)]
fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let (first, second) =
            (halves(MULTIPLIERS[0] * u64::from(a)), halves(MULTIPLIERS[1] * u64::from(c)));
        counter = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    counter
}

/// The low half first.
#[inline(always)]
fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Half of the random bits for a position, which is the low half of the counter, and a key.
#[derive(Clone, Copy)]
pub struct Philox<const HIGH: bool>;

impl<const HIGH: bool> Step2 for Philox<HIGH> {
    type Left = u64;
    type Right = u64;
    type Output = u64;
    const OP: Op = Op::Philox { is_high: HIGH };

    #[inline(always)]
    fn apply(&self, position: u64, key: u64) -> u64 {
        let [low, high] = halves(position);
        let (words, at) = (philox([low, high, 0, 0], halves(key)), 2 * usize::from(HIGH));
        u64::from(words[at + 1]) << 32 | u64::from(words[at])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The known answers that Random123 publishes.
    #[test]
    fn it_gives_the_published_vectors() {
        assert_eq!(philox([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(philox([!0; 4], [!0; 2]), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
        assert_eq!(
            philox([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]),
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
        );
    }
}
