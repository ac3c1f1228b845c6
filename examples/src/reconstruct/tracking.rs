//! Finds how the camera has moved, from coarse to fine.

use tenspan::Result;
use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan::small::{Matrix, Vector};
use tenspan_example_kernels::depth::{halve, smooth, to_vertices};
use tenspan_example_kernels::geometry::{Camera, Pose, Vertex, vec3};
use tenspan_example_kernels::icp::compare;

use super::Image;

/// The most steps at each level of the pyramid, from the finest.
const STEPS: [usize; 3] = [4, 6, 12];
/// A level is done after a step of less than this many metres and radians.
const SMALL_STEP: f32 = 1e-4;
/// The least percentages: of a frame's pixels that meet the model, and of those that agree with it.
const MIN_OVERLAP: u64 = 10;
const MIN_AGREEMENT: u64 = 75;

/// Why a frame has no pose.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Lost {
    /// The frame is mostly holes, or looks past the model.
    #[error("{0}% of its pixels meet the model, and {MIN_OVERLAP}% must")]
    Overlap(u64),
    /// The camera has jumped, or the scene has changed.
    #[error("it agrees with {0}% of the model that it meets, and must with {MIN_AGREEMENT}%")]
    Agreement(u64),
    /// The equations have no single solution.
    #[error("it would fit in many poses, as a bare wall does")]
    Ambiguous,
}

/// The motion that takes a frame onto the vertices that were `expected`.
pub fn align<M: Launch + Space>(
    on: &impl Machine<M>,
    depth: &Image<f32, M>,
    expected: &Image<Vertex, M>,
    camera: Camera,
) -> Result<Result<Pose, Lost>> {
    let (mut products, mut counts) = (on.zeros(extents![7, 7])?, on.zeros(extents![2])?);
    let (mut motion, mut is_solved) = (Pose::identity(), false);
    for (vertices, steps) in pyramid(on, depth, camera)?.iter().zip(STEPS).rev() {
        for _ in 0..steps {
            let (sums, counts) = (products.view_mut(), counts.view_mut());
            compare::launch(vertices.view(), motion, expected.view(), camera, sums, counts)?;

            let step = solve(Inline::from(products.to_host()?.view()));
            is_solved = step.is_some();
            let Some(step) = step else { break };
            let [a, b, c, x, y, z] = step.into_array();
            motion = Pose::new(vec3(a, b, c), vec3(x, y, z)).after(motion);
            if step.magnitude() < SMALL_STEP {
                break;
            }
        }
    }

    let [meeting, agreeing] = Inline::from(counts.to_host()?.view()).into_array();
    let overlap = 100 * meeting / depth.len().max(1) as u64;
    let agreement = 100 * agreeing / meeting.max(1);
    Ok(match (overlap, agreement) {
        (..MIN_OVERLAP, _) => Err(Lost::Overlap(overlap)),
        (_, ..MIN_AGREEMENT) => Err(Lost::Agreement(agreement)),
        _ if !is_solved => Err(Lost::Ambiguous),
        _ => Ok(motion),
    })
}

/// The turn and the shift of least squares, unless some motion hardly changes the error.
fn solve(products: Matrix<f32, 7, 7>) -> Option<Vector<f32, 6>> {
    let left = products.block(extents![0, 0], extents![6, 6]);
    let right = products.column(6).block(extents![0], extents![6]);
    // This has factors only if each eigenvalue is above that share of their sum.
    (left - Matrix::identity() * (1e-5 * left.trace())).cholesky()?;
    Some(left.cholesky()?.solve(right))
}

/// The vertices of the smoothed frame, at its own size and then at half the last size.
fn pyramid<M: Launch + Space>(
    on: &impl Machine<M>,
    depth: &Image<f32, M>,
    mut camera: Camera,
) -> Result<Vec<Image<Vertex, M>>> {
    let (mut level, mut levels) = (on.zeros_pitched(depth.shape())?, Vec::new());
    smooth::launch(depth.view(), level.view_mut())?;
    loop {
        let (height, width) = level.shape();
        let mut vertices = on.zeros_pitched((height, width))?;
        to_vertices::launch(level.view(), camera, vertices.view_mut())?;
        levels.push(vertices);
        if levels.len() == STEPS.len() {
            return Ok(levels);
        }
        let mut half = on.zeros_pitched((height / 2, width / 2))?;
        halve::launch(level.view(), half.view_mut())?;
        (level, camera) = (half, camera.scaled(0.5));
    }
}
