//! The reductions, and the types in which NCCL does them.

use std::ffi::c_int;

use tenspan::backend::Class;
use tenspan::{DType, Error, Result, reduce};

mod sealed {
    /// A reduction as a value.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Fold {
        pub name: &'static str,
        /// Its `ncclRedOp_t`.
        pub code: std::ffi::c_int,
    }

    pub trait Sealed {
        const FOLD: Fold;
    }
}
pub(super) use sealed::Fold;
use sealed::Sealed;

/// A reduction across ranks: `Sum`, `Prod`, `Min`, `Max` or `Mean` from [`tenspan::reduce`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a reduction across ranks",
    note = "those are `Sum`, `Prod`, `Min`, `Max` and `Mean` in `tenspan::reduce`"
)]
pub trait Reduction: Sealed + Copy {}

macro_rules! reductions {
    ($($type:ident $name:literal $code:literal),*) => {$(
        impl Sealed for reduce::$type {
            const FOLD: Fold = Fold { name: $name, code: $code };
        }
        #[diagnostic::do_not_recommend]
        impl Reduction for reduce::$type {}
    )*};
}

reductions!(Sum "sum" 0, Prod "prod" 1, Max "max" 2, Min "min" 3, Mean "mean" 4);

/// The numbers that NCCL reduces, at the positions of their `ncclDataType_t`.
const TYPES: [DType; 10] = {
    use DType::*;
    [I8, U8, I32, U32, I64, U64, F16, F32, F64, BF16]
};

impl Fold {
    /// The type in which numbers of `dtype` travel and are reduced, and its `ncclDataType_t`.
    #[inline]
    pub(super) fn wire_type(self, op: &'static str, dtype: DType) -> Result<(DType, c_int)> {
        let is_integer = dtype.is(Class::Signed) || dtype.is(Class::Unsigned);
        let wire = match dtype.size() {
            // NCCL divides a sum that has wrapped in the same type.
            ..8 if is_integer && self == reduce::Mean::FOLD => DType::I64,
            2 if is_integer => DType::I32,
            _ => dtype,
        };
        match TYPES.iter().position(|&it| it == wire) {
            Some(code) => Ok((wire, code as c_int)),
            None => Err(Error::UnsupportedDType { op, dtype, expected: "a number of NCCL's" }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_has_a_type_that_holds_it() {
        let wire = |fold: Fold, dtype| fold.wire_type("test", dtype).unwrap().0;
        for &dtype in DType::SCALARS
            .iter()
            .filter(|dtype| !dtype.is(Class::Mask) && !dtype.is(Class::ByteFloat))
        {
            let (sum, mean) = (wire(reduce::Sum::FOLD, dtype), wire(reduce::Mean::FOLD, dtype));
            let is_missing = [DType::I16, DType::U16].contains(&dtype);
            assert_eq!(sum, if is_missing { DType::I32 } else { dtype });
            assert_eq!(
                mean,
                if dtype.is_float() || dtype.size() == 8 { dtype } else { DType::I64 }
            );
        }
    }
}
