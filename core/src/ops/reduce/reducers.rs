//! The reductions as values, for [`reduce_into`](crate::Expr::reduce_into) and
//! [`reduce_all`](crate::Expr::reduce_all). Each does what the method of its name does.

use super::moments::{Length, Rescaled, Spread};
use super::picks::Extreme;
use super::recipe::{ByWidth, LogOfPowers, Plain, Position, Total};
use super::sums::{Counting, Multiplying, Summing, WideAveraging};
use super::{IsMask, Reducer, reduction_rows, result_type};
use crate::seal::Seal;
use crate::{Float, Number, Scalar};

macro_rules! reducers {
    ($(
        $(#[$doc:meta])*
        $method:ident $Reducer:ident: $Bound:ident -> $Result:ident = $Recipe:ty $(, $picks:ident)?;
    )*) => {$(
        #[doc = concat!("See [`Expr::", stringify!($method), "`](crate::Expr::", stringify!($method), ").")]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $Reducer;

        #[diagnostic::do_not_recommend]
        impl<T: $Bound> Reducer<T> for $Reducer {
            const SEAL: Seal = Seal;
            type Output = result_type!($Result, T);
            type Recipe = $Recipe;
            const NAME: &'static str = stringify!($method);
            const PICKS: bool = !stringify!($($picks)?).is_empty();
        }
    )*};
}

reduction_rows!(reducers);
