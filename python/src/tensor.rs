//! The object that the module's functions return.

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tenspan::dlpack::{Export, Exportable};
use tenspan::dynamic::{DynShared, DynTensor};

use crate::arrays::OrRaise;
use crate::capsule;

/// A tensor for any library's `from_dlpack`. All that take it share its memory.
#[pyclass(name = "Tensor", frozen)]
pub struct Output {
    export: Export,
    /// The address of the first element.
    #[pyo3(get)]
    address: usize,
}

impl Output {
    pub fn new<M: Exportable>(tensor: impl Into<DynTensor<M>>) -> PyResult<Self> {
        let tensor = tensor.into();
        Ok(Self { address: tensor.as_ptr().addr(), export: Export::new(tensor).or_raise()? })
    }

    pub fn read_only<M: Exportable>(tensor: &DynShared<M>) -> PyResult<Self> {
        Ok(Self { address: tensor.as_ptr().addr(), export: Export::read_only(tensor).or_raise()? })
    }
}

#[pymethods]
impl Output {
    fn __dlpack_device__(&self) -> (i32, i32) {
        self.export.device()
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        if copy == Some(true) || dl_device.is_some_and(|device| device != self.export.device()) {
            return Err(PyBufferError::new_err("this tensor is only shared; copy it afterwards"));
        }
        // SAFETY: by the protocol, the consumer passes a live stream and honours the flags.
        let managed = unsafe {
            match max_version {
                Some((1.., _)) => self.export.versioned(stream),
                _ => self.export.legacy(stream),
            }
        };
        capsule::wrap(py, managed.or_raise()?)
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.export)
    }
}
