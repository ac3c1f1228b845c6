//! Random operations from eight threads on eight streams, against a model on the host.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tenspan::{Error, MemoryKind, Place, Result};
use tenspan_cuda::alloc::{Allocator, Arena, Blocks, Direct, Pool, Stats};
use tenspan_cuda::prelude::*;
use tenspan_cuda::{GpuMemory, Stream};

use crate::common::stall;

const THREADS: u64 = 8;
const LEN: usize = 1024;
const BYTES: usize = 4 * LEN;

type Vector<M> = Tensor<u32, (usize,), M>;

thread_local! {
    /// Decides which of a thread's allocations fail. Without it none does.
    static FAILURES: RefCell<Option<Rng>> = const { RefCell::new(None) };
}

/// An allocator of a user's own, which fails now and then.
struct Flaky<A>(A);

// SAFETY: each block is the inner allocator's, passed on unchanged.
unsafe impl<A: Allocator> Allocator for Flaky<A> {
    fn place(&self) -> Place {
        self.0.place()
    }

    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        match FAILURES.with_borrow_mut(|random| random.as_mut().map(|it| it.u8(..20))) {
            Some(0) => Err(Error::OutOfMemory { op: "allocate", memory: "flaky", bytes }),
            _ => self.0.allocate(bytes, stream),
        }
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        // SAFETY: the caller's promise.
        unsafe { self.0.free(block, bytes, stream) }
    }

    fn stats(&self) -> Stats {
        self.0.stats()
    }
}

/// A tensor, and what it must hold.
struct Modelled<M: GpuMemory>(Vector<M>, Vec<u32>);

impl<M: GpuMemory> Modelled<M> {
    fn new(gpu: &Gpu, random: &mut Rng) -> Result<Self> {
        let mut values = vec![random.u32(..); LEN];
        (0..8).for_each(|_| values[random.usize(..LEN)] = random.u32(..));
        Ok(Self(gpu.copy_to::<M, _>(&values)?, values))
    }

    fn check(&self) -> Result<()> {
        assert!(
            self.0.download()?.as_slice() == self.1,
            "{} memory differs from the model",
            M::NAME
        );
        Ok(())
    }

    /// Copies a random range of `source` to another place here.
    fn take<N: GpuMemory>(&mut self, source: &Modelled<N>, random: &mut Rng) -> Result<()> {
        let len = random.usize(..=LEN);
        let [to, from] =
            [(); 2].map(|()| random.usize(..=LEN - len)).map(|start| start..start + len);
        self.0
            .view_mut()
            .slice(Last, to.clone())?
            .copy_from(source.0.view().slice(Last, from.clone())?)?;
        self.1[to].copy_from_slice(&source.1[from]);
        Ok(())
    }
}

struct Worker<'a> {
    random: Rng,
    gpus: &'a [Gpu],
    shared: &'a [Mutex<Arc<Modelled<Device>>>],
    device: [Modelled<Device>; 2],
    pinned: Modelled<Pinned>,
    mapped: Modelled<Mapped>,
    buffer: (Buffer<u32>, Vec<u32>),
    /// How many more tensors it may forget.
    forgettable: usize,
}

impl Worker<'_> {
    fn step(&mut self) -> Result<()> {
        let Self { random, device, pinned, mapped, buffer, .. } = self;
        let gpu = &self.gpus[random.usize(..self.gpus.len())];
        let slot = &self.shared[random.usize(..self.shared.len())];
        let share = || slot.lock().unwrap().clone();
        device.swap(0, random.usize(..2));
        let [x, y] = device;
        match random.u8(..22) {
            0 => std::mem::replace(x, Modelled::new(gpu, random)?).check()?,
            1 => *x = Modelled(gpu.zeros((LEN,))?, vec![0; LEN]),
            2 => *pinned = Modelled::new(gpu, random)?,
            3 => *mapped = Modelled(gpu.copy_to::<Mapped, _>(&x.0)?, x.1.clone()),
            4 => x.take(y, random)?,
            5 => x.take(pinned, random)?,
            6 => pinned.take(x, random)?,
            7 => mapped.take(pinned, random)?,
            8 | 9 => x.take(&share(), random)?,
            10 => {
                let copy = Arc::new(Modelled(x.0.deep_copy()?, x.1.clone()));
                let old = std::mem::replace(&mut *slot.lock().unwrap(), copy);
                // The last handle may write.
                if let Some(mut old) = Arc::into_inner(old) {
                    old.take(y, random)?;
                    *x = old;
                }
            }
            11 | 12 => {
                let other = share();
                let sum = y.1.iter().zip(&other.1).map(|(a, b)| a.wrapping_add(*b)).collect();
                *x = Modelled((&y.0 + &other.0).eval()?, sum);
            }
            13 => {
                mapped.0.device_mut().assign(&x.0 + &y.0)?;
                mapped.1 = x.1.iter().zip(&y.1).map(|(a, b)| a.wrapping_add(*b)).collect();
            }
            14 => {
                let (at, value, mut guard) =
                    (random.usize(..LEN), random.u32(..), pinned.0.host_mut()?);
                assert!(guard.as_slice() == pinned.1);
                (guard[at], pinned.1[at]) = (value, value);
                #[expect(clippy::forget_non_drop, reason = "nothing may come to rest on a drop")]
                std::mem::forget(guard);
            }
            15 => assert!(mapped.0.host()?.as_slice() == mapped.1),
            16 => {
                let len = random.usize(..=LEN);
                buffer.0.resize(len)?;
                buffer.1.resize(len, 0);
                buffer
                    .0
                    .view_mut()
                    .slice(Last, ..len / 2)?
                    .copy_from(x.0.view().slice(Last, ..len / 2)?)?;
                buffer.1[..len / 2].copy_from_slice(&x.1[..len / 2]);
            }
            17 => {
                buffer.0.shrink_to_fit()?;
                assert!(buffer.0.download()?.as_slice() == buffer.1);
            }
            18 => share().check()?,
            19 if self.forgettable > 0 => {
                std::mem::forget(x.0.deep_copy()?);
                self.forgettable -= 1;
            }
            20 if random.u8(..8) == 0 => stall(gpu.stream(), 100),
            _ => x.check()?,
        }
        Ok(())
    }

    /// Returns how many operations met an injected failure.
    fn run(mut self, steps: usize) -> Result<usize> {
        FAILURES.set(Some(self.random.fork()));
        let mut failures = 0;
        for _ in 0..steps {
            let result = match self.gpus.get(self.random.usize(..2 * self.gpus.len())) {
                Some(gpu) => gpu.stream().scope(|| self.step()),
                None => self.step(),
            };
            match result {
                Err(Error::OutOfMemory { memory: "flaky", .. }) => failures += 1,
                other => other?,
            }
        }
        assert_eq!(self.forgettable, 0);
        self.device.iter().try_for_each(Modelled::check)?;
        self.pinned.check().and(self.mapped.check()).map(|()| failures)
    }
}

fn stress(steps: usize, forgettable: usize) -> Result<()> {
    let base = Gpu::open(0)?;
    let allocators: [Arc<dyn Allocator>; 5] = [
        Arc::new(Flaky(Pool::new(&base)?)),
        Arc::new(Flaky(Arena::new(Direct::device(&base)))),
        Arc::new(Flaky(Blocks::new(Direct::device(&base), BYTES, 128)?)),
        Arc::new(Flaky(Arena::new(Direct::pinned(&base)))),
        Arc::new(Flaky(Blocks::new(Direct::mapped(&base), BYTES, 24)?)),
    ];
    let on_new_stream = |at: usize| {
        let gpu = base.with_stream(&base.new_stream()?)?;
        [at % 3, 3, 4].iter().try_fold(gpu, |gpu, &at| gpu.with_allocator(allocators[at].clone()))
    };
    let gpus: Vec<_> = (0..8).map(on_new_stream).collect::<Result<_>>()?;
    let share = |gpu| Ok(Mutex::new(Arc::new(Modelled::new(gpu, &mut Rng::with_seed(0))?)));
    let shared: Vec<_> = gpus[..4].iter().map(share).collect::<Result<_>>()?;
    let work = |seed: u64| {
        let (mut random, gpu) = (Rng::with_seed(seed), &gpus[seed as usize]);
        let device = [Modelled::new(gpu, &mut random)?, Modelled::new(gpu, &mut random)?];
        let (pinned, mapped) = (Modelled::new(gpu, &mut random)?, Modelled::new(gpu, &mut random)?);
        let (gpus, shared, buffer) = (&gpus, &shared, (Buffer::new(gpu), Vec::new()));
        Worker { random, gpus, shared, device, pinned, mapped, buffer, forgettable }.run(steps)
    };
    let failures: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|seed| scope.spawn(move || work(seed))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum::<Result<_>>()
    })?;
    assert!(failures > steps / 20, "only {failures} failures were injected");
    drop(shared);
    let in_use = |device: bool| -> usize {
        let chosen =
            allocators.iter().filter(|it| (it.place().kind() == MemoryKind::Device) == device);
        chosen.map(|allocator| allocator.stats().in_use).sum()
    };
    assert_eq!((in_use(true), in_use(false)), (THREADS as usize * forgettable * BYTES, 0));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn slow_120_000_operations_match_the_model_and_leak_only_what_was_forgotten() -> Result<()> {
    stress(15_000, 3)
}

/// Short, and with no leak, for compute-sanitizer.
#[test]
#[ignore = "needs a GPU"]
fn mixed_operations_match_the_model() -> Result<()> {
    stress(300, 0)
}
