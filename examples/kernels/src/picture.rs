//! A picture of the model.

use tenspan::kernel;
use tenspan::kernel::Math;

use crate::geometry::{Pixel, Vec3, Vertex, vec3};
use crate::volume::{Viewpoint, Voxels, distance, first_vertex};

/// The direction and the colour of each lamp: warm from the left, cool from the right, and ahead.
const LAMPS: [(Vec3, Vec3); 3] = [
    (vec3(-0.7, -0.55, -0.45), vec3(0.8, 0.47, 0.2)),
    (vec3(0.8, -0.4, -0.45), vec3(0.05, 0.27, 0.46)),
    (vec3(0.0, 0.0, -1.0), vec3(0.09, 0.1, 0.11)),
];
const BACKGROUND: Vec3 = vec3(0.012, 0.015, 0.022);

/// Lights the model with lamps that move with the camera.
#[kernel]
pub fn shade(voxels: Voxels, from: Viewpoint, mut colour: Pixel<[u8; 3]>) {
    let to_cube = |direction| from.pose.rotation.product(direction);
    let (ray, mut light) = (to_cube(from.camera.ray(colour.index())), BACKGROUND);
    if let Some(vertex) = first_vertex(voxels, from.pose.position, ray) {
        let open = openness(voxels, vertex);
        for &(direction, lamp) in &LAMPS {
            light += lamp * (open * open * vertex.normal.dot(to_cube(direction)).max(0.0));
        }
    }
    // The root is nearly sRGB's curve.
    *colour = light.into_array().map(|channel| (255.0 * Math::sqrt(channel)) as u8);
}

/// How much of the space around a vertex is known to be empty. It darkens corners.
fn openness(voxels: Voxels, Vertex { position, normal }: Vertex) -> f32 {
    let mut open = 0.0;
    for number in 0..64 {
        let [x, y, z] = [number % 4, number / 4 % 4, number / 16].map(|at| at as f32 - 1.5);
        let point = position + normal * 1.5 + vec3(x, y, z) * 2.2;
        open += distance(voxels, point).map_or(0.0, |clear| (0.5 + clear / 4.0).clamp(0.0, 1.0));
    }
    // About so many of the points are in the open before a plane.
    (open / 46.0).min(1.0)
}
