//! The model: a cube of voxels that hold a truncated signed distance function (TSDF).

use tenspan::kernel;
use tenspan::kernel::{Math, Slot};
use tenspan::prelude::*;

use crate::geometry::{Camera, Frame, Pixel, Pose, Vec3, Vertex, vec3};

/// Distances are cut off at this many voxels from a surface.
const TRUNCATION: f32 = 4.0;
/// Old frames fade beyond this many, so that the model follows a scene that changes.
const MAX_WEIGHT: f32 = 100.0;

/// A running mean of the distance to the surface.
#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Voxel {
    /// In voxels, and negative behind the surface.
    pub distance: f32,
    /// The number of frames that have seen it.
    pub weight: f32,
}

/// The whole cube, indexed by z, y and x.
pub type Voxels<'a> = View<'a, Voxel, shape![_, _, _]>;

/// Where a camera is in the cube.
#[derive(Element, Clone, Copy)]
#[repr(C)]
pub struct Viewpoint {
    /// Takes the camera's coordinates to the cube's. Both are counted in voxels.
    pub pose: Pose,
    /// The camera.
    pub camera: Camera,
    /// The side of a voxel, in metres.
    pub voxel_size: f32,
}

/// Averages one frame into the cube. `to_camera` undoes the pose of `from`.
#[kernel]
pub fn integrate(
    depth: Frame<f32>,
    from: Viewpoint,
    to_camera: Pose,
    mut voxel: Slot<Voxel, shape![_, _, _]>,
) {
    let [z, y, x] = voxel.index();
    let point = to_camera.apply(vec3(x as u32 as f32, y as u32 as f32, z as u32 as f32));
    let Some(seen) = from.camera.look_up(depth, point) else { return };
    let distance = seen / from.voxel_size - point[2];
    if seen > 0.0 && distance > -TRUNCATION {
        let weight = voxel.weight + 1.0;
        voxel.distance += (distance.min(TRUNCATION) - voxel.distance) / weight;
        voxel.weight = weight.min(MAX_WEIGHT);
    }
}

/// Finds the vertices that a camera would see, in its own coordinates.
#[kernel]
pub fn ray_cast(voxels: Voxels, from: Viewpoint, mut vertex: Pixel<Vertex>) {
    let ray = from.pose.rotation.product(from.camera.ray(vertex.index()));
    let to_camera = from.pose.inverse();
    *vertex = first_vertex(voxels, from.pose.position, ray).map_or(Vertex::HOLE, |hit| Vertex {
        position: to_camera.apply(hit.position) * from.voxel_size,
        normal: to_camera.rotation.product(hit.normal),
    });
}

/// Where a ray meets the surface. The normal is the direction in which the distance grows.
pub(crate) fn first_vertex(voxels: Voxels, start: Vec3, ray: Vec3) -> Option<Vertex> {
    let position = first_hit(voxels, start, ray)?;
    let slope =
        |step| Some(distance(voxels, position + step)? - distance(voxels, position - step)?);
    let (x, y, z) = (vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), vec3(0.0, 0.0, 1.0));
    Some(Vertex { position, normal: vec3(slope(x)?, slope(y)?, slope(z)?).normalised()? })
}

/// Walks along a ray until the distance turns negative.
fn first_hit(voxels: Voxels, start: Vec3, ray: Vec3) -> Option<Vec3> {
    let ray = ray.normalised()?;
    let (mut enters, mut leaves) = (0.0f32, f32::INFINITY);
    for axis in 0..3 {
        let [a, b] = [0.0, voxels.shape().0 as f32].map(|face| (face - start[axis]) / ray[axis]);
        (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
    }

    let (start, mut walked, mut step, mut before) = (start + ray * enters, 0.0, 0.0, None);
    while walked < leaves - enters {
        let point = start + ray * walked;
        let here = distance(voxels, point);
        if let (Some(before @ 0.0..), Some(here @ ..0.0)) = (before, here) {
            return Some(point - ray * (step * here / (here - before)));
        }
        step = (0.7 * here.map_or(TRUNCATION, Math::abs)).max(0.5);
        (walked, before) = (walked + step, here);
    }
    None
}

/// Interpolates between those of the eight nearest voxels that have been seen.
#[inline]
pub(crate) fn distance(voxels: Voxels, point: Vec3) -> Option<f32> {
    let [x, y, z] = point.into_array().map(|at| at as u32);
    let corner = |[i, j, k]: [u32; 3]| voxels.get([z + k, y + j, x + i].map(|at| at as usize));
    // Most of a ray is far from any surface, where two voxels say enough.
    if corner([0; 3])?.distance == TRUNCATION && corner([1; 3])?.distance == TRUNCATION {
        return Some(TRUNCATION);
    }
    let within = point - vec3(x as f32, y as f32, z as f32);
    let (mut sum, mut weights) = (0.0, 0.0);
    for number in 0..8 {
        let offset = [number & 1, number >> 1 & 1, number >> 2];
        let share = |axis: usize| if offset[axis] == 1 { within[axis] } else { 1.0 - within[axis] };
        let voxel = corner(offset)?;
        let weight = share(0) * share(1) * share(2) * voxel.weight.min(1.0);
        (sum, weights) = (sum + weight * voxel.distance, weights + weight);
    }
    (weights > 0.0).then(|| sum / weights)
}
