//! Reading at indices.

use super::check_indices;
use crate::host::direct::count;
use crate::host::mover::Mover;
use crate::host::operand::{Operand, advance};
use crate::layout::Region;
use crate::program::{Algorithm, Lookup, Request};
use crate::{Integer, MAX_RANK, Result};

/// A tensor, indices into it, and the plain tensor with an element for each that they name.
pub(super) struct Pairing<'a> {
    extents: &'a [usize],
    plain: Operand,
    /// At index 0.
    indexed: Operand,
    indices: Operand,
    /// The bytes that an index counts.
    step: isize,
    /// The axes up to the last on which the index changes.
    outer: usize,
}

impl<'a> Pairing<'a> {
    pub fn new(
        lookup: Lookup,
        indexed: &Region<()>,
        indices: &Region<()>,
        plain: &'a Region<()>,
    ) -> Self {
        let [own, of_indices] =
            lookup.strides(&indexed.strides, &indices.strides, indices.extents.len());
        let outer = lookup.axis + if lookup.is_elementwise { 1 } else { indices.extents.len() };
        let moves = |&axis: &usize| of_indices[axis] != 0 && plain.extents[axis] > 1;
        Self {
            extents: &plain.extents,
            plain: Operand::of(plain),
            indexed: Operand { strides: own, ..Operand::of(indexed) },
            indices: Operand { strides: of_indices, ..Operand::of(indices) },
            step: indexed.strides[lookup.axis],
            outer: (outer..plain.extents.len()).rfind(moves).map_or(outer, |axis| axis + 1),
        }
    }

    /// The extents of the part that one index names, and the plain and the indexed side of it.
    pub fn part(&self) -> (&'a [usize], [Operand; 2]) {
        let inner = |side: Operand| {
            let strides =
                core::array::from_fn(|at| side.strides.get(self.outer + at).copied().unwrap_or(0));
            Operand { strides, ..side }
        };
        (&self.extents[self.outer..], [inner(self.plain), inner(self.indexed)])
    }

    /// The number of parts.
    #[cfg(feature = "alloc")]
    pub fn parts(&self) -> usize {
        count(&self.extents[..self.outer])
    }

    /// Calls `visit` with the plain and the indexed address of each part, in row-major order.
    ///
    /// # Safety
    ///
    /// The indices hold `I` and are in range, and the plain tensor is not empty.
    #[inline(always)]
    pub unsafe fn for_each<I: Integer>(&self, mut visit: impl FnMut(*mut u8, *mut u8)) {
        let (&len, outer) = self.extents[..self.outer].split_last().unwrap_or((&1, &[]));
        let sides = [&self.plain, &self.indexed, &self.indices];
        let (mut place, steps) = ([0; MAX_RANK], sides.map(|side| side.strides[outer.len()]));
        for _ in 0..count(outer) {
            let place = &mut place[..outer.len()];
            let [plain, indexed, indices] = sides.map(|side| side.at(place));
            for at in 0..len as isize {
                // SAFETY: this is one of the indices.
                let index =
                    unsafe { *indices.offset(at * steps[2]).cast::<I>() }.cast::<u64>() as isize;
                visit(
                    plain.wrapping_offset(at * steps[0]),
                    indexed.wrapping_offset(at * steps[1] + index * self.step),
                );
            }
            advance(place, outer);
        }
    }

    /// Copies each part to the plain side, or with `SCATTERS` from it.
    ///
    /// # Safety
    ///
    /// As for `for_each`. One side is borrowed for writing, and the other for reading.
    pub unsafe fn copy<I: Integer, const SCATTERS: bool>(&self) {
        let (rest, mut sides) = self.part();
        if SCATTERS {
            sides.reverse();
        }
        let [to, from] = sides;
        // SAFETY: the caller's promise. The addresses are those of two parts, which lie apart.
        unsafe {
            macro_rules! each_part {
                (|$to:ident, $from:ident| $copy:expr) => {
                    self.for_each::<I>(|plain, indexed| {
                        let ($to, $from) =
                            if SCATTERS { (indexed, plain) } else { (plain, indexed) };
                        $copy
                    })
                };
            }
            match (to.is_packed(0, rest) && from.is_packed(0, rest)).then(|| count(rest) * to.size)
            {
                _ if to.size == 0 => {}
                Some(1) => each_part!(|to, from| to.copy_from_nonoverlapping(from, 1)),
                Some(2) => each_part!(|to, from| to.copy_from_nonoverlapping(from, 2)),
                Some(4) => each_part!(|to, from| to.copy_from_nonoverlapping(from, 4)),
                Some(8) => each_part!(|to, from| to.copy_from_nonoverlapping(from, 8)),
                Some(bytes) => each_part!(|to, from| to.copy_from_nonoverlapping(from, bytes)),
                None => {
                    let mover = Mover::new(to.size, rest, to.strides, from.strides);
                    each_part!(|to, from| mover.run(to, from));
                }
            }
        }
    }
}

pub unsafe fn run<I: Integer>(request: &Request<'_, ()>) -> Result<()> {
    let (Algorithm::Take { lookup, .. }, [source, indices], [target]) =
        (request.algorithm, request.sources, request.targets)
    else {
        unreachable!()
    };
    // SAFETY: the indices hold `I`, and are checked before they are used.
    unsafe {
        check_indices::<I>(request, source.extents[lookup.axis])?;
        if target.count() != 0 {
            Pairing::new(lookup, source, indices, target).copy::<I, false>();
        }
    }
    Ok(())
}
