//! The buffers and streams of cudarc 0.19.
//!
//! `device_ptr` makes a stream wait for a buffer's recorded work. The guard that it returns would
//! record ours, which is not needed: that has finished before cudarc gets the buffer back.

use std::ffi::c_void;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice,
};
use tenspan::Result;

use super::buffers::sealed::{Located, Read, Wrap, Write};
use super::buffers::{ForeignBuffer, ForeignBufferMut, ForeignStream};
use crate::{CudaError, Gpu};

const PER_THREAD: usize = 2;

impl Wrap for CudaStream {
    fn raw(&self, op: &'static str, gpu: &Gpu) -> Result<*mut c_void> {
        gpu.expect_ordinal(op, self.context().ordinal() as u32)?;
        let feature = match self.cu_stream() {
            _ if !self.context().is_primary() => {
                "a buffer or stream from outside its primary context"
            }
            raw if raw.addr() == PER_THREAD => {
                "the per-thread stream, which differs between threads"
            }
            raw => return Ok(raw.cast()),
        };
        Err(CudaError::Unsupported { op, ordinal: gpu.ordinal(), feature }.into())
    }
}

impl ForeignStream for CudaStream {}

macro_rules! readable {
    ($($buffer:ty),*) => {$(
        impl<T> Read<T> for $buffer {
            fn locate(&self, op: &'static str, gpu: &Gpu) -> Result<Located> {
                let theirs = DeviceSlice::stream(self);
                let stream = theirs.raw(op, gpu)?;
                Ok(Located { address: self.device_ptr(theirs).0, len: self.len(), stream })
            }
        }

        impl<T> ForeignBuffer<T> for $buffer {}
    )*};
}

macro_rules! writable {
    ($($buffer:ty),*) => {$(
        impl<T> Write<T> for $buffer {
            fn locate_mut(&mut self, op: &'static str, gpu: &Gpu) -> Result<Located> {
                let (theirs, len) = (DeviceSlice::stream(self).clone(), self.len());
                let stream = theirs.raw(op, gpu)?;
                Ok(Located { address: self.device_ptr_mut(&theirs).0, len, stream })
            }
        }

        impl<T> ForeignBufferMut<T> for $buffer {}
    )*};
}

readable!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
writable!(CudaSlice<T>, CudaViewMut<'_, T>);
