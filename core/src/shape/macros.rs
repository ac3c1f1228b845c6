//! The macros that write shapes and check them.

/// Declares named run-time extents.
///
/// A name meets only itself and a plain run-time extent, whatever the values: no other name, and no
/// constant until `try_into_shape` converts it. A name also picks its axis.
///
/// ```
/// use tenspan::prelude::*;
///
/// dim!(Batch, pub Time);
/// let x = Tensor::<f32, _>::zeros(extents![Batch(2), Time(5), 3])?;
/// assert_eq!(x.sum(Time)?.shape(), extents![Batch(2), 3]);
/// # Ok::<(), tenspan::Error>(())
/// ```
#[macro_export]
macro_rules! dim {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident),+ $(,)?) => {$(
        $(#[$attribute])*
        #[derive(
            ::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug,
            ::core::cmp::PartialEq, ::core::cmp::Eq, ::core::hash::Hash,
        )]
        #[repr(transparent)]
        $visibility struct $name(pub ::core::primitive::usize);

        // SAFETY: the struct above is a transparent `usize`, which these two store and return.
        unsafe impl $crate::shape::Name for $name {
            const NAME: &'static ::core::primitive::str = ::core::stringify!($name);

            #[inline(always)]
            fn wrap(extent: ::core::primitive::usize) -> Self {
                Self(extent)
            }

            #[inline(always)]
            fn unwrap(self) -> ::core::primitive::usize {
                self.0
            }
        }
    )+};
}

/// The type of a shape.
///
/// A number or a `{CONSTANT}` in braces is a [`Const`](crate::Const), `_` is a run-time extent, and
/// anything else is a type, such as a name or [`Unit`](crate::Unit).
///
/// ```
/// use tenspan::prelude::*;
///
/// dim!(Batch);
/// type Rows<const N: usize> = shape![Batch, _, {N}, 3];
/// let _: Rows<7> = (Batch(8), 100, Const::<7>, Const::<3>);
/// ```
#[macro_export]
macro_rules! shape {
    ($($extents:tt)*) => { $crate::__shape!([] $($extents)*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __shape {
    ([$($done:ty,)*]) => { ($($done,)*) };
    ([$($done:ty,)*] _ $(, $($rest:tt)*)?) => {
        $crate::__shape!([$($done,)* ::core::primitive::usize,] $($($rest)*)?)
    };
    ([$($done:ty,)*] $n:literal $(, $($rest:tt)*)?) => {
        $crate::__shape!([$($done,)* $crate::Const<$n>,] $($($rest)*)?)
    };
    ([$($done:ty,)*] {$($n:tt)+} $(, $($rest:tt)*)?) => {
        $crate::__shape!([$($done,)* $crate::Const<{ $($n)+ }>,] $($($rest)*)?)
    };
    ([$($done:ty,)*] $dim:ty $(, $($rest:tt)*)?) => {
        $crate::__shape!([$($done,)* $dim,] $($($rest)*)?)
    };
}

/// The value of a shape.
///
/// A number or a `{CONSTANT}` in braces is a [`Const`](crate::Const), and any other expression is
/// taken as it is. In `reshape` and `unflatten`, one `_` stands for the extent that is left.
///
/// ```
/// use tenspan::prelude::*;
///
/// dim!(Batch);
/// let rows = 100;
/// let _: shape![Batch, _, 3] = extents![Batch(8), rows, 3];
/// ```
#[macro_export]
macro_rules! extents {
    ($($extents:tt)*) => { $crate::__extents!([] $($extents)*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __extents {
    ([$($done:expr,)*]) => { ($($done,)*) };
    ([$($done:expr,)*] _ $(, $($rest:tt)*)?) => {
        $crate::__extents!([$($done,)* $crate::shape::Infer,] $($($rest)*)?)
    };
    ([$($done:expr,)*] $n:literal $(, $($rest:tt)*)?) => {
        $crate::__extents!([$($done,)* $crate::Const::<$n>,] $($($rest)*)?)
    };
    ([$($done:expr,)*] {$($n:tt)+} $(, $($rest:tt)*)?) => {
        $crate::__extents!([$($done,)* $crate::Const::<{ $($n)+ }>,] $($($rest)*)?)
    };
    ([$($done:expr,)*] $dim:expr $(, $($rest:tt)*)?) => {
        $crate::__extents!([$($done,)* $dim,] $($($rest)*)?)
    };
}

/// A list of axes by number, for `permute` and for reductions. No axis may occur twice.
///
/// It makes a tuple of [`Axis`](crate::Axis) values. A tuple of names works as well.
#[macro_export]
macro_rules! axes {
    ($($axis:literal),+ $(,)?) => {{
        const _: () = if let ::core::option::Option::Some(axis) =
            $crate::backend::repeated(&[$($axis),+])
        {
            $crate::__message!(
                "axis ", axis, " occurs twice in [", ::core::stringify!($($axis),+), "]"
            ).fail()
        };
        ($($crate::Axis::<$axis>,)+)
    }};
}

/// Stops the build with a message unless a condition on constants holds.
///
/// It is checked for each set of generic arguments that a function is used with, by `cargo build`
/// and not by `cargo check`. The error names the function's caller, so put it directly in the public
/// function. The parts of the message are constants of type `&str`, `usize`, `Option<usize>` or
/// [`Outline`](crate::shape::Outline).
///
/// ```compile_fail,E0080
/// use tenspan::prelude::*;
///
/// fn heads<const H: usize, const D: usize>(_: View<f32, shape![_, {D}]>) {
///     shape_assert!(D % H == 0, "cannot split ", D, " features into ", H, " heads");
/// }
/// heads::<5, 64>(Tensor::zeros((10, Const)).unwrap().view());
/// ```
#[macro_export]
macro_rules! shape_assert {
    ($condition:expr, $($part:expr),+ $(,)?) => {
        const { if !$condition { $crate::__message!($($part),+).fail() } }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __message {
    ($($part:expr),+ $(,)?) => {{
        let message = $crate::backend::Message::new();
        $(let message = $crate::backend::Part($part).after(message);)+
        message
    }};
}
