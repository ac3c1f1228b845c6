//! A tile's reductions and scans.

use super::elementwise::zip;
use super::{Columns, Rows, Tile, Values};
use crate::ops::map::{Kind, kinds};
use crate::ops::reduce::rule;
use crate::shape::position::Fixed;
use crate::shape::rules::{Verdict, prove};
use crate::shape::{AxisArg, HasAxis, Reduce};
use crate::{__message as message, Dim, Float, Mask, Number, Scalar, Shape};

type Reduced<'k, T, S, A, P> = Tile<'k, T, <S as Reduce<<A as AxisArg>::Key, P>>::Output>;

/// Whether the rows and the columns of a tile are among the axes `A`.
const fn reduced<S: Shape + Reduce<A, P>, A, P>() -> [bool; 2] {
    let (mut reduced, mut axes) = ([false; 2], if let Some(axes) = S::AXES { axes } else { &[] });
    while let [axis, rest @ ..] = axes {
        (reduced[(*axis + S::RANK) % 2], axes) = (true, rest);
    }
    reduced
}

const fn axes_rule<S: Shape + Reduce<A, P>, A, P>() -> Verdict {
    match S::AXES {
        Some(_) => rule::<S, A, P>(),
        None => Some(message!("a tile is reduced over axes that are known at compile time")),
    }
}

/// Combines the values along the axes `A`, into a tile of shape `To`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn fold<'k, T: Scalar, S: Shape + Reduce<A, P>, A, P, To: Shape, const IS_ORDERED: bool>(
    tile: Tile<'_, T, S>,
    f: impl Fn(T, T) -> T + Copy,
) -> Tile<'k, T, To> {
    let values = tile.values;
    Tile::new(if const { matches!(reduced::<S, A, P>(), [true, true]) } {
        values.fold_rows::<IS_ORDERED>(f).fold_columns::<IS_ORDERED>(f).stretched()
    } else if const { reduced::<S, A, P>()[0] } {
        values.fold_columns::<IS_ORDERED>(f).stretched()
    } else if const { !reduced::<S, A, P>()[1] } {
        values.stretched()
    } else if const { To::RANK == 1 && S::RANK == 2 } {
        values.fold_rows::<IS_ORDERED>(f).turned()
    } else {
        values.fold_rows::<IS_ORDERED>(f).stretched()
    })
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $method:ident $(: $Bound:ident)? -> $U:ty = |$tile:ident| $values:expr, $Kind:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method<A: AxisArg, P>(self, _axes: A) -> Reduced<'k, $U, S, A, P>
        where
            S: Reduce<A::Key, P>,
            $(T: $Bound,)?
        {
            const { prove(axes_rule::<S, A::Key, P>()) };
            let $tile = self;
            fold::<$U, S, A::Key, P, _, false>($values, kinds::$Kind::of)
        }
    )*};
}

macro_rules! positions {
    ($($(#[$doc:meta])* $method:ident $Kind:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method<A: AxisArg, P>(self, _axes: A) -> Reduced<'k, i64, S, A, P>
        where
            S: Reduce<A::Key, P>,
        {
            const { prove(axes_rule::<S, A::Key, P>()) };
            let best = fold::<T, S, A::Key, P, S::WithUnits, false>(self, kinds::$Kind::of);
            self.position_of::<A::Key, P>(best)
        }
    )*};
}

macro_rules! scans {
    ($($(#[$doc:meta])* $method:ident: $Bound:ident -> $U:ty = $Kind:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method<A: AxisArg, P>(self, axis: A) -> Tile<'k, $U, S>
        where
            T: $Bound,
            S: HasAxis<A::Key, P, At: Fixed>,
        {
            self.cast::<$U>().scan(axis, kinds::$Kind::of)
        }
    )*};
}

/// Each reduction takes `Last`, `Axis::<0>`, `..` or `Keep` of one of those. Padding counts like any
/// other value, so load with the one that changes nothing.
impl<'k, T: Scalar, S: Shape> Tile<'k, T, S> {
    reductions! {
        /// The sum, in the accumulator type.
        sum: Number -> T::Accumulator = |tile| tile.cast(), Add;
        /// The product, in the accumulator type.
        prod: Number -> T::Accumulator = |tile| tile.cast(), Mul;
        /// The least value. NaN wins.
        min -> T = |tile| tile, Minimum;
        /// The greatest value. NaN wins.
        max -> T = |tile| tile, Maximum;
        /// The number of values that are not zero. NaN counts.
        count_nonzero -> i64 = |tile| tile.cast::<Mask>().cast(), Add;
    }

    positions! {
        /// The row-major position, among the reduced axes, of the first least value or NaN.
        argmin Minimum;
        /// The row-major position, among the reduced axes, of the first greatest value or NaN.
        argmax Maximum;
    }

    /// The mean over the whole extent of the tile, in the accumulator type.
    #[inline(always)]
    pub fn mean<A: AxisArg, P>(self, _axes: A) -> Reduced<'k, T::Accumulator, S, A, P>
    where
        T: Float,
        S: Reduce<A::Key, P>,
    {
        const { prove(axes_rule::<S, A::Key, P>()) };
        let count = |shape: crate::shape::Outline| shape.count().unwrap_or(1) as f64;
        // A power of two, by which it is exact to scale.
        let share: T::Accumulator = (count(S::WithUnits::OUTLINE) / count(S::OUTLINE)).cast();
        fold::<_, S, A::Key, P, _, false>(self.cast() * share, kinds::Add::of)
    }

    /// Combines neighbours with `f`, then neighbouring results, and so on: `f(f(a, b), f(c, d))`. The
    /// order is the same on the CPU and on a GPU, and `f` need not commute. As for
    /// [`map`](Self::map), it can hold only plain values.
    #[inline(always)]
    pub fn reduce<A: AxisArg, P>(
        self,
        _axes: A,
        f: impl Fn(T, T) -> T + Copy + 'static,
    ) -> Reduced<'k, T, S, A, P>
    where
        S: Reduce<A::Key, P>,
    {
        const { prove(axes_rule::<S, A::Key, P>()) };
        fold::<T, S, A::Key, P, _, true>(self, f)
    }

    scans! {
        /// The running sum, in the accumulator type.
        cumsum: Number -> T::Accumulator = Add;
        /// The running product, in the accumulator type.
        cumprod: Number -> T::Accumulator = Mul;
        /// The running minimum. NaN wins.
        cummin: Scalar -> T = Minimum;
        /// The running maximum. NaN wins.
        cummax: Scalar -> T = Maximum;
    }

    /// Each value combined with all before it along `axis`, as `f(earlier, later)`. The closure
    /// should be associative, and need not commute. As for [`map`](Self::map), it can hold only plain
    /// values.
    #[inline(always)]
    pub fn scan<A: AxisArg, P>(self, _axis: A, f: impl Fn(T, T) -> T + Copy + 'static) -> Self
    where
        S: HasAxis<A::Key, P, At: Fixed>,
    {
        Self::new(if const { <S::At as Fixed>::NUMBER + 1 == S::RANK } {
            self.values.scan::<1>(f)
        } else {
            self.values.scan::<0>(f)
        })
    }

    /// The first position among the axes `A` that holds `best`, or a NaN.
    #[inline(always)]
    fn position_of<A, P>(
        self,
        best: Tile<'k, T, S::WithUnits>,
    ) -> Tile<'k, i64, <S as Reduce<A, P>>::Output>
    where
        S: Reduce<A, P>,
    {
        let is_best = |value: T, best: T| {
            kinds::Equal::of(value, best).get() | kinds::NotEqual::of(value, value).get()
        };
        let found: Tile<Mask, S> = zip(
            self,
            best,
            #[inline(always)]
            |value, best| is_best(value, best).into(),
        );
        let [down, across] = const { reduced::<S, A, P>() }.map(u32::from);
        let step = down * if across == 1 { Columns::<S>::assume(0).get() as u32 } else { 1 };
        let positions = Values::<u32, Rows<S>, Columns<S>>::from_fn(move |[row, column]| {
            row * step + column * across
        });
        let candidates: Tile<u32, S> = zip(
            found,
            Tile::<u32, S>::new(positions),
            |found: Mask, at| if found.get() { at } else { u32::MAX },
        );
        fold::<u32, S, A, P, <S as Reduce<A, P>>::Output, false>(candidates, kinds::Minimum::of)
            .cast()
    }
}

impl<'k, S: Shape> Tile<'k, Mask, S> {
    reductions! {
        /// Whether any value is true.
        any -> Mask = |tile| tile, BitOr;
        /// Whether every value is true.
        all -> Mask = |tile| tile, BitAnd;
    }
}
