//! The tensors that a case can ask for, and the values in them.

use std::fmt::Debug;
use std::marker::PhantomData;

use fastrand::Rng;
use tenspan::{Access, Element, Integer, Mask, Scalar, bf16, f16};

use super::cases::Case;
use super::shapes::{Axes, Every, TableRows, any_scale};

/// An element that tests make up and compare.
pub(super) trait Sample: Element + Debug {
    /// A small whole number, so that sums are exact in any order and extremes tie.
    fn common(random: &mut Rng) -> Self;

    /// One beyond those, so that the extreme of a long row may be anywhere.
    fn rare(random: &mut Rng) -> Self {
        Self::common(random)
    }

    /// Its value, if results of this type may be rounded.
    fn rounded(self) -> Option<f64> {
        None
    }
}

macro_rules! numbers {
    ($($T:ty)*, around $middle:literal, rounded $rounded:literal) => {$(
        impl Sample for $T {
            fn common(random: &mut Rng) -> Self {
                ($middle + random.i32(-30..=30)).cast()
            }

            fn rare(random: &mut Rng) -> Self {
                ($middle + random.i32(31..128) * if random.bool() { 1 } else { -1 }).cast()
            }

            fn rounded(self) -> Option<f64> {
                $rounded.then(|| self.cast())
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64, around 128, rounded false);
numbers!(i8 i16 i32 i64, around 0, rounded false);
numbers!(tenspan::f8e4m3fn f16 bf16 f32 f64, around 0, rounded true);

impl Sample for Mask {
    fn common(_: &mut Rng) -> Self {
        true.into()
    }

    fn rare(_: &mut Rng) -> Self {
        false.into()
    }
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn common(random: &mut Rng) -> Self {
        std::array::from_fn(|_| T::common(random))
    }
}

/// How a tensor's layout is drawn.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Input,
    Stretched,
    Weight,
    Output,
}

/// Values of which a tensor holds stretches, and values of which it has about one in each row.
pub(super) type Values<T> = [Vec<T>; 2];

const COMMON: usize = 2048;
const RARE: usize = 61;

/// The type of a parameter in [`cases!`](super::cases::cases).
///
/// # Safety
///
/// `Borrow` is a reference to `Element`, and is mutable only if `ROLE` is `Output`.
pub(super) unsafe trait Operand {
    type Element: Sample;
    type Axes: Axes;
    type Borrow<'a>: Access;
    const ROLE: Role;

    fn values(case: &mut Case) -> Values<Self::Element>;
}

macro_rules! operands {
    ($(
        $(#[$doc:meta])*
        $Name:ident<T: $Bound:ident, A = $Axes:ty>: $role:ident, &$($mut:ident)?, $values:ident;
    )*) => {$(
        $(#[$doc])*
        pub(super) struct $Name<T, A = $Axes>(PhantomData<(T, A)>);

        // SAFETY: only the row of `Output` says `mut`.
        unsafe impl<T: Sample + $Bound, A: Axes> Operand for $Name<T, A> {
            type Element = T;
            type Axes = A;
            type Borrow<'a> = &'a $($mut)? T;
            const ROLE: Role = Role::$role;

            fn values(case: &mut Case) -> Values<T> {
                $values(case)
            }
        }
    )*};
}

operands! {
    Input<T: Element, A = Every>: Input, &, samples;
    /// Values of every size, and NaNs.
    AnyBits<T: Element, A = Every>: Input, &, any_bits;
    /// An input that repeats along some axes.
    Stretched<T: Element, A = Every>: Stretched, &, samples;
    /// An input that is the same for every row.
    Weight<T: Element, A = Every>: Weight, &, samples;
    /// It starts with values too, for work in place.
    Output<T: Element, A = Every>: Output, &mut, samples;
    /// Numbers of a table's rows.
    Indices<T: Integer, A = TableRows>: Input, &, indices;
    /// Short or long runs of equal numbers.
    Ids<T: Integer, A = TableRows>: Input, &, ids;
}

fn samples<T: Sample>(Case { random, .. }: &mut Case) -> Values<T> {
    [(0..COMMON).map(|_| T::common(random)).collect(), (0..RARE).map(|_| T::rare(random)).collect()]
}

fn any_bits<T: Element>(case: &mut Case) -> Values<T> {
    let mut values = vec![T::zeroed(); COMMON];
    case.random.fill(super::twin::as_bytes(&mut values));
    [values, vec![]]
}

fn indices<T: Integer>(case: &mut Case) -> Values<T> {
    let rows = case.extents[TableRows::AXES[0]] as u64;
    [(0..COMMON).map(|_| case.random.u64(..rows).cast()).collect(), vec![]]
}

fn ids<T: Integer>(Case { random, .. }: &mut Case) -> Values<T> {
    let (length, mut id) = (any_scale(random, 1, 4 * COMMON), 0u8);
    let next = |_| {
        id = (id + u8::from(random.usize(..length) == 0)) % 3;
        id.cast()
    };
    [(0..COMMON).map(next).collect(), vec![]]
}
