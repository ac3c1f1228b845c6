//! Turns pictures into a model's input batch, with a safe Rust kernel for the resize.
//!
//! `cargo run -p tenspan-test-kernels --example preprocess_rust -- [IMAGE...] [-o batch.npy]`
//!
//! It runs on the CPU, or with `--features cuda` on the GPU. Only the transfers differ.

#![forbid(unsafe_code)]

#[path = "../../../core/examples/preprocess/job.rs"]
mod job;

use std::process::ExitCode;

use job::{Batch, Job, MEAN, STD};
use tenspan::prelude::*;
#[cfg(feature = "cuda")]
use tenspan_cuda::prelude::Transfer;
use tenspan_test_kernels::safe::resize;

fn main() -> ExitCode {
    Job::run(preprocess)
}

fn preprocess(job: &Job) -> anyhow::Result<()> {
    #[cfg(feature = "cuda")]
    let gpu = tenspan_cuda::Gpu::open(0)?;
    macro_rules! upload {
        ($tensor:expr) => {
            cfg_select! { feature = "cuda" => gpu.upload($tensor)?, _ => Expr::eval($tensor)? }
        };
    }

    let (mean, std) = (upload!(&MEAN), upload!(&STD));
    let mut small = mean.new_zeros::<f32, _>(extents![Batch(job.len()), 224, 224, 3])?;
    for (picture, out) in job.pictures().zip(small.view_mut().axis_iter(Batch)) {
        let picture = upload!(&picture?);
        // The loader has a pixel type of its own.
        resize::launch(picture.view().reinterpret().try_into_layout()?, out.pack())?;
    }
    let batch =
        ((&small / 255.0 - &mean) / &std).permute(axes![0, 3, 1, 2]).cast::<f16>().eval()?;
    println!("batch    {}", batch.describe());

    #[cfg(feature = "cuda")]
    let batch = batch.download()?;
    println!("means    {:.4}", batch.mean(axes![0, 2, 3])?);
    job.save(batch.view())
}
