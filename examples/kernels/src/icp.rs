//! One step of point-to-plane ICP, the "iterative closest point" method.

use tenspan::kernel;
use tenspan::kernel::{Item, Math, Total};
use tenspan::prelude::*;
use tenspan::small::Vector;

use crate::geometry::{Camera, Frame, Pose, Vertex};

/// Two vertices are a pair if they are this near, and the cosine between their normals this large.
const MAX_GAP: f32 = 0.15;
const MIN_COSINE: f32 = 0.7;
/// A vertex agrees with the model if it is this near to the surface.
const MAX_ERROR: f32 = 0.03;

/// Moves each vertex by `pose`, and pairs it with the vertex of `model` on the same pixel.
///
/// A pair is one linear equation for a small turn and shift that close its gap: a row of six
/// coefficients and the right side. `products` sums each row's outer product, which holds the normal
/// equations of least squares. `counts` gets the vertices that meet the model, and those that agree.
#[kernel]
pub fn compare(
    vertex: Item<Vertex, shape![_, _], Pitched>,
    pose: Pose,
    model: Frame<Vertex>,
    camera: Camera,
    mut products: Total<f32, shape![7, 7]>,
    mut counts: Total<u64, shape![2]>,
) {
    let position = pose.apply(vertex.position);
    let Some(target) = camera.look_up(model, position) else { return };
    if vertex.is_hole() || target.is_hole() {
        return;
    }
    let (gap, normal) = (target.position - position, target.normal);
    let (error, is_near) = (normal.dot(gap), gap.magnitude_squared() < MAX_GAP * MAX_GAP);
    counts.add([1, u64::from(is_near && Math::abs(error) < MAX_ERROR)]);

    if is_near && pose.rotation.product(vertex.normal).dot(normal) > MIN_COSINE {
        let turn = position.cross(normal);
        let row = Vector::new([turn[0], turn[1], turn[2], normal[0], normal[1], normal[2], error]);
        products.add(row.outer(row).into_array());
    }
}
