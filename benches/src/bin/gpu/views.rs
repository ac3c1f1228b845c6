//! What views cost in a kernel: C++ and Rust over views, beside C++ over raw pointers.

use anyhow::{Result, ensure};
use serde_json::json;
use tenspan_benches::median;
use tenspan_cuda::kernel::{Grid, In, Kernel, Out, Ptr, Size};
use tenspan_cuda::prelude::*;
use tenspan_test_kernels::{blocks, safe};

pub const SOURCE: &str = include_str!("views.cu");
/// The side of a plane, which is then several times the size of any GPU's cache.
const SIDE: usize = 8192;
const ROUNDS: usize = 15;
const LAUNCHES: usize = 10;

pub type Line = shape![_];
type Plane = shape![_, _];
type Int = Size<i32>;
pub type Saxpy = Kernel<(f32, In<f32, Line>, Out<f32, Line>)>;
type Version<'a, S, L> = &'a dyn Fn(&mut DeviceTensor<f32, S, L>) -> tenspan::Result<()>;

pub fn run(gpu: &Gpu, json: bool) -> Result<()> {
    saxpy(gpu, json)?;
    stencil(gpu, json)?;
    transpose(gpu, json)
}

/// Small whole numbers, so that every order of arithmetic gives the same result.
fn random<S: Shape>(shape: S) -> Result<Tensor<f32, S>> {
    let mut random = fastrand::Rng::with_seed(1);
    Ok(Tensor::from_fn(shape, |_| f32::from(random.i16(..)))?)
}

fn saxpy(gpu: &Gpu, json: bool) -> Result<()> {
    type Raw = Kernel<(f32, Ptr<In<f32, Line>>, Ptr<Out<f32, Line>>, Int)>;
    let (raw, typed) =
        (Raw::compile(gpu, SOURCE, "saxpy_raw")?, Saxpy::compile(gpu, SOURCE, "saxpy")?);
    let (count, host) = (SIDE * SIDE, random((SIDE * SIDE,))?);
    let x = gpu.upload(&host)?;
    let expected = Tensor::from_fn(host.shape(), |at| 2.0 * host[at])?;
    let versions: [Version<_, _>; 3] = [
        // SAFETY: both lines have `count` elements.
        &|y| unsafe { raw.launch((2.0, &x, y, count)) },
        // SAFETY: the lines are equally long.
        &|y| unsafe { typed.launch((2.0, &x, y)) },
        &|y| safe::saxpy::launch(2.0, x.view(), y.view_mut()),
    ];
    compare(gpu, "saxpy", json, gpu.zeros((count,))?, &expected, versions)
}

fn stencil(gpu: &Gpu, json: bool) -> Result<()> {
    type Image = In<f32, Plane, Pitched>;
    type Output = Out<f32, Plane, Pitched>;
    type Raw = Kernel<(Ptr<Image>, Size<u64>, Ptr<Output>, Size<u64>, Int, Int)>;
    let raw = Raw::compile(gpu, SOURCE, "stencil_raw")?;
    let typed = Kernel::<(Image, Output)>::compile(gpu, SOURCE, "stencil")?;
    let host = random((SIDE + 2, SIDE + 2))?;
    let (image, out) = (gpu.upload_pitched(&host)?, gpu.zeros_pitched((SIDE, SIDE))?);
    let expected = Tensor::from_fn((SIDE, SIDE), |[y, x]| {
        host[[y, x + 1]] + host[[y + 1, x]] + host[[y + 1, x + 2]] + host[[y + 2, x + 1]]
            - 4.0 * host[[y + 1, x + 1]]
    })?;
    let (grid, pitch) = (Grid::covering([SIDE, SIDE], [32, 8]), out.pitch());
    let versions: [Version<_, _>; 3] = [
        // SAFETY: these are the true pitches and extents, and the image is two larger.
        &|out| unsafe { raw.launch_on(grid, (&image, image.pitch(), out, pitch, SIDE, SIDE)) },
        // SAFETY: the image is two larger.
        &|out| unsafe { typed.launch_on(grid, (&image, out)) },
        &|out| safe::stencil::launch(image.view(), out.view_mut()),
    ];
    compare(gpu, "pitched stencil", json, out, &expected, versions)
}

fn transpose(gpu: &Gpu, json: bool) -> Result<()> {
    type Raw = Kernel<(Ptr<In<f32, Plane>>, Ptr<Out<f32, Plane>>, Int, Int)>;
    let raw = Raw::compile(gpu, SOURCE, "transpose_raw")?;
    let typed = Kernel::<(In<f32, Plane>, Out<f32, Plane>)>::compile(gpu, SOURCE, "transpose")?;
    let host = random((SIDE, SIDE))?;
    let image = gpu.upload(&host)?;
    let expected = Tensor::from_fn((SIDE, SIDE), |[y, x]| host[[x, y]])?;
    let grid = Grid::new([SIDE / 32, SIDE / 32], [32, 8]);
    let versions: [Version<_, _>; 3] = [
        // SAFETY: these are the true extents, and the block that the kernel is written for.
        &|out| unsafe { raw.launch_on(grid, (&image, out, SIDE, SIDE)) },
        // SAFETY: this is the block that the kernel is written for.
        &|out| unsafe { typed.launch_on(grid, (&image, out)) },
        &|out| blocks::transpose(image.view(), out.view_mut()),
    ];
    compare(gpu, "tiled transpose", json, gpu.zeros((SIDE, SIDE))?, &expected, versions)
}

/// Checks the versions over pointers and over views, and then times them in turn.
fn compare<S: Shape, L: Layout>(
    gpu: &Gpu,
    name: &str,
    json: bool,
    mut out: DeviceTensor<f32, S, L>,
    expected: &Tensor<f32, S>,
    versions: [Version<'_, S, L>; 3],
) -> Result<()> {
    for (version, kind) in versions.iter().zip(["pointers", "C++ views", "Rust views"]) {
        out.fill(0.0)?;
        version(&mut out)?;
        ensure!(out.download()?.as_slice() == expected.as_slice(), "{name} over {kind} is wrong");
    }
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for (version, times) in versions.iter().zip(&mut times) {
            // The GPU is busy when the clock starts.
            version(&mut out)?;
            let start = gpu.stream().record()?;
            (0..LAUNCHES).try_for_each(|_| version(&mut out))?;
            times.push(gpu.stream().record()?.since(&start)?.as_secs_f64() / LAUNCHES as f64);
        }
    }
    let [raw, seconds, rust] = times.map(median);
    let (ratio, rust) = (seconds / raw, rust / raw);
    if json {
        println!(
            "{}",
            json!({"name": name, "seconds": seconds, "raw_seconds": raw, "ratio": ratio, "rust_ratio": rust})
        );
    } else {
        println!(
            "{name:<18} pointers {:.4} ms  C++ views {ratio:.3}x  Rust views {rust:.3}x",
            raw * 1e3
        );
    }
    Ok(())
}
