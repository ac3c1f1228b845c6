//! Lack of memory, and faults of the device.

use std::sync::Arc;

use tenspan::{Error, MemoryKind, Result};
use tenspan_cuda::CudaError;
use tenspan_cuda::alloc::{Arena, Direct};
use tenspan_cuda::kernel::{Grid, Kernel};
use tenspan_cuda::prelude::*;

#[test]
#[ignore = "needs a GPU"]
fn fault_running_out_of_memory_names_the_size_and_harms_nothing() -> Result<()> {
    let base = Gpu::open(0)?;
    let kept = base.upload([1, 2])?;
    // All of the GPU's memory is never free, and only the driver can tell.
    let (all, huge) = (base.total_memory(), 1usize << 60);
    let plain = base.with_allocator(Arc::new(Direct::device(&base)))?;
    let arena = base.with_allocator(Arc::new(Arena::new(Direct::device(&base))))?;
    for (gpu, bytes) in [(&base, huge), (&plain, all), (&arena, all)] {
        let error = gpu.zeros::<u8, _>((bytes,)).unwrap_err();
        assert_eq!(error.to_string(), format!("zeros: out of device memory for {bytes} bytes"));
        assert_eq!(gpu.upload(&kept)?.download()?.as_slice(), [1, 2]);
    }
    let error = base.zeros_pinned::<u8, _>((huge,)).unwrap_err();
    assert_eq!(error.to_string(), format!("zeros_pinned: out of pinned memory for {huge} bytes"));
    let error = base.zeros::<u8, _>((1usize << 32, 1usize << 32)).unwrap_err();
    assert!(matches!(error, Error::Overflow { op: "zeros", .. }), "{error}");
    assert_eq!(base.copy_to::<Pinned, _>(&kept)?.host()?.as_slice(), [1, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn fault_after_a_device_fault_calls_fail_and_drops_do_not() -> Result<()> {
    if crate::common::ran_in_child() {
        return Ok(());
    }
    let gpu = Gpu::open(0)?;
    let other = gpu.with_stream(&gpu.new_stream()?)?;
    let (large, device) = (vec![1u8; 16 << 20], gpu.upload([1u8; 4])?);
    let (ringed, mut mapped) = (gpu.upload(&large)?, other.zeros_mapped::<u8, _>((4usize,))?);
    let mut buffer = Buffer::<u8>::new(&other);
    let source = "__global__ void wild() { *(volatile int*)8 = 1; }";
    let wild = Kernel::<()>::compile(&gpu, source, "wild")?;
    // SAFETY: nothing is mapped at that address, so the write faults and changes no memory.
    unsafe { wild.launch_on(Grid::new([1], [1]), ()) }?;
    let late =
        gpu.stream().scope(|| mapped.copy_from(&device)).and_then(|()| mapped.host().map(drop));

    let errors = [
        late.unwrap_err(),
        device.download().unwrap_err(),
        ringed.download().unwrap_err(),
        other.upload(&large).unwrap_err(),
        buffer.resize(8).unwrap_err(),
        gpu.synchronize().unwrap_err(),
    ];
    for error in errors {
        assert!(
            matches!(CudaError::of(&error), Some(CudaError::Fault { code: 700, .. })),
            "{error}"
        );
    }
    assert!(buffer.is_empty());
    drop((device, ringed, mapped, buffer));
    for kind in [MemoryKind::Device, MemoryKind::Mapped] {
        assert_eq!(gpu.allocator(kind).unwrap().stats().in_use, 0);
    }
    Ok(())
}
