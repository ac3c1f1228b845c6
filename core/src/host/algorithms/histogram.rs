//! Counting integers.

use core::mem::MaybeUninit;

use super::{check_indices, room, slice};
use crate::program::Request;
use crate::{Integer, Result};

pub unsafe fn run<I: Integer>(request: &Request<'_, ()>) -> Result<()> {
    let (source, target) = (&request.sources[0], &request.targets[0]);
    let (len, bins) = (source.extents[1], target.extents[1]);
    // SAFETY: both are packed, with `I` and `i64`, and the counts are zeroed before they are read.
    let (values, counts) = unsafe {
        check_indices::<I>(request, bins)?;
        let counts = room::<i64>(target);
        counts.fill(MaybeUninit::new(0));
        (slice::<I>(source), counts.assume_init_mut())
    };
    for (values, counts) in values.chunks(len.max(1)).zip(counts.chunks_mut(bins.max(1))) {
        values.iter().for_each(|value| counts[value.cast::<u64>() as usize] += 1);
    }
    Ok(())
}
