//! The loops of a fold, with its types erased.

mod columns;
mod locate;
mod rows;

use core::mem::MaybeUninit;
use core::slice;

use columns::joined_columns;
use rows::rows;

use crate::host::simd::vectorised;
use crate::ops::reduce::Fold;

/// Rows of packed values, and the states that they are folded into.
#[derive(Clone, Copy)]
pub struct Batch {
    pub values: *const u8,
    /// The bytes from one row to the next.
    pub pitch: isize,
    pub rows: usize,
    pub len: usize,
    /// Whether the values lie in a tensor that is too large for the caches.
    pub is_far: bool,
    /// Packed: one for each row, or one for each column.
    pub states: *mut u8,
    /// For `argmin` and `argmax`: the best position so far for each state, the position of the
    /// first value, and how that changes along the reduced axis.
    pub positions: *mut i64,
    pub position: i64,
    pub step: i64,
}

impl Batch {
    /// Rows that follow each other in a cache, for a fold that needs no positions.
    pub fn packed(
        values: *const u8,
        rows: usize,
        len: usize,
        size: usize,
        states: *mut u8,
    ) -> Self {
        let (pitch, positions) = ((len * size) as isize, core::ptr::null_mut());
        Self { values, pitch, rows, len, is_far: false, states, positions, position: 0, step: 0 }
    }

    /// The values in one row.
    ///
    /// # Safety
    ///
    /// The batch holds `T`, and `row` is one of its rows.
    #[inline(always)]
    pub unsafe fn row<T>(&self, row: usize) -> &[T] {
        // SAFETY: the caller vouches for the row.
        unsafe {
            slice::from_raw_parts(self.values.offset(row as isize * self.pitch).cast(), self.len)
        }
    }
}

/// The bytes in a vector.
pub const VECTOR: usize = 32;

/// The most results that are worked on at a time.
pub const MAX_STATES: usize = 2048;

/// Room for the states of a reduction. A fold that locates keeps its positions in the second half.
pub type States = [MaybeUninit<i64>; 2 * MAX_STATES];

/// The positions that go with the states at this address, which is the start of a [`States`].
pub fn positions(states: *mut u8) -> *mut i64 {
    states.cast::<i64>().wrapping_add(MAX_STATES)
}

/// One reduction of one element type, with the types erased.
///
/// The functions are unsafe because they trust the types and the counts. All but `start` need
/// states that were started.
#[derive(Clone, Copy)]
pub struct Folder {
    /// The bytes in an element and in a state.
    pub item: usize,
    pub state: usize,
    /// Whether the result is a position.
    pub locates: bool,
    /// Whether `rows` is fast on any row that fills a vector.
    pub takes_short_rows: bool,
    /// Sets so many states to that of no value.
    pub start: unsafe fn(*mut u8, usize),
    /// Folds each row into its state.
    pub rows: unsafe fn(&Batch),
    /// Folds each column into its state.
    pub columns: unsafe fn(&Batch),
    /// Folds so many of the second states into the first.
    pub merge: unsafe fn(*mut u8, *const u8, usize),
    /// Writes the packed results of so many states, each of which has taken so many items.
    pub finish: unsafe fn(*const u8, usize, *mut u8, usize),
}

impl Folder {
    /// The loops of `F`.
    #[inline]
    pub const fn of<F: Fold>() -> Self {
        assert!(align_of::<F::Total>() <= align_of::<States>());
        Self {
            item: size_of::<F::Item>(),
            state: size_of::<F::Total>(),
            locates: false,
            takes_short_rows: F::REPEATS,
            start: start::<F>,
            rows: rows::<F>,
            columns: joined_columns::<F>,
            merge: merge::<F>,
            finish: finish::<F>,
        }
    }

    /// The most of its states that a [`States`] holds.
    pub fn capacity(&self) -> usize {
        MAX_STATES.min(size_of::<States>() / self.state)
    }
}

unsafe fn start<F: Fold>(states: *mut u8, count: usize) {
    let states = states.cast::<F::Total>();
    // SAFETY: there is room for `count` states.
    (0..count).for_each(|at| unsafe { states.add(at).write(F::widen(F::identity())) });
}

unsafe fn merge<F: Fold>(states: *mut u8, others: *const u8, count: usize) {
    let (to, from) = (states.cast::<F::Total>(), others.cast::<F::Total>());
    // SAFETY: both hold `count` states.
    (0..count).for_each(|at| unsafe { *to.add(at) = F::merge(*to.add(at), *from.add(at)) });
}

vectorised! {
    unsafe fn finish<F: Fold>(states: *const u8, count: usize, out: *mut u8, items: usize) {
        let (out, states) = (out.cast::<F::Output>(), states.cast::<F::Total>());
        for at in 0..count {
            // SAFETY: there are `count` states, and room for as many results.
            unsafe { out.add(at).write(F::finish(*states.add(at), items)) };
        }
    }
}
