//! Choosing by a mask.

use core::mem::MaybeUninit;

use super::{room, slice};
use crate::program::Request;
use crate::{Element, Mask, Result};

/// Fills `to` with the first of the `items` that `mask` chooses, of which there are enough.
#[inline(always)]
fn choose<T>(mask: &[Mask], items: impl Iterator<Item = T>, to: &mut [MaybeUninit<T>]) {
    let mut next = 0;
    // Each item is written, and kept only if it is chosen, so that no branch depends on the mask.
    for (chosen, item) in mask.iter().zip(items) {
        let Some(place) = to.get_mut(next) else { break };
        place.write(item);
        next += usize::from(chosen.get());
    }
}

pub unsafe fn run<T: Element>(request: &Request<'_, ()>) -> Result<()> {
    let [target, count] = request.targets else { unreachable!() };
    // SAFETY: all are packed. The target holds the values' type, or with no values `i64`.
    unsafe {
        let mask = slice::<Mask>(&request.sources[0]);
        let in_part =
            |part: &[Mask]| part.iter().fold(0u8, |sum, it| sum.wrapping_add(it.get().into()));
        let total: usize = mask.chunks(128).map(|part| usize::from(in_part(part))).sum();
        count.address.cast::<i64>().write(total as i64);
        let len = total.min(target.count());
        match request.sources.get(1) {
            Some(values) => {
                choose(mask, slice::<T>(values).iter().copied(), &mut room(target)[..len])
            }
            None => choose(mask, 0..i64::MAX, &mut room(target)[..len]),
        }
    }
    Ok(())
}
