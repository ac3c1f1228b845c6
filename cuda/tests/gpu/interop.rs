//! DLPack on the device, and the buffers and streams of cust and cudarc.

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUgraphInstantiate_flags;
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
use tenspan::dlpack::Export;
use tenspan::dynamic::DynTensor;
use tenspan::{Error, Result};
use tenspan_cuda::prelude::*;
use tenspan_cuda::{CudaError, Foreign, Stream, dlpack};

// Both crates wait for the whole GPU, which would break the graphs that other tests are capturing.
use crate::common::ran_in_child;
use crate::kernels::{SLOW, SOURCE, SlowCopy, line, values};

/// Queues a copy of 500 numbers that starts about 20 ms from now.
fn slow_copy(
    gpu: &Gpu,
    from: DeviceView<f32, (usize,)>,
    to: DeviceViewMut<f32, (usize,)>,
) -> Result<()> {
    assert_eq!((from.len(), to.len()), (500, 500));
    // SAFETY: each line has 500 elements.
    unsafe { SlowCopy::compile(gpu, SOURCE, "slow_copy")?.launch((from, to, 500, SLOW)) }
}

fn number(stream: &Stream) -> Option<isize> {
    Some(stream.as_raw().addr() as isize)
}

#[test]
#[ignore = "needs a GPU"]
fn what_a_bad_index_gave_is_not_exported() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let indices = line(&gpu, &[0, 9]);
    let export = Export::new(indices.take(Last, &indices)?)?;
    // SAFETY: no consumer gets the memory.
    let error = unsafe { export.versioned(None) }.expect_err("it is refused");
    assert!(matches!(error, tenspan::Error::Index { index: 9, .. }), "{error}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_export_is_handed_to_the_stream_of_its_consumer() -> Result<()> {
    let (producer, consumer) = (Gpu::open(0)?, Gpu::open(0)?);
    let (ones, mut late) = (line(&producer, &[1.0; 500]), producer.zeros((500,))?);
    slow_copy(&producer, ones.view(), late.view_mut())?;
    let address = late.as_ptr().cast();
    let export = Export::new(late)?;
    assert_eq!(export.device(), (2, 0));
    // SAFETY: the stream is alive and is the one that imports, and nothing else uses the memory.
    unsafe {
        let mut imported =
            dlpack::import_mut(&consumer, export.versioned(number(consumer.stream()))?)?;
        assert_eq!((imported.as_ptr(), imported.get_flat::<f32>(499)?), (address, 1.0));
        imported.fill(2.0f32)?;
        let again = dlpack::import(&consumer, export.legacy(Some(-1))?).unwrap_err();
        assert!(again.to_string().contains("overlap another import"), "{again}");
        drop(imported);
        for stream in [None, Some(1), Some(2)] {
            assert_eq!(dlpack::import(&consumer, export.legacy(stream)?)?.get_flat::<f32>(0)?, 2.0);
        }
        let on_host = tenspan::dlpack::import(export.versioned(None)?).unwrap_err();
        assert!(on_host.to_string().contains("found CUDA device memory"), "{on_host}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn exported_memory_outlives_work_on_a_stream_that_was_never_named() -> Result<()> {
    let (producer, consumer) = (Gpu::open(0)?, Gpu::open(0)?);
    let (mut ones, mut seen) = (line(&producer, &[1.0; 500]), consumer.zeros((500,))?);
    producer.stream().synchronize()?;
    let first = ones.as_mut_ptr();
    // SAFETY: the memory is idle, and the struct lives until the work on it has been queued. The
    // adopted tensor stands for a consumer's pointer, and is not used after that.
    let pointer = unsafe {
        let managed = Export::new(ones)?.versioned(Some(-1))?;
        let pointer = Foreign::new(first, (500,)).adopt(&consumer, || ())?;
        slow_copy(&consumer, pointer.view(), seen.view_mut())?;
        std::thread::spawn(|| drop(managed)).join().unwrap();
        pointer
    };
    assert!(consumer.stream().is_idle()?);
    let _nines = line(&producer, &[9.0f32; 500]);
    assert_eq!(values(&seen), [1.0; 500]);
    drop(pointer);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn reversed_empty_and_pinned_tensors_pass_through_dlpack() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let shared = DynTensor::from(gpu.upload(&Tensor::matrix([[1u8, 2, 3], [4, 5, 6]]))?).share();
    let (reversed, empty) = (shared.clone().flip(1)?, shared.slice(0, ..0)?);
    // SAFETY: the stream is alive and is the one that imports, and nothing writes the memory.
    unsafe {
        let managed = |tensor| Export::read_only(tensor)?.versioned(number(gpu.stream()));
        assert_eq!(
            dlpack::import(&gpu, managed(&reversed)?)?.to_host()?.as_bytes()?,
            [3, 2, 1, 6, 5, 4]
        );
        assert_eq!(dlpack::import(&gpu, managed(&empty)?)?.to_host()?.shape(), [0, 3]);
        assert!(matches!(
            dlpack::import_mut(&gpu, managed(&reversed)?),
            Err(Error::ReadOnly { .. })
        ));

        let (ones, mut late) = (line(&gpu, &[1.0; 500]), gpu.zeros((500,))?);
        slow_copy(&gpu, ones.view(), late.view_mut())?;
        let pinned = Export::new(gpu.copy_to::<Pinned, _>(&late)?)?;
        assert_eq!(pinned.device(), (3, 0));
        assert_eq!(tenspan::dlpack::import(pinned.versioned(None)?)?.get_flat::<f32>(499)?, 1.0);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_buffers_are_viewed_after_their_own_work() -> Result<()> {
    if ran_in_child() {
        return Ok(());
    }
    let (gpu, theirs) = (Gpu::open(0)?, CudaContext::new(0).unwrap().new_stream().unwrap());
    // SAFETY: no graph is captured on the stream.
    let on_theirs = gpu.with_stream(&unsafe { gpu.adopt_stream(&theirs) }?)?;
    assert_eq!(on_theirs.stream().as_raw(), theirs.cu_stream().cast());
    let (ones, mut late) = (line(&gpu, &[1.0; 500]), on_theirs.zeros((500,))?);
    let mut slice = theirs.alloc_zeros::<f32>(500).unwrap();

    // cudarc's copy queues behind slow work on its stream.
    let source = theirs.clone_htod(&[3.0f32; 500]).unwrap();
    slow_copy(&gpu, ones.view(), late.view_mut())?;
    theirs.memcpy_dtod(&source, &mut slice).unwrap();
    let seen = gpu.with_buffer(&slice.slice(100..106), extents![2, 3], |view| view.download())?;
    assert_eq!(seen.as_slice(), [3.0; 6]);

    gpu.with_buffer_mut(&mut slice, (500,), |view| slow_copy(&gpu, ones.view(), view))?;
    assert_eq!(theirs.clone_dtoh(&slice).unwrap(), [1.0; 500]);

    // A stream that tenspan has not adopted.
    let other = theirs.fork().unwrap();
    // SAFETY: the buffer is used on one stream only.
    unsafe { other.context().disable_event_tracking() };
    let captured = other.alloc_zeros::<f32>(1).unwrap();
    other.begin_capture(CU_STREAM_CAPTURE_MODE_RELAXED).unwrap();
    let error = gpu.with_buffer(&captured, (), |_| Ok(())).unwrap_err();
    assert!(matches!(CudaError::of(&error), Some(CudaError::Capturing { .. })), "{error}");
    other.end_capture(CUgraphInstantiate_flags(0)).unwrap();

    let rejected = gpu.adopt_buffer(slice, extents![2, 3]).unwrap_err();
    assert!(matches!(rejected.error, Error::Length { needed: 6, actual: 500, .. }));
    let tensor = gpu.adopt_buffer(rejected.value, extents![20, 25])?;
    let per_thread = theirs.context().per_thread_stream();
    // SAFETY: as above.
    let error = unsafe { gpu.adopt_stream(&per_thread) }.unwrap_err();
    assert!(error.to_string().contains("per-thread"), "{error}");
    drop((theirs, on_theirs, gpu));
    assert_eq!(tensor.sum(..)?.item()?, 500.0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
#[cfg(feature = "cust-0_3")]
fn cust_buffers_are_viewed_after_their_own_work() -> Result<()> {
    use std::sync::Arc;

    use cust::memory::{CopyDestination, DeviceBuffer};

    if ran_in_child() {
        return Ok(());
    }
    let gpu = Gpu::open(0)?;
    let _context =
        cust::context::Context::new(cust::device::Device::get_device(0).unwrap()).unwrap();
    let theirs =
        Arc::new(cust::stream::Stream::new(cust::stream::StreamFlags::NON_BLOCKING, None).unwrap());
    // SAFETY: no graph is captured on the stream.
    let on_theirs = gpu.with_stream(&unsafe { gpu.adopt_stream(&theirs) }?)?;
    assert_eq!(on_theirs.stream().as_raw(), theirs.as_inner().cast());
    let (ones, mut late) = (line(&gpu, &[1.0; 500]), on_theirs.zeros((500,))?);
    let mut buffer = DeviceBuffer::from_slice(&[0.0f32; 500]).unwrap();

    // A copy between cust's buffers returns while it waits behind slow work on cust's stream.
    let source = DeviceBuffer::from_slice(&[3.0f32; 500]).unwrap();
    slow_copy(&gpu, ones.view(), late.view_mut())?;
    buffer.copy_from(&source).unwrap();
    assert_eq!(
        gpu.with_buffer(&buffer, (500usize,), |view| view.download())?.as_slice(),
        [3.0; 500]
    );

    gpu.with_buffer_mut(&mut buffer, (500,), |view| slow_copy(&gpu, ones.view(), view))?;
    assert_eq!(buffer.as_host_vec().unwrap(), [1.0; 500]);

    let empty = DeviceBuffer::<f32>::from_slice(&[]).unwrap();
    assert!(gpu.with_buffer(&empty, (0usize,), |view| view.download())?.is_empty());
    let address = buffer.as_device_ptr().as_ptr();
    let tensor = gpu.adopt_buffer(buffer, extents![20, 25])?;
    assert_eq!((tensor.as_ptr(), tensor.sum(..)?.item()?), (address, 500.0));
    std::thread::spawn(|| drop(tensor)).join().unwrap();
    Ok(())
}
