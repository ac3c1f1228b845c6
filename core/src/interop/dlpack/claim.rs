//! The addresses that live imports cover. The borrow checker cannot see that two imports are one
//! buffer, so its rule is applied here: any number of readers, or one writer.

use core::ops::Range;
use std::collections::BTreeMap;
use std::format;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// What is read, and what is written. Host and device memory share one address space.
fn live() -> MutexGuard<'static, [Ranges; 2]> {
    static LIVE: Mutex<[Ranges; 2]> = Mutex::new([Ranges::new(), Ranges::new()]);
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Claim {
    range: Range<usize>,
    writes: bool,
}

impl Claim {
    pub fn new(op: &'static str, range: Range<usize>, writes: bool) -> Result<Self> {
        let [read, written] = &mut *live();
        let clash = written.overlap(&range).or_else(|| writes.then(|| read.overlap(&range))?);
        if let Some(other) = clash {
            let reason = format!(
                "the elements at {range:x?} overlap another import at {other:x?}, and one of the \
                 two is writable"
            );
            return Err(Error::Format { op, reason });
        }
        if writes { written } else { read }.insert(&range);
        Ok(Self { range, writes })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        live()[usize::from(self.writes)].remove(&self.range);
    }
}

/// Ranges that may overlap or repeat, searched in logarithmic time.
///
/// Two pieces, whose length is the same power of two, cover a range exactly. Among pieces of one
/// length, the start alone says which of them overlap a given range.
struct Ranges {
    /// For each power of two, how often each piece occurs.
    pieces: [BTreeMap<Piece, usize>; usize::BITS as usize],
}

/// Its start, and the start and the end of the range that it is a part of.
type Piece = [usize; 3];

impl Ranges {
    const fn new() -> Self {
        Self { pieces: [const { BTreeMap::new() }; _] }
    }

    /// The pieces of a range, each with its power of two. An empty range has none.
    fn cover(&Range { start, end }: &Range<usize>) -> impl Iterator<Item = (usize, Piece)> {
        (start..end).len().checked_ilog2().into_iter().flat_map(move |power| {
            [start, end - (1 << power)].map(|first| (power as usize, [first, start, end]))
        })
    }

    fn insert(&mut self, range: &Range<usize>) {
        for (power, piece) in Self::cover(range) {
            *self.pieces[power].entry(piece).or_default() += 1;
        }
    }

    fn remove(&mut self, range: &Range<usize>) {
        for (power, piece) in Self::cover(range) {
            if let Some(count @ 2..) = self.pieces[power].remove(&piece) {
                self.pieces[power].insert(piece, count - 1);
            }
        }
    }

    /// One of the ranges that share an address with `range`.
    fn overlap(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let mut lengths = self.pieces.iter().enumerate().filter(|_| !range.is_empty());
        lengths.find_map(|(power, pieces)| {
            let (&[first, start, end], _) = pieces.range(..[range.end, 0, 0]).next_back()?;
            (first + (1 << power) > range.start).then_some(start..end)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    #[test]
    fn an_overlap_is_found_exactly_when_there_is_one() {
        let mut random = fastrand::Rng::with_seed(3);
        for base in [0, usize::MAX - 400] {
            let (mut ranges, mut model) = (Ranges::new(), Vec::<Range<usize>>::new());
            for _ in 0..5000 {
                let (start, most) = (base + random.usize(..250), 1 << random.u8(..8));
                let range = start..start + random.usize(..=most);
                let meets = |it: &Range<usize>| it.start.max(range.start) < it.end.min(range.end);
                match ranges.overlap(&range) {
                    Some(found) => assert!(model.contains(&found) && meets(&found)),
                    None => assert!(!model.iter().any(meets)),
                }
                for _ in 0..random.u8(1..3) {
                    ranges.insert(&range);
                    model.push(range.clone());
                }
                while model.len() > 8 {
                    ranges.remove(&model.swap_remove(random.usize(..model.len())));
                }
            }
            model.iter().for_each(|range| ranges.remove(range));
            assert!(ranges.pieces.iter().all(BTreeMap::is_empty));
        }
    }
}
