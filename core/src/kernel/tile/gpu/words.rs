//! Up to 16 bytes of neighbouring elements, in the registers that one instruction moves.

use core::mem::transmute_copy;
use core::simd::u16x2;

use crate::Scalar;

/// The most bytes that a thread moves at once.
pub const VECTOR: usize = 16;

/// Elements in little-endian order. Bits after the last one mean nothing.
#[derive(Clone, Copy)]
pub struct Words(pub [u32; 4]);

impl Words {
    /// The first `count` values of `f`.
    #[inline(always)]
    pub fn pack<T: Scalar>(count: usize, f: impl Fn(usize) -> T) -> Self {
        let bits =
            crate::kernel::unroll::inlined!(|at| if at < count { bits_of(f(at)) } else { 0 });
        let word = crate::kernel::unroll::inlined!(|word: usize| {
            if const { size_of::<T>() == 1 } {
                let at = 4 * word;
                (bits(at) | bits(at + 1) << 8 | bits(at + 2) << 16 | bits(at + 3) << 24) as u32
            } else if const { size_of::<T>() == 2 } {
                // As a vector, so that two conversions and their packing become one instruction.
                let pair = u16x2::from_array([bits(2 * word) as u16, bits(2 * word + 1) as u16]);
                // SAFETY: both are four bytes of plain data.
                unsafe { transmute_copy(&pair) }
            } else if const { size_of::<T>() == 4 } {
                bits(word) as u32
            } else {
                (bits(word / 2) >> (32 * (word % 2))) as u32
            }
        });
        Self([word(0), word(1), word(2), word(3)])
    }

    #[inline(always)]
    pub fn one<T: Scalar>(value: T) -> Self {
        Self::pack(
            1,
            #[inline(always)]
            |_| value,
        )
    }

    #[inline(always)]
    pub fn get<T: Scalar>(&self, at: usize) -> T {
        let word = self.0[at * size_of::<T>() / 4];
        // SAFETY: each value has the size of `T`, of which any bytes are valid.
        unsafe {
            match size_of::<T>() {
                1 => transmute_copy(&((word >> (8 * (at % 4))) as u8)),
                2 => transmute_copy(&transmute_copy::<u32, u16x2>(&word).to_array()[at % 2]),
                4 => transmute_copy(&word),
                _ => transmute_copy(&(u64::from(word) | u64::from(self.0[2 * at + 1]) << 32)),
            }
        }
    }
}

#[inline(always)]
fn bits_of<T: Scalar>(value: T) -> u64 {
    // SAFETY: each integer has the size of `T`, which has no padding.
    unsafe {
        match size_of::<T>() {
            1 => transmute_copy::<T, u8>(&value).into(),
            2 => transmute_copy::<T, u16>(&value).into(),
            4 => transmute_copy::<T, u32>(&value).into(),
            _ => transmute_copy(&value),
        }
    }
}
