//! tenspan beside another library that is capturing a graph.

use std::ptr::null_mut;

use tenspan::{MemoryKind, Result};
use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;

use crate::common::driver::*;
use crate::leaks::{launch, store};
use crate::ran_alone;

/// Runs `work` while other code captures a graph, in each of the driver's modes, on what `prepare`
/// made before that.
fn beside_a_capture<T>(
    prepare: impl Fn() -> Result<T>,
    work: impl Fn(T) -> Result<()>,
) -> Result<()> {
    for mode in 0..3 {
        let (prepared, mut context, mut stream) = (prepare()?, null_mut(), null_mut());
        // SAFETY: the results are written to locals, and the stream is new.
        unsafe {
            assert_eq!(cuDevicePrimaryCtxRetain(&mut context, 0), 0);
            assert_eq!(cuCtxSetCurrent(context), 0);
            assert_eq!(cuStreamCreate(&mut stream, 1), 0);
            assert_eq!(cuStreamBeginCapture_v2(stream, mode), 0);
            assert_eq!(cuCtxSetCurrent(null_mut()), 0);
        }
        work(prepared)?;
        // SAFETY: the context is retained, and the stream is alive.
        unsafe {
            assert_eq!(cuCtxSetCurrent(context), 0);
            assert_eq!(cuStreamEndCapture(stream, &mut null_mut()), 0, "mode {mode}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn fault_work_and_the_drop_of_the_last_handle_leave_a_capture_unharmed() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    beside_a_capture(
        || Gpu::open(0),
        |gpu| {
            let x = gpu.upload(&Tensor::from_fn((16, 16), |_| 1f32)?)?;
            let mut graph = Graph::capture(&gpu, &x, |x| (&x.matmul(*x)? + 1.0).eval())?;
            assert_eq!(gpu.copy_to::<Pinned, _>(graph.replay()?)?.host()?.as_slice(), [17.0; 256]);
            launch(&store(&gpu, 1)?, &mut gpu.zeros(extents![1])?)?;
            assert!(gpu.upload(&vec![1u8; 16 << 20])?.download()?.as_slice() == vec![1; 16 << 20]);
            gpu.allocator(MemoryKind::Device).unwrap().shrink()
        },
    )
}

#[test]
#[ignore = "needs a GPU"]
#[cfg(feature = "dlpack")]
fn an_export_that_is_dropped_during_a_capture_is_freed_after_its_work() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    let (gpu, consumer) = (Gpu::open(0)?, Gpu::open(0)?);
    let export = || {
        let export = tenspan::dlpack::Export::new(gpu.zeros::<f32, _>((1000,))?)?;
        // SAFETY: no stream is named, and nothing reads the memory.
        unsafe { export.versioned(Some(-1)) }
    };
    let give_back = |managed| {
        crate::common::stall(consumer.stream(), 50_000);
        drop(managed);
        assert_eq!(gpu.allocator(MemoryKind::Device).unwrap().stats().in_use, 0);
        Ok(())
    };
    beside_a_capture(export, |managed| {
        give_back(managed)?;
        assert!(consumer.stream().is_idle()?);
        Ok(())
    })?;
    let managed = export()?;
    Graph::capture(&gpu, (), |()| give_back(managed))?.replay().map(drop)
}
