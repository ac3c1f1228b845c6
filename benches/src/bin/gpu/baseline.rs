//! Timing a call of tenspan beside the driver's own calls for the same job.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::Instant;

use anyhow::{Result, ensure};
// It links the driver.
use cust as _;
use serde::Serialize;
use tenspan_benches::median;
use tenspan_cuda::Gpu;

unsafe extern "C" {
    safe fn cuDeviceGet(device: &mut i32, ordinal: u32) -> i32;
    safe fn cuDevicePrimaryCtxRetain(context: &mut *mut c_void, device: i32) -> i32;
    fn cuDevicePrimaryCtxRelease_v2(device: i32) -> i32;
    fn cuCtxSetCurrent(context: *mut c_void) -> i32;
}

/// Turns a result code of the driver into an error.
#[inline]
pub fn check(code: i32) -> Result<()> {
    ensure!(code == 0, "the driver gave code {code}");
    Ok(())
}

/// One job, done both ways.
#[derive(Serialize)]
struct Comparison<'a> {
    name: &'a str,
    seconds: f64,
    driver_seconds: f64,
}

/// A hold on the primary context, for calling the driver directly.
pub struct Baseline {
    pub device: i32,
    context: *mut c_void,
    json: bool,
}

impl Baseline {
    pub fn new(gpu: &Gpu, json: bool) -> Result<Self> {
        let (mut device, mut context) = (0, null_mut());
        check(cuDeviceGet(&mut device, gpu.ordinal()))?;
        check(cuDevicePrimaryCtxRetain(&mut context, device))?;
        Ok(Self { device, context, json })
    }

    /// Runs `work` with the context current, as a program that calls the driver keeps it.
    pub fn bound<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: the context is retained.
        check(unsafe { cuCtxSetCurrent(self.context) })?;
        let result = work();
        // SAFETY: null leaves the thread with no context.
        check(unsafe { cuCtxSetCurrent(null_mut()) }).and(result)
    }

    /// Prints the median time of a call of each, over batches that alternate. tenspan runs with no
    /// context current, as it does in most programs, so it pays for binding one.
    pub fn compare(
        &self,
        name: &str,
        (bytes, calls): (Option<usize>, u32),
        mut ours: impl FnMut() -> tenspan::Result<()>,
        mut driver: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        fn time<E>(calls: u32, mut call: impl FnMut() -> Result<(), E>) -> Result<f64, E> {
            let start = Instant::now();
            (0..calls).try_for_each(|_| call())?;
            Ok(start.elapsed().as_secs_f64() / f64::from(calls))
        }
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..12 {
            times[0].push(time(calls, &mut ours)?);
            times[1].push(self.bound(|| time(calls, &mut driver))?);
        }
        // The first batch warms up.
        let [seconds, driver_seconds] = times.map(|mut times| median(times.split_off(1)));
        if self.json {
            println!("{}", serde_json::to_string(&Comparison { name, seconds, driver_seconds })?);
            return Ok(());
        }
        let [ours, driver] = [seconds, driver_seconds].map(|seconds| match bytes {
            Some(bytes) => format!("{:8.2} GB/s", bytes as f64 / seconds / 1e9),
            None => format!("{:8.3} µs", seconds * 1e6),
        });
        println!("{name:<36} {ours}  driver {driver}  time ratio {:.3}", seconds / driver_seconds);
        Ok(())
    }
}

impl Drop for Baseline {
    fn drop(&mut self) {
        // SAFETY: this undoes the retain in `new`.
        unsafe { cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}
