//! The form in which an error holds a shape.

use core::fmt;
use core::ops::Deref;

use crate::shape::Extents;

/// The [`Extents`] in an [`Error`](super::Error). It dereferences to them, and `into` makes one.
///
/// With the feature `alloc` they are boxed, which keeps each `Result` small.
///
/// ```
/// use tenspan::{Error, View};
///
/// let Err(Error::Length { shape, .. }) = View::new(&[0u8; 5], (2, 3)) else { panic!() };
/// assert_eq!(*shape, [2, 3]);
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct ErrorExtents(
    #[cfg(feature = "alloc")] alloc::boxed::Box<Extents>,
    #[cfg(not(feature = "alloc"))] Extents,
);

impl From<Extents> for ErrorExtents {
    #[cfg(feature = "alloc")]
    #[cold]
    fn from(extents: Extents) -> Self {
        Self(extents.into())
    }

    #[cfg(not(feature = "alloc"))]
    #[inline(always)]
    fn from(extents: Extents) -> Self {
        Self(extents)
    }
}

impl Deref for ErrorExtents {
    type Target = Extents;

    fn deref(&self) -> &Extents {
        &self.0
    }
}

impl fmt::Debug for ErrorExtents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for ErrorExtents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
