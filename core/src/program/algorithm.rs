//! The operations that are no formula: scans, sorts, and all that follows indices.
//!
//! They work on stored values. Where one needs a packed layout, the typed layer copies for it, so
//! that a back end has few cases.

use super::Twin;
use crate::layout::{ByteStrides, Region};
use crate::{Error, Extents, MAX_RANK, Result, Space};

/// What a back end is asked to do, with the sources and targets that each variant lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Algorithm {
    /// The running fold of packed `[outer, len, inner]` along `len`, to the same extents. None is 0.
    Scan { twin: Twin, is_exclusive: bool, is_backward: bool },
    /// The first `k` of each sorted row of packed `[rows, len]`, where `len` is below
    /// 2^32. The targets are packed `[rows, k]` and not empty: the `values` if that is set,
    /// and then the `positions` as `i64` if that is.
    Sort { is_descending: bool, values: bool, positions: bool },
    /// From sorted `[rows, len]` and values `[rows, n]`, to `i64` `[rows, n]`, which is not empty.
    /// All are packed. A result counts the lesser items, and with `is_after` the equal ones too.
    Search { is_after: bool },
    /// From integers `[rows, len]` to `i64` counts `[rows, bins]`. Both are packed.
    Histogram,
    /// From a packed mask `[len]` that is not empty, and perhaps packed values `[len]`. The targets
    /// are packed `[room]`, for the first of the chosen values or else of their `i64` positions, and
    /// an `i64` of rank 0 for the number of them all.
    Compress,
    /// From a tensor and indices that are not empty, to the elements that they name. With `waits`,
    /// a device finds a bad index before it writes, unless it is capturing.
    Take { lookup: Lookup, waits: bool },
    /// From values and indices that are not empty, into the elements of the initialised target that
    /// they name. Values with one destination are folded with it, or with no twin the last wins.
    Scatter { lookup: Lookup, twin: Option<Twin> },
    /// From values `[len, rest..]` and integer offsets `[n + 1]`, to the fold of each range of rows,
    /// `[n, rest..]`.
    Segments { twin: Twin },
    /// From values `[len, rest..]` and scalar ids `[len]`, where `len` is not 0. The targets are
    /// `[room, rest..]`, for the folds of the first runs of ids that sort alike, and an `i64` of rank
    /// 0 for the number of all runs.
    Runs { twin: Twin },
    /// From scalars to at most 2^30 of them, with these margins `before` each axis. Each margin is
    /// narrower than the source's axis. The host is never asked for this.
    Pad { border: Border, before: [usize; MAX_RANK] },
}

/// A [`Pad`](crate::Pad) that repeats the source's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "`Pad` explains them")]
pub enum Border {
    Edge,
    Reflect,
    Wrap,
}

/// How indices name elements of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// The axis of the tensor that they are indices on.
    pub axis: usize,
    /// Whether there is one for each element of the result. If not, their axes replace that axis.
    pub is_elementwise: bool,
}

impl Lookup {
    /// The extents of what the indices name, or an error if they do not fit the tensor.
    pub(crate) fn result(
        self,
        op: &'static str,
        tensor: &Extents,
        indices: &Extents,
    ) -> Result<Extents> {
        if self.is_elementwise {
            return same_off_axis(op, tensor, indices, self.axis).map(|()| *indices);
        }
        let mut all = tensor[..self.axis].iter().chain(&**indices).chain(&tensor[self.axis + 1..]);
        let rank = tensor.len() - 1 + indices.len();
        Ok(Extents::from_fn(rank, |_| *all.next().expect("the ranks add up")))
    }

    /// Along the axes of the result, the strides of the tensor at index 0 and those of the indices,
    /// which have this rank.
    pub fn strides(
        self,
        tensor: &ByteStrides,
        indices: &ByteStrides,
        rank: usize,
    ) -> [ByteStrides; 2] {
        let (own, first) = if self.is_elementwise { (1, 0) } else { (rank, self.axis) };
        let of_tensor = |at: usize| match at.checked_sub(self.axis) {
            None => tensor[at],
            Some(past) if past < own => 0,
            Some(_) => tensor.get(at + 1 - own).copied().unwrap_or(0),
        };
        let of_indices = |at: usize| at.checked_sub(first).map_or(0, |at| indices[at]);
        [core::array::from_fn(of_tensor), core::array::from_fn(of_indices)]
    }
}

/// Checks that two shapes of one rank differ at most on `axis`.
pub(crate) fn same_off_axis(
    op: &'static str,
    left: &Extents,
    right: &Extents,
    axis: usize,
) -> Result<()> {
    match (0..MAX_RANK).all(|at| at == axis || left.get(at) == right.get(at)) {
        true => Ok(()),
        false => Err(Error::ShapeMismatch { op, left: (*left).into(), right: (*right).into() }),
    }
}

/// What the indices of a request must lie in, as the user knows it.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The operation.
    pub op: &'static str,
    /// The axis of `shape` that they are on.
    pub axis: usize,
    /// The shape that the error shows.
    pub shape: Extents,
    /// Whether they may reach the end of the axis, and may not fall.
    pub are_offsets: bool,
}

impl Bounds {
    pub(crate) fn indices(op: &'static str, axis: usize, shape: Extents) -> Self {
        Self { op, axis, shape, are_offsets: false }
    }

    pub(crate) fn offsets(op: &'static str, axis: usize, shape: Extents) -> Self {
        Self { are_offsets: true, ..Self::indices(op, axis, shape) }
    }

    /// The error for the first bad index.
    #[cold]
    pub fn error(&self, index: i128) -> Error {
        let Self { op, axis, shape, are_offsets } = *self;
        match are_offsets && (0..=shape[axis] as i128).contains(&index) {
            true => Error::FallingOffset { op, offset: index as usize },
            false => Error::Index { op, index, axis, shape: shape.into() },
        }
    }
}

/// An algorithm with its operands, which are as it lists them, are alive, and lie apart.
pub struct Request<'a, H> {
    /// The operation, for errors.
    pub op: &'static str,
    /// What to do.
    pub algorithm: Algorithm,
    /// What to read.
    pub sources: &'a [Region<H>],
    /// What to write.
    pub targets: &'a [Region<H>],
    /// For an algorithm that takes indices. They are its last source.
    pub bounds: Option<Bounds>,
    /// The host's code for these element types.
    pub(crate) host: Option<HostLoop>,
}

/// Runs a request on the host.
///
/// # Safety
///
/// The request has the algorithm and the element types that the function was made for.
pub type HostLoop = unsafe fn(&Request<'_, ()>) -> Result<()>;

/// An algorithm that waits for its operands.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    pub op: &'static str,
    pub algorithm: Algorithm,
    pub host: Option<HostLoop>,
}

impl Routine {
    /// Writes all that the algorithm lists. On a device, a bad index may be reported later, and the
    /// targets are written even then.
    ///
    /// # Safety
    ///
    /// The operands are what the algorithm lists, hold the types of the host's loop, and are
    /// borrowed as they are used. `bounds` is given if there are indices.
    pub unsafe fn run<M: Space>(
        self,
        sources: &[Region<M::Handle>],
        targets: &[Region<M::Handle>],
        bounds: Option<Bounds>,
    ) -> Result<()> {
        let Self { op, algorithm, host } = self;
        M::perform(&Request { op, algorithm, sources, targets, bounds, host })
    }
}

/// The host's loop for a routine in the memory `$M`. It is not compiled for any other memory.
macro_rules! on_host {
    ($M:ty, $host:expr) => {
        if const { <$M as $crate::Space>::HOST.is_some() } {
            Some($host as $crate::program::HostLoop)
        } else {
            None
        }
    };
}

pub(crate) use on_host;
