//! Loops that are written out, whatever the optimiser thinks of their size. An array stays in
//! registers only if each index into it is a constant.

/// A closure that is always inlined.
macro_rules! inlined {
    ($closure:expr) => {
        core::convert::identity(
            #[inline(always)]
            $closure,
        )
    };
}

/// Runs the body for each `$at` below a constant that is less than 512.
///
/// `tenspan-build` has every `#[inline]` obeyed. With `always`, the body would be copied before it is
/// simplified, which takes five times as long.
macro_rules! unrolled {
    ($at:ident < $count:expr => $body:expr) => {{
        let body = &mut $crate::kernel::unroll::visitor(#[inline] |$at| { $body; });
        unrolled!(@parts body, $count; x256 256 x128 128 x64 64 x32 32 x16 16 x8 8 x4 4 x2 2 x1 1);
    }};
    (@parts $body:ident, $count:expr; $($part:ident $size:literal)*) => {$(
        if const { ($count) as usize & $size != 0 } {
            $crate::kernel::unroll::$part(const { ($count) as usize & !(2 * $size - 1) }, $body);
        }
    )*};
}

pub(super) use {inlined, unrolled};

/// Gives a closure its argument's type.
#[inline(always)]
pub fn visitor<F: FnMut(usize)>(body: F) -> F {
    body
}

#[inline(always)]
pub fn x1(first: usize, body: &mut impl FnMut(usize)) {
    body(first);
}

macro_rules! doubled {
    ($($name:ident = 2 * $half:ident $size:literal),*) => {$(
        #[inline(always)]
        pub fn $name(first: usize, body: &mut impl FnMut(usize)) {
            $half(first, body);
            $half(first + $size, body);
        }
    )*};
}

doubled!(x2 = 2 * x1 1, x4 = 2 * x2 2, x8 = 2 * x4 4, x16 = 2 * x8 8, x32 = 2 * x16 16);
doubled!(x64 = 2 * x32 32, x128 = 2 * x64 64, x256 = 2 * x128 128);
