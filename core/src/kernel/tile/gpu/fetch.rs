//! Copies from a tensor into shared memory, which run in the background where they can.

use super::instructions::{self, HAS_ASYNC_COPIES, Room, thread};
use super::shared::{Formatted, SharedTile, hidden};
use super::words::{VECTOR, Words};
use crate::Scalar;
use crate::kernel::tile::window::Window;
use crate::kernel::unroll::unrolled;
use crate::kernel::work::THREADS;

impl<T: Scalar, F: Formatted> SharedTile<T, F> {
    /// The elements of a line, and of one vector in it.
    const LINE: u32 = F::FORMAT.line_bytes() / size_of::<T>() as u32;
    const RUN: u32 = if Self::LINE * F::FORMAT.size < VECTOR as u32 {
        Self::LINE
    } else {
        (VECTOR / size_of::<T>()) as u32
    };

    /// The window with the format's lines as its rows.
    #[inline(always)]
    fn by_lines(window: Window<T>) -> Window<T> {
        if F::FORMAT.is_turned { window.transposed() } else { window }
    }

    /// The line of the element with this number, and its place there.
    #[inline(always)]
    fn place(number: u32) -> [u32; 2] {
        [number / Self::LINE, number % Self::LINE]
    }

    /// Whether each line of the window starts a vector, and can be copied in the background.
    #[inline(always)]
    fn has_vectors(window: Window<T>) -> bool {
        let window = Self::by_lines(window);
        let is_possible = const { HAS_ASYNC_COPIES && F::FORMAT.line_bytes() >= VECTOR as u32 };
        is_possible & window.starts_vectors(VECTOR) & (window.start[1] == 0)
    }

    /// Whether the window also lies wholly inside its tensor.
    #[inline(always)]
    pub fn is_whole(window: Window<T>) -> bool {
        let [rows, columns] = F::FORMAT.extents;
        Self::has_vectors(window) & (window.len[0] == rows) & (window.len[1] == columns)
    }

    /// Starts to copy a window here, with zeros outside the tensor.
    ///
    /// # Safety
    ///
    /// The window is that of a tile with these extents, and its elements can be read. No thread uses
    /// this memory otherwise until each has awaited its copies, and they have met.
    #[inline(always)]
    pub unsafe fn fetch(self, window: Window<T>) {
        // SAFETY: the caller's promise, and the test.
        unsafe {
            if Self::is_whole(window) { self.fetch_whole(window) } else { self.fetch_part(window) }
        }
    }

    /// # Safety
    ///
    /// As for `fetch`, and the window `is_whole`.
    #[inline(always)]
    pub unsafe fn fetch_whole(self, window: Window<T>) {
        // SAFETY: the caller's promise.
        self.each_vector(
            window,
            #[inline(always)]
            |to, from, _| unsafe { instructions::start_whole_copy(to, from) },
        );
    }

    /// # Safety
    ///
    /// As for `fetch`.
    #[inline(always)]
    pub unsafe fn fetch_part(self, window: Window<T>) {
        let lines = Self::by_lines(window);
        if Self::has_vectors(window) {
            return self.each_vector(
                window,
                #[inline(always)]
                |to, from, [line, at]| {
                    let count = lines.len[1].saturating_sub(at).min(Self::RUN);
                    let bytes = if lines.holds_row(line) { count * F::FORMAT.size } else { 0 };
                    // SAFETY: the caller's promise, and only the bytes inside the tensor are read.
                    unsafe { instructions::start_copy(to, from, bytes) }
                },
            );
        }
        let (size, run) = (size_of::<T>(), Self::RUN as usize);
        let mut number = thread() * Self::RUN;
        while number < const { F::FORMAT.extents[0] * F::FORMAT.extents[1] } {
            let first = Self::place(number);
            let words = Words::pack(
                run,
                #[inline(always)]
                |at| {
                    let from = lines.beyond(first, [0, at as u32]);
                    let is_inside = lines.holds([first[0], first[1] + at as u32]);
                    // SAFETY: the caller's promise.
                    unsafe { instructions::load_anywhere(from, size, is_inside, Words([0; 4])) }
                        .get::<T>(0)
                },
            );
            let to = self.address + F::FORMAT.offset(F::FORMAT.stored(first));
            // SAFETY: the caller's promise. A run is aligned, and has one thread.
            unsafe { instructions::store_shared(to, run * size, true, words) };
            number = hidden(number + THREADS as u32 * Self::RUN);
        }
    }

    /// Gives each vector to one thread: its address here, that in the window, and its place. Both
    /// addresses are aligned if the window `has_vectors`.
    #[inline(always)]
    fn each_vector(self, window: Window<T>, copy: impl Fn(u32, *mut u8, [u32; 2])) {
        let (window, own) = (Self::by_lines(window), Self::place(thread() * Self::RUN));
        if thread() < const { F::BYTES / VECTOR as u32 } {
            unrolled!(turn < F::BYTES.div_ceil((THREADS * VECTOR) as u32) => {
                let step = Self::place((turn * THREADS) as u32 * Self::RUN);
                let to = self.locate(F::FORMAT.stored(own), F::FORMAT.stored(step));
                copy(to, window.beyond(own, step), [own[0] + step[0], own[1] + step[1]]);
            });
        }
    }
}
