//! Where the cases' kernels run: on a GPU, or in its emulation.

use std::ops::Range;

use tenspan::backend::Region;
use tenspan::{DType, Extents, Space};

use crate::storage::{Allocation, Device, Gpu, Handle, Queue};
use crate::transfer;

const OP: &str = "test";

pub(super) trait Backend: Space {
    /// The number of cases that each test runs at least.
    const CASES: u64;

    /// What one test keeps open.
    type Context;

    fn open() -> Self::Context;

    /// A new allocation, in which a tensor takes the bytes in `used`.
    fn upload(context: &Self::Context, bytes: &[u8], used: Range<usize>) -> Self::Buffer;

    /// The first bytes of an allocation.
    fn download(buffer: &Self::Buffer, size: usize) -> Vec<u8>;

    /// Called before each case.
    fn reseed(_seed: u64) {}

    /// Whether this test is known not to have run a kernel of this variant.
    fn has_missed(_variant: &str) -> bool {
        false
    }
}

fn bytes_at(address: *const u8, size: usize, handle: Handle) -> Region<Handle> {
    let (extents, strides) = (Extents::new(&[size]).unwrap(), [1, 0, 0, 0, 0, 0, 0, 0]);
    Region { address: address.cast_mut(), dtype: DType::U8, extents, strides, handle }
}

impl Backend for Device {
    const CASES: u64 = 48;

    type Context = Gpu;

    fn open() -> Gpu {
        Gpu::open(0).unwrap()
    }

    fn upload(gpu: &Gpu, bytes: &[u8], _: Range<usize>) -> Allocation {
        // SAFETY: the queue is used only here.
        let buffer = unsafe { Queue::of(gpu) }.scratch(OP, bytes.len()).unwrap();
        let target = bytes_at(buffer.address().as_ptr(), bytes.len(), buffer.handle());
        let source = bytes_at(bytes.as_ptr(), bytes.len(), Handle::UNTRACKED);
        // SAFETY: both are all of their allocations, and the first is new.
        unsafe { transfer::copy(OP, &target, &source) }.unwrap();
        buffer
    }

    fn download(buffer: &Allocation, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        let target = bytes_at(bytes.as_mut_ptr(), size, Handle::UNTRACKED);
        let source = bytes_at(buffer.address().as_ptr(), size, buffer.handle());
        assert!(size <= buffer.record().map_or(0, |record| record.bounds().len()));
        // SAFETY: both lie in their allocations, and the first is new.
        unsafe { transfer::copy(OP, &target, &source) }.unwrap();
        bytes
    }
}
