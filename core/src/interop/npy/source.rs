//! Loading one array, from a file, a stream or a member of an archive.

use std::io::Read;
use std::vec::Vec;

use super::descr::Plan;
use super::header::Header;
use super::reversed_axes;
use crate::dynamic::{DynTensor, DynViewMut};
use crate::interop::elements::{filled, fit, items};
use crate::interop::file::{check_length, malformed, other_format, read_up_to};
use crate::layout::check::packed_size;
use crate::{DType, Element, Error, Extents, Result, Shape, Tensor};

/// An array whose header has been read.
pub(in crate::interop) struct Source<'a> {
    op: &'static str,
    header: Header,
    reader: &'a mut dyn Read,
    /// The bytes after the header, if they are known.
    length: Option<u64>,
    /// The data of a stream, which has no length to check.
    arrived: Option<Vec<u8>>,
}

impl<'a> Source<'a> {
    /// The only array of a file, whose length may be known.
    pub fn new(op: &'static str, reader: &'a mut dyn Read, length: Option<u64>) -> Result<Self> {
        let (header, taken) = Header::read(op, reader).map_err(|error| match error {
            Error::EndOfStream { .. } => other_format(op, "an .npy file", &[]),
            other => other,
        })?;
        let length = length.map(|length| length.saturating_sub(taken));
        Ok(Self { op, header, reader, length, arrived: None })
    }

    /// The next array of a stream.
    pub fn next(op: &'static str, reader: &'a mut dyn Read) -> Result<Self> {
        Ok(Self { op, header: Header::read(op, reader)?.0, reader, length: None, arrived: None })
    }

    pub fn shape(&self) -> Extents {
        self.header.shape
    }

    /// The type of the dynamic tensor that holds the array.
    pub fn dtype(&self) -> Result<DType> {
        let descr = &self.header.descr;
        descr.dtype().ok_or_else(|| {
            let hint = if descr.is_record() { "; load it as a tensor of a struct" } else { "" };
            let reason =
                std::format!("a dynamic tensor cannot hold the file's type, {descr}{hint}");
            malformed(self.op, reason)
        })
    }

    pub fn typed<T: Element, S: Shape>(mut self) -> Result<Tensor<T, S>> {
        let Header { descr, shape, .. } = &self.header;
        let (item, mut plan) = (items(T::DTYPE).0, Plan::default());
        let shape = fit::<T, S>(self.op, |item| plan.make(descr, item), descr, shape)?;
        self.expect_data(&plan)?;
        filled(shape, |bytes| self.fill_row_major(&plan, item, bytes))
    }

    pub fn dynamic(mut self) -> Result<DynTensor> {
        let (dtype, mut plan) = (self.dtype()?, Plan::default());
        assert!(plan.make(&self.header.descr, dtype), "a description holds its own type");
        self.expect_data(&plan)?;
        self.in_file_order(&plan, dtype)
    }

    /// Makes sure that the data is there.
    fn expect_data(&mut self, plan: &Plan) -> Result<()> {
        let stated = packed_size(self.op, self.shape(), plan.stored_size())? as u64;
        let actual = match self.length {
            Some(length) => length,
            None => {
                self.arrived.insert(read_up_to(self.op, &mut self.reader, stated)?).len() as u64
            }
        };
        check_length(self.op, stated, actual)
    }

    fn fill_row_major(&mut self, plan: &Plan, dtype: DType, bytes: &mut [u8]) -> Result<()> {
        if !self.header.is_fortran {
            return self.fill(plan, bytes);
        }
        let stored = self.in_file_order(plan, dtype)?;
        DynViewMut::from_bytes(dtype, &self.header.shape, bytes)?.assign(&stored)
    }

    /// The tensor in the order of the file.
    fn in_file_order(&mut self, plan: &Plan, dtype: DType) -> Result<DynTensor> {
        let (shape, rank) = (self.header.shape, self.header.shape.len());
        let order = match self.header.is_fortran {
            true => reversed_axes(rank),
            false => Extents::from_fn(rank, |axis| axis),
        };
        let mut tensor = DynTensor::zeros(dtype, &Extents::from_fn(rank, |at| shape[order[at]]))?;
        self.fill(plan, tensor.as_bytes_mut()?)?;
        tensor.share().permute(&order)?.try_unshare().map_err(Error::from)
    }

    fn fill(&mut self, plan: &Plan, bytes: &mut [u8]) -> Result<()> {
        match &self.arrived {
            Some(arrived) => plan.read(self.op, &mut &arrived[..], bytes),
            None => plan.read(self.op, self.reader, bytes),
        }
    }
}
