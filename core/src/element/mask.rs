//! The truth value that tensors hold.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};

/// A one-byte truth value in which any non-zero byte is true.
///
/// `bool` is no element, because a kernel or a file can hold bytes other than 0 and 1.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Mask(u8);

impl Mask {
    /// False, stored as 0.
    pub const FALSE: Self = Self(0);
    /// True, stored as 1.
    pub const TRUE: Self = Self(1);

    /// The truth value.
    #[inline]
    pub const fn get(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Mask {
    #[inline]
    fn from(value: bool) -> Self {
        Self(u8::from(value))
    }
}

impl From<Mask> for bool {
    #[inline]
    fn from(mask: Mask) -> Self {
        mask.get()
    }
}

impl PartialEq for Mask {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Eq for Mask {}

impl PartialOrd for Mask {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Mask {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.get())
    }
}

impl Hash for Mask {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.get().hash(state);
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.get(), f)
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.get(), f)
    }
}
