//! Where the cases' kernels run: on a GPU, or in its emulation.

use std::ops::Range;

use tenspan::backend::Region;
use tenspan::{DType, Extents};

use crate::emulation::{self, Model};
use crate::storage::{Allocation, Gpu, Handle, Queue};
use crate::transfer;

const OP: &str = "test";

const MODELS: [Model; 4] = [
    Model::HOPPER,
    Model { multiprocessors: 8, ..Model::HOPPER },
    Model { multiprocessors: 1, ..Model::HOPPER },
    Model { multiprocessors: 1, ..Model::TURING },
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Backend {
    Gpu,
    /// It runs in an [`emulation::scope`].
    Emulation,
}

impl Backend {
    pub fn open(self) -> Vec<Gpu> {
        match self {
            Self::Gpu => vec![Gpu::open(0).unwrap()],
            Self::Emulation => MODELS.map(emulation::open).into(),
        }
    }

    /// The GPU for a case.
    pub fn pick(self, gpus: &[Gpu], seed: u64) -> Gpu {
        if self == Self::Emulation {
            emulation::reseed(seed);
        }
        gpus[seed as usize % gpus.len()].clone()
    }

    /// Most of the emulation's time goes into compiling. So it skips the next case unless its first
    /// plan reaches a `missed` variant. With a `budget`, it also takes a kernel that it knows, and
    /// any other until it knows so many.
    pub fn economise(self, missed: Vec<&'static str>, budget: Option<usize>) {
        if self == Self::Emulation {
            let known = emulation::kernels();
            emulation::screen(move |text| {
                budget.is_some_and(|most| known.len() < most || known.iter().any(|it| it == text))
                    || missed.iter().any(|variant| is_of(text, variant))
            });
        }
    }

    /// Whether the case's operation was skipped.
    pub fn has_skipped(self) -> bool {
        self == Self::Emulation && emulation::end_screen()
    }

    /// Has the emulation refuse other bytes of the allocation.
    pub fn confine(self, allocation: &Allocation, bytes: Range<usize>, is_writable: bool) {
        if self == Self::Emulation {
            emulation::confine(allocation.address().as_ptr(), bytes, is_writable);
        }
    }
}

/// The variants of which the emulation has run no kernel.
pub(super) fn missed(variants: &[&'static str]) -> Vec<&'static str> {
    let kernels = emulation::kernels();
    variants.iter().copied().filter(|it| !kernels.iter().any(|text| is_of(text, it))).collect()
}

fn is_of(text: &str, variant: &str) -> bool {
    let has = |words: &str| {
        let ends_word = |at| !text[at + words.len()..].starts_with(char::is_alphanumeric);
        text.match_indices(words).any(|(at, _)| ends_word(at))
    };
    variant.split(", ").all(|part| part.strip_prefix('!').map_or(has(part), |part| !has(part)))
}

fn bytes_at(address: *const u8, size: usize, handle: Handle) -> Region<Handle> {
    let (extents, strides) = (Extents::new(&[size]).unwrap(), [1, 0, 0, 0, 0, 0, 0, 0]);
    Region { address: address.cast_mut(), dtype: DType::U8, extents, strides, handle }
}

pub(super) fn upload(gpu: &Gpu, bytes: &[u8]) -> Allocation {
    // SAFETY: the queue is used only here.
    let buffer = unsafe { Queue::of(gpu) }.scratch(OP, bytes.len()).unwrap();
    let target = bytes_at(buffer.address().as_ptr(), bytes.len(), buffer.handle());
    let source = bytes_at(bytes.as_ptr(), bytes.len(), Handle::UNTRACKED);
    // SAFETY: both are all of their allocations, and the first is new.
    unsafe { transfer::copy(OP, &target, &source) }.unwrap();
    buffer
}

/// The first bytes of an allocation.
pub(super) fn download(buffer: &Allocation, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    let target = bytes_at(bytes.as_mut_ptr(), size, Handle::UNTRACKED);
    let source = bytes_at(buffer.address().as_ptr(), size, buffer.handle());
    assert!(size <= buffer.record().map_or(0, |record| record.bounds().len()));
    // SAFETY: both lie in their allocations, and the first is new.
    unsafe { transfer::copy(OP, &target, &source) }.unwrap();
    bytes
}
