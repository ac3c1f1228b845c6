//! What is made from the table of functions: a type for each, and the same as a value.

use core::marker::PhantomData;

use super::helpers::*;
use super::table::function_rows;
use crate::element::{Body, Class, Real, Whole, math};
use crate::ops::node::{Step1, Step2};
use crate::program::Op;
use crate::{DType, Mask, Scalar};

/// What a row of the table says.
#[derive(Debug)]
pub struct FunctionRow {
    /// The method, or that of the operator's trait.
    pub name: &'static str,
    /// One or two.
    pub arguments: usize,
    /// Whether the second one is an `i32`, whatever the first is.
    pub takes_count: bool,
    /// Whether it gives a mask. Every other function keeps its arguments' type.
    pub is_test: bool,
    /// The classes of element that it takes.
    classes: &'static [Class],
    /// The C++ expressions in `a`, `b` and `T`, for floats and for the other scalars.
    pub cuda: [Option<&'static str>; 2],
    /// The most that a float result is off, in last places. Zero for the exact result, rounded.
    pub ulps: u32,
    /// What it computes, if its name does not tell the tests.
    pub formula: Option<&'static str>,
    /// A formula whose last place counts in `ulps`, where it is greater than the result's.
    pub scale: Option<&'static str>,
}

impl FunctionRow {
    /// Whether expressions of this element type have the function.
    pub fn takes(&self, dtype: DType) -> bool {
        dtype.scalar().is_some_and(|scalar| self.classes.contains(&scalar.class))
    }
}

/// A function as a type, so that the host's loop is compiled for it.
pub trait Kind: Body + Copy + 'static {
    /// The same as a value.
    const FUNCTION: Function;
    /// The type of the result for arguments of type `T`.
    type Output<T: Scalar>: Scalar;

    /// The result on the host. A function of one value ignores the second.
    fn of<T: Scalar>(a: T, b: T) -> Self::Output<T>;

    /// The same for a second value of any type, where a test gives 1 or 0.
    #[inline(always)]
    fn of_mixed<T: Scalar, U: Scalar>(a: T, b: U) -> T {
        T::run_body::<Self>(a, b.cast())
    }
}

/// The function `K` on values of type `T`.
#[derive(Clone, Copy)]
pub struct Call<K, T>(PhantomData<(K, T)>);

impl<K, T> Call<K, T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<K: Kind, T: Scalar> Step1 for Call<K, T> {
    type Input = T;
    type Output = K::Output<T>;
    const OP: Op = Op::Apply(K::FUNCTION);

    #[inline(always)]
    fn apply(&self, a: T) -> Self::Output {
        K::of(a, a)
    }
}

impl<K: Kind, T: Scalar> Step2 for Call<K, T> {
    type Left = T;
    type Right = T;
    type Output = K::Output<T>;
    const OP: Op = Op::Apply(K::FUNCTION);

    #[inline(always)]
    fn apply(&self, a: T, b: T) -> Self::Output {
        K::of(a, b)
    }
}

/// The function `K` of a value of type `T` and an `i32`.
#[derive(Clone, Copy)]
pub struct CallWithCount<K, T>(pub(in crate::ops) PhantomData<(K, T)>);

impl<K: Kind, T: Scalar> Step2 for CallWithCount<K, T> {
    type Left = T;
    type Right = i32;
    type Output = T;
    const OP: Op = Op::Apply(K::FUNCTION);

    #[inline(always)]
    fn apply(&self, a: T, count: i32) -> T {
        K::of_mixed(a, count)
    }
}

macro_rules! classes {
    (Float) => {
        &[Class::HalfFloat, Class::FullFloat]
    };
    (Integer) => {
        &[Class::Signed, Class::Unsigned]
    };
    (Bits) => {
        &[Class::Signed, Class::Unsigned, Class::Mask]
    };
    (Number) => {
        &[Class::Signed, Class::Unsigned, Class::HalfFloat, Class::FullFloat]
    };
    (Scalar) => {
        &[
            Class::Signed,
            Class::Unsigned,
            Class::HalfFloat,
            Class::FullFloat,
            Class::ByteFloat,
            Class::Mask,
        ]
    };
}

/// One function of [`Body`]. A test gives 1 or 0.
macro_rules! body {
    ($class:ident: $Bound:ident, [$a:ident] $($rest:tt)*) => {
        body!($class: $Bound, [$a _] $($rest)*);
    };
    ($class:ident: $Bound:ident, [$a:ident $b:tt] [Mask] $body:expr) => {
        body!($class: $Bound, [$a $b] [] if $body { T::one() } else { T::zero() });
    };
    ($class:ident: $Bound:ident, [$a:ident $b:tt] [] $body:expr) => {
        #[inline(always)]
        fn $class<T: $Bound>($a: T, $b: T) -> T {
            $body
        }
    };
}

macro_rules! or {
    ($value:tt, $default:tt) => {
        $value
    };
    (, $default:tt) => {
        $default
    };
}

macro_rules! kind {
    ($name:ident $Kind:ident $arguments:tt $test:tt $Bound:ident $formula:tt { both: $host:expr, $cuda:literal; }) => {
        kind!($name $Kind $arguments $test $Bound $formula { float: $host, $cuda; integer: $host, $cuda; });
    };
    ($name:ident $Kind:ident $arguments:tt $test:tt $Bound:ident [$($formula:literal)?] {
        $(float: $float:expr, $float_cuda:literal $(, ulps $ulps:literal $(of $scale:literal)?)? $(, reads_signs $signs:literal)?;)?
        $(stored: $stored:expr, $stored_cuda:literal $(, ulps $stored_ulps:literal)?;)?
        $(integer: $integer:expr, $integer_cuda:literal;)?
    }) => {
        #[doc = concat!("The function `", stringify!($name), "`.")]
        #[derive(Clone, Copy)]
        pub struct $Kind;

        impl $Kind {
            const ROW: FunctionRow = FunctionRow {
                name: stringify!($name),
                arguments: kind!(@count $arguments),
                takes_count: kind!(@takes_count $arguments),
                is_test: kind!(@is_test $test),
                classes: classes!($Bound),
                cuda: [
                    or!($((Some($float_cuda)))? $((Some($stored_cuda)))?, None),
                    or!($((Some($integer_cuda)))?, None),
                ],
                ulps: or!($($($ulps)?)? $($($stored_ulps)?)?, 0),
                formula: or!($((Some($formula)))?, None),
                scale: or!($($($((Some($scale)))?)?)?, None),
            };
        }

        impl Body for $Kind {
            $($(const READS_SIGNS: bool = $signs;)?)?
            $(body!(float: Real, $arguments $test $float);)?
            $(body!(integer: Whole, $arguments $test $integer);)?
        }

        impl Kind for $Kind {
            const FUNCTION: Function = Function::$Kind;
            kind!(@output $test $($arguments $stored)?);
        }
    };
    (@count [$a:ident]) => { 1 };
    (@count [$a:ident $b:ident $(i32)?]) => { 2 };
    (@takes_count [$a:ident $b:ident i32]) => { true };
    (@takes_count $others:tt) => { false };
    (@is_test []) => { false };
    (@is_test [Mask]) => { true };
    (@output []) => { kind!(@output T, T, run_body); };
    (@output [] [$a:ident $b:ident $(i32)?] $stored:expr) => {
        type Output<T: Scalar> = T;

        #[inline(always)]
        fn of<T: Scalar>(a: T, b: T) -> T {
            Self::of_mixed(a, b)
        }

        #[inline(always)]
        fn of_mixed<T: Scalar, U: Scalar>($a: T, $b: U) -> T {
            $stored
        }
    };
    (@output [Mask]) => { kind!(@output T, Mask, test_body); };
    (@output $T:ident, $Output:ty, $run:ident) => {
        type Output<$T: Scalar> = $Output;

        #[inline(always)]
        fn of<$T: Scalar>(a: $T, b: $T) -> $Output {
            $T::$run::<Self>(a, b)
        }
    };
}

macro_rules! functions {
    ($($section:ident {$(
        $(#[$doc:meta])*
        $name:ident $Kind:ident($($argument:ident $(: $Count:ident)?),+) $(-> $test:ident)?:
        $Bound:ident $(= $formula:literal)? { $($bodies:tt)* }
    )*})*) => {
        /// A type for each function.
        pub mod kinds {
            use super::*;

            $($(kind!($name $Kind [$($argument $($Count)?)+] [$($test)?] $Bound [$($formula)?] { $($bodies)* });)*)*

            /// An elementwise function as a value.
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            #[expect(missing_docs, reason = "named after the methods")]
            pub enum Function {
                $($($Kind,)*)*
            }

            impl Function {
                /// Every function, for tests that walk the table.
                pub const ALL: &[Self] = &[$($(Self::$Kind,)*)*];

                /// Its row of the table.
                #[inline]
                pub const fn row(self) -> &'static FunctionRow {
                    const ROWS: &[FunctionRow] = &[$($($Kind::ROW,)*)*];
                    &ROWS[self as usize]
                }

                /// The host's result, where a test gives 1 or 0.
                ///
                /// # Panics
                ///
                /// If the function does not take `T`.
                pub fn of<T: Scalar>(self, a: T, b: impl Scalar) -> T {
                    match self {
                        $($(Self::$Kind => $Kind::of_mixed(a, b),)*)*
                    }
                }
            }
        }
    };
}

function_rows!(functions);

pub use kinds::Function;
