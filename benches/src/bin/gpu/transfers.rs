//! Uploads and downloads, beside the driver's copy and a wait for the stream.

use std::ffi::c_void;

use anyhow::{Result, ensure};
use tenspan::Memory;
use tenspan_cuda::prelude::*;

use crate::baseline::{Baseline, check};

unsafe extern "C" {
    fn cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize, stream: *mut c_void)
    -> i32;
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize, stream: *mut c_void)
    -> i32;
    fn cuStreamSynchronize(stream: *mut c_void) -> i32;
}

type Bytes<M> = Tensor<u8, (usize,), M>;

/// Both directions between the device and the host memory that `make` gives.
fn both_ways<M: tenspan_cuda::AnyMemory>(
    (gpu, baseline): (&Gpu, &Baseline),
    (size, bytes): (&str, usize),
    make: impl Fn(&[u8]) -> tenspan::Result<Bytes<M>>,
) -> Result<()> {
    let mut values = vec![0; bytes];
    fastrand::Rng::with_seed(1).fill(&mut values);
    let (source, stream) = (make(&values)?, gpu.stream());
    // The driver has destinations of its own, so that only tenspan writes those that are checked.
    let (mut device, mut their_device) = (gpu.zeros((bytes,))?, gpu.zeros::<u8, _>((bytes,))?);
    let (mut host, mut their_host) = (make(&vec![1; bytes])?, make(&vec![1; bytes])?);
    let batch = if bytes < 1 << 20 { (None, 200) } else { (Some(bytes), 1) };
    // Only pinned copies return before they are done.
    let done = || if M::NAME == Host::NAME { Ok(()) } else { stream.synchronize() };
    let kind = if M::NAME == Host::NAME { "pageable" } else { M::NAME };

    let ours = || device.copy_from(&source).and_then(|()| done());
    // SAFETY: both sides have this size, and are used by nothing else until the wait.
    let driver = || unsafe {
        check(cuMemcpyHtoDAsync_v2(
            their_device.as_mut_ptr(),
            source.as_ptr(),
            bytes,
            stream.as_raw(),
        ))?;
        check(cuStreamSynchronize(stream.as_raw()))
    };
    baseline.compare(&format!("{kind} upload, {size}"), batch, ours, driver)?;

    let ours = || host.copy_from(&device).and_then(|()| done());
    // SAFETY: as above.
    let driver = || unsafe {
        check(cuMemcpyDtoHAsync_v2(
            their_host.as_mut_ptr(),
            their_device.as_ptr(),
            bytes,
            stream.as_raw(),
        ))?;
        check(cuStreamSynchronize(stream.as_raw()))
    };
    baseline.compare(&format!("{kind} download, {size}"), batch, ours, driver)?;
    ensure!(host.download()?.as_slice() == values, "{size} of {kind} memory came back changed");
    Ok(())
}

pub fn run(gpu: &Gpu, json: bool) -> Result<()> {
    let bench = (gpu, &Baseline::new(gpu, json)?);
    for size in
        [("256 MiB", 256 << 20), ("32 MiB", 32 << 20), ("6 MiB", 6 << 20), ("1 KiB", 1 << 10)]
    {
        both_ways(bench, size, |values| gpu.copy_to::<Pinned, _>(values))?;
        both_ways(bench, size, |values| values.deep_copy())?;
    }
    Ok(())
}
