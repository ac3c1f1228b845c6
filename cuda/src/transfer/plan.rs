//! Which copies the driver can do, and how to cut a large one into pieces.

use std::alloc::Layout;

use tenspan::backend::{Region, Walk, simplify};
use tenspan::{Error, Extents, MAX_RANK, Result};

use crate::driver::{DriverResult, RawStream, memory};
use crate::storage::Handle;

/// One side of a transfer. Ordinary host memory has [`Handle::UNTRACKED`].
pub(crate) type Side = Region<Handle>;

/// A copy engine moves rows narrower than this far below its bandwidth.
const NARROW_ROW: usize = 64;
/// Up to this many narrow rows still cost less than compiling a kernel or packing.
const FEW_ROWS: usize = 4096;

/// A copy that is one driver call: flat if there is one row, and else 2D.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rows {
    pub target: (*mut u8, usize),
    pub source: (*const u8, usize),
    pub width: usize,
    pub count: usize,
}

impl Rows {
    /// The driver call that does this copy well, if there is one.
    #[inline]
    pub fn of(target: &Side, source: &Side, max_pitch: usize) -> Option<Self> {
        let (target, source) = arranged(target, source);
        let (size, rank) = (target.dtype.size(), target.extents.len());
        let packed = |side: &Side| rank > 0 && side.strides[rank - 1] == size as isize;
        let (width, outer) = match packed(&target) && packed(&source) {
            true => (size * target.extents[rank - 1], rank - 1),
            false => (size, rank),
        };
        let count = if outer == 0 { 1 } else { target.extents[0] };
        let pitch = |side: &Side| match outer {
            0 => Some(width),
            1 => {
                usize::try_from(side.strides[0]).ok().filter(|it| (width..=max_pitch).contains(it))
            }
            _ => None,
        };
        let target = (target.address, pitch(&target)?);
        let source = (source.address.cast_const(), pitch(&source)?);
        (width >= NARROW_ROW || count <= FEW_ROWS).then_some(Self { target, source, width, count })
    }

    /// Whether the driver can copy between `side` and packed memory.
    pub fn can_pack(side: &Side, max_pitch: usize) -> bool {
        let side = arranged(side, side).0;
        Self::of(&side, &packed(&side, side.address, side.handle), max_pitch).is_some()
    }

    /// # Safety
    ///
    /// As for [`memory::copy`], for both sides.
    #[inline]
    pub unsafe fn enqueue(self, stream: RawStream) -> DriverResult {
        // SAFETY: the rows are exactly the elements of the two sides.
        unsafe {
            match self.count {
                1 => memory::copy(self.target.0, self.source.0, self.width, stream),
                count => memory::copy_rows(self.target, self.source, self.width, count, stream),
            }
        }
    }
}

/// The same pairs of elements over the fewest axes, in the memory order of `lead`.
#[inline]
pub(super) fn arranged(lead: &Side, other: &Side) -> (Side, Side) {
    let mut walks = [Walk::new(lead.strides), Walk::new(other.strides)];
    let extents = simplify(&lead.extents, &mut walks);
    let moved = |side: &Side, walk: Walk| {
        let address = side.address.wrapping_offset(walk.offset);
        Side { address, extents, strides: walk.strides, ..*side }
    };
    (moved(lead, walks[0]), moved(other, walks[1]))
}

/// A row-major side at `address`, with the element and extents of `like`.
pub(crate) fn packed(like: &Side, address: *mut u8, handle: Handle) -> Side {
    let (mut strides, mut stride) = ([0; MAX_RANK], like.dtype.size() as isize);
    for (axis, &extent) in like.extents.iter().enumerate().rev() {
        strides[axis] = stride;
        stride = stride.saturating_mul(extent as isize);
    }
    Side { address, strides, handle, ..*like }
}

/// The bytes of the elements. A broadcast view can claim more than any memory holds.
#[inline]
pub(super) fn bytes(side: &Side) -> usize {
    side.count().saturating_mul(side.dtype.size())
}

/// The allocation that holds the elements of `side`, packed.
pub(crate) fn block(op: &'static str, side: &Side) -> Result<Layout> {
    let (shape, element_size) = (side.extents, side.dtype.size());
    let layout = Layout::from_size_align(bytes(side), side.dtype.align());
    layout.map_err(|_| Error::Overflow { op, shape: shape.into(), element_size })
}

/// A shape cut, in row-major order, into boxes of at most a given number of elements.
pub(super) struct Pieces {
    extents: Extents,
    /// Each piece is one step of the axes before this one, and all of those after it.
    axis: usize,
    /// The steps of `axis` in a full piece.
    steps: usize,
}

impl Pieces {
    /// The shape has rank one or more and is not empty, and `limit` is not zero.
    pub fn new(extents: Extents, limit: usize) -> Self {
        let (mut axis, mut inner) = (extents.len() - 1, 1);
        while axis > 0 && inner * extents[axis] <= limit {
            inner *= extents[axis];
            axis -= 1;
        }
        Self { extents, axis, steps: limit / inner }
    }

    fn per_line(&self) -> usize {
        self.extents[self.axis].div_ceil(self.steps)
    }

    pub fn count(&self) -> usize {
        self.extents[..self.axis].iter().product::<usize>() * self.per_line()
    }

    /// The part of `side` that is piece number `index`.
    pub fn cut(&self, side: &Side, index: usize) -> Side {
        let (mut piece, first) = (*side, index % self.per_line() * self.steps);
        piece.extents[self.axis] = self.steps.min(self.extents[self.axis] - first);
        let mut offset = first as isize * side.strides[self.axis];
        let mut line = index / self.per_line();
        for axis in (0..self.axis).rev() {
            offset += (line % self.extents[axis]) as isize * side.strides[axis];
            line /= self.extents[axis];
            piece.extents[axis] = 1;
        }
        Side { address: side.address.wrapping_offset(offset), ..piece }
    }
}

#[cfg(test)]
mod tests {
    use tenspan::Element;

    use super::*;

    const BASE: usize = 1 << 20;

    fn side(extents: &[usize], strides: &[isize]) -> Side {
        Side {
            address: std::ptr::without_provenance_mut(BASE),
            dtype: f32::DTYPE,
            extents: Extents::new(extents).unwrap(),
            strides: std::array::from_fn(|axis| strides.get(axis).copied().unwrap_or(0)),
            handle: Handle::UNTRACKED,
        }
    }

    /// The width, the row count and both pitches.
    fn plan(extents: &[usize], target: &[isize], source: &[isize]) -> Option<[usize; 4]> {
        let rows = Rows::of(&side(extents, target), &side(extents, source), 1 << 31)?;
        Some([rows.width, rows.count, rows.target.1, rows.source.1])
    }

    #[test]
    fn equal_packed_layouts_are_one_flat_copy() {
        assert_eq!(plan(&[], &[], &[]), Some([4, 1, 4, 4]));
        assert_eq!(plan(&[3, 5], &[20, 4], &[20, 4]), Some([60, 1, 60, 60]));
        assert_eq!(plan(&[3, 5], &[4, 12], &[4, 12]), Some([60, 1, 60, 60]));
        assert_eq!(plan(&[1, 77], &[4, 4], &[308, 4]), Some([308, 1, 308, 308]));
        let reversed = side(&[10], &[-4]);
        assert_eq!(Rows::of(&reversed, &reversed, 1 << 31).unwrap().target.0.addr(), BASE - 36);
    }

    #[test]
    fn pitched_layouts_and_short_columns_are_one_2d_copy() {
        assert_eq!(plan(&[9, 5, 3], &[512, 12, 4], &[60, 12, 4]), Some([60, 9, 512, 60]));
        assert_eq!(plan(&[100], &[4], &[40]), Some([4, 100, 4, 40]));
    }

    #[test]
    fn the_rest_is_left_to_a_kernel_or_the_host() {
        assert_eq!(plan(&[3, 5], &[20, 4], &[4, 12]), None, "transposed");
        assert_eq!(plan(&[3, 50], &[200, 4], &[0, 4]), None, "broadcast");
        assert_eq!(plan(&[3, 50], &[200, 4], &[-200, 4]), None, "flipped");
        assert_eq!(plan(&[2, 50], &[200, 4], &[1 << 32, 4]), None, "past the pitch limit");
        assert_eq!(plan(&[1 << 20], &[4], &[8]), None, "many narrow rows");
    }

    #[test]
    fn pieces_tile_a_shape_in_order_and_keep_to_their_limit() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let extents: Vec<_> = (0..random.usize(1..5)).map(|_| random.usize(1..9)).collect();
            let whole = side(&extents, &[]);
            let whole = packed(&whole, whole.address, whole.handle);
            let (limit, mut next) = (random.usize(1..100), BASE);
            let pieces = Pieces::new(whole.extents, limit);
            for piece in (0..pieces.count()).map(|index| pieces.cut(&whole, index)) {
                assert!(piece.count() <= limit && piece.span().len() == bytes(&piece));
                assert_eq!(piece.address.addr(), next);
                next += bytes(&piece);
            }
            assert_eq!(next, BASE + bytes(&whole));
        }
    }
}
