//! A made-up room and a noisy sensor that moves through it, for runs with no files.

use tenspan::kernel;
use tenspan::kernel::{Launch, Math};
use tenspan::prelude::*;

use crate::geometry::{Camera, Pixel, Pose, Vec3, vec3};

/// The sensor's pose in the room at a frame. It swings around the things on the floor.
fn pose_in_room(frame: usize) -> Pose {
    let time = frame as f32 / 10.0;
    let swing = Pose::new(vec3(0.0, 0.4 * Math::cos(time) - 0.7, 0.0), vec3(0.0, -0.3, 0.0));
    let tilt = Pose::new(vec3(0.06 * Math::sin(2.0 * time) - 0.42, 0.0, 0.0), Vec3::zeros());
    swing.after(tilt).after(Pose::new(Vec3::zeros(), vec3(0.0, 0.0, -1.9)))
}

/// The pose that tracking should find for a frame.
pub fn true_pose(frame: usize) -> Pose {
    pose_in_room(0).inverse().after(pose_in_room(frame))
}

/// Draws a frame, in units of `1 / scale` metres.
pub fn draw<M: Launch>(
    on: &impl Machine<M>,
    frame: usize,
    size: (usize, usize),
    camera: Camera,
    scale: f32,
) -> tenspan::Result<Tensor<u16, (usize, usize), M, Pitched>> {
    let mut raw = on.zeros_pitched(size)?;
    measure::launch(pose_in_room(frame), camera, scale, frame as u32, raw.view_mut())?;
    Ok(raw)
}

/// Measures depths with noise that grows as a Kinect's does, and leaves one pixel in 100 a hole.
#[kernel]
fn measure(pose: Pose, camera: Camera, scale: f32, seed: u32, mut raw: Pixel<u16>) {
    let ray = pose.rotation.product(camera.ray(raw.index()));
    let (length, mut depth) = (ray.magnitude(), 0.0);
    for _ in 0..200 {
        let clear = distance(pose.position + ray * depth);
        depth += clear / length;
        if clear < 2e-4 {
            break;
        }
    }
    let [y, x] = raw.index();
    let bits = hash(hash(hash(seed) ^ y as u32) ^ x as u32);
    let noise = (f32::from(bits as u16) / 32768.0 - 1.0) * 0.001 * depth * depth;
    let value = u16::try_from(((depth + noise) * scale + 0.5) as u32).unwrap_or(0);
    *raw = if (bits >> 16).is_multiple_of(100) { 0 } else { value };
}

/// The distance to the nearest thing in the room. The floor is at y = 0.
fn distance(point: Vec3) -> f32 {
    let [x, y, z] = point.into_array();
    let ball = |centre: Vec3, radius: f32| (point - centre).magnitude() - radius;
    let block = |centre: Vec3, half: Vec3| {
        let beyond = |axis: usize| (Math::abs(point[axis] - centre[axis]) - half[axis]).max(0.0);
        vec3(beyond(0), beyond(1), beyond(2)).magnitude() - 0.03
    };
    let hypot = |a: f32, b: f32| Math::sqrt(a * a + b * b);

    let walls = (-y).min(x + 0.9).min(0.9 - z);
    let ring = hypot(hypot(x + 0.15, y + 0.42) - 0.31, z - 0.3) - 0.11;
    let plinth = block(vec3(-0.45, -0.15, -0.45), vec3(0.17, 0.15, 0.17));
    let balls = ball(vec3(-0.45, -0.52, -0.45), 0.19).min(ball(vec3(0.25, -0.13, -0.3), 0.13));
    let low_step = block(vec3(0.6, -0.05, 0.4), vec3(0.17, 0.05, 0.3));
    let high_step = block(vec3(0.6, -0.14, 0.55), vec3(0.17, 0.14, 0.15));
    walls.min(ring).min(plinth).min(balls).min(low_step).min(high_step)
}

fn hash(mut bits: u32) -> u32 {
    for _ in 0..2 {
        bits = (bits ^ bits >> 16).wrapping_add(1).wrapping_mul(0x9e37_79b1);
    }
    bits ^ bits >> 16
}
