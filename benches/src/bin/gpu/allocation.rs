//! Allocating and freeing tracked device memory, beside the driver's pooled pair.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::null_mut;
use std::sync::Arc;

use anyhow::Result;
use tenspan_cuda::alloc::{Arena, Blocks, Direct};
use tenspan_cuda::{Buffer, Gpu};

use crate::baseline::{Baseline, check};

const BYTES: usize = 1 << 20;
const RELEASE_THRESHOLD: u32 = 4;

unsafe extern "C" {
    safe fn cuDeviceGetDefaultMemPool(pool: &mut *mut c_void, device: i32) -> i32;
    fn cuMemPoolSetAttribute(pool: *mut c_void, key: u32, value: &u64) -> i32;
    fn cuMemAllocAsync(address: &mut u64, bytes: usize, stream: *mut c_void) -> i32;
    fn cuMemFreeAsync(address: u64, stream: *mut c_void) -> i32;
}

pub fn run(gpu: &Gpu, json: bool) -> Result<()> {
    let (baseline, stream) = (Baseline::new(gpu, json)?, gpu.stream().as_raw());
    baseline.bound(|| {
        let mut pool = null_mut();
        check(cuDeviceGetDefaultMemPool(&mut pool, baseline.device))?;
        // SAFETY: the default pool is alive, and this attribute is a `u64`.
        check(unsafe { cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, &u64::MAX) })
    })?;
    let pair = || {
        let mut address = 0;
        // SAFETY: the stream is alive, and the block is freed once, unused.
        unsafe {
            check(cuMemAllocAsync(&mut address, BYTES, stream))?;
            check(cuMemFreeAsync(address, stream))
        }
    };

    let arena = || gpu.with_allocator(Arc::new(Arena::new(Direct::device(gpu))));
    let blocks = gpu.with_allocator(Arc::new(Blocks::new(Direct::device(gpu), BYTES, 16)?))?;
    let fragmented = arena()?;
    let small = (0..2000).map(|at| Buffer::<u8>::with_capacity(&fragmented, 256 * (1 + at % 50)));
    let _live: Vec<_> = small.collect::<Result<Vec<_>, _>>()?.into_iter().step_by(2).collect();
    for (name, gpu) in [
        ("pool", gpu),
        ("arena", &arena()?),
        ("arena with 1,000 gaps", &fragmented),
        ("fixed blocks", &blocks),
    ] {
        let ours = || Buffer::<u8>::with_capacity(gpu, BYTES).map(|it| drop(black_box(it)));
        baseline.compare(name, (None, 2000), ours, pair)?;
    }
    mixed(&baseline, &arena()?)
}

/// Keeps 256 blocks of random sizes up to 1 MiB alive, and replaces a random one in each call.
fn mixed(baseline: &Baseline, gpu: &Gpu) -> Result<()> {
    let pick = |random: &mut fastrand::Rng| (random.usize(..256), random.usize(1..=BYTES));
    let [mut our_random, mut their_random] = [1; 2].map(fastrand::Rng::with_seed);
    let mut buffers: [Buffer<u8>; 256] = std::array::from_fn(|_| Buffer::default());
    let (mut addresses, stream) = ([0; 256], gpu.stream().as_raw());
    let free = |address| match address {
        0 => Ok(()),
        // SAFETY: the stream is alive, and each block is freed once, unused.
        _ => check(unsafe { cuMemFreeAsync(address, stream) }),
    };
    let ours = || {
        let (at, bytes) = pick(&mut our_random);
        Buffer::with_capacity(gpu, bytes).map(|new| buffers[at] = new)
    };
    let driver = || {
        let (at, bytes) = pick(&mut their_random);
        let old = addresses[at];
        // SAFETY: the stream is alive.
        check(unsafe { cuMemAllocAsync(&mut addresses[at], bytes, stream) })
            .and_then(|()| free(old))
    };
    baseline.compare("arena, 256 live blocks of mixed size", (None, 2000), ours, driver)?;
    baseline.bound(|| addresses.into_iter().try_for_each(free))
}
