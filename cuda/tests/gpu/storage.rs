//! Making, sharing, resizing and dropping tensors.

use std::sync::Arc;

use tenspan::{DType, Error, MemoryKind, Place, Result, Strategy};
use tenspan_cuda::alloc::{Allocator, Arena, Direct, Limited, Pool};
use tenspan_cuda::prelude::*;
use tenspan_cuda::{CudaError, GpuMemory};

use crate::common::driver::cuCtxGetCurrent;

#[test]
fn a_missing_driver_or_gpu_is_named() {
    let error = Gpu::open(1000).unwrap_err();
    let expected = match Gpu::count() {
        Ok(count) => format!("no GPU 1000: the NVIDIA driver sees {count} GPUs"),
        Err(_) => CudaError::NoDriver.to_string(),
    };
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_empty_buffer_needs_no_gpu_and_cannot_grow() -> Result<()> {
    let mut buffer = Buffer::<f32, Mapped>::default();
    buffer.resize(0)?;
    assert!(buffer.host()?.is_empty() && buffer.download()?.is_empty());
    let error = buffer.resize(1).unwrap_err();
    assert!(matches!(CudaError::of(&error), Some(CudaError::NoGpu { op: "resize" })));
    assert!(matches!(buffer.reserve(usize::MAX), Err(Error::Overflow { op: "reserve", .. })));
    assert_eq!((buffer.len(), buffer.capacity()), (0, 0));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_tensor_keeps_its_type_through_a_round_trip() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let back: Tensor<i32, shape![3]> = gpu.upload([1, 2, 3])?.download()?;
    assert_eq!(back.as_slice(), [1, 2, 3]);
    assert_eq!(gpu.upload(back.at(1))?.download()?.as_slice(), [2]);
    let empty = gpu.zeros::<f32, _>(extents![2, 0])?;
    assert_eq!(empty.deep_copy()?.download()?.extents(), [2, 0]);
    assert_eq!(empty.stream()?, gpu.stream());

    #[derive(Element, Clone, Copy)]
    #[repr(C, align(1024))]
    struct Page([u8; 1024]);
    for _ in 0..4 {
        let _shift = gpu.zeros::<u8, _>((1,))?;
        assert!(gpu.zeros::<Page, _>((2,))?.as_ptr().is_aligned());
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn pitched_rows_are_aligned_and_split_into_regions() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let picture = Tensor::from_fn((5usize, 641usize), |[y, x]| [y as u8, x as u8, 9])?;
    let mut pitched = gpu.upload_pitched(&picture)?;
    let pitch = pitched.pitch();
    assert!(pitch >= 641 * 3 && pitch % 256 == 0 && !pitched.is_contiguous());
    assert_eq!(pitched.at(2).as_ptr().addr(), pitched.as_ptr().addr() + 2 * pitch);
    assert_eq!(pitched.download()?, picture);

    let (mut left, right) = pitched.view_mut().try_split_at(Last, 320usize)?;
    left.copy_from(right.view().slice(Last, 1..)?)?;
    // A host step of 700 pixels.
    let mut stepped = vec![[1u8; 3]; 5 * 700];
    ViewMut::pitched(&mut stepped, (5usize, 641usize), 2100)?.copy_from(&pitched)?;
    assert_eq!(
        [stepped[700], stepped[700 + 640], stepped[700 + 641]],
        [[1, 65, 9], [1, 128, 9], [1; 3]]
    );
    assert_eq!(gpu.zeros_pitched::<f32, _>(extents![2, 3])?.download()?.as_slice(), [0.0; 6]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn mapped_memory_passes_between_the_host_and_expressions() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mut input, mut output) =
        (gpu.zeros_mapped::<f32, _>((3,))?, gpu.zeros_mapped::<f32, _>((3,))?);
    input.host_mut()?.as_mut_slice().copy_from_slice(&[1.0, 2.0, 3.0]);
    output.device_mut().assign(input.device() * 2.0)?;
    assert_eq!(output.host()?.as_slice(), [2.0, 4.0, 6.0]);
    assert_eq!((output.device() + 1.0).eval()?.place()?.kind(), MemoryKind::Device);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn new_memory_never_shows_what_its_block_held() -> Result<()> {
    fn check<M: GpuMemory>(gpu: &Gpu) -> Result<()> {
        for _ in 0..3 {
            drop(gpu.copy_to::<M, _>([7u8; 1000])?);
            assert_eq!(gpu.zeros_dyn::<M>(DType::U8, &[1000])?.download()?.as_bytes()?, [0; 1000]);
        }
        Ok(())
    }
    let base = Gpu::open(0)?;
    for allocator in crate::allocators::all(&base) {
        let gpu = base.with_allocator(allocator.clone())?;
        match allocator.place().kind() {
            MemoryKind::Device => check::<Device>(&gpu)?,
            MemoryKind::Pinned => check::<Pinned>(&gpu)?,
            _ => check::<Mapped>(&gpu)?,
        }
        assert_eq!((allocator.stats().allocations, allocator.stats().in_use), (6, 0));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_tensor_passes_on_its_stream_and_allocator() -> Result<()> {
    let base = Gpu::open(0)?;
    let (arena, stream) = (Arc::new(Arena::new(Direct::device(&base))), base.new_stream()?);
    let x = stream.scope(|| base.with_allocator(arena.clone())?.zeros::<f32, _>((64,)))?;
    let like = [x.new_zeros((64,))?, x.deep_copy()?, (&x + 1.0).eval()?, x.gpu()?.zeros((64,))?];
    for tensor in &like {
        assert_eq!(tensor.stream()?, &stream);
        assert_eq!(tensor.place()?, Place::device(0).with_strategy(Strategy::Arena));
    }
    assert_eq!(arena.stats().in_use, 5 * 256);
    assert!(base.with_allocator(Arc::new(Direct::host())).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_shared_tensor_is_written_only_by_its_last_handle() -> Result<()> {
    let mut shared = Arc::new(Gpu::open(0)?.upload([1, 2])?);
    let (other, mut copy) = (shared.clone(), shared.deep_copy()?);
    assert!(Arc::get_mut(&mut shared).is_none());
    copy.copy_from(&[3, 4])?;
    let seen = std::thread::spawn(move || other.download()).join().unwrap()?;
    Arc::get_mut(&mut shared).unwrap().copy_from(&copy)?;
    assert_eq!([seen.as_slice(), shared.download()?.as_slice()], [[1, 2], [3, 4]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn dynamic_tensors_move_between_memories_and_keep_their_name() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let host =
        tenspan::dynamic::DynTensor::from(Tensor::matrix([[1u8, 2], [3, 4]])).with_name("pixels");
    let cast = gpu.upload(host.view().permute(&[1, 0])?)?.cast(DType::F32)?;
    let mut mapped = gpu.copy_to::<Mapped, _>(&cast)?;
    mapped.host_mut()?.set_flat(0, 9f32)?;
    mapped.device_mut().set_flat(3, 8f32)?;
    assert_eq!([mapped.host()?.name(), mapped.device().name()], [Some("pixels"); 2]);
    let typed: View<f32, shape![2, 2]> = mapped.host()?.typed()?;
    assert_eq!(typed.as_slice(), [9.0, 3.0, 2.0, 8.0]);
    Ok(())
}

fn resizing<M: GpuMemory>(gpu: &Gpu, allocator: impl Allocator) -> Result<()> {
    let allocator = Arc::new(Limited::new(allocator, 1024));
    let mut buffer = Buffer::<u8, M>::new(&gpu.with_allocator(allocator.clone())?);
    let held = |buffer: &Buffer<u8, M>| buffer.download().map(Tensor::into_vec);
    buffer.resize(4)?;
    buffer.copy_from(&[1, 2, 3, 4])?;
    let address = buffer.view().as_ptr();
    buffer.resize(2)?;
    buffer.resize(3)?;
    assert_eq!(
        (held(&buffer)?, buffer.capacity(), buffer.view().as_ptr()),
        (vec![1, 2, 0], 4, address)
    );

    for error in
        [buffer.resize(2000), buffer.reset(2000), buffer.reserve(1997)].map(Result::unwrap_err)
    {
        assert!(matches!(
            CudaError::of(&error),
            Some(CudaError::Limit { bytes: 2000, limit: 1024, .. })
        ));
    }
    assert_eq!(
        (held(&buffer)?, buffer.capacity(), buffer.view().as_ptr()),
        (vec![1, 2, 0], 4, address)
    );

    buffer.resize(6)?;
    assert_eq!(held(&buffer)?, [1, 2, 0, 0, 0, 0]);
    buffer.view_mut_as(DType::U16, &[2])?.copy_from([0x0505u16; 2])?;
    assert!(matches!(buffer.view_as(DType::U16, &[4]), Err(Error::Length { actual: 3, .. })));
    buffer.reserve(94)?;
    assert_eq!((held(&buffer)?, buffer.capacity()), (vec![5, 5, 5, 5, 0, 0], 100));
    // It grows by a half, or by what is asked if that does not fit.
    for (len, capacity) in [(101, 150), (400, 400), (401, 600)] {
        buffer.resize(len)?;
        assert_eq!(buffer.capacity(), capacity);
    }
    buffer.resize(416)?;
    buffer.shrink_to_fit()?;
    buffer.resize(417)?;
    assert_eq!(buffer.capacity(), 417);
    buffer.reserve_exact(3)?;
    assert_eq!((buffer.capacity(), &held(&buffer)?[..5]), (420, &[5, 5, 5, 5, 0][..]));
    buffer.reset(3)?;
    buffer.shrink_to_fit()?;
    assert_eq!((held(&buffer)?, buffer.capacity()), (vec![0; 3], 3));
    buffer.clear();
    buffer.shrink_to_fit()?;
    assert_eq!(allocator.stats().in_use, 0);
    buffer.resize(1)
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_keeps_its_contents_and_survives_a_failed_growth() -> Result<()> {
    let gpu = Gpu::open(0)?;
    resizing::<Device>(&gpu, Pool::new(&gpu)?)?;
    resizing::<Mapped>(&gpu, Direct::mapped(&gpu))
}

#[test]
#[ignore = "needs a GPU"]
fn a_tensor_outlives_every_handle_and_is_freed_on_a_thread_with_no_context() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let allocator = Arc::new(Direct::device(&gpu));
    let tensors = (gpu.with_allocator(allocator.clone())?.upload([1, 2])?, gpu.upload([3, 4])?);
    let watch = Arc::downgrade(&allocator);
    drop((gpu, allocator));
    let elsewhere = std::thread::spawn(move || {
        let values = [tensors.0.download(), tensors.1.download()].map(|it| it.unwrap().into_vec());
        drop(tensors);
        let mut context = std::ptr::dangling_mut();
        // SAFETY: the context is written to a local.
        assert_eq!(unsafe { cuCtxGetCurrent(&mut context) }, 0);
        assert!(context.is_null(), "the thread's context is left as it was");
        values
    });
    assert_eq!(elsewhere.join().unwrap(), [[1, 2], [3, 4]]);
    assert!(watch.upgrade().is_none());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn allocators_outlive_the_streams_that_used_them() -> Result<()> {
    let base = Gpu::open(0)?;
    for allocator in
        crate::allocators::all(&base).filter(|it| it.place().kind() == MemoryKind::Device)
    {
        let gpu = base.with_allocator(allocator)?;
        for round in 0..3 {
            for _ in 0..4 {
                gpu.with_stream(&gpu.new_stream()?)?.zeros::<u8, _>((1 << 16,))?;
            }
            assert_eq!(gpu.upload([round; 2])?.download()?.as_slice(), [round; 2]);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn events_time_and_order_streams() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (other, start) = (gpu.new_stream()?, gpu.stream().record()?);
    let _work = gpu.zeros::<u8, _>((64 << 20,))?;
    let end = gpu.stream().record()?;
    other.wait(&end)?;
    other.synchronize()?;
    assert!(end.is_done()? && other.is_idle()?);
    assert!(!end.since(&start)?.is_zero() && start.since(&end)?.is_zero());
    Ok(())
}
