//! A shape as a run-time value.

use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::{Deref, DerefMut};

/// The highest rank of a tensor.
pub const MAX_RANK: usize = 8;

/// Runs `$body` for each axis below a rank, as straight-line code.
///
/// A loop would index arrays by a variable, which keeps them in memory until it is unrolled. That is
/// too late for a constant shape to fold away.
macro_rules! each_axis {
    ($axis:ident < $rank:expr => $body:expr) => {{
        let rank: usize = $rank;
        each_axis!(@ $axis rank $body; 0 1 2 3 4 5 6 7);
    }};
    (@ $axis:ident $rank:ident $body:expr; $($number:literal)*) => {$(
        let $axis: usize = $number;
        #[allow(unused_assignments, reason = "in the last step")]
        if $axis < $rank {
            $body;
        }
    )*};
}
pub(crate) use each_axis;

/// The extents of a tensor with their types erased. It dereferences to a slice.
#[derive(Clone, Copy, Default, Eq)]
pub struct Extents {
    rank: usize,
    values: [usize; MAX_RANK],
}

impl Extents {
    /// Copies `extents`, or gives `None` if there are more than [`MAX_RANK`].
    #[inline]
    pub const fn new(extents: &[usize]) -> Option<Self> {
        if extents.len() > MAX_RANK {
            return None;
        }
        let mut values = [0; MAX_RANK];
        values.split_at_mut(extents.len()).0.copy_from_slice(extents);
        Some(Self { rank: extents.len(), values })
    }

    /// Asks `extent` for each of `rank` axes.
    ///
    /// # Panics
    ///
    /// If `rank` is above [`MAX_RANK`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_fn(rank: usize, mut extent: impl FnMut(usize) -> usize) -> Self {
        assert!(rank <= MAX_RANK, "a tensor has at most 8 axes");
        let mut values = [0; MAX_RANK];
        each_axis!(axis < rank => values[axis] = extent(axis));
        Self { rank, values }
    }

    #[inline(always)]
    pub(crate) const fn from_array(rank: usize, values: [usize; MAX_RANK]) -> Self {
        Self { rank, values }
    }

    /// The arguments of `from_array`.
    #[inline(always)]
    pub(crate) const fn into_parts(self) -> (usize, [usize; MAX_RANK]) {
        (self.rank, self.values)
    }

    /// The extents, outermost first.
    #[inline(always)]
    pub const fn as_slice(&self) -> &[usize] {
        self.values.split_at(self.rank).0
    }

    /// The number of elements, or `None` if the non-zero extents multiply to more than `isize::MAX`.
    ///
    /// An empty shape is held to the limit too, so that no product of some of its extents overflows.
    #[inline]
    pub const fn count(&self) -> Option<usize> {
        let (mut product, mut empty, mut axis) = (1usize, false, 0);
        while axis < self.rank {
            match self.values[axis] {
                0 => empty = true,
                extent => product = product.saturating_mul(extent),
            }
            axis += 1;
        }
        if product > isize::MAX as usize { None } else { Some(if empty { 0 } else { product }) }
    }
}

impl Deref for Extents {
    type Target = [usize];

    #[inline(always)]
    fn deref(&self) -> &[usize] {
        self.as_slice()
    }
}

impl DerefMut for Extents {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.values[..self.rank]
    }
}

impl PartialEq for Extents {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn eq(&self, other: &Self) -> bool {
        let mut same = self.rank == other.rank;
        each_axis!(axis < self.rank => same &= self.values[axis] == other.values[axis]);
        same
    }
}

impl Hash for Extents {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_slice().hash(state);
    }
}

impl<const N: usize> PartialEq<[usize; N]> for Extents {
    fn eq(&self, other: &[usize; N]) -> bool {
        self.as_slice() == other
    }
}

impl fmt::Debug for Extents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.as_slice())
    }
}

impl fmt::Display for Extents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
