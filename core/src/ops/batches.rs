//! Matrix products along any number of batch axes, for back ends that take one.

use super::packing::Packing;
use super::stored::Stored;
use crate::layout::{ByteStrides, Geometry, Offsets, Region, Walk, simplify};
use crate::program::{Source, Target};
use crate::shape::{MAX_RANK, each_axis};
use crate::{Error, Extents, Number, Result, Space};

/// On a device, the bytes that can be copied in the time that one more call costs.
const CALL_BYTES: usize = 8 << 20;
/// The most bytes that are packed at a time.
const PACKED_BYTES: usize = 256 << 20;

/// An operand as a batch of matrices.
#[derive(Clone, Copy)]
pub struct Stack<'a, H> {
    pub region: &'a Region<H>,
    /// The extent and the stride of the rows, and of the columns.
    pub matrix: [(usize, isize); 2],
    /// The strides along the result's batch axes.
    pub batch: ByteStrides,
}

impl<'a, H: Copy> Stack<'a, H> {
    /// For a result with `batches` batch axes. A vector lacks its rows or its columns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(region: &'a Region<H>, [rows, columns]: [bool; 2], batches: usize) -> Self {
        let own = region.extents.len() - usize::from(rows) - usize::from(columns);
        let axis = |has, at| if has { (region.extents[at], region.strides[at]) } else { (1, 0) };
        let mut batch = [0; MAX_RANK];
        each_axis!(at < own => if region.extents[at] != 1 {
            batch[batches - own + at] = region.strides[at];
        });
        Self { region, matrix: [axis(rows, own), axis(columns, own + usize::from(rows))], batch }
    }

    /// `count` matrices that lie `step` bytes apart, from `offset` on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn part(&self, offset: isize, count: usize, step: isize) -> Region<H> {
        let [rows, columns] = self.matrix;
        Region {
            address: self.region.address.wrapping_offset(offset),
            extents: Extents::from_fn(3, |axis| [count, rows.0, columns.0][axis]),
            strides: [step, rows.1, columns.1, 0, 0, 0, 0, 0],
            ..*self.region
        }
    }
}

/// Merges the batch axes as far as the strides allow. A device may pack the sides that keep them
/// apart. Otherwise there is one call for each index that is left.
///
/// # Safety
///
/// `sides` are the target and the two operands along `batches`, hold `T`, and are not empty. The
/// operands are readable. The target is writable, and overlaps neither them nor itself.
#[inline]
pub unsafe fn multiply<T: Number, M: Space>(
    op: &'static str,
    batches: &[usize],
    sides: [Stack<'_, M::Handle>; 3],
) -> Result<()> {
    let mut walks = sides.each_ref().map(|side| Walk::new(side.batch));
    let mut batches = simplify(batches, &mut walks);
    if const { M::HOST.is_none() } && batches.len() > 1 {
        // SAFETY: the walks reach the same matrices as the sides do.
        if unsafe { packed::<T, M>(op, batches, walks, &sides) }? {
            return Ok(());
        }
        // Few calls with long batches fill a device best.
        let last = batches.len() - 1;
        let longest = (0..=last).max_by_key(|&axis| batches[axis]).unwrap_or(last);
        batches.swap(longest, last);
        walks.iter_mut().for_each(|walk| walk.strides.swap(longest, last));
    }
    let (&count, outer) = batches.split_last().unwrap_or((&1, &[]));
    let outer = Extents::from_fn(outer.len(), |axis| outer[axis]);
    let mut offsets = walks.map(|walk| Offsets::new(&Geometry::new(outer, walk.strides)));
    for _ in 0..outer.iter().product() {
        let [target, left, right] = core::array::from_fn(|at| {
            let offset = walks[at].offset + offsets[at].next().expect("each has this many");
            sides[at].part(offset, count, walks[at].strides[outer.len()])
        });
        // SAFETY: the parts are matrices of the regions at the same batch indices.
        unsafe { M::matmul::<T>(op, &target, &left, &right) }?;
    }
    Ok(())
}

/// Makes one call for the whole batch, through copies of the sides whose matrices lie unevenly, as
/// heads do in `[batch, seq, heads, d]`. False, with nothing written, if that would take longer or
/// there is no room.
///
/// # Safety
///
/// As for [`multiply`], with `walks` in place of the sides' own batch strides.
unsafe fn packed<T: Number, M: Space>(
    op: &'static str,
    batches: Extents,
    walks: [Walk; 3],
    sides: &[Stack<'_, M::Handle>; 3],
) -> Result<bool> {
    let (rank, count) = (batches.len(), batches.iter().product::<usize>());
    let is_uneven = walks.map(|Walk { strides, .. }| {
        (1..rank).any(|axis| {
            strides[axis].checked_mul(batches[axis] as isize) != Some(strides[axis - 1])
        })
    });
    let uneven = || (0..3).filter(|&at| is_uneven[at]);
    let size = |at: usize| {
        sides[at].matrix.iter().fold(size_of::<T>(), |size, it| size.saturating_mul(it.0))
    };
    let bytes = uneven().map(size).fold(0, usize::saturating_add).saturating_mul(count);
    let calls = count / batches.iter().max().unwrap_or(&1);
    if rank + 2 > MAX_RANK || calls <= 1 + uneven().count() || bytes / calls > CALL_BYTES {
        return Ok(false);
    }
    // SAFETY: each region is some or all of its side's matrices, or a copy in the same order. The
    // halves, and the one call with the copy after it, write all of the target.
    unsafe {
        if bytes > PACKED_BYTES {
            for (first, len) in [(0, batches[0] / 2), (batches[0] / 2, batches[0].div_ceil(2))] {
                let regions: [_; 3] = core::array::from_fn(|at| {
                    sides[at].part(walks[at].offset + first as isize * walks[at].strides[0], 1, 0)
                });
                let half = core::array::from_fn(|at| Stack {
                    region: &regions[at],
                    batch: walks[at].strides,
                    ..sides[at]
                });
                multiply::<T, M>(
                    op,
                    &Extents::from_fn(rank, |axis| if axis == 0 { len } else { batches[axis] }),
                    half,
                )?;
            }
            return Ok(true);
        }
        let mut parts: [_; 3] = core::array::from_fn(|at| {
            sides[at].part(walks[at].offset, count, walks[at].strides[rank - 1])
        });
        let mut copies = [const { None }; 3];
        for at in uneven() {
            // A matrix keeps its orientation, so that the copy transposes nothing.
            let [rows, columns] = sides[at].matrix;
            let is_turned = rows.1.unsigned_abs() < columns.1.unsigned_abs();
            let [outer, inner] = if is_turned { [columns, rows] } else { [rows, columns] };
            let mut own = Region { strides: walks[at].strides, ..parts[at] };
            own.extents = Extents::from_fn(rank + 2, |axis| match axis.checked_sub(rank) {
                Some(axis) => [outer.0, inner.0][axis],
                None => batches[axis],
            });
            (own.strides[rank], own.strides[rank + 1]) = (outer.1, inner.1);
            let like = Some(Source::new(own));
            let copy = match Stored::<M>::unwritten(op, like, own.dtype, own.extents, Packing::Any)
            {
                Err(Error::OutOfMemory { .. }) => return Ok(false),
                copy => copy?,
            };
            let Region { address, strides, handle, .. } = copy.region;
            parts[at] = Region { address, handle, ..parts[at] };
            parts[at].strides[..3].copy_from_slice(&strides[rank - 1..rank + 2]);
            if is_turned {
                parts[at].strides.swap(1, 2);
            }
            copies[at] = Some((own, copy));
        }
        for (own, copy) in copies[1..].iter().flatten() {
            M::copy(op, &mut Target::new(copy.region), Source::new(*own))?;
        }
        M::matmul::<T>(op, &parts[0], &parts[1], &parts[2])?;
        if let Some((own, copy)) = &copies[0] {
            M::copy(op, &mut Target::new(*own), Source::new(copy.region))?;
        }
    }
    Ok(true)
}
