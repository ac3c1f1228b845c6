//! Tracking and fusing.

use anyhow::Result;
use tenspan::prelude::*;
use tenspan_example_kernels::depth::smooth;
use tenspan_example_kernels::geometry::{Pose, vec3};
use tenspan_example_kernels::scene::true_pose;
use tenspan_examples::reconstruct::{Lost, Model};

use crate::{SIZE, drawn, settings};

#[test]
fn poses_have_known_gaps() {
    let pose = Pose::new(vec3(0.0, 0.0, 0.5), vec3(3.0, 0.0, 4.0));
    let (distance, angle) = pose.gap(Pose::identity());
    assert!(distance == 5.0 && (angle - 0.5).abs() < 1e-6, "{distance}, {angle}");
    let (distance, angle) = pose.after(pose.inverse()).gap(Pose::identity());
    assert!(distance < 1e-6 && angle < 1e-6, "{distance}, {angle}");
}

#[test]
fn smoothing_keeps_edges_and_holes() -> Result<()> {
    let clean = |[y, x]: [usize; 2]| if [y, x] == [2, 2] { 0.0 } else { (1 + x / 5) as f32 };
    let ripple = |[y, x]: [usize; 2]| if (x + y) % 2 == 0 { 1.005 } else { 0.995 };
    let noisy = Host.upload_pitched(&Tensor::from_fn((7, 10), |at| clean(at) * ripple(at))?)?;
    let mut smoothed = Host.zeros_pitched((7, 10))?;
    smooth::launch(noisy.view(), smoothed.view_mut())?;
    let clean = Tensor::from_fn((7, 10), clean)?;
    let error = (&smoothed - &clean).abs().max(..)?.item()?;
    assert!(error < 0.002 && smoothed[[2, 2]] == 0.0, "{error}");
    Ok(())
}

#[test]
fn a_lost_frame_changes_nothing() -> Result<()> {
    let mut model = Model::start(&Host, settings(), &drawn(0, settings()))?;
    let before = model.voxels.to_host()?;

    let (mut blank, jump) = (Host.zeros_pitched(SIZE)?, drawn(31, settings()));
    assert_eq!(model.add(&Host, &blank)?, Err(Lost::Overlap(0)));
    let mut mirrored = Host.zeros_pitched(SIZE)?;
    mirrored.assign(&Tensor::from_fn(SIZE, |[y, x]| jump[[SIZE.0 - 1 - y, x]])?)?;
    let lost = model.add(&Host, &mirrored)?;
    assert!(matches!(lost, Err(Lost::Agreement(_))), "{lost:?}");
    blank.fill(2500)?;
    assert_eq!(model.add(&Host, &blank)?, Err(Lost::Agreement(0)));
    assert!(model.voxels == before && model.poses.len() == 1);

    let (distance, _) = model.add(&Host, &drawn(3, settings()))??.gap(true_pose(3));
    assert!(distance < 0.015 && model.voxels != before, "{distance}");
    Ok(())
}

#[test]
fn a_bare_wall_is_ambiguous() -> Result<()> {
    let wall = Host.upload_pitched(&Tensor::full(SIZE, 7500)?)?;
    let error = Model::start(&Host, settings(), &wall).err().unwrap();
    assert_eq!(error.downcast_ref(), Some(&Lost::Ambiguous), "{error:#}");
    Ok(())
}
