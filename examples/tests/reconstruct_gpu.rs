//! `reconstruct` on a GPU, against the host.

use anyhow::Result;
use tenspan_cuda::prelude::*;
use tenspan_example_kernels::geometry::Camera;
use tenspan_example_kernels::scene::{draw, true_pose};
use tenspan_examples::reconstruct::{Lost, Model, Settings};

const SIZE: (usize, usize) = (119, 161);

/// The percentage of pairs that `differ`.
fn share<T>(a: &[T], b: &[T], differ: impl Fn(&T, &T) -> bool) -> f32 {
    100.0 * a.iter().zip(b).filter(|(a, b)| differ(a, b)).count() as f32 / a.len() as f32
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_builds_the_hosts_model() -> Result<()> {
    let (gpu, camera, scale) = (Gpu::open(0)?, Camera::kinect(SIZE), 5000.0);
    let settings = Settings { camera, scale, side: 3.0, voxels: 125 };
    let frames = |number| -> Result<_> {
        let on_host = draw(&Host, number, SIZE, camera, scale)?;
        assert!(draw(&gpu, number, SIZE, camera, scale)?.to_host()? == on_host.to_host()?);
        Ok((gpu.upload_pitched(&on_host)?, on_host))
    };

    let (on_gpu, on_host) = frames(0)?;
    let mut model = Model::start(&gpu, settings, &on_gpu)?;
    let mut reference = Model::start(&Host, settings, &on_host)?;
    assert!(model.voxels.to_host()? == reference.voxels);
    assert_eq!(model.add(&gpu, &gpu.zeros_pitched(SIZE)?)?, Err(Lost::Overlap(0)));

    // From here on the two differ a little: in the filter's `exp`, and in the order of the sums.
    for number in 1..12 {
        let (on_gpu, on_host) = frames(number)?;
        let pose = model.add(&gpu, &on_gpu)??;
        let (distance, angle) = pose.gap(reference.add(&Host, &on_host)??);
        let (error, _) = pose.gap(true_pose(number));
        println!(
            "frame {number}: {distance:e} m and {angle:e} from the host, {error:e} m from true"
        );
        assert!(distance < 5e-4 && angle < 5e-4 && error < 0.01);
    }
    let voxels = share(model.voxels.to_host()?.as_slice(), reference.voxels.as_slice(), |a, b| {
        (a.distance - b.distance).abs() > 0.1
    });
    let (picture, expected) = (model.picture(&gpu)?, reference.picture(&Host)?);
    let pixels = share(picture.as_slice(), expected.as_slice(), |a, b| {
        a.iter().zip(b).any(|(a, b)| a.abs_diff(*b) > 8)
    });
    println!("{voxels}% of the voxels and {pixels}% of the pixels differ");
    assert!(voxels < 0.5 && pixels < 2.0);
    Ok(())
}
