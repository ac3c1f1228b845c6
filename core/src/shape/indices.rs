//! Counting through a shape.

use core::iter::FusedIterator;

use super::Shape;

/// The indices of a shape, in row-major order. See [`Shape::indices`].
#[derive(Clone, Debug)]
pub struct Indices<S: Shape> {
    shape: S,
    next: Option<S::Index>,
}

impl<S: Shape> Indices<S> {
    pub(super) fn new(shape: S) -> Self {
        Self { shape, next: (!shape.extents().contains(&0)).then(S::Index::default) }
    }
}

impl<S: Shape> Iterator for Indices<S> {
    type Item = S::Index;

    #[inline]
    fn next(&mut self) -> Option<S::Index> {
        let (index, extents) = (self.next.take()?, self.shape.values());
        let mut next = index;
        for (axis, at) in next.as_mut().iter_mut().enumerate().rev() {
            *at += 1;
            if *at < extents[axis] {
                self.next = Some(next);
                break;
            }
            *at = 0;
        }
        Some(index)
    }
}

impl<S: Shape> FusedIterator for Indices<S> {}
