//! A tile's operators and functions, made from the table that expressions have.

use core::ops;

use super::{Columns, Inside, Rows, Tile, Values, ValuesOf, rules};
use crate::element::for_each_dtype;
use crate::kernel::math::{Math, approximate_rows};
use crate::ops::map::{Kind, function_rows, kinds};
use crate::seal::Seal;
use crate::shape::rules::prove;
use crate::shape::{Broadcast, BroadcastTo, HasRank};
use crate::{Bits, Dim, Float, Integer, Layout, Mask, Number, Scalar, Shape, View};

/// What meets a tile of `T` in an operation: another such [`Tile`], or a `T`.
#[diagnostic::on_unimplemented(
    message = "expected a tile of `{T}` or a `{T}`, not `{Self}`",
    note = "`cast` converts a tile's elements, `load` gives a parameter's tile, `block().load` cuts \
            one from a view, and `T::of(2.0)` is a number of a generic type"
)]
pub trait TileOperand<T: Scalar>: Copy {
    #[doc(hidden)]
    const SEAL: Seal;
    /// Its shape, which for a number has rank 0.
    type Shape: Shape;

    #[doc(hidden)]
    fn stretched<R: Dim, C: Dim>(self, _: Inside) -> Values<T, R, C>;
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> TileOperand<T> for T {
    const SEAL: Seal = Seal;
    type Shape = ();

    #[inline(always)]
    fn stretched<R: Dim, C: Dim>(self, _: Inside) -> Values<T, R, C> {
        Values::from_slots(move |_| self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar, S: Shape> TileOperand<T> for Tile<'_, T, S> {
    const SEAL: Seal = Seal;
    type Shape = S;

    #[inline(always)]
    fn stretched<R: Dim, C: Dim>(self, _: Inside) -> Values<T, R, C> {
        self.values.stretched()
    }
}

type Joined<A, B> = <A as Broadcast<B>>::Output;

/// `f` of each pair, where both operands stretch to `S`.
// Inlined in a debug build, these helpers would add their copies of tiles to the body's frame.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn zip<'k, T: Scalar, U: Scalar, V: Scalar, S: Shape>(
    a: impl TileOperand<T>,
    b: impl TileOperand<U>,
    f: impl Fn(T, U) -> V,
) -> Tile<'k, V, S> {
    let (a, b): (ValuesOf<T, S>, ValuesOf<U, S>) = (a.stretched(Inside), b.stretched(Inside));
    Tile::new(Values::from_slots(
        #[inline(always)]
        |slot| f(a.get(slot), b.get(slot)),
    ))
}

/// As `zip`, for three operands.
#[cfg_attr(not(debug_assertions), inline(always))]
fn zip3<'k, T: Scalar, U: Scalar, S: Shape>(
    (a, b, c): (impl TileOperand<T>, impl TileOperand<U>, impl TileOperand<U>),
    f: impl Fn(T, U, U) -> U,
) -> Tile<'k, U, S> {
    let a = a.stretched::<Rows<S>, Columns<S>>(Inside);
    let (b, c): (ValuesOf<U, S>, ValuesOf<U, S>) = (b.stretched(Inside), c.stretched(Inside));
    Tile::new(Values::from_slots(
        #[inline(always)]
        |slot| f(a.get(slot), b.get(slot), c.get(slot)),
    ))
}

/// The method for a row of the table of functions.
macro_rules! function {
    ($(#[$doc:meta])* $method:ident $Kind:ident [$a:ident] $Bound:ident -> $U:ty) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(self) -> Tile<'k, $U, S>
        where
            T: $Bound,
        {
            self.each(#[inline(always)] |a| kinds::$Kind::of(a, a))
        }
    };
    ($(#[$doc:meta])* $method:ident $Kind:ident [$a:ident $b:ident] $Bound:ident -> $U:ty) => {
        function!(@two $(#[$doc])* $method kinds::$Kind::of; $Bound, T, $U);
    };
    ($(#[$doc:meta])* $method:ident $Kind:ident [$a:ident $b:ident i32] $Bound:ident) => {
        function!(@two $(#[$doc])* $method kinds::$Kind::of_mixed; $Bound, i32, T);
    };
    ($(#[$doc:meta])* $method:ident $Kind:ident $arguments:tt $Bound:ident) => {
        function!($(#[$doc])* $method $Kind $arguments $Bound -> T);
    };
    (@two $(#[$doc:meta])* $method:ident $function:path; $Bound:ident, $Other:ty, $U:ty) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $method<B: TileOperand<$Other>>(self, other: B) -> Tile<'k, $U, Joined<S, B::Shape>>
        where
            T: $Bound,
            S: Broadcast<B::Shape>,
        {
            const { prove(rules::tile::<Joined<S, B::Shape>>()) };
            zip::<T, $Other, _, _>(self, other, $function)
        }
    };
}

macro_rules! functions {
    (operators $operators:tt methods {$(
        $(#[$doc:meta])*
        $method:ident $Kind:ident($($argument:ident $(: $Count:ident)?),+) $(-> $Test:ident)?:
        $Bound:ident $(= $formula:literal)? { $($bodies:tt)* }
    )*}) => {
        $(function!($(#[$doc])* $method $Kind [$($argument $($Count)?)+] $Bound $(-> $Test)?);)*
    };
}

macro_rules! approximations {
    ($($(#[$doc:meta])* $method:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(self) -> Self
        where
            T: Float,
        {
            self.each(Math::$method)
        }
    )*};
}

impl<'k, T: Scalar, S: Shape> Tile<'k, T, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn each<U: Scalar>(self, f: impl Fn(T) -> U) -> Tile<'k, U, S> {
        Tile::new(Values::from_slots(
            #[inline(always)]
            |slot| f(self.values.get(slot)),
        ))
    }

    /// Applies a closure to each value.
    ///
    /// On a GPU each thread calls it with values of its own. So that those stay with the thread, it
    /// can hold only plain values, by `move`: no reference, view or tile.
    #[inline(always)]
    pub fn map<U: Scalar>(self, f: impl Fn(T) -> U + Copy + 'static) -> Tile<'k, U, S> {
        self.each(f)
    }

    /// As [`map`](Self::map), for each pair. The element types may differ.
    #[inline(always)]
    pub fn zip<U: Scalar, V: Scalar, S2: Shape>(
        self,
        other: Tile<'_, U, S2>,
        f: impl Fn(T, U) -> V + Copy + 'static,
    ) -> Tile<'k, V, Joined<S, S2>>
    where
        S: Broadcast<S2>,
    {
        const { prove(rules::tile::<Joined<S, S2>>()) };
        zip(self, other, f)
    }

    /// Converts each value as `as` does. To a narrow float it rounds once, to the nearest.
    #[inline(always)]
    pub fn cast<U: Scalar>(self) -> Tile<'k, U, S> {
        self.each(T::cast)
    }

    function_rows!(functions);
    approximate_rows!(approximations);

    /// `maximum(low)` and then `minimum(high)`. NaN stays NaN.
    #[inline(always)]
    pub fn clamp<A, B>(self, low: A, high: B) -> Self
    where
        A: TileOperand<T, Shape: BroadcastTo<S>>,
        B: TileOperand<T, Shape: BroadcastTo<S>>,
    {
        zip3((self, low, high), |x, low, high| kinds::Minimum::of(kinds::Maximum::of(x, low), high))
    }

    /// `self * factor + addend`, rounded once, and in one instruction on a GPU.
    #[inline(always)]
    pub fn mul_add<A, B>(self, factor: A, addend: B) -> Self
    where
        T: Float,
        A: TileOperand<T, Shape: BroadcastTo<S>>,
        B: TileOperand<T, Shape: BroadcastTo<S>>,
    {
        zip3((self, factor, addend), Math::mul_add)
    }

    /// The element of `table` at each of these indices, or `padding` for one that is out of range.
    #[inline(always)]
    pub fn look_up<U: Scalar, S2: Shape + HasRank<1>, L: Layout>(
        self,
        table: View<'_, U, S2, L>,
        padding: U,
    ) -> Tile<'k, U, S>
    where
        T: Integer,
    {
        let found = move |at: T| table.get(at.to_usize()?).copied();
        self.each(
            #[inline(always)]
            move |at| found(at).unwrap_or(padding),
        )
    }
}

impl<'k, S: Shape> Tile<'k, Mask, S> {
    /// `yes` where this mask is true, and `no` elsewhere.
    #[inline(always)]
    pub fn select<T: Scalar, A: TileOperand<T>, B: TileOperand<T>>(
        self,
        yes: A,
        no: B,
    ) -> Tile<'k, T, Joined<Joined<S, A::Shape>, B::Shape>>
    where
        S: Broadcast<A::Shape, Output: Broadcast<B::Shape>>,
    {
        const { prove(rules::tile::<Joined<Joined<S, A::Shape>, B::Shape>>()) };
        zip3(
            (self, yes, no),
            #[inline(always)]
            |mask: Mask, yes, no| if mask.get() { yes } else { no },
        )
    }
}

macro_rules! operator {
    ([$a:ident] $Trait:ident $method:ident $Bound:ident) => {
        impl<T: $Bound, S: Shape> ops::$Trait for Tile<'_, T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self) -> Self {
                self.each(
                    #[inline(always)]
                    |a| kinds::$Trait::of(a, a),
                )
            }
        }
    };
    ([$a:ident $b:ident] $Trait:ident $method:ident $Bound:ident) => {
        impl<'k, T: $Bound, S: Shape + Broadcast<B::Shape>, B: TileOperand<T>> ops::$Trait<B>
            for Tile<'k, T, S>
        {
            type Output = Tile<'k, T, Joined<S, B::Shape>>;

            #[inline(always)]
            fn $method(self, other: B) -> Self::Output {
                const { prove(rules::tile::<Joined<S, B::Shape>>()) };
                zip::<T, T, _, _>(self, other, kinds::$Trait::of)
            }
        }
    };
}

macro_rules! operators {
    (operators {$($method:ident $Trait:ident($($argument:ident),+): $Bound:ident $bodies:tt)*} methods $methods:tt) => {
        $(operator!([$($argument)+] $Trait $method $Bound);)*
    };
}

function_rows!(operators);

macro_rules! assignments {
    ($($Trait:ident $method:ident $Kind:ident),*) => {$(
        impl<T: Number, S: Shape, B: TileOperand<T, Shape: BroadcastTo<S>>> ops::$Trait<B> for Tile<'_, T, S> {
            #[inline(always)]
            fn $method(&mut self, other: B) {
                *self = zip::<T, T, _, _>(*self, other, kinds::$Kind::of);
            }
        }
    )*};
}

assignments!(AddAssign add_assign Add, SubAssign sub_assign Sub, MulAssign mul_assign Mul, DivAssign div_assign Div);

// The orphan rule allows a number on the left only type by type, so a generic one goes on the right.
macro_rules! number_first {
    ($variant:ident, $T:ty, $accumulator:ty) => {
        number_first!($T: Add add, Sub sub, Mul mul, Div div);
    };
    ($T:ty: $($Trait:ident $method:ident),*) => {$(
        impl<'k, S: Shape> ops::$Trait<Tile<'k, $T, S>> for $T {
            type Output = Tile<'k, $T, S>;

            #[inline(always)]
            fn $method(self, tile: Self::Output) -> Self::Output {
                zip::<$T, $T, _, _>(self, tile, kinds::$Trait::of)
            }
        }
    )*};
}

for_each_dtype!(Number => number_first);
