//! Finding the allocator for a place.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use tenspan::{Place, Result};

use super::Allocator;
use crate::error::CudaError;

/// A map from [`Place`] to allocator.
///
/// ```
/// use std::sync::Arc;
/// use tenspan::Place;
/// use tenspan_cuda::alloc::{Arena, Direct, Registry};
///
/// const REQUESTS: Place = Place::HOST.named("requests", 0);
/// let mut registry = Registry::new();
/// registry.insert(REQUESTS, Arc::new(Arena::new(Direct::host())))?;
/// assert!(registry.get(Place::HOST).is_none() && registry.find(Place::HOST).is_some());
/// # Ok::<(), tenspan::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Registry(BTreeMap<Place, Arc<dyn Allocator>>);

impl Registry {
    /// An empty registry.
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Files `allocator` under `place`, and returns the one that was there. It is an error if the
    /// allocator gives other memory than the place names.
    pub fn insert(
        &mut self,
        place: Place,
        allocator: Arc<dyn Allocator>,
    ) -> Result<Option<Arc<dyn Allocator>>> {
        let actual = allocator.place();
        if !place.same_memory(actual) {
            return Err(CudaError::WrongPlace { op: "insert", expected: place, actual }.into());
        }
        Ok(self.0.insert(place, allocator))
    }

    /// The allocator under exactly this place.
    pub fn get(&self, place: Place) -> Option<Arc<dyn Allocator>> {
        self.0.get(&place).cloned()
    }

    /// The allocator under this place, or else the first that gives the same memory.
    pub fn find(&self, place: Place) -> Option<Arc<dyn Allocator>> {
        let same = || self.iter().find(|it| it.0.same_memory(place)).map(|it| it.1.clone());
        self.get(place).or_else(same)
    }

    /// Takes out the allocator under exactly this place. Its tensors keep it alive.
    pub fn remove(&mut self, place: Place) -> Option<Arc<dyn Allocator>> {
        self.0.remove(&place)
    }

    /// The entries, in the order of their places.
    pub fn iter(&self) -> impl Iterator<Item = (Place, &Arc<dyn Allocator>)> {
        self.0.iter().map(|(place, allocator)| (*place, allocator))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
