//! Builds a 3D model from depth pictures and draws it, on a GPU if there is one.
//!
//! `cargo run --release -p tenspan-examples --bin reconstruct`

#![forbid(unsafe_code)]

mod options;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use options::Options;
use tenspan::kernel::Launch;
use tenspan_cuda::prelude::*;
use tenspan_example_kernels::geometry::Camera;
use tenspan_example_kernels::scene;
use tenspan_example_kernels::volume::integrate;
use tenspan_examples::reconstruct::{
    Image, Model, Settings, check_writable, common_size, read_depth, write_picture,
};

const ADD_KERNELS: &str = "run `rustup component add rust-src`, and add `--features gpu-kernels`";

fn main() -> ExitCode {
    tenspan_examples::finish(run())
}

fn run() -> Result<()> {
    let Some(options) = Options::parse()? else { return Ok(()) };
    if options.is_host_only {
        return reconstruct(&Host, "the host", &options);
    }
    let why = match Gpu::open(0) {
        Err(error) => error.to_string(),
        Ok(gpu) if gpu.compute_capability() < (8, 0) => format!("the {} is too old", gpu.name()),
        Ok(gpu) if integrate::PTX.is_none() => format!("to use the {}, {ADD_KERNELS}", gpu.name()),
        Ok(gpu) => return reconstruct(&gpu, gpu.name(), &options),
    };
    reconstruct(&Host, &format!("the host ({why})"), &options)
}

fn reconstruct<M: Launch + Space>(
    on: &impl Machine<M>,
    name: &str,
    options: &Options,
) -> Result<()> {
    let &Options { ref files, scale, side, voxels, .. } = options;
    let (size, count) = match files.split_first() {
        Some((first, others)) => (common_size(first, others)?, files.len()),
        None => (options.size, options.frames),
    };
    check_writable(&options.output)?;
    eprintln!("running on {name}");

    let camera = options.camera.unwrap_or(Camera::kinect(size));
    let frame = |number: usize| -> Result<Image<u16, M>> {
        match files.get(number) {
            Some(path) => Ok(on.upload_pitched(&read_depth(path)?)?),
            None => Ok(scene::draw(on, number, size, camera, scale)?),
        }
    };
    let mut model = Model::start(on, Settings { camera, scale, side, voxels }, &frame(0)?)?;
    let (start, mut metres, mut radians) = (Instant::now(), 0.0f32, 0.0f32);
    for number in 1..count {
        match (model.add(on, &frame(number)?)?, files.get(number)) {
            (Ok(_), Some(_)) => {}
            (Ok(pose), None) => {
                let (distance, angle) = pose.gap(scene::true_pose(number));
                (metres, radians) = (metres.max(distance), radians.max(angle));
            }
            (Err(lost), Some(path)) => eprintln!("lost track at {}: {lost}", path.display()),
            (Err(lost), None) => eprintln!("lost track at frame {number}: {lost}"),
        }
    }
    let milliseconds = start.elapsed().as_secs_f32() * 1e3 / (count - 1).max(1) as f32;

    write_picture(&options.output, &model.picture(on)?)?;
    println!("fused {} of {count} frames, at {milliseconds:.2} ms a frame", model.poses.len());
    if files.is_empty() {
        println!(
            "greatest pose error: {:.1} mm, {:.2} degrees",
            metres * 1e3,
            radians.to_degrees()
        );
    }
    println!("wrote {}", options.output.display());
    Ok(())
}
