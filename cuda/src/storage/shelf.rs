//! A list that only grows, so that reading takes no lock.

use std::iter::successors;
use std::sync::OnceLock;

pub(crate) struct Shelf<T>(OnceLock<Box<(T, Self)>>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Shelf<T> {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        successors(self.0.get(), |node| node.1.0.get()).map(|node| &node.0)
    }

    /// The first value that `pick` takes, or else a new one from `make`, which it must take.
    #[inline]
    pub fn find_or_add<'a, R>(
        &'a self,
        pick: impl Fn(&'a T) -> Option<R>,
        make: impl Fn() -> T,
    ) -> R {
        let mut rest = self;
        loop {
            let node = rest.0.get_or_init(|| Box::new((make(), Self::default())));
            match pick(&node.0) {
                Some(found) => return found,
                None => rest = &node.1,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_add_the_same_values_leave_each_once() {
        let shelf = Shelf::default();
        let add = |key: u32| shelf.find_or_add(|it| (*it == key).then_some(*it), || key);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..100).for_each(|key| assert_eq!(add(key), key)));
            }
        });
        assert!(shelf.iter().copied().eq(0..100));
    }
}
