//! An arena's free ranges, each with the stream that may still be using it.
//!
//! Range-allocator crates merge all neighbours, which would lose that stream.

use std::ops::Range;

use crate::driver::DriverResult;
use crate::stream::{Mark, Timeline};

struct Gap<S> {
    range: Range<usize>,
    /// The first address of the upstream block. A request never crosses two of those.
    chunk: usize,
    /// What has to finish before the range is used again.
    mark: Option<Mark<S>>,
}

impl<S: Timeline> Gap<S> {
    #[inline]
    fn touches(&self, next: &Self) -> bool {
        self.range.end == next.range.start && self.chunk == next.chunk
    }

    #[inline]
    fn stream(&self) -> Option<&S> {
        self.mark.as_ref().map(|mark| &mark.stream)
    }

    #[inline]
    fn is_ready_for(&self, stream: Option<&S>) -> bool {
        self.stream() == stream || self.mark.as_ref().is_none_or(|mark| !mark.is_pending())
    }
}

/// Free ranges in address order.
pub(super) struct FreeList<S>(Vec<Gap<S>>);

impl<S: Timeline> FreeList<S> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Adds a range that the work now in `stream` may still use.
    #[inline]
    pub fn insert(&mut self, range: Range<usize>, chunk: usize, stream: Option<&S>) {
        let at = self.0.partition_point(|gap| gap.range.start < range.start);
        let joins = |gap: &Gap<S>| gap.chunk == chunk && gap.stream() == stream;
        let before = self.0[..at].last().is_some_and(|it| it.range.end == range.start && joins(it));
        let after = self.0.get(at).is_some_and(|it| it.range.start == range.end && joins(it));
        let merged = if before {
            self.0[at - 1].range.end = if after { self.0.remove(at).range.end } else { range.end };
            &mut self.0[at - 1]
        } else if after {
            self.0[at].range.start = range.start;
            &mut self.0[at]
        } else {
            return self.0.insert(at, Gap { range, chunk, mark: stream.map(Mark::now) });
        };
        if let Some(mark) = &mut merged.mark {
            mark.renew();
        }
    }

    /// Takes the best fit among the ranges that `stream` can use without a wait.
    #[inline]
    pub fn take_ready(&mut self, bytes: usize, stream: Option<&S>) -> Option<usize> {
        let first = self.best_fit(bytes, |gap| gap.is_ready_for(stream))?;
        Some(self.cut(first, bytes))
    }

    /// Takes the best fit among all ranges, and makes `stream` wait for its earlier users.
    pub fn take_after_wait(&mut self, bytes: usize, stream: &S) -> DriverResult<Option<usize>> {
        let Some(first) = self.best_fit(bytes, |_| true) else { return Ok(None) };
        self.marks_of(first, bytes).try_for_each(|mark| mark.precede(Some(stream)))?;
        Ok(Some(self.cut(first, bytes)))
    }

    /// What the host must wait for to use the best fit among all ranges.
    pub fn obstacles(&self, bytes: usize) -> Option<Vec<Mark<S>>> {
        Some(self.marks_of(self.best_fit(bytes, |_| true)?, bytes).cloned().collect())
    }

    /// What the host must wait for to use every range.
    pub fn pending(&self) -> Vec<Mark<S>> {
        let marks = self.0.iter().filter_map(|gap| gap.mark.as_ref());
        marks.filter(|mark| mark.is_pending()).cloned().collect()
    }

    /// The free bytes that `stream` cannot use without a wait.
    pub fn busy_bytes(&self, stream: Option<&S>) -> usize {
        self.0.iter().filter(|gap| !gap.is_ready_for(stream)).map(|gap| gap.range.len()).sum()
    }

    /// Asks the streams how far they are, forgets what has finished, and merges what is then alike.
    pub fn settle(&mut self) {
        let mut asked = Vec::new();
        for gap in &mut self.0 {
            let Some(mark) = &gap.mark else { continue };
            if mark.is_pending() && !asked.contains(&mark.stream) {
                // A stream that fails to answer counts as busy.
                let _ = mark.stream.poll();
                asked.push(mark.stream.clone());
            }
            gap.mark.take_if(|mark| !mark.is_pending());
        }
        self.0.dedup_by(|next, gap| {
            let joins = gap.touches(next) && gap.mark.is_none() && next.mark.is_none();
            if joins {
                gap.range.end = next.range.end;
            }
            joins
        });
    }

    /// Takes exactly `range` if, since the last [`Self::settle`], all of it is free and idle.
    pub fn take_idle(&mut self, range: Range<usize>) -> bool {
        let found = self.0.iter().position(|gap| gap.range == range && gap.mark.is_none());
        found.map(|at| self.0.remove(at)).is_some()
    }

    /// The first gap of the shortest run of usable neighbours that holds `bytes`.
    #[inline]
    fn best_fit(&self, bytes: usize, usable: impl Fn(&Gap<S>) -> bool) -> Option<usize> {
        let (mut best, mut shortest, mut next) = (None, usize::MAX, 0);
        while next < self.0.len() && shortest != bytes {
            let (first, mut length) = (next, 0);
            while let Some(gap) = self.0.get(next)
                && (next == first || self.0[next - 1].touches(gap))
                && usable(gap)
            {
                length += gap.range.len();
                next += 1;
            }
            if (bytes..shortest).contains(&length) {
                (best, shortest) = (Some(first), length);
            }
            next = next.max(first + 1);
        }
        best
    }

    fn marks_of(&self, first: usize, bytes: usize) -> impl Iterator<Item = &Mark<S>> {
        let end = self.0[first].range.start + bytes;
        let gaps = self.0[first..].iter().take_while(move |gap| gap.range.start < end);
        gaps.filter_map(|gap| gap.mark.as_ref())
    }

    #[inline]
    fn cut(&mut self, first: usize, bytes: usize) -> usize {
        let start = self.0[first].range.start;
        let end = start + bytes;
        let whole = self.0[first..].iter().take_while(|gap| gap.range.end <= end).count();
        self.0.drain(first..first + whole);
        if let Some(rest) = self.0.get_mut(first) {
            rest.range.start = rest.range.start.max(end);
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stream::model::{Machine, Work};

    #[test]
    fn the_shortest_run_that_fits_is_taken_and_neighbours_merge() {
        let mut list = FreeList::<crate::stream::model::Model>::new();
        for range in [0..50, 60..80, 90..120] {
            list.insert(range, 0, None);
        }
        assert_eq!(list.take_ready(25, None), Some(90));
        assert_eq!(list.take_ready(51, None), None);
        list.insert(50..60, 0, None);
        assert_eq!(list.take_ready(80, None), Some(0));
    }

    #[test]
    fn a_request_never_crosses_two_chunks() {
        let mut list = FreeList::<crate::stream::model::Model>::new();
        list.insert(0..10, 0, None);
        list.insert(10..20, 10, None);
        list.settle();
        assert_eq!(list.take_ready(11, None), None);
    }

    #[test]
    fn a_stream_reuses_its_own_ranges_with_no_wait_and_others_must_wait() {
        let machine = Machine::new(2);
        let [a, b] = [0, 1].map(|index| machine.stream(index));
        let mut list = FreeList::new();
        list.insert(0..10, 0, Some(&a));
        assert_eq!(list.take_ready(10, Some(&b)), None);
        assert_eq!(list.take_ready(10, None), None);
        assert_eq!(list.take_ready(5, Some(&a)), Some(0));
        assert_eq!(machine.waits(), 0);
        assert_eq!(list.take_after_wait(5, &b), Ok(Some(5)));
        assert_eq!(machine.waits(), 1);
    }

    #[test]
    fn every_byte_is_reused_only_after_its_earlier_work() {
        const BYTES: usize = 64;
        let mut random = fastrand::Rng::with_seed(5);
        let (machine, mut list) = (Machine::new(4), FreeList::new());
        list.insert(0..BYTES, 0, None);
        let mut last: [Option<Work>; BYTES] = [None; BYTES];
        let (mut live, mut taken) = (Vec::<(Range<usize>, _)>::new(), [false; BYTES]);
        for _ in 0..20_000 {
            let (stream, bytes) = (machine.stream(random.usize(..4)), random.usize(1..12));
            let start = match random.u8(..10) {
                0..3 => list.take_ready(bytes, Some(&stream)),
                3..5 => list.take_after_wait(bytes, &stream).unwrap(),
                5 if random.bool() => {
                    stream.finish().unwrap();
                    list.settle();
                    None
                }
                _ if live.is_empty() => None,
                _ => {
                    let (range, owner) = live.swap_remove(random.usize(..live.len()));
                    taken[range.clone()].fill(false);
                    list.insert(range, 0, Some(&owner));
                    None
                }
            };
            let Some(start) = start else { continue };
            for byte in start..start + bytes {
                assert!(!std::mem::replace(&mut taken[byte], true), "byte {byte} is given twice");
                assert!(last[byte].is_none_or(|work| stream.comes_after(work)));
            }
            last[start..start + bytes].fill(Some(stream.enqueue()));
            live.push((start..start + bytes, stream));
        }
        live.into_iter().for_each(|(range, owner)| list.insert(range, 0, Some(&owner)));
        list.pending().iter().for_each(|mark| mark.precede(None).unwrap());
        list.settle();
        assert!(list.take_idle(0..BYTES));
    }
}
