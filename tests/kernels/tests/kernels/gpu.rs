//! The checks on a GPU, and what only a GPU can tell.

use std::process::Command;

use tenspan::kernel::Slot;
use tenspan::{Result, kernel};
use tenspan_cuda::prelude::*;
use tenspan_test_kernels::{probes, safe};

crate::tests!(Gpu::open(0)?, #[ignore = "needs a GPU"]);

#[test]
#[ignore = "needs a GPU"]
fn slow_shapes_beyond_the_grid_limits_are_covered_once() -> Result<()> {
    let gpu = Gpu::open(0)?;
    for shape in [(1usize, 600_000usize, 32usize), (70_000, 8, 32), (1, 1, (1 << 32) + 5)] {
        let mut counts = gpu.zeros::<u8, _>(shape)?;
        probes::increment::launch(counts.view_mut())?;
        let (least, most) = (counts.min(..)?, counts.max(..)?);
        assert_eq!(
            (least.to_host()?.into_vec(), most.to_host()?.into_vec()),
            (vec![1], vec![1]),
            "{shape:?}"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn launches_on_other_streams_are_ordered() -> Result<()> {
    let (gpu, shape) = (Gpu::open(0)?, (1usize << 22,));
    let other = gpu.with_stream(&gpu.new_stream()?)?;
    let (mut a, mut b) = (gpu.upload(&Tensor::full(shape, 1f32)?)?, other.zeros::<f32, _>(shape)?);
    let (mut expected_a, mut expected_b) = (1.0, 0.0);
    for _ in 0..12 {
        safe::saxpy::launch(1.0, a.view(), b.view_mut())?;
        safe::saxpy::launch(1.0, b.view(), a.view_mut())?;
        expected_b += expected_a;
        expected_a += expected_b;
    }
    assert!(a.to_host()?.into_vec().iter().all(|&value| value == expected_a));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn only_the_first_launch_allocates() -> Result<()> {
    let (gpu, shape) = (Gpu::open(0)?, (9usize,));
    let (x, mut y) = (gpu.upload(&Tensor::full(shape, 1f32)?)?, gpu.zeros::<f32, _>(shape)?);
    let mut launch = || safe::saxpy::launch(1.0, x.view(), y.view_mut()).unwrap();
    launch();
    assert_eq!(allocation_counter::measure(|| (0..99).for_each(|_| launch())).count_total, 0);
    assert_eq!(y.to_host()?.into_vec(), [100.0; 9]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_outside_the_library_is_refused() -> Result<()> {
    #[kernel]
    fn local(mut out: Slot<u8, shape![1]>) {
        *out = 1;
    }
    let error = local::launch(Gpu::open(0)?.zeros(extents![1])?.view_mut()).unwrap_err();
    assert!(error.to_string().starts_with("local: the PTX has no kernel with this signature"));
    Ok(())
}

/// A trap ends the context, so this runs itself again in a process of its own.
#[test]
#[ignore = "needs a GPU"]
fn fault_an_index_out_of_range_traps() -> Result<()> {
    const CHILD: &str = "TENSPAN_TEST_CHILD";
    if std::env::var_os(CHILD).is_none() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.env(CHILD, "1").args(["--ignored", "fault_an_index"]).output().unwrap();
        let log = String::from_utf8_lossy(&output.stdout);
        assert!(log.contains("ok. 1 passed"), "{log}");
        return Ok(());
    }
    let gpu = Gpu::open(0)?;
    let (table, index) = (gpu.zeros((2usize,))?, gpu.upload(&[0u32, 2][..])?);
    let mut out = gpu.zeros((2usize,))?;
    let launched = probes::look_up::launch(table.view(), index.view(), out.view_mut());
    let error = launched.and_then(|()| out.to_host()).unwrap_err().to_string();
    assert!(
        error.contains("CUDA_ERROR_LAUNCH_FAILED") || error.contains("ILLEGAL_INSTRUCTION"),
        "{error}"
    );
    assert!(gpu.synchronize().is_err(), "the context has ended");
    Ok(())
}
