//! The buffers and streams of cust 0.3.

use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};

use cust::memory::{DeviceBuffer, DeviceCopy};
use tenspan::Result;

use super::buffers::sealed::{Located, Read, Wrap, Write};
use super::buffers::{ForeignBuffer, ForeignBufferMut, ForeignStream};
use crate::driver::calls;
use crate::driver::sys::{CUcontext, CUstream};
use crate::error::During;
use crate::{CudaError, Gpu};

/// cust records no stream with a buffer. But its copies use the legacy stream, and the streams that
/// it makes are all blocking ones, which the legacy stream waits for.
const LEGACY: *mut c_void = without_provenance_mut(1);
const POINTER_CONTEXT: i32 = 1;

calls! {
    fn cuStreamGetCtx(stream: CUstream, context: *mut CUcontext);
    fn cuPointerGetAttribute(value: *mut c_void, attribute: i32, address: u64);
}

fn expect_context(op: &'static str, gpu: &Gpu, context: CUcontext) -> Result<()> {
    if context != gpu.context().raw() {
        let feature = "a buffer or stream from outside its primary context";
        return Err(CudaError::Unsupported { op, ordinal: gpu.ordinal(), feature }.into());
    }
    Ok(())
}

impl<T: DeviceCopy> Read<T> for DeviceBuffer<T> {
    fn locate(&self, op: &'static str, gpu: &Gpu) -> Result<Located> {
        let (address, len) = (self.as_device_ptr().as_raw(), self.len());
        if len != 0 {
            let (_bound, mut context) = (gpu.context().bind().during(op)?, null_mut::<c_void>());
            // SAFETY: this attribute is a context, and the driver takes any address.
            unsafe { cuPointerGetAttribute((&raw mut context).cast(), POINTER_CONTEXT, address) }
                .during(op)?;
            // A pool's memory has no context.
            if !context.is_null() {
                expect_context(op, gpu, context.cast())?;
            }
        }
        Ok(Located { address, len, stream: LEGACY })
    }
}

impl<T: DeviceCopy> Write<T> for DeviceBuffer<T> {
    fn locate_mut(&mut self, op: &'static str, gpu: &Gpu) -> Result<Located> {
        self.locate(op, gpu)
    }
}

impl Wrap for cust::stream::Stream {
    fn raw(&self, op: &'static str, gpu: &Gpu) -> Result<*mut c_void> {
        let (_bound, mut context) = (gpu.context().bind().during(op)?, null_mut());
        // SAFETY: the stream is alive, and the context is written to a local.
        unsafe { cuStreamGetCtx(self.as_inner().cast(), &mut context) }.during(op)?;
        expect_context(op, gpu, context).map(|()| self.as_inner().cast())
    }
}

impl<T: DeviceCopy> ForeignBuffer<T> for DeviceBuffer<T> {}
impl<T: DeviceCopy> ForeignBufferMut<T> for DeviceBuffer<T> {}
impl ForeignStream for cust::stream::Stream {}
