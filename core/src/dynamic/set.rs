//! Named tensors that share their first extent.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::{DynShared, DynView};
use crate::shape::Extents;
use crate::{Error, Host, Memory, Rejected, Result, Space};

/// Named tensors with the same number of rows, such as the inputs of a model for one batch.
///
/// The tensors are shared, so a clone or a range of rows copies no element.
///
/// ```
/// use tenspan::DType;
/// use tenspan::dynamic::{DynTensor, TensorSet};
///
/// let mut inputs = TensorSet::new(8);
/// inputs.insert(DynTensor::zeros(DType::I64, &[8, 128])?.with_name("ids"))?;
/// inputs.insert(DynTensor::zeros(DType::F32, &[8])?.with_name("weights"))?;
/// assert_eq!(inputs.slice_rows(2..5)?.get("ids")?.shape(), [3, 128]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct TensorSet<M: Memory = Host> {
    rows: usize,
    /// Always in one piece. It is a deque so that taking out the first tensor moves no other.
    tensors: VecDeque<DynShared<M>>,
    /// A number for each tensor. They ascend, and unlike positions they outlast a removal.
    serials: VecDeque<u64>,
    by_name: BTreeMap<String, u64>,
}

impl<M: Memory> TensorSet<M> {
    /// An empty set for tensors whose first extent is `rows`.
    pub const fn new(rows: usize) -> Self {
        Self { rows, tensors: VecDeque::new(), serials: VecDeque::new(), by_name: BTreeMap::new() }
    }

    /// The first extent of each tensor.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The tensors, in the order in which their names were first inserted.
    pub fn tensors(&self) -> &[DynShared<M>] {
        self.tensors.as_slices().0
    }

    /// Adds a tensor under its own name, and returns the one that had that name before.
    ///
    /// # Errors
    ///
    /// If it has no name, or another first extent.
    pub fn insert(
        &mut self,
        tensor: impl Into<DynShared<M>>,
    ) -> Result<Option<DynShared<M>>, Rejected<DynShared<M>>> {
        let (op, tensor, rows) = ("insert", tensor.into(), self.rows);
        let Some(name) = tensor.name() else {
            return Err(Rejected::new(Error::Unnamed { op }, tensor));
        };
        if tensor.shape().first() != Some(&rows) {
            let error =
                Error::Rows { op, name: name.into(), shape: tensor.region.extents.into(), rows };
            return Err(Rejected::new(error, tensor));
        }
        if let Ok(at) = self.position(op, name) {
            return Ok(Some(core::mem::replace(&mut self.tensors[at], tensor)));
        }
        let serial = self.serials.back().map_or(0, |last| last + 1);
        self.by_name.insert(name.into(), serial);
        self.serials.push_back(serial);
        self.tensors.push_back(tensor);
        self.keep_in_one_piece();
        Ok(None)
    }

    /// The tensor with this name.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn get(&self, name: &str) -> Result<&DynShared<M>> {
        Ok(&self.tensors[self.position("get", name)?])
    }

    /// Takes out the tensor with this name.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn remove(&mut self, name: &str) -> Result<DynShared<M>> {
        let at = self.position("remove", name)?;
        self.by_name.remove(name);
        self.serials.remove(at);
        let tensor = self.tensors.remove(at).expect("each serial has its tensor");
        self.keep_in_one_piece();
        Ok(tensor)
    }

    /// A range of the rows of each tensor, in the same memory.
    ///
    /// # Errors
    ///
    /// If the range does not lie in the rows.
    pub fn slice_rows(&self, Range { start, end }: Range<usize>) -> Result<Self> {
        if start > end || end > self.rows {
            let shape = Extents::from_fn(1, |_| self.rows);
            return Err(Error::Range {
                op: "slice_rows",
                start,
                end,
                axis: 0,
                shape: shape.into(),
            });
        }
        let tensors = self.tensors.iter().map(|tensor| tensor.clone().slice(0, start..end));
        Ok(self.with_tensors(end - start, tensors.collect::<Result<_>>()?))
    }

    /// Copies the chosen rows of each tensor.
    ///
    /// # Errors
    ///
    /// As for [`Dynamic::gather`](super::Dynamic::gather).
    pub fn gather<'i>(&self, indices: impl Into<DynView<'i, M>>) -> Result<Self>
    where
        M: Space,
    {
        let indices = indices.into();
        let tensors = self.tensors.iter().map(|tensor| Ok(tensor.gather(indices)?.share()));
        Ok(self.with_tensors(indices.len(), tensors.collect::<Result<_>>()?))
    }

    /// A set of other tensors, which have the same names in the same order.
    fn with_tensors(&self, rows: usize, tensors: Vec<DynShared<M>>) -> Self {
        let (serials, by_name) = (self.serials.clone(), self.by_name.clone());
        let mut set = Self { rows, tensors: tensors.into(), serials, by_name };
        set.keep_in_one_piece();
        set
    }

    /// The spare room puts the next move off for as many inserts as this one moved tensors.
    fn keep_in_one_piece(&mut self) {
        if self.tensors().len() < self.tensors.len() {
            let mut roomy = VecDeque::with_capacity(2 * self.tensors.len());
            roomy.append(&mut self.tensors);
            roomy.make_contiguous();
            self.tensors = roomy;
        }
    }

    fn position(&self, op: &'static str, name: &str) -> Result<usize> {
        let found = self.by_name.get(name).and_then(|it| self.serials.binary_search(it).ok());
        found.ok_or_else(|| Error::NoTensor { op, name: name.into() })
    }
}

impl<M: Memory> Clone for TensorSet<M> {
    fn clone(&self) -> Self {
        self.with_tensors(self.rows, self.tensors().into())
    }
}

impl<M: Memory> fmt::Debug for TensorSet<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(&self.tensors).finish()
    }
}
