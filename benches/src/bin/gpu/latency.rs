//! What a built-in operation costs the host: when it is small, when it is new, and at first use.

use std::ffi::{CStr, c_char, c_void};
use std::process::Command;
use std::ptr::null_mut;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tenspan_benches::median;
use tenspan_cuda::prelude::*;

const ROUNDS: usize = 400;
/// Few enough that the driver's queue never fills.
const LAUNCHES: usize = 100;
const EMPTY_KERNEL: &CStr =
    c".version 7.0\n.target sm_75\n.address_size 64\n.entry empty() { ret; }";

type Pointer = *mut c_void;

unsafe extern "C" {
    fn cuStreamGetCtx(stream: Pointer, context: *mut Pointer) -> i32;
    fn cuCtxSetCurrent(context: Pointer) -> i32;
    fn cuModuleLoadData(module: *mut Pointer, image: *const c_char) -> i32;
    fn cuModuleGetFunction(function: *mut Pointer, module: Pointer, name: *const c_char) -> i32;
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

fn driver(status: i32) -> Result<()> {
    ensure!(status == 0, "a driver call failed with code {status}");
    Ok(())
}

fn report(name: &str, seconds: f64, json: bool) {
    match json {
        true => println!("{}", json!({"name": name, "seconds": seconds})),
        false => println!("{name:<52} {:>10.2} us", seconds * 1e6),
    }
}

pub fn run(gpu: &Gpu, json: bool) -> Result<()> {
    small_operation(gpu, json)?;
    new_sizes(gpu, json)?;
    let cache = tempfile::tempdir()?;
    for start in ["an empty disk cache", "the disk cache that it left"] {
        eprintln!("first use in a new process, with {start}:");
        let mut child = Command::new(std::env::current_exe()?);
        child.arg("--first-use").args(json.then_some("--json"));
        // NVRTC has a disk cache of its own.
        child.env("CUDA_CACHE_DISABLE", "1");
        ensure!(child.env("TENSPAN_CACHE_DIR", cache.path()).status()?.success(), "it failed");
    }
    Ok(())
}

/// A 64 by 64 transposed copy, beside the driver's launch of an empty kernel.
fn small_operation(gpu: &Gpu, json: bool) -> Result<()> {
    let (stream, [mut context, mut module, mut empty]) = (gpu.stream().as_raw(), [null_mut(); 3]);
    // SAFETY: the stream is alive, its context lives as long as `gpu`, and the text ends in a zero.
    unsafe {
        driver(cuStreamGetCtx(stream, &mut context))?;
        driver(cuCtxSetCurrent(context))?;
        driver(cuModuleLoadData(&mut module, EMPTY_KERNEL.as_ptr()))?;
        driver(cuModuleGetFunction(&mut empty, module, c"empty".as_ptr()))?;
    }
    let host = Tensor::from_fn((64, 64), |[y, x]| (64 * y + x) as f32)?;
    let (x, mut y) = (gpu.upload(&host)?, gpu.zeros(host.shape())?);
    let each = |current: Pointer, launch: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
        // SAFETY: it is the stream's context, or none.
        driver(unsafe { cuCtxSetCurrent(current) })?;
        gpu.stream().synchronize()?;
        let start = Instant::now();
        (0..LAUNCHES).try_for_each(|_| launch())?;
        Ok(start.elapsed().as_secs_f64() / LAUNCHES as f64)
    };
    let (mut raw, mut ours) = (vec![], vec![]);
    for _ in 0..ROUNDS {
        raw.push(each(context, &mut || {
            // SAFETY: the kernel has no parameter and does nothing.
            driver(unsafe {
                cuLaunchKernel(empty, 16, 1, 1, 256, 1, 1, 0, stream, null_mut(), null_mut())
            })
        })?);
        // As in a program that never touches the driver, the library binds its own context.
        ours.push(each(null_mut(), &mut || Ok(y.assign(x.view().transpose())?))?);
    }
    ensure!(y.download()?.view().transpose().to_vec() == host.as_slice(), "the copy is wrong");
    report("cuLaunchKernel of an empty kernel", median(raw), json);
    report("64 x 64 transposed copy", median(ours), json);
    Ok(())
}

/// Shapes that have no cached plan.
fn new_sizes(gpu: &Gpu, json: bool) -> Result<()> {
    let (x, mut y) = (gpu.zeros::<f32, _>((1 << 20,))?, gpu.zeros::<f32, _>((1 << 20,))?);
    for (name, least) in [("small", 50), ("tiled", 500)] {
        let mut time = |[rows, columns]: [usize; 2]| {
            let from = x.view().slice(Last, ..rows * columns)?.try_reshape((rows, columns))?;
            let mut to =
                y.view_mut().slice(Last, ..rows * columns)?.try_reshape((columns, rows))?;
            gpu.stream().synchronize()?;
            let start = Instant::now();
            to.assign(from.transpose())?;
            Ok(start.elapsed().as_secs_f64())
        };
        let sizes = (0..1000).map(|at| [least + at / 32, least + at % 32]);
        let seconds = median(sizes.map(&mut time).collect::<Result<_>>()?);
        report(&format!("{name} transposed copy of a new shape"), seconds, json);
    }
    Ok(())
}

/// The time until each operation's first result, once NVRTC is loaded.
pub fn first_use(gpu: &Gpu, json: bool) -> Result<()> {
    let mut image = gpu.zeros::<u8, _>((1080, 1920, 3))?;
    let mut planes = gpu.zeros::<f16, _>((3, 1080, 1920))?;
    let (mut matrix, mut turned) = (gpu.zeros::<f32, _>((999, 1001))?, gpu.zeros((1001, 999))?);
    image.fill(1)?;
    let (image, matrix) = (image.view(), matrix.fill(1.0).map(|()| matrix.view())?);
    let normalised = ((image.cast::<f32>() - 114.0) * 0.017).permute(axes![2, 0, 1]).cast();
    let operations: [(&str, &mut dyn FnMut() -> tenspan::Result<()>); 5] = [
        ("normalise u8 to planar f16", &mut || planes.assign(normalised)),
        ("transpose f32", &mut || turned.assign(matrix.transpose())),
        ("sigmoid f32", &mut || matrix.sigmoid().eval().map(drop)),
        ("sum of columns f32", &mut || matrix.sum(Axis::<0>).map(drop)),
        ("max of channels u8", &mut || image.max(axes![0, 1]).map(drop)),
    ];
    for (name, operation) in operations {
        gpu.stream().synchronize()?;
        let start = Instant::now();
        operation()?;
        gpu.stream().synchronize()?;
        report(&format!("first {name}"), start.elapsed().as_secs_f64(), json);
    }
    Ok(())
}
