//! Requests gathered into one batch.

use alloc::vec::Vec;
use core::ops::Range;

use super::{DynView, DynViewMut, Dynamic, Owned, Writable, checked, region};
use crate::ops::delivery::fill;
use crate::{DType, Error, Host, Rejected, Result, Space};

/// Appends requests along axis 0 of a tensor, whose first extent is the capacity.
///
/// No method shows what an earlier or an undone request left behind: such rows are overwritten or
/// zeroed first. Nor does borrowed storage show it once the builder is gone. For a model with several
/// inputs, keep one builder for each.
///
/// ```
/// use tenspan::DType;
/// use tenspan::dynamic::{BatchBuilder, DynTensor, DynView};
///
/// let mut batch = BatchBuilder::new(DynTensor::zeros(DType::U8, &[3, 2])?)?;
/// batch.push(DynView::from_bytes(DType::U8, &[1, 2], &[1, 2])?)?;
/// batch.push(DynView::from_bytes(DType::U8, &[2, 2], &[3, 4, 5, 6])?)?;
/// assert_eq!(batch.undo(), Some(1..3));
/// assert_eq!(batch.view().shape(), [1, 2]);
/// assert_eq!(batch.padded()?.as_bytes()?, [1, 2, 0, 0, 0, 0]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct BatchBuilder<A: Writable = Owned, M: Space = Host> {
    storage: Dynamic<A, M>,
    /// The row at which each request ends.
    ends: Vec<usize>,
    /// From this row on all are zero. Between the last request and here they may hold old data.
    clean: usize,
}

impl<A: Writable, M: Space> BatchBuilder<A, M> {
    /// An empty batch in `storage`: an owned tensor, or a borrowed one such as the host's view of
    /// pinned memory. What it holds now is never shown.
    ///
    /// # Errors
    ///
    /// If it has rank 0 or is not packed in row-major order, or the device fails.
    pub fn new(storage: Dynamic<A, M>) -> Result<Self, Rejected<Dynamic<A, M>>> {
        let op = "BatchBuilder::new";
        let capacity = storage.shape().first().copied().ok_or(Error::Axis { op, axis: 0, rank: 0 });
        let mut batch = match storage.expect_contiguous(op).and(capacity) {
            Ok(clean) => Self { storage, ends: Vec::new(), clean },
            Err(error) => return Err(Rejected::new(error, storage)),
        };
        match batch.scrub_borrowed(op) {
            Ok(()) => Ok(batch),
            Err(error) => Err(Rejected::new(error, batch.storage)),
        }
    }

    /// The most rows that the batch holds.
    pub fn capacity(&self) -> usize {
        self.storage.shape()[0]
    }

    /// The rows appended so far.
    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The rows of each request, with which to cut up a model's output.
    pub fn requests(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        (0..self.ends.len())
            .map(|at| at.checked_sub(1).map_or(0, |at| self.ends[at])..self.ends[at])
    }

    /// Appends a request of shape `[rows, ..]`, and returns its rows in the batch.
    ///
    /// # Errors
    ///
    /// If the element type or another extent differs, the rows do not fit, or the device fails. The
    /// batch then stays as it was.
    pub fn push<'r>(&mut self, request: impl Into<DynView<'r, M>>) -> Result<Range<usize>> {
        let (op, request) = ("push", request.into());
        request.expect_dtype(op, self.storage.dtype())?;
        let (left, right) = (self.storage.region.extents, request.region.extents);
        if right.get(1..) != left.get(1..) {
            return Err(Error::ShapeMismatch { op, left: left.into(), right: right.into() });
        }
        let rows = self.room(op, right[0])?;
        self.write(rows, |mut target| target.assign(request))
    }

    /// Appends a request of `rows` rows that `write` fills in place, by a decoder or an upload for
    /// example. They are zero when it gets them.
    ///
    /// # Errors
    ///
    /// If the rows do not fit, the device fails, or `write` fails. The batch then stays as it was,
    /// as it does if `write` panics.
    pub fn push_with<E: From<Error>>(
        &mut self,
        rows: usize,
        write: impl FnOnce(DynViewMut<'_, M>) -> Result<(), E>,
    ) -> Result<Range<usize>, E> {
        let rows = self.room("push_with", rows)?;
        self.zero("push_with", rows.start..rows.end.min(self.clean))?;
        self.write(rows, write)
    }

    /// Takes back the last request, and returns the rows that it had.
    pub fn undo(&mut self) -> Option<Range<usize>> {
        let end = self.ends.pop()?;
        _ = self.scrub_borrowed("undo");
        Some(self.rows()..end)
    }

    /// Takes back all requests, so that the memory serves the next batch.
    pub fn clear(&mut self) {
        self.ends.clear();
        _ = self.scrub_borrowed("clear");
    }

    /// The rows appended so far.
    pub fn view(&self) -> DynView<'_, M> {
        self.storage.view().slice(0, ..self.rows()).expect("the rows are within the capacity")
    }

    /// All rows up to the capacity, with zeros after the last request, for a model whose batch size
    /// is fixed.
    ///
    /// # Errors
    ///
    /// If the device fails.
    pub fn padded(&mut self) -> Result<DynView<'_, M>> {
        self.scrub("padded")?;
        Ok(self.storage.view())
    }

    /// Gives back the storage, which holds what [`padded`](Self::padded) shows.
    ///
    /// # Errors
    ///
    /// If the device fails.
    pub fn finish(mut self) -> Result<Dynamic<A, M>> {
        self.padded()?;
        Ok(self.storage)
    }

    fn room(&self, op: &'static str, rows: usize) -> Result<Range<usize>> {
        let (used, capacity) = (self.rows(), self.capacity());
        if rows > capacity - used {
            return Err(Error::BatchFull { op, rows, used, capacity });
        }
        Ok(used..used + rows)
    }

    fn write<E: From<Error>>(
        &mut self,
        rows: Range<usize>,
        write: impl FnOnce(DynViewMut<'_, M>) -> Result<(), E>,
    ) -> Result<Range<usize>, E> {
        // First, because a write that fails or panics may have left data.
        self.clean = self.clean.max(rows.end);
        let batch = ScrubOnExit(self);
        write(batch.0.storage.view_mut().slice(0, rows.clone())?)?;
        batch.0.ends.push(rows.end);
        Ok(rows)
    }

    /// Zeroes what may hold old data.
    fn scrub(&mut self, op: &'static str) -> Result<()> {
        if self.rows() < self.clean {
            self.zero(op, self.rows()..self.clean)?;
            self.clean = self.rows();
        }
        Ok(())
    }

    /// Owned storage is seen only through the builder, so it waits, and new requests may spare it the
    /// work. Borrowed storage can be read as soon as the builder is no longer used.
    ///
    /// After a failure the rows still count as old, so the next call that shows them reports it.
    fn scrub_borrowed(&mut self, op: &'static str) -> Result<()> {
        if A::IS_BORROWED { self.scrub(op) } else { Ok(()) }
    }

    fn zero(&mut self, op: &'static str, rows: Range<usize>) -> Result<()> {
        let rows = self.storage.view_mut().slice(0, rows)?;
        let (flat, _) = checked(op, DType::U8, &[rows.logical_bytes()])?;
        let bytes = region(rows.region.address, DType::U8, flat, rows.region.handle);
        // SAFETY: rows of a packed tensor are these bytes and no others, and zeros are an element.
        unsafe { fill::<u8, M>(op, &bytes, 0) }
    }
}

/// Clears up after a write that fails or panics.
struct ScrubOnExit<'b, A: Writable, M: Space>(&'b mut BatchBuilder<A, M>);

impl<A: Writable, M: Space> Drop for ScrubOnExit<'_, A, M> {
    fn drop(&mut self) {
        _ = self.0.scrub_borrowed("push");
    }
}
