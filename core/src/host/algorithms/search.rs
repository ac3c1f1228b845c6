//! Binary search in sorted rows.

use super::{room, slice, sort_key};
use crate::program::{Algorithm, Request};
use crate::{Result, Scalar};

pub unsafe fn run<T: Scalar>(request: &Request<'_, ()>) -> Result<()> {
    let (Algorithm::Search { is_after }, [sorted, values]) = (request.algorithm, request.sources)
    else {
        unreachable!()
    };
    let (len, count, key) = (sorted.extents[1], values.extents[1], sort_key::<T, false>);
    // SAFETY: all are packed, and hold `T` but for the target.
    let (sorted, values, results) =
        unsafe { (slice::<T>(sorted), slice::<T>(values), room::<i64>(&request.targets[0])) };
    for (row, (values, results)) in values.chunks(count).zip(results.chunks_mut(count)).enumerate()
    {
        let sorted = &sorted[row * len..][..len];
        for (&value, result) in values.iter().zip(results) {
            let value = key(value);
            let is_before = |&item: &T| (key(item) < value) | (is_after & (key(item) == value));
            result.write(sorted.partition_point(is_before) as i64);
        }
    }
    Ok(())
}
