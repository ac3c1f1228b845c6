//! The table of scalar types, and the macros that write code from it.

/// Gives the rows of a [`Class`](super::Class), or of the types with the bound `Integer`, `Float`,
/// `Number`, `Bits` or `Scalar`, to the macro in brackets, after that macro's own arguments.
/// `ByClass` gives all rows, grouped as they stand here.
///
/// The columns are the variant of `DType`, the Rust type, its accumulator, its variant of
/// `safetensors::Dtype`, and then the names in the order of [`ScalarType`](super::ScalarType).
#[doc(hidden)]
#[macro_export]
macro_rules! __dtype_rows {
    ($set:ident => [$($callback:tt)*] $($arguments:tt)*) => { $crate::__dtype_select! {
        $set [[$($callback)*] $($arguments)*]
        //                                 name    NumPy            KServe      DLPack  cuBLAS
        Signed {
            (I8,   i8,           i64, I8,   "i8",   Some("int8"),    Some("INT8"),   0, None)
            (I16,  i16,          i64, I16,  "i16",  Some("int16"),   Some("INT16"),  0, None)
            (I32,  i32,          i64, I32,  "i32",  Some("int32"),   Some("INT32"),  0, None)
            (I64,  i64,          i64, I64,  "i64",  Some("int64"),   Some("INT64"),  0, None)
        }
        Unsigned {
            (U8,   u8,           u64, U8,   "u8",   Some("uint8"),   Some("UINT8"),  1, None)
            (U16,  u16,          u64, U16,  "u16",  Some("uint16"),  Some("UINT16"), 1, None)
            (U32,  u32,          u64, U32,  "u32",  Some("uint32"),  Some("UINT32"), 1, None)
            (U64,  u64,          u64, U64,  "u64",  Some("uint64"),  Some("UINT64"), 1, None)
        }
        HalfFloat {
            (F16,  $crate::f16,  f32, F16,  "f16",  Some("float16"), Some("FP16"),   2, Some(2))
            (BF16, $crate::bf16, f32, BF16, "bf16", None,            Some("BF16"),   4, Some(14))
        }
        FullFloat {
            (F32,  f32,          f32, F32,  "f32",  Some("float32"), Some("FP32"),   2, Some(0))
            (F64,  f64,          f64, F64,  "f64",  Some("float64"), Some("FP64"),   2, Some(1))
        }
        ByteFloat {
            (F8E4M3FN, $crate::f8e4m3fn, f32, F8_E4M3, "f8e4m3fn", None, None,      10, None)
            (F8E5M2,   $crate::f8e5m2,   f32, F8_E5M2, "f8e5m2",   None, None,      12, None)
        }
        Mask {
            (Mask, $crate::Mask, $crate::Mask, BOOL, "Mask", Some("bool"), Some("BOOL"), 6, None)
        }
    }};
}

/// Says which classes make up each set.
#[doc(hidden)]
#[macro_export]
macro_rules! __dtype_select {
    (ByClass [[$($callback:tt)*] $($arguments:tt)*] $($table:tt)*) => {
        $($callback)*! { $($arguments)* $($table)* }
    };
    ($set:ident $then:tt $($class:ident $rows:tt)*) => {
        $crate::__dtype_select! { @$set $then $($rows)* }
    };
    (@Signed $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => { $crate::__dtype_select! { $then $s } };
    (@Unsigned $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => { $crate::__dtype_select! { $then $u } };
    (@HalfFloat $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => { $crate::__dtype_select! { $then $h } };
    (@FullFloat $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => { $crate::__dtype_select! { $then $f } };
    (@ByteFloat $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => { $crate::__dtype_select! { $then $b } };
    (@Mask $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => { $crate::__dtype_select! { $then $m } };
    (@Integer $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => {
        $crate::__dtype_select! { $then $s $u }
    };
    (@Float $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => {
        $crate::__dtype_select! { $then $h $f }
    };
    (@Number $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => {
        $crate::__dtype_select! { $then $s $u $h $f }
    };
    (@Bits $then:tt $s:tt $u:tt $h:tt $f:tt $b:tt $m:tt) => {
        $crate::__dtype_select! { $then $s $u $m }
    };
    (@Scalar $then:tt $($rows:tt)*) => {
        $crate::__dtype_select! { $then $($rows)* }
    };
    ([[$($callback:tt)*] $($arguments:tt)*] $({ $($row:tt)* })*) => {
        $($callback)*! { $($arguments)* $($($row)*)* }
    };
}

/// Runs `callback!(Variant, Type, Accumulator);` for each row of a class or a bound, as items or as
/// statements: `for_each_dtype!(Integer => callback);`.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_each_dtype {
    ($set:ident => $callback:ident) => {
        $crate::__dtype_rows! { $set => [$crate::__for_each_dtype] @$callback }
    };
    (@$callback:ident $(($variant:ident, $ty:ty, $accumulator:ty, $($names:tt)*))*) => {
        $($callback!($variant, $ty, $accumulator);)*
    };
}

/// A `match` with an arm for each class, in which `T` is the Rust type, and then ordinary arms for
/// arrays and structs.
macro_rules! match_dtype {
    ($dtype:expr, $T:ident {
        Signed => $signed:expr,
        Unsigned => $unsigned:expr,
        HalfFloat => $half:expr,
        FullFloat => $full:expr,
        ByteFloat => $byte:expr,
        Mask => $mask:expr,
        $($others:tt)*
    }) => {
        $crate::__dtype_rows! {
            ByClass => [$crate::element::match_dtype]
            @($dtype, $T, [$signed, $unsigned, $half, $full, $byte, $mask] $($others)*)
        }
    };
    (
        @($dtype:expr, $T:ident, [$($body:expr),*] $($others:tt)*)
        $($class:ident { $(($variant:ident, $ty:ty, $($rest:tt)*))* })*
    ) => {
        match $dtype {
            $($($crate::DType::$variant => {
                #[allow(dead_code, reason = "not every arm needs the type")]
                type $T = $ty;
                $body
            })*)*
            $($others)*
        }
    };
}

pub(crate) use match_dtype;
pub use {__dtype_rows as dtype_rows, __for_each_dtype as for_each_dtype};
