//! Reductions over a warp or a block. Both machines run this code, so they combine in one order.

use super::thread::{Thread, WARP};
use crate::element::{Element, Number};
use crate::ops::map::Kind;
use crate::ops::map::kinds::{Add, Maximum, Minimum};

/// A [`Number`], or an array of them at any depth, whose entries are reduced each on its own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number or an array of numbers",
    note = "`warp_reduce` and `block_reduce` take any element, with a closure"
)]
pub trait Numbers: Element + Entrywise {}

pub trait Entrywise: Copy {
    fn zip<K: Kind>(self, other: Self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Number> Numbers for T {}
impl<T: Number> Entrywise for T {
    #[inline(always)]
    fn zip<K: Kind>(self, other: T) -> T {
        T::run_body::<K>(self, other)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Numbers, const N: usize> Numbers for [T; N] {}
impl<T: Entrywise, const N: usize> Entrywise for [T; N] {
    #[inline(always)]
    fn zip<K: Kind>(mut self, other: Self) -> Self {
        for at in 0..N {
            self[at] = self[at].zip::<K>(other[at]);
        }
        self
    }
}

macro_rules! named {
    ($reduce:ident: $($(#[$doc:meta])* $name:ident $kind:ident)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        ///
        #[doc = concat!("As for [`", stringify!($reduce), "`](Self::", stringify!($reduce), ").")]
        #[inline(always)]
        pub unsafe fn $name<T: Numbers>(&self, value: T) -> T {
            // SAFETY: the caller's promise.
            unsafe { self.$reduce(value, T::zip::<$kind>) }
        }
    )*};
}

impl Thread<'_> {
    /// Combines the values of the warp's lanes, and gives each lane the same result.
    ///
    /// Neighbours are combined first, then neighbouring pairs, and so on, with the lower lanes as the
    /// left argument. The last warp of a block may have fewer than 32 lanes.
    ///
    /// # Safety
    ///
    /// All threads of the warp make this call. `combine` does not wait for another thread.
    #[inline(always)]
    pub unsafe fn warp_reduce<T: Element>(&self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let lanes = self.lanes();
        // SAFETY: the caller's promise.
        unsafe { self.team.exchange(self.fold(value, lanes, &combine), 0, lanes) }
    }

    /// Combines the values of the block's threads, and gives each thread the same result.
    ///
    /// The order is that of [`warp_reduce`](Self::warp_reduce), by [`number`](Self::number), for a
    /// block of any size. A kernel that calls this has 4 KiB less shared memory for its own arrays.
    ///
    /// # Safety
    ///
    /// All threads of the block make this call. `combine` does not wait for another thread.
    #[inline(always)]
    pub unsafe fn block_reduce<T: Element>(&self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let (number, warps) = (self.number(), self.count().div_ceil(WARP));
        // SAFETY: all threads come here. The first warp takes the branch as a whole, and it has a lane
        // for each warp, since it is short only if it is the only one.
        unsafe {
            let part = self.fold(value, self.lanes(), &combine);
            let mut total = self.team.gather(part, number, warps);
            if number < WARP {
                total = self.fold(total, warps, &combine);
            }
            self.team.broadcast(total, number)
        }
    }

    named! { warp_reduce:
        /// The sum over the warp, taken in the values' own type. Integers wrap.
        warp_sum Add
        /// The least value of the warp. NaN wins.
        warp_min Minimum
        /// The greatest value of the warp. NaN wins.
        warp_max Maximum
    }

    named! { block_reduce:
        /// The sum over the block, taken in the values' own type. Integers wrap.
        block_sum Add
        /// The least value of the block. NaN wins.
        block_min Minimum
        /// The greatest value of the block. NaN wins.
        block_max Maximum
    }

    /// Gives lane 0 the values of the first `count` lanes, combined.
    ///
    /// # Safety
    ///
    /// All threads of the warp make this call with one `count`, which is at most their number.
    #[inline(always)]
    unsafe fn fold<T: Element>(
        &self,
        mut value: T,
        count: usize,
        combine: &impl Fn(T, T) -> T,
    ) -> T {
        let (lane, lanes, mut step) = (self.lane(), self.lanes(), 1);
        while step < count {
            // Only the tree's own pairs are combined: another pair might overflow or trap.
            let leads = lane & (2 * step - 1) == 0 && lane + step < count;
            let from = if leads { lane + step } else { lane };
            // SAFETY: all lanes run this loop equally often, and `from` is one of them.
            let other = unsafe { self.team.exchange(value, from, lanes) };
            if leads {
                value = combine(value, other);
            }
            step *= 2;
        }
        value
    }

    /// The threads in the block.
    #[inline(always)]
    fn count(&self) -> usize {
        let [x, y, z] = self.threads();
        x * y * z
    }

    /// The threads in this warp.
    #[inline(always)]
    fn lanes(&self) -> usize {
        WARP.min(self.count() - self.number() / WARP * WARP)
    }
}
