//! A set of a program's values that needs no heap.

use super::{Id, MAX_VALUES};

/// Some of a program's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueSet([u64; MAX_VALUES / 64]);

impl ValueSet {
    /// Whether `id` is one of them.
    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.0[id.index() / 64] >> (id.index() % 64) & 1 == 1
    }

    /// Adds `id`, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, id: Id) -> bool {
        let is_new = !self.contains(id);
        self.0[id.index() / 64] |= 1 << (id.index() % 64);
        is_new
    }

    /// Removes the lowest value.
    pub fn take_first(&mut self) -> Option<Id> {
        let id = self.iter().next()?;
        self.0[id.index() / 64] &= !(1 << (id.index() % 64));
        Some(id)
    }

    /// The values in the order in which they can be computed.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Id> + '_ {
        let (mut word, mut bits) = (0, self.0[0]);
        core::iter::from_fn(move || {
            while bits == 0 {
                word += 1;
                bits = *self.0.get(word)?;
            }
            let bit = bits.trailing_zeros();
            bits &= bits - 1;
            Some(Id(64 * word as u16 + bit as u16))
        })
    }
}

impl FromIterator<Id> for ValueSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Id>>(ids: I) -> Self {
        let mut set = Self::default();
        for id in ids {
            set.insert(id);
        }
        set
    }
}
