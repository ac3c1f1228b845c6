//! Half floats on a GPU, which converts them in one instruction.

use core::arch::asm;

use half::{bf16, f16};

use super::branchless;

/// Takes the place of `branchless::Half`. The results are the same, but for the bits of a NaN.
pub trait Half {
    fn widen(self) -> f32;
    fn nearest(value: f32) -> Self;
}

macro_rules! convert {
    ($instruction:literal, $to:ident, $from:ident, $value:expr) => {{
        let converted;
        // SAFETY: the instruction only reads and writes these registers.
        unsafe {
            asm!(
                concat!($instruction, " {}, {};"), out($to) converted, in($from) $value,
                options(pure, nomem, nostack),
            );
        }
        converted
    }};
}

impl Half for f16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        convert!("cvt.f32.f16", reg32, reg16, self.to_bits())
    }

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        Self::from_bits(convert!("cvt.rn.f16.f32", reg16, reg32, value))
    }
}

impl Half for bf16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        // One shift.
        branchless::Half::widen(self)
    }

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        #[cfg(target_feature = "sm_80")]
        return Self::from_bits(convert!("cvt.rn.bf16.f32", reg16, reg32, value));
        #[cfg(not(target_feature = "sm_80"))]
        branchless::Half::nearest(value)
    }
}
