//! The table of reductions. A row gives a reduction its methods, lazy and at once, and its value.
//!
//! A row has the method, the value, the element type with its bound, and the type of the result.
//! Then come its [`Recipe`](super::Recipe), and `picks` if an empty row is an error.

/// Gives all rows to a macro.
macro_rules! reduction_rows {
    ($callback:ident) => { $callback! {
        /// The sum, in the accumulator type. The sum of nothing is 0.
        sum Sum: Number -> Accumulator = Plain<Total<T>>;
        /// The product, in the accumulator type. The product of nothing is 1.
        prod Prod: Number -> Accumulator = Plain<Multiplying<T>>;
        /// The mean, in the accumulator type. It does not overflow, and that of equal values is
        /// that value. The mean of nothing is NaN.
        mean Mean: Float -> Accumulator = ByWidth<Summing<T, f64, true>, WideAveraging<T>>;
        /// The mean of the squared distances from the mean, in the accumulator type. It divides by
        /// the count, takes one pass, and loses no digits to a large mean.
        var Var: Float -> Accumulator = ByWidth<Spread<T, false>, Rescaled<T, Spread<f64, false>, true>>;
        /// The square root of [`var`](Self::var).
        std Std: Float -> Accumulator = ByWidth<Spread<T, true>, Rescaled<T, Spread<f64, true>, false>>;
        /// The square root of the sum of squares, in the accumulator type. No square overflows.
        norm Norm: Float -> Accumulator = ByWidth<Length<T>, Rescaled<T, Length<f64>, false>>;
        /// `ln` of the sum of `exp`, in the accumulator type. No power overflows.
        logsumexp LogSumExp: Float -> Accumulator = LogOfPowers<T>;
        /// The least value. NaN wins, and an empty axis is an error.
        min Min: Scalar -> Same = Plain<Extreme<T, false>>, picks;
        /// The greatest value. NaN wins, and an empty axis is an error.
        max Max: Scalar -> Same = Plain<Extreme<T, true>>, picks;
        /// The row-major position, among the reduced axes, of the first least value or NaN.
        argmin ArgMin: Scalar -> i64 = Position<T, false>, picks;
        /// The row-major position, among the reduced axes, of the first greatest value or NaN.
        argmax ArgMax: Scalar -> i64 = Position<T, true>, picks;
        /// The number of values that are not zero. NaN counts.
        count_nonzero CountNonzero: Scalar -> i64 = Plain<Counting<T>>;
        /// Whether any value of a mask is true.
        any Any: IsMask -> Same = Plain<Extreme<T, true>>;
        /// Whether every value of a mask is true.
        all All: IsMask -> Same = Plain<Extreme<T, false>>;
    }};
}

/// The type that a row's result stands for, with elements of type `$T`.
macro_rules! result_type {
    (Accumulator, $T:ty) => {
        <$T as $crate::Number>::Accumulator
    };
    (Same, $T:ty) => {
        $T
    };
    ($Result:ident, $T:ty) => {
        $Result
    };
}

pub(crate) use {reduction_rows, result_type};
