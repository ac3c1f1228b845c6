//! Conversions to and from mint's types, through which glam and other crates exchange theirs.

use super::{Matrix, Vector};
use crate::Element;

/// `$to` and `$from` reorder a small tensor into the arrays that the mint type holds, and back.
macro_rules! conversions {
    ($($Mint:ident <=> $Ours:ty, |$ours:ident| $to:expr, |$theirs:ident| $from:expr;)*) => {$(
        impl<T: Element> From<$Ours> for mint::$Mint<T> {
            #[inline]
            fn from($ours: $Ours) -> Self {
                $to.into_array().into()
            }
        }

        impl<T: Element> From<mint::$Mint<T>> for $Ours {
            #[inline]
            fn from($theirs: mint::$Mint<T>) -> Self {
                $from
            }
        }
    )*};
}

macro_rules! vectors {
    ($($Mint:ident $N:literal),*) => {
        conversions!($($Mint <=> Vector<T, $N>, |v| v, |v| Self::vector(v.into());)*);
    };
}

macro_rules! matrices {
    ($($Rows:ident $Columns:ident $R:literal $C:literal),*) => {
        conversions! {$(
            $Rows <=> Matrix<T, $R, $C>, |m| m, |m| Self::matrix(m.into());
            $Columns <=> Matrix<T, $R, $C>, |m| m.transposed(),
                |m| Matrix::<T, $C, $R>::matrix(m.into()).transposed();
        )*}
    };
}

vectors!(Vector2 2, Vector3 3, Vector4 4, Point2 2, Point3 3);
matrices! {
    RowMatrix2 ColumnMatrix2 2 2, RowMatrix2x3 ColumnMatrix2x3 2 3, RowMatrix2x4 ColumnMatrix2x4 2 4,
    RowMatrix3x2 ColumnMatrix3x2 3 2, RowMatrix3 ColumnMatrix3 3 3, RowMatrix3x4 ColumnMatrix3x4 3 4,
    RowMatrix4x2 ColumnMatrix4x2 4 2, RowMatrix4x3 ColumnMatrix4x3 4 3, RowMatrix4 ColumnMatrix4 4 4
}
