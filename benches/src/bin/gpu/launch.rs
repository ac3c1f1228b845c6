//! The host's time for one launch, beside the driver's own call.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tenspan_benches::median;
use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;
use tenspan_test_kernels::safe;

use crate::views::{SOURCE, Saxpy};

const COUNT: usize = 256;
const ROUNDS: usize = 400;
/// Few enough that the driver's queue never fills.
const LAUNCHES: usize = 100;

type Pointer = *mut c_void;

unsafe extern "C" {
    fn cuStreamGetCtx(stream: Pointer, context: *mut Pointer) -> i32;
    fn cuCtxSetCurrent(context: Pointer) -> i32;
    #[rustfmt::skip]
    fn cuLaunchKernel(
        function: Pointer,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        x: u32,
        y: u32,
        z: u32,
        shared: u32,
        stream: Pointer,
        parameters: *const *const c_void,
        extra: *mut Pointer,
    ) -> i32;
}

pub fn run(gpu: &Gpu, json: bool) -> Result<()> {
    let saxpy = Saxpy::compile(gpu, SOURCE, "saxpy")?;
    let (x, mut y) = (gpu.upload(vec![1f32; COUNT])?, gpu.zeros((COUNT,))?);
    // SAFETY: the lines are equally long.
    let typed = |y: &mut DeviceTensor<f32, _>| unsafe { saxpy.launch((1.0, &x, y)) };
    let mut graph = Graph::capture(gpu, (&x, gpu.zeros((COUNT,))?), |(_, y)| {
        (0..LAUNCHES).try_for_each(|_| typed(y))
    })
    .map_err(tenspan::Error::from)?;

    let (function, stream, mut context) = (saxpy.as_raw(), gpu.stream().as_raw(), null_mut());
    // SAFETY: the stream is alive.
    ensure!(unsafe { cuStreamGetCtx(stream, &mut context) } == 0, "the stream has no context");
    let (a, views) = (1f32, [x.as_ptr(), y.as_mut_ptr()].map(|data| [data.addr(), COUNT]));
    let parameters = [(&raw const a).cast(), views[0].as_ptr().cast(), views[1].as_ptr().cast()];
    let raw = || {
        // SAFETY: these are the kernel's parameters, and all work on them is on this stream.
        let status = unsafe {
            let threads = COUNT as u32;
            cuLaunchKernel(
                function,
                1,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream,
                parameters.as_ptr(),
                null_mut(),
            )
        };
        ensure!(status == 0, "cuLaunchKernel failed with code {status}");
        Ok(())
    };

    let mut times = [const { Vec::new() }; 4];
    for _ in 0..ROUNDS {
        // Only the raw call gets a current context. The others pay for binding their own.
        // SAFETY: the context lives as long as `gpu`, and this thread has no other.
        unsafe { cuCtxSetCurrent(context) };
        times[0].push(time(gpu, LAUNCHES, raw)?);
        // SAFETY: null unbinds it.
        unsafe { cuCtxSetCurrent(null_mut()) };
        times[1].push(time(gpu, LAUNCHES, || Ok(typed(&mut y)?))?);
        times[2].push(time(gpu, 1, || Ok(graph.replay().map(drop)?))?);
        let rust = || Ok(safe::saxpy::launch(1.0, x.view(), y.view_mut())?);
        times[3].push(time(gpu, LAUNCHES, rust)?);
    }
    let launched = (2 * ROUNDS * LAUNCHES) as f32;
    ensure!(y.download()?.as_slice() == [3.0 * launched; COUNT], "a launch was lost");
    ensure!(graph.tensors().1.download()?.as_slice() == [launched; COUNT], "a replay was lost");

    let times = times.map(median);
    let names = ["cuLaunchKernel", "Kernel::launch", "graph of 100, each", "Rust kernel"];
    for (name, seconds) in names.into_iter().zip(times) {
        let extra = seconds - times[0];
        if json {
            println!("{}", json!({"name": name, "seconds": seconds, "extra_seconds": extra}));
        } else {
            println!("{name:<20} {:>6.3} us  {:+.3} us", seconds * 1e6, extra * 1e6);
        }
    }
    Ok(())
}

/// The time for each launch, if `calls` calls make [`LAUNCHES`] of them on an idle stream.
fn time(gpu: &Gpu, calls: usize, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    // A batch to warm up, so that none is charged for the switch from the one before.
    (0..calls).try_for_each(|_| call())?;
    gpu.stream().synchronize()?;
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    Ok(start.elapsed().as_secs_f64() / LAUNCHES as f64)
}
