//! The folds that pick one item. They compare integer keys, in which a NaN always wins.

use core::marker::PhantomData;

use num_traits::PrimInt;

use super::fold::{Fold, one_level};
use crate::Scalar;
use crate::host::Folder;

/// The key that loses to, or ties with, every other.
#[inline(always)]
pub fn worst<K: PrimInt, const MAX: bool>() -> K {
    if MAX { K::min_value() } else { K::max_value() }
}

#[inline(always)]
pub fn beats<K: Ord, const MAX: bool>(a: K, b: K) -> bool {
    if MAX { a > b } else { a < b }
}

#[inline(always)]
pub fn better<K: Ord, const MAX: bool>(a: K, b: K) -> K {
    if MAX { a.max(b) } else { a.min(b) }
}

/// The greatest item, or without `MAX` the least.
#[derive(Clone, Copy)]
pub struct Extreme<T, const MAX: bool>(PhantomData<T>);

impl<T: Scalar, const MAX: bool> Fold for Extreme<T, MAX> {
    type Item = T;
    type Output = T;
    const NAME: &'static str = if MAX { "Greatest" } else { "Least" };
    const SPAN: usize = usize::MAX;
    const REPEATS: bool = true;
    one_level!(T::OrderKey);

    #[inline(always)]
    fn identity() -> T::OrderKey {
        worst::<_, MAX>()
    }

    #[inline(always)]
    fn lift(item: T) -> T::OrderKey {
        T::to_order_key::<MAX>(item)
    }

    #[inline(always)]
    fn combine(a: T::OrderKey, b: T::OrderKey) -> T::OrderKey {
        better::<_, MAX>(a, b)
    }

    #[inline(always)]
    fn finish(total: T::OrderKey, _: usize) -> T {
        T::from_order_key::<MAX>(total)
    }
}

/// The position of the first greatest item, or without `MAX` of the first least.
#[derive(Clone, Copy)]
pub struct Locating<T, const MAX: bool>(PhantomData<T>);

impl<T: Scalar, const MAX: bool> Fold for Locating<T, MAX> {
    type Item = T;
    type Output = i64;
    const NAME: &'static str = if MAX { "FirstGreatest" } else { "FirstLeast" };
    const LOCATES: bool = true;
    one_level!((T::OrderKey, i64));

    #[inline(always)]
    fn identity() -> Self::Part {
        (worst::<_, MAX>(), i64::MAX)
    }

    #[inline(always)]
    fn lift(item: T) -> Self::Part {
        (T::to_order_rank::<MAX>(item), 0)
    }

    #[inline(always)]
    fn place(part: Self::Part, position: usize) -> Self::Part {
        (part.0, position as i64)
    }

    #[inline(always)]
    fn combine(a: Self::Part, b: Self::Part) -> Self::Part {
        let wins = beats::<_, MAX>(b.0, a.0) | (b.0 == a.0) & (b.1 < a.1);
        (better::<_, MAX>(a.0, b.0), core::hint::select_unpredictable(wins, b.1, a.1))
    }

    #[inline(always)]
    fn finish(total: Self::Total, _: usize) -> i64 {
        total.1
    }

    #[inline]
    fn host_loops() -> &'static Folder {
        const { &Folder::locating::<T, MAX>() }
    }
}
