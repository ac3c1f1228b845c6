//! The polynomial at `$x`, with the constant coefficient first.

/// Horner's scheme, which has the fewest instructions. Other warps fill its waits.
#[cfg(target_arch = "nvptx64")]
macro_rules! polynomial {
    ($x:expr, [$only:expr $(,)?]) => {
        $only
    };
    ($x:expr, [$constant:expr, $($rest:expr),+ $(,)?]) => {
        $crate::element::math::mul_add(polynomial!($x, [$($rest),+]), $x, $constant)
    };
}

/// Estrin's scheme, whose short chains of dependent operations keep the vector units busy.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! polynomial {
    ($x:expr, [$only:expr]) => {
        $only
    };
    ($x:expr, [$($coefficient:expr),+ $(,)?]) => {{
        let x = $x;
        polynomial!(@pair x [] $($coefficient,)+)
    }};
    // Neighbours join into the coefficients of a polynomial in the square.
    (@pair $x:ident [$($joined:expr,)*] $low:expr, $high:expr, $($rest:expr,)*) => {
        polynomial!(@pair $x [$($joined,)* $low + $high * $x,] $($rest,)*)
    };
    (@pair $x:ident [$($joined:expr,)*] $($odd:expr,)?) => {
        polynomial!($x * $x, [$($joined),* $(, $odd)?])
    };
}
pub(super) use polynomial;
