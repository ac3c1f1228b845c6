//! Times the cases that are no formula. Sorts are held against the standard library's.

use std::hint::black_box;

use anyhow::Result;
use tenspan::{Host, Number};
use tenspan_benches::algorithms::Workload;
use tenspan_benches::{Algorithm, Case, Op};

use crate::{Clock, Timing, take_turns};

/// The fastest ways that the standard library has to sort packed rows.
fn standard_sort<T: Number>(values: &[T], len: usize, sorted: &mut [T], positions: &mut [i64]) {
    let order = |a: &T, b: &T| a.partial_cmp(b).expect("a case has no NaN");
    if positions.is_empty() {
        sorted.copy_from_slice(values);
        return sorted.chunks_mut(len).for_each(|row| row.sort_unstable_by(order));
    }
    let mut pairs = Vec::with_capacity(len);
    for (row, positions) in values.chunks(len).zip(positions.chunks_mut(len)) {
        pairs.clear();
        pairs.extend(row.iter().copied().zip(0u32..));
        pairs.sort_by(|a, b| order(&a.0, &b.0));
        positions.iter_mut().zip(&pairs).for_each(|(to, pair)| *to = pair.1.into());
    }
}

pub fn race<T: Number>(case: &Case, clock: Clock) -> Result<Timing> {
    let mut workload = Workload::<T, Host>::new(&Host, case)?;
    let mut outcome = Ok(());
    let heap_bytes = allocation_counter::measure(|| outcome = workload.run()).bytes_total;
    let (bytes, correct) = (workload.bytes(), outcome.and_then(|()| workload.is_correct())?);

    let (values, last) = (workload.values.clone(), case.shape.len() - 1);
    let is_packed = case.view_shape() == case.shape
        && case.view_strides().is_sorted_by(|a, b| a >= b && *b > 0);
    let (mut sorted, mut positions) = match case.op {
        Op::Run(Algorithm::Sort(axis)) if is_packed && axis == last => (values.clone(), vec![]),
        Op::Run(Algorithm::Argsort(axis)) if is_packed && axis == last => {
            (vec![], vec![0; values.len()])
        }
        _ => (vec![], vec![]),
    };
    let contenders = if sorted.is_empty() && positions.is_empty() { 1 } else { 2 };
    let (times, copy) = take_turns(clock, contenders, &mut |contender| match contender {
        0 => workload.run().expect("it has run before"),
        _ => standard_sort(
            &values,
            case.shape[last],
            black_box(&mut sorted),
            black_box(&mut positions),
        ),
    });
    let best_peer = times.get(1).map(|&seconds| (seconds, "std"));
    Ok(Timing { seconds: times[0], bytes, correct, heap_bytes, copy, best_peer })
}
