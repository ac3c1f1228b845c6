//! An arena's free ranges, each with the stream that may still be using it.
//!
//! Range-allocator crates merge all neighbours, which would lose that stream.

use std::cell::Cell;
use std::ops::Range;

use crate::driver::DriverResult;
use crate::stream::{Mark, Timeline};

const UNSETTLED_GAPS: usize = 64;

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

/// A binary search that first tries its last answer, since a block is mostly freed where it was cut.
#[derive(Default)]
struct Cursor(Cell<usize>);

impl Cursor {
    /// The position of the first entry that is not `below`.
    #[inline]
    fn seek<T>(&self, sorted: &[T], below: impl Fn(&T) -> bool) -> usize {
        let fits = |(before, after): (&[T], &[T])| {
            before.last().is_none_or(&below) && !after.first().is_some_and(&below)
        };
        if !sorted.split_at_checked(self.0.get()).is_some_and(fits) {
            self.0.set(sorted.partition_point(&below));
        }
        self.0.get()
    }
}

/// The length and start of each gap, in that order.
#[derive(Default)]
struct Sizes(Vec<(usize, usize)>, Cursor);

impl Sizes {
    #[inline]
    fn find(&self, range: &Range<usize>) -> usize {
        self.1.seek(&self.0, |&entry| entry < (range.len(), range.start))
    }

    #[inline]
    fn add(&mut self, range: &Range<usize>) {
        self.0.insert(self.find(range), (range.len(), range.start));
    }

    #[inline]
    fn remove(&mut self, range: &Range<usize>) {
        self.0.remove(self.find(range));
    }
}

pub(super) struct FreeList<S> {
    /// In address order.
    gaps: Vec<Gap<S>>,
    cursor: Cursor,
    sizes: Sizes,
    /// The number of gaps after the last [`Self::settle`].
    settled: usize,
}

impl<S: Timeline> FreeList<S> {
    pub fn new() -> Self {
        Self { gaps: Vec::new(), cursor: Cursor::default(), sizes: Sizes::default(), settled: 0 }
    }

    /// Adds a range that the work now in `stream` may still use.
    #[inline]
    pub fn insert(&mut self, mut range: Range<usize>, chunk: usize, stream: Option<&S>) {
        let Self { gaps, cursor, sizes, .. } = self;
        let at = cursor.seek(gaps, |gap| gap.range.start < range.start);
        let joins = |gap: &Gap<S>| gap.chunk == chunk && gap.stream() == stream;
        let before = gaps[..at].last().is_some_and(|it| it.range.end == range.start && joins(it));
        let after = gaps.get(at).is_some_and(|it| it.range.start == range.end && joins(it));
        if !before && !after {
            sizes.add(&range);
            gaps.insert(at, Gap { range, chunk, mark: stream.map(Mark::now) });
            // Each mark keeps its stream alive, so they may not pile up.
            if gaps.len() > 2 * self.settled + UNSETTLED_GAPS {
                self.settle();
            }
            return;
        }
        if before && after {
            sizes.remove(&gaps[at].range);
            range.end = gaps.remove(at).range.end;
        }
        let merged = &mut gaps[at - usize::from(before)];
        sizes.remove(&merged.range);
        merged.range = merged.range.start.min(range.start)..merged.range.end.max(range.end);
        sizes.add(&merged.range);
        if let Some(mark) = &mut merged.mark {
            mark.renew();
        }
    }

    /// Takes the best fit among the ranges that `stream` can use without a wait, in the chunks that
    /// are `allowed`. Only if no gap is large enough does it search for neighbours that are together.
    #[inline]
    pub fn take_ready(
        &mut self,
        bytes: usize,
        stream: Option<&S>,
        allowed: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let usable = |gap: &Gap<S>| gap.is_ready_for(stream) && allowed(gap.chunk);
        let large = self.sizes.0[self.sizes.find(&(0..bytes))..].iter();
        let first = (large.map(|it| self.cursor.seek(&self.gaps, |gap| gap.range.start < it.1)))
            .find(|&at| usable(&self.gaps[at]))
            .or_else(|| self.best_fit(bytes, usable))?;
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
        let marks = self.gaps.iter().filter_map(|gap| gap.mark.as_ref());
        marks.filter(|mark| mark.is_pending()).cloned().collect()
    }

    /// The free bytes that `stream` cannot use without a wait.
    pub fn busy_bytes(&self, stream: Option<&S>) -> usize {
        self.gaps.iter().filter(|gap| !gap.is_ready_for(stream)).map(|gap| gap.range.len()).sum()
    }

    /// Asks the streams how far they are, forgets what has finished, and merges what is then alike.
    pub fn settle(&mut self) {
        let mut asked = Vec::new();
        for gap in &mut self.gaps {
            let Some(mark) = &gap.mark else { continue };
            if mark.is_pending() && !asked.contains(&mark.stream) {
                // A stream that fails to answer counts as busy.
                let _ = mark.stream.poll();
                asked.push(mark.stream.clone());
            }
            gap.mark.take_if(|mark| !mark.is_pending());
        }
        self.gaps.dedup_by(|next, gap| {
            let joins = gap.touches(next) && gap.mark.is_none() && next.mark.is_none();
            if joins {
                gap.range.end = next.range.end;
            }
            joins
        });
        self.sizes.0.clear();
        self.sizes.0.extend(self.gaps.iter().map(|gap| (gap.range.len(), gap.range.start)));
        self.sizes.0.sort_unstable();
        self.settled = self.gaps.len();
    }

    /// Takes exactly `range` if, since the last [`Self::settle`], all of it is free and idle.
    pub fn take_idle(&mut self, range: Range<usize>) -> bool {
        let at = self.cursor.seek(&self.gaps, |gap| gap.range.start < range.start);
        let idle = self.gaps.get(at).is_some_and(|gap| gap.range == range && gap.mark.is_none());
        idle.then(|| self.cut(at, range.len())).is_some()
    }

    /// The first gap of the shortest run of usable neighbours that holds `bytes`.
    fn best_fit(&self, bytes: usize, usable: impl Fn(&Gap<S>) -> bool) -> Option<usize> {
        let (mut best, mut shortest, mut next) = (None, usize::MAX, 0);
        while next < self.gaps.len() && shortest != bytes {
            let (first, mut length) = (next, 0);
            while let Some(gap) = self.gaps.get(next)
                && (next == first || self.gaps[next - 1].touches(gap))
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
        let end = self.gaps[first].range.start + bytes;
        let gaps = self.gaps[first..].iter().take_while(move |gap| gap.range.start < end);
        gaps.filter_map(|gap| gap.mark.as_ref())
    }

    #[inline]
    fn cut(&mut self, first: usize, bytes: usize) -> usize {
        let start = self.gaps[first].range.start;
        let end = start + bytes;
        let whole = self.gaps[first..].iter().take_while(|gap| gap.range.end <= end).count();
        self.gaps.drain(first..first + whole).for_each(|gap| self.sizes.remove(&gap.range));
        if let Some(rest) = self.gaps.get_mut(first).filter(|rest| rest.range.start < end) {
            self.sizes.remove(&rest.range);
            rest.range.start = end;
            self.sizes.add(&rest.range);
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
        assert_eq!(list.take_ready(25, None, |_| true), Some(90));
        assert_eq!(list.take_ready(51, None, |_| true), None);
        list.insert(50..60, 0, None);
        assert_eq!(list.take_ready(80, None, |_| true), Some(0));
    }

    #[test]
    fn a_request_never_crosses_two_chunks() {
        let mut list = FreeList::<crate::stream::model::Model>::new();
        list.insert(0..10, 0, None);
        list.insert(10..20, 10, None);
        list.settle();
        assert_eq!(list.take_ready(11, None, |_| true), None);
    }

    #[test]
    fn a_stream_reuses_its_own_ranges_with_no_wait_and_others_must_wait() {
        let machine = Machine::new(2);
        let [a, b] = [0, 1].map(|index| machine.stream(index));
        let mut list = FreeList::new();
        list.insert(0..10, 0, Some(&a));
        assert_eq!(list.take_ready(10, Some(&b), |_| true), None);
        assert_eq!(list.take_ready(10, None, |_| true), None);
        assert_eq!(list.take_ready(5, Some(&a), |_| true), Some(0));
        assert_eq!(machine.waits(), 0);
        assert_eq!(list.take_after_wait(5, &b), Ok(Some(5)));
        assert_eq!(machine.waits(), 1);
    }

    #[test]
    fn streams_that_nobody_waits_for_do_not_pile_up() {
        let (machine, mut list) = (Machine::new(300), FreeList::new());
        machine.keep_up();
        for index in 0..300 {
            list.insert(index..index + 1, 0, Some(&machine.stream(index)));
            assert!(list.gaps.len() <= UNSETTLED_GAPS + 2);
        }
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
                0..3 => list.take_ready(bytes, Some(&stream), |_| true),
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
            let mut sizes =
                Vec::from_iter(list.gaps.iter().map(|it| (it.range.len(), it.range.start)));
            sizes.sort_unstable();
            assert_eq!(sizes, list.sizes.0);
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
