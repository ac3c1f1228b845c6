//! Vectors whose size an input decides. `Vec`'s own methods end the process if there is no room.

use alloc::vec::Vec;

use crate::{Error, Host, Memory, Result};

/// Makes room for exactly `more` elements.
fn reserve<T>(op: &'static str, vec: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = vec.len().saturating_add(more).saturating_mul(size_of::<T>());
    vec.try_reserve_exact(more).map_err(|_| Error::OutOfMemory { op, memory: Host::NAME, bytes })
}

pub(crate) fn with_capacity<T>(op: &'static str, capacity: usize) -> Result<Vec<T>> {
    let mut vec = Vec::new();
    reserve(op, &mut vec, capacity).map(|()| vec)
}

pub(crate) fn copied<T: Copy>(op: &'static str, elements: &[T]) -> Result<Vec<T>> {
    let mut vec = with_capacity(op, elements.len())?;
    vec.extend_from_slice(elements);
    Ok(vec)
}

pub(crate) fn collect<T>(op: &'static str, elements: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let (least, most) = elements.size_hint();
    let mut vec = with_capacity(op, least)?;
    if most == Some(least) {
        vec.extend(elements);
        return Ok(vec);
    }
    for element in elements {
        if vec.len() == vec.capacity() {
            let more = vec.len().max(4);
            reserve(op, &mut vec, more)?;
        }
        vec.push(element);
    }
    Ok(vec)
}

/// For the calls that return no `Result`: a panic at the caller's line, which names the size.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => error.raise(),
    }
}
