//! A picture of the model.

use tenspan::kernel;
use tenspan::kernel::Math;

use crate::geometry::{Pixel, Vec3, Vertex, vec3};
use crate::volume::{Viewpoint, Voxels, first_hit, first_vertex};

/// The direction of the lamp from the camera: left, above and behind.
const LAMP: Vec3 = vec3(-0.48, -0.6, -0.64);
const LAMPLIGHT: Vec3 = vec3(0.72, 0.6, 0.44);
const SKYLIGHT: Vec3 = vec3(0.16, 0.22, 0.33);
const BACKGROUND: Vec3 = vec3(0.012, 0.015, 0.022);

/// Lights the model with a warm lamp that casts shadows, and a cool sky.
#[kernel]
pub fn shade(voxels: Voxels, from: Viewpoint, mut colour: Pixel<[u8; 3]>) {
    let to_cube = |direction| from.pose.rotation.product(direction);
    let (ray, lamp) = (to_cube(from.camera.ray(colour.index())), to_cube(LAMP));
    let mut light = BACKGROUND;
    if let Some(Vertex { position, normal }) = first_vertex(voxels, from.pose.position, ray) {
        light = SKYLIGHT * (0.6 + 0.4 * normal.dot(to_cube(vec3(0.0, -1.0, 0.0))));
        if first_hit(voxels, position + normal, lamp).is_none() {
            light += LAMPLIGHT * normal.dot(lamp).max(0.0);
        }
    }
    // The root is nearly sRGB's curve.
    *colour = light.into_array().map(|channel| (255.0 * Math::sqrt(channel)) as u8);
}
