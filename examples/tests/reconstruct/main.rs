//! `reconstruct` on the host, with frames and cubes that are small enough for a debug build.

mod command;
mod model;

use tenspan::prelude::*;
use tenspan_example_kernels::geometry::Camera;
use tenspan_example_kernels::scene;
use tenspan_examples::reconstruct::{Image, Settings};

/// Odd at two levels of the pyramid.
const SIZE: (usize, usize) = (47, 63);

fn settings() -> Settings {
    Settings { camera: Camera::kinect(SIZE), scale: 5000.0, side: 3.0, voxels: 64 }
}

fn drawn(frame: usize, Settings { camera, scale, .. }: Settings) -> Image<u16, Host> {
    scene::draw(&Host, frame, SIZE, camera, scale).unwrap()
}
