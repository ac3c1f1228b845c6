//! Work that may turn out wrong after it was queued, and leave the GPU usable.
//!
//! What such work writes carries a [`Doubt`], and so does all that is computed from it. A value
//! leaves the library only once its doubts are confirmed.

use std::sync::Arc;

use smallvec::SmallVec;
use tenspan::Result;

/// A source of such work. Its steps are numbered, and a step is right only if the earlier ones are.
pub(crate) trait Fallible: Send + Sync {
    /// Whether this step is already known to be right. It takes no lock.
    fn is_confirmed(&self, step: u64) -> bool;
    /// Blocks until it is known whether this step is right, and gives the error if it is not.
    fn confirm(&self, op: &'static str, step: u64) -> Result<()>;
}

/// A step on which a value depends.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub source: Arc<dyn Fallible>,
    pub step: u64,
}

/// The latest step of each source on which an allocation depends.
#[derive(Clone, Default)]
pub(crate) struct Doubts(SmallVec<[Doubt; 1]>);

impl Doubts {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, new: &Doubt) {
        match self.0.iter_mut().find(|it| Arc::ptr_eq(&it.source, &new.source)) {
            Some(known) => known.step = known.step.max(new.step),
            None => self.0.push(new.clone()),
        }
    }

    pub fn add_all(&mut self, others: &Self) {
        others.0.iter().for_each(|doubt| self.add(doubt));
    }

    /// Forgets those that are known to be right, and gives the rest.
    #[inline]
    pub fn open(&mut self) -> &Self {
        self.0.retain(|it| !it.source.is_confirmed(it.step));
        self
    }

    #[inline]
    pub fn confirm(&self, op: &'static str) -> Result<()> {
        self.0.iter().try_for_each(|it| it.source.confirm(op, it.step))
    }
}

#[cfg(test)]
mod tests {
    use tenspan::Error;

    use super::*;

    /// Right up to this step.
    struct Until(u64);

    impl Fallible for Until {
        fn is_confirmed(&self, step: u64) -> bool {
            step <= self.0
        }

        fn confirm(&self, op: &'static str, step: u64) -> Result<()> {
            if self.is_confirmed(step) { Ok(()) } else { Err(Error::NoParts { op }) }
        }
    }

    #[test]
    fn the_latest_step_of_each_source_is_kept_until_it_is_confirmed() {
        let (a, b): (Arc<dyn Fallible>, Arc<dyn Fallible>) =
            (Arc::new(Until(3)), Arc::new(Until(9)));
        let mut doubts = Doubts::default();
        for (source, step) in [(&a, 2), (&b, 9)] {
            doubts.add(&Doubt { source: source.clone(), step });
        }
        assert!(doubts.confirm("read").is_ok() && doubts.clone().open().is_empty());
        for step in [4, 1] {
            doubts.add(&Doubt { source: a.clone(), step });
        }
        assert!(matches!(doubts.open().0[..], [Doubt { step: 4, .. }]));
        assert!(matches!(doubts.confirm("read"), Err(Error::NoParts { op: "read" })));
    }
}
