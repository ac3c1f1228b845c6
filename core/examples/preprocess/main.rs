//! Turns pictures into a model's input batch, on the host.
//!
//! `cargo run --release --example preprocess -- [IMAGE...] [-o batch.npy]`

mod job;

use std::process::ExitCode;
use std::time::Instant;

use job::{Batch, Job, MEAN, Rgb, STD};
use tenspan::prelude::*;

fn main() -> ExitCode {
    Job::run(preprocess)
}

fn preprocess(job: &Job) -> anyhow::Result<()> {
    let start = Instant::now();
    let mut small = Tensor::zeros(extents![Batch(job.len()), 224, 224, 3])?;
    for (picture, out) in job.pictures().zip(small.view_mut().axis_iter(Batch)) {
        let picture = picture?;
        println!("picture  {}", picture.describe());
        resize(picture.view(), out);
    }
    println!("resized  {}", small.describe());

    // One pass: broadcast, permute and cast.
    let batch: Tensor<f16, shape![Batch, 3, 224, 224]> =
        ((&small / 255.0 - &MEAN) / &STD).permute(axes![0, 3, 1, 2]).cast().eval()?;
    println!("batch    {}", batch.describe());

    let means = batch.mean(axes![0, 2, 3])?;
    println!("means    {means:.4}");
    println!("time     {:.1?}", start.elapsed());
    job.save(batch.view())
}

/// Bilinear, with half-pixel centres and clamped edges.
fn resize(picture: View<Rgb, shape![_, _]>, mut out: ViewMut<f32, shape![224, 224, 3]>) {
    let ((height, width), channels) = (picture.shape(), picture.unpack::<u8, 3>());
    for [y, x, channel] in out.shape().indices() {
        for (row, row_weight) in taps(y, height) {
            for (column, column_weight) in taps(x, width) {
                let value = f32::from(channels[[row, column, channel]]);
                out[[y, x, channel]] += row_weight * column_weight * value;
            }
        }
    }
}

/// The two pixels around an output's centre, with their weights. The position is counted in 448ths,
/// which keeps it exact in a picture of any size.
fn taps(at: usize, extent: usize) -> [(usize, f32); 2] {
    let position = ((2 * at + 1) * extent).saturating_sub(224);
    let (low, weight) = (position / 448, (position % 448) as f32 / 448.0);
    [(low, 1.0 - weight), ((low + 1).min(extent - 1), weight)]
}
