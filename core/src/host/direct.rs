//! Loops that visit one element at a time, with no plan and no scratch memory.
//!
//! They serve small constant shapes, for which the compiler unrolls them, and processors without
//! caches.

use super::operand::{Index, Operand};
use crate::layout::{ByteStrides, Region};
use crate::ops::node::{Node, Reader};
use crate::ops::reduce::{Fold, Recipe};
use crate::program::AxisSet;
use crate::shape::{Extents, MAX_RANK, each_axis};

/// The most elements of a constant shape that are computed in code that is inlined.
pub const SMALL: usize = 256;

/// A position in a nest, moved by straight-line code so that it folds away for a constant shape.
#[derive(Clone, Copy)]
struct Cursor(Index);

impl Cursor {
    const START: Self = Self([0; MAX_RANK]);

    /// The address of the element here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn locate(&self, first: *mut u8, strides: &ByteStrides, rank: usize) -> *mut u8 {
        let mut offset = 0;
        each_axis!(axis < rank => offset += self.0[axis] as isize * strides[axis]);
        first.wrapping_offset(offset)
    }

    /// Moves on in row-major order along the axes whose extent is not 1, and wraps at the end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(&mut self, extents: &[usize]) {
        let mut carries = true;
        each_axis!(back < MAX_RANK => {
            let axis = MAX_RANK - 1 - back;
            if carries && axis < extents.len() && extents[axis] != 1 {
                carries = self.0[axis] + 1 == extents[axis];
                self.0[axis] = if carries { 0 } else { self.0[axis] + 1 };
            }
        });
    }

    /// The cursor at `position` on the last of `rank` axes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(mut self, rank: usize, position: usize) -> Self {
        each_axis!(axis < rank => if axis + 1 == rank { self.0[axis] += position });
        self
    }
}

/// The extents without the last, and that one. A loop of its own for it unrolls best.
#[cfg_attr(not(debug_assertions), inline(always))]
fn rows(extents: &[usize]) -> (&[usize], usize) {
    match extents {
        [outer @ .., len] => (outer, *len),
        [] => (extents, 1),
    }
}

/// An index of a result of this rank, with which a node's axes are aligned from the right.
#[derive(Clone, Copy)]
struct At(Cursor, usize);

impl At {
    /// The position on `axis` of a node with these extents. An extent of 1 stretches.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn on(&self, extents: &Extents, axis: usize) -> usize {
        if extents[axis] == 1 { 0 } else { self.0.0[self.1 - extents.len() + axis] }
    }
}

impl Reader for At {
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn read<T: Copy, H>(self, Region { address, extents, strides, .. }: &Region<H>) -> T {
        let mut offset = 0;
        each_axis!(axis < extents.len() => offset += self.on(extents, axis) as isize * strides[axis]);
        // SAFETY: the region's extents broadcast to those that the index lies in.
        unsafe { address.offset(offset).cast::<T>().read() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn count(self, extents: &Extents) -> u64 {
        let mut position = 0;
        each_axis!(axis < extents.len() => position = position * extents[axis] + self.on(extents, axis));
        position as u64
    }

    #[inline(always)]
    fn after(self, _: usize) -> Self {
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn permuted(self, order: &Extents) -> Self {
        let mut source = Cursor::START;
        each_axis!(axis < order.len() => source.0[order[axis]] = self.0.0[self.1 - order.len() + axis]);
        Self(source, order.len())
    }
}

/// Writes the node's values to `target`.
///
/// # Safety
///
/// The node is on the host and has no fold. Its extents are checked and broadcast to the target,
/// which can be written with its type, and overlaps an input only at the same index.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn assign<N: Node, H>(target: &Region<H>, node: &N) {
    let (rank, (outer, len), mut row) =
        (target.extents.len(), rows(&target.extents), Cursor::START);
    for _ in 0..if len == 0 { 0 } else { count(outer) } {
        for position in 0..len {
            let cursor = row.at(rank, position);
            let to = cursor.locate(target.address, &target.strides, rank).cast::<N::Element>();
            // SAFETY: the position lies in the target, to which the node broadcasts.
            unsafe { to.write(node.value(At(cursor, rank))) };
        }
        row.advance(outer);
    }
}

/// Copies `source` to `target`.
///
/// # Safety
///
/// Both are borrowed as they are used, and have these extents and one element type.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn copy(target: &Operand, extents: &[usize], source: &Operand) {
    let (rank, mut cursor) = (extents.len(), Cursor::START);
    for _ in 0..count(extents) {
        let (to, from) = (
            cursor.locate(target.address, &target.strides, rank),
            cursor.locate(source.address, &source.strides, rank),
        );
        // SAFETY: the position lies in both, and they do not overlap.
        unsafe { to.copy_from_nonoverlapping(from, target.size) };
        cursor.advance(extents);
    }
}

/// Reduces the values of a node with these extents along `axes`.
///
/// # Safety
///
/// The node is on the host, has no fold, and has those checked extents. `target` has the others,
/// with or without 1 on `axes`, can be written with `R::Output`, and overlaps no input.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn reduce<R: Recipe, N: Node<Element = R::Item>>(
    target: &Region<impl Sized>,
    (extents, axes): (Extents, AxisSet),
    node: &N,
) {
    let (rank, mut start, mut at) = (extents.len(), Cursor::START, 0);
    let (mut kept, mut reduced, mut strides) = ([1; MAX_RANK], [1; MAX_RANK], [0; MAX_RANK]);
    each_axis!(axis < rank => {
        match axes.contains(axis) {
            true => reduced[axis] = extents[axis],
            false => (kept[axis], strides[axis]) = (extents[axis], target.strides[at]),
        }
        at += usize::from(!axes.contains(axis) || target.extents.len() == rank);
    });
    for _ in 0..count(&kept[..rank]) {
        let result = R::tally(Row { node, start, extents: &reduced[..rank] });
        // SAFETY: the position lies in the target.
        unsafe { start.locate(target.address, &strides, rank).cast::<R::Output>().write(result) };
        start.advance(&kept[..rank]);
    }
}

/// The items of one row, in row-major order.
pub trait Items<T> {
    fn for_each(self, visit: impl FnMut(T));
}

/// A row of a tree that [`reduce`] was given.
struct Row<'a, N> {
    node: &'a N,
    start: Cursor,
    extents: &'a [usize],
}

impl<N: Node> Items<N::Element> for Row<'_, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn for_each(self, mut visit: impl FnMut(N::Element)) {
        let (rank, (outer, len), mut line) = (self.extents.len(), rows(self.extents), self.start);
        for _ in 0..if len == 0 { 0 } else { count(outer) } {
            for position in 0..len {
                // SAFETY: the position lies in the extents that the caller of `reduce` vouched for.
                visit(unsafe { self.node.value(At(line.at(rank, position), rank)) });
            }
            line.advance(outer);
        }
    }
}

/// Folds one row.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn tally<F: Fold>(items: impl Items<F::Item>) -> F::Output {
    // So few additions in `f32` keep to the error bound of a sum.
    let span = if F::ROUNDS { 8 } else { F::SPAN };
    let (mut total, mut part, mut count) = (F::widen(F::identity()), F::identity(), 0usize);
    items.for_each(
        #[cfg_attr(not(debug_assertions), inline(always))]
        |item| {
            let opens = count.is_multiple_of(span);
            if opens && count > 0 {
                (total, part) = (F::merge(total, F::widen(part)), F::identity());
            }
            part = match opens || F::LOCATES {
                true => F::combine(part, F::place(F::lift(item), count)),
                false => F::push(part, item),
            };
            count += 1;
        },
    );
    F::finish(if count <= span { F::widen(part) } else { F::merge(total, F::widen(part)) }, count)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn count(extents: &[usize]) -> usize {
    let mut count = 1;
    each_axis!(axis < extents.len() => count *= extents[axis]);
    count
}
