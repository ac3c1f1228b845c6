//! Memory that must come back.

use std::sync::Arc;

use tenspan::{Error, MemoryKind, Result};
use tenspan_cuda::Graph;
use tenspan_cuda::alloc::{Direct, Pool};
use tenspan_cuda::kernel::{Grid, Kernel, Out, Ptr};
use tenspan_cuda::prelude::*;

use crate::common::stall;
use crate::ran_alone;
use crate::usage::{MIB, Usage};

#[test]
#[ignore = "needs a GPU"]
fn slow_pinned_tensors_of_growing_size_lock_at_most_twice_the_peak() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    let gpu = Gpu::open(0)?;
    let start = Usage::of(&gpu)?;
    for mib in 64..=160 {
        drop(gpu.zeros_pinned::<u8, _>((mib * MIB,))?);
    }
    start.assert_growth_within(&gpu, Usage { host: 320.0, locked: 320.0, device: 8.0 });

    // Now each is still being copied when it is dropped.
    let mut target = gpu.zeros::<u8, _>((400 * MIB,))?;
    for mib in (160..=400).step_by(16) {
        let staged = gpu.zeros_pinned::<u8, _>((mib * MIB,))?;
        stall(gpu.stream(), 100_000);
        target.view_mut().slice(Last, ..mib * MIB)?.copy_from(&staged)?;
    }
    start.assert_growth_within(&gpu, Usage { host: 832.0, locked: 800.0, device: 448.0 });
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn slow_a_buffer_that_grows_in_small_steps_moves_seldom() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    let gpu = Gpu::open(0)?;
    let (start, mut buffer) = (Usage::of(&gpu)?, Buffer::<u8, Pinned>::new(&gpu));
    (1..=100).try_for_each(|step| buffer.resize(2 * step * MIB))?;
    start.assert_growth_within(&gpu, Usage { host: 432.0, locked: 400.0, device: 8.0 });
    assert!(gpu.allocator(MemoryKind::Pinned).unwrap().stats().allocations <= 13);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn slow_graphs_of_products_on_new_handles_leave_nothing_behind() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    let round = || {
        let gpu = Gpu::open(0)?;
        let operands = (gpu.zeros::<f32, _>((16, 65536))?, gpu.zeros::<f32, _>((65536, 16))?);
        Graph::capture(&gpu, operands, |(a, b)| a.matmul(&*b))?.replay()?.download().map(drop)
    };
    let flat = Usage { host: 8.0, locked: 0.0, device: 4.0 };
    // First each handle is the last one, and then another stays open.
    for other in [false, true] {
        let _other = other.then(|| Gpu::open(0)).transpose()?;
        (0..20).try_for_each(|_| round())?;
        let start = Usage::of(&Gpu::open(0)?)?;
        (0..200).try_for_each(|_| round())?;
        start.assert_growth_within(&Gpu::open(0)?, flat);
    }
    Ok(())
}

/// Takes all that the allocator of `gpu` can get, down to pieces of `least` bytes.
fn fill(gpu: &Gpu, least: usize) -> Vec<Buffer<u8>> {
    let (mut taken, mut bytes) = (Vec::new(), 16 << 30);
    while bytes >= least {
        match Buffer::with_capacity(gpu, bytes) {
            Ok(buffer) => taken.push(buffer),
            Err(Error::OutOfMemory { .. }) => bytes /= 2,
            Err(error) => panic!("{error}"),
        }
    }
    taken
}

#[test]
#[ignore = "needs a GPU"]
fn fault_a_gpu_that_was_full_recovers() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    let gpu = Gpu::open(0)?;
    let x = gpu.upload(&Tensor::from_fn((16, 16), |_| 1f32)?)?;
    let direct = gpu.with_allocator(Arc::new(Direct::device(&gpu)))?;

    // The pool keeps room for the result and the workspace, so it is cuBLAS that runs short.
    let mut taken = fill(&gpu, 4 * MIB);
    let rest = fill(&direct, MIB);
    taken.pop();
    let error = x.matmul(&x).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { memory: "device", .. }), "{error}");
    drop(taken);
    assert_eq!(x.matmul(&x)?.download()?.as_slice(), [16.0; 256]);
    drop(rest);

    // What one allocator keeps idle serves any other, and a kernel's first use.
    let other = gpu.with_allocator(Arc::new(Pool::new(&gpu)?))?;
    for next in [&other, &direct] {
        drop(fill(&gpu, MIB));
        Buffer::<u8>::with_capacity(next, gpu.total_memory() / 2)?;
    }
    drop(fill(&gpu, MIB));
    assert_eq!((&x * 3.0).eval()?.download()?.as_slice(), [3.0; 256]);
    Ok(())
}

pub type Store = Kernel<(Ptr<Out<u32, shape![1]>>,)>;

/// A kernel of its own for each value, which stores that value.
pub fn store(gpu: &Gpu, value: u32) -> Result<Store> {
    let ptx = format!(
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry store(.param .u64 out) {{
            .reg .u64 address; ld.param.u64 address, [out]; st.u32 [address], {value}; ret;
        }}"
    );
    // SAFETY: PTX is text, which the driver checks.
    unsafe { Store::load(gpu, ptx, "store") }
}

pub fn launch(kernel: &Store, out: &mut DeviceTensor<u32, shape![1]>) -> Result<()> {
    // SAFETY: one thread writes the one element.
    unsafe { kernel.launch_on(Grid::new([1], [1]), (out,)) }
}

#[test]
#[ignore = "needs a GPU"]
fn slow_kernels_that_are_held_outlast_the_unloading_of_others() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    let gpu = Gpu::open(0)?;
    let (held, mut out) = (store(&gpu, 1)?, gpu.zeros(extents![1])?);
    let mut graph =
        Graph::capture(&gpu, gpu.zeros(extents![1])?, |out| launch(&store(&gpu, 2)?, out))?;
    out.update(|it| it + 5)?;
    (3..400).try_for_each(|value| launch(&store(&gpu, value)?, &mut out))?;
    out.update(|it| it + 5)?;
    assert_eq!(out.download()?[0], 404);
    launch(&held, &mut out)?;
    graph.replay()?;
    assert_eq!([out.download()?[0], graph.tensors().download()?[0]], [1, 2]);
    Ok(())
}
