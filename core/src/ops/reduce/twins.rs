//! The folds as a back end sees them, for its own programs and its tests.

use super::{Fold, Recipe, Reducer, Total, reducers, reduction_rows};
use crate::element::dtype_rows;
use crate::program::Twin;
use crate::{DType, Element};

/// The sum of any numbers.
pub const SUM: Twin = Total::<f32>::TWIN;

/// The twin of `$Reducer` for the one of these types that is `$dtype`.
macro_rules! find {
    ($dtype:ident $Reducer:ident $(($variant:ident, $ty:ty, $($rest:tt)*))*) => {
        $(if $dtype == DType::$variant {
            <<reducers::$Reducer as Reducer<$ty>>::Recipe as Recipe>::FOLD
                .map(|twin| (twin, <reducers::$Reducer as Reducer<$ty>>::Output::DTYPE))
        } else)* {
            None
        }
    };
}

macro_rules! within {
    (IsMask, $($arguments:tt)*) => { dtype_rows!(Mask => [find] $($arguments)*) };
    ($Bound:ident, $($arguments:tt)*) => { dtype_rows!($Bound => [find] $($arguments)*) };
}

macro_rules! all_twins {
    ($(
        $(#[$doc:meta])*
        $method:ident $Reducer:ident: $Bound:ident -> $Result:ident = $Recipe:ty $(, $picks:ident)?;
    )*) => {
        /// The fold of each reduction that is a single one and takes `dtype`, with its result's type.
        #[inline]
        pub fn twins(dtype: DType) -> impl Iterator<Item = (Twin, DType)> {
            [$(within!($Bound, dtype $Reducer)),*].into_iter().flatten()
        }
    };
}

reduction_rows!(all_twins);
