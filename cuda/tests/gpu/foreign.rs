//! Memory and streams of other code.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tenspan::{DType, Error, Place, Result, Strategy};
use tenspan_cuda::alloc::Direct;
use tenspan_cuda::prelude::*;
use tenspan_cuda::{CudaError, Foreign};

/// A tensor that stands for another library's allocation of 256 numbers, which is all its own.
fn theirs(gpu: &Gpu) -> Result<DeviceTensor<u32, (usize,)>> {
    gpu.with_allocator(Arc::new(Direct::device(gpu)))?.upload(Vec::from_iter(0..256))
}

#[test]
#[ignore = "needs a GPU"]
fn adopted_memory_is_read_in_each_layout_and_deleted_once() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mut owner, deleted) = (theirs(&gpu)?, Arc::new(AtomicUsize::new(0)));
    let first = owner.as_mut_ptr();
    let deleter = || {
        let deleted = deleted.clone();
        move || _ = deleted.fetch_add(1, SeqCst)
    };
    // SAFETY: `owner` is idle, outlives the tensors, and only one of them exists at a time.
    unsafe {
        let pitched = Foreign::pitched(first, extents![2, 2], 40).adopt(&gpu, deleter())?;
        assert_eq!(pitched.download()?.as_slice(), [0, 1, 10, 11]);
        assert_eq!(pitched.place()?, Place::device(0).with_strategy(Strategy::Foreign));
        assert_eq!(deleted.load(SeqCst), 0);
        drop(pitched);
        let backwards = Foreign::with_byte_strides(first.wrapping_add(255), (3usize,), [-4]);
        assert_eq!(backwards.adopt(&gpu, deleter())?.download()?.as_slice(), [255, 254, 253]);
        let dynamic =
            gpu.adopt_dyn::<Device>(first.cast(), DType::U32, &[19, 5], Some(&[4, 80]), deleter())?;
        assert_eq!((dynamic.logical_bytes(), dynamic.span_bytes()), (380, 396));
        assert_eq!(dynamic.get_flat::<u32>(6)?, 21);
        drop(dynamic);
        let empty = Foreign::new(std::ptr::null_mut::<u32>(), (0usize,)).adopt(&gpu, deleter())?;
        assert!(empty.download()?.is_empty());
    }
    assert_eq!(deleted.load(SeqCst), 4);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_wrong_pointer_is_refused_and_its_deleter_runs() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mut owner, mut pinned, mut host) =
        (theirs(&gpu)?, gpu.copy_to::<Pinned, _>([5u32; 2])?, [0u32; 2]);
    let (first, token) = (owner.as_mut_ptr(), Arc::new(()));
    let refused = |first: *mut u32, rows: usize, pitch| {
        let token = token.clone();
        // SAFETY: the call fails before it touches the memory.
        unsafe { Foreign::pitched(first, (rows, 2usize), pitch).adopt(&gpu, move || drop(token)) }
            .unwrap_err()
    };
    assert!(matches!(
        refused(first.wrapping_byte_add(1), 1, 8),
        Error::Misaligned { align: 4, .. }
    ));
    assert!(matches!(refused(first, 2, 10), Error::Misaligned { value: 10, .. }));
    assert!(matches!(refused(first, 2, 4), Error::Layout { .. }));
    assert!(matches!(refused(first, 1 << 62, 8), Error::Overflow { .. }));
    assert!(matches!(refused(std::ptr::null_mut(), 1, 8), Error::Null { .. }));
    assert!(matches!(CudaError::of(&refused(first, 1 << 20, 8)), Some(CudaError::Outside { .. })));
    assert_eq!(
        refused(host.as_mut_ptr(), 1, 8).to_string(),
        "adopt: expected device:0 memory, found host"
    );
    assert_eq!(
        refused(pinned.as_mut_ptr(), 1, 8).to_string(),
        "adopt: expected device:0 memory, found pinned:0"
    );
    assert_eq!(Arc::strong_count(&token), 1);

    let mapped = Foreign::new(pinned.as_mut_ptr(), (2usize,)).in_memory::<Mapped>();
    // SAFETY: `pinned` is idle, and outlives the tensor unused.
    assert_eq!(unsafe { mapped.adopt(&gpu, || ()) }?.host()?.as_slice(), [5, 5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn lent_memory_is_idle_when_the_closure_returns_or_unwinds() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mut owner, values) = (theirs(&gpu)?, gpu.upload([7u32, 8])?);
    let first = owner.as_mut_ptr();
    for unwind in [false, true] {
        let work = |mut view: DeviceViewMut<'_, u32, (usize,)>| {
            crate::common::stall(gpu.stream(), 20_000);
            view.copy_from(&values).unwrap();
            assert!(!unwind, "on purpose");
        };
        // SAFETY: `owner` is idle, and is not used during the call.
        let lend = || unsafe { Foreign::new(first, (2usize,)).with_view(&gpu, work) }.unwrap();
        assert_eq!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(lend)).is_err(), unwind);
        assert!(gpu.stream().is_idle()?);
    }
    assert_eq!(owner.download()?.as_slice()[..3], [7, 8, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_foreign_stream_lives_as_long_as_its_tensors() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let theirs = Arc::new(gpu.new_stream()?);
    for raw in [theirs.as_raw(), std::ptr::null_mut()] {
        // SAFETY: the owner keeps the first stream alive, and the second is the legacy stream.
        let stream = unsafe { gpu.stream_from_raw(raw, theirs.clone()) }?;
        let tensor = gpu.with_stream(&stream)?.upload([1, 2])?;
        drop(stream);
        assert_eq!((tensor.stream()?.as_raw(), Arc::strong_count(&theirs)), (raw, 2));
        assert_eq!(gpu.upload(&tensor)?.download()?.as_slice(), [1, 2]);
        drop(tensor);
        assert_eq!(Arc::strong_count(&theirs), 1);
    }
    Ok(())
}
