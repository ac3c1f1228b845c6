//! The suite that every allocator passes. Those of host memory pass it without a GPU.

use std::ptr::NonNull;
use std::sync::Arc;

use tenspan::{DType, Error, MemoryKind, Place, Strategy, View, shape};
use tenspan_cuda::alloc::{
    ALIGN, Allocator, Arena, Blocks, Direct, Limited, Pool, Registry, Stats,
};
use tenspan_cuda::{CudaError, Gpu, Stream, host_zeros};

/// The largest request of the suite.
const LARGEST: usize = 1 << 16;

fn give_back(allocator: &dyn Allocator, (block, bytes): (NonNull<u8>, usize), on: Option<&Stream>) {
    // SAFETY: each test frees a block once, with its size, and has queued no work on it.
    unsafe { allocator.free(block, bytes, on) }
}

/// Takes and frees blocks at random. Host memory is filled, and must keep its bytes.
fn churn(allocator: &dyn Allocator, stream: Option<&Stream>, seed: u8) {
    let (mut random, mut live) = (fastrand::Rng::with_seed(seed.into()), Vec::new());
    let on_host = allocator.place().kind().is_host_accessible();
    let stream = stream.filter(|_| !on_host);
    let check_and_free = |(block, bytes): (NonNull<u8>, usize)| {
        if on_host {
            // SAFETY: the block is live, and was filled.
            let held = unsafe { std::slice::from_raw_parts(block.as_ptr(), bytes) };
            assert!(held == vec![seed; bytes], "another owner wrote to this block");
        }
        give_back(allocator, (block, bytes), stream);
    };
    for _ in 0..60 {
        if live.len() == 8 || (!live.is_empty() && random.u8(..3) == 0) {
            check_and_free(live.swap_remove(random.usize(..live.len())));
        }
        let bytes = [0, 1, ALIGN, LARGEST, random.usize(..LARGEST)][random.usize(..5)];
        let block = allocator.allocate(bytes, stream).unwrap();
        let start = block.addr().get();
        assert_eq!(start % ALIGN, 0);
        for (other, size) in live.iter().map(|it| (it.0.addr().get(), it.1)) {
            assert!(start + bytes.max(1) <= other || other + size.max(1) <= start);
        }
        if on_host {
            // SAFETY: the block is new, and has this size.
            unsafe { block.write_bytes(seed, bytes) };
        }
        live.push((block, bytes));
    }
    live.into_iter().for_each(check_and_free);
}

fn suite(allocator: &dyn Allocator, gpu: Option<&Gpu>) {
    let place = allocator.place();
    let blocks = [1000, 24].map(|bytes| (allocator.allocate(bytes, None).unwrap(), bytes));
    let stats = allocator.stats();
    assert_eq!((stats.in_use, stats.peak, stats.allocations), (1024, 1024, 2), "{place}");
    assert!(stats.reserved >= stats.in_use, "{place}");
    allocator.shrink().unwrap();
    assert!(allocator.stats().reserved >= 1024, "{place} keeps live blocks");
    blocks.into_iter().for_each(|block| give_back(allocator, block, None));

    for bytes in [usize::MAX, usize::MAX - ALIGN, 1 << 63] {
        let message = allocator.allocate(bytes, None).unwrap_err().to_string();
        assert!(message.starts_with("allocate: ") && message.contains(" bytes"), "{message}");
    }
    assert_eq!(allocator.stats().allocations, 2, "{place}");

    std::thread::scope(|scope| {
        for seed in 1..=4 {
            let stream = gpu.map(|gpu| gpu.new_stream().unwrap());
            scope.spawn(move || churn(allocator, stream.as_ref(), seed));
        }
    });
    allocator.shrink().unwrap();
    let stats = allocator.stats();
    assert_eq!((stats.in_use, stats.allocations), (0, 242), "{place}");
    assert!(stats.peak >= LARGEST, "{place}");
    assert!(stats.reserved == 0 || place.strategy() == Strategy::Blocks, "{place}: {stats:?}");
    assert_eq!(allocator.place(), place);
}

/// An allocator, and each of those that can be put over it.
pub fn family<A: Allocator>(make: impl Fn() -> A) -> [Arc<dyn Allocator>; 4] {
    [
        Arc::new(make()),
        Arc::new(Arena::new(make())),
        Arc::new(Blocks::new(make(), LARGEST, 40).unwrap()),
        Arc::new(Limited::new(make(), 1 << 30)),
    ]
}

/// Every allocator whose memory a GPU can use.
pub fn all(gpu: &Gpu) -> impl Iterator<Item = Arc<dyn Allocator>> {
    let direct = [Direct::device, Direct::pinned, Direct::mapped].map(|it| family(|| it(gpu)));
    direct.into_iter().flatten().chain(family(|| Pool::new(gpu).unwrap()))
}

#[test]
fn host_allocators_pass_the_suite() {
    family(Direct::host).iter().for_each(|allocator| suite(allocator, None));
    suite(&Arena::new(Arena::new(Direct::host())), None);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_allocators_pass_the_suite() {
    let gpu = Gpu::open(0).unwrap();
    all(&gpu).for_each(|allocator| suite(&allocator, Some(&gpu)));
}

#[test]
fn an_arena_rounds_merges_and_takes_the_best_fit() {
    let upstream = Arc::new(Direct::host());
    let arena = Arena::new(upstream.clone());
    let take = |bytes| (arena.allocate(bytes, None).unwrap(), bytes);
    let [a, b, c, d, e] = [1, 1024, 257, 512, 1].map(take);
    let offset = |(block, _): (NonNull<u8>, usize)| block.addr().get() - a.0.addr().get();
    assert_eq!([b, c, d, e].map(offset), [256, 1280, 1792, 2304]);
    [b, d].into_iter().for_each(|block| give_back(&arena, block, None));
    let fit = take(300);
    assert_eq!(fit.0, d.0);
    [fit, c].into_iter().for_each(|block| give_back(&arena, block, None));
    assert_eq!(take(2048).0, b.0);
    assert_eq!(upstream.stats().allocations, 1);
    drop(arena);
    assert_eq!(upstream.stats().in_use, 0);
}

#[test]
fn an_arena_keeps_to_its_limit_and_can_use_all_of_it() {
    let limit = 5 << 20;
    let arena = Arena::with_limit(Direct::host(), limit);
    let blocks = [1 << 20; 5].map(|bytes| (arena.allocate(bytes, None).unwrap(), bytes));
    let error = arena.allocate(1, None).unwrap_err();
    assert!(
        matches!(CudaError::of(&error), Some(&CudaError::Limit { bytes: 1, used, .. }) if used == limit),
        "{error}"
    );
    blocks.into_iter().for_each(|block| give_back(&arena, block, None));
    // No chunk is this large, so they all have to go back first.
    arena.allocate(limit, None).unwrap();
    assert_eq!(arena.stats().reserved, limit);
}

/// The most that an arena held while `work` ran, over its peak in use, and its calls upstream.
fn overhead(work: impl FnOnce(&Arena)) -> (f64, u64) {
    let upstream = Arc::new(Direct::host());
    let arena = Arena::new(upstream.clone());
    work(&arena);
    (upstream.stats().peak as f64 / arena.stats().peak as f64, upstream.stats().allocations)
}

fn take(arena: &Arena, bytes: usize) -> (NonNull<u8>, usize) {
    (arena.allocate(bytes, None).unwrap(), bytes)
}

#[test]
fn an_arena_gives_back_the_blocks_that_it_outgrows() {
    let (ratio, calls) = overhead(|arena| {
        (64..=160).for_each(|mib| give_back(arena, take(arena, mib << 20), None));
    });
    assert!(ratio <= 1.25 && calls <= 6, "{ratio} {calls}");

    // Small blocks that live on must not tie the large ones down.
    let (ratio, _) = overhead(|arena| {
        for mib in 8..=400 {
            let large = take(arena, mib << 20);
            take(arena, 20_000);
            give_back(arena, large, None);
        }
    });
    assert!(ratio <= 1.3, "{ratio}");
}

#[test]
fn an_arena_holds_about_twice_its_peak_under_changing_sizes_and_settles() {
    for seed in 0..20 {
        let (mut random, mut live) = (fastrand::Rng::with_seed(seed), Vec::new());
        let (ratio, calls) = overhead(|arena| {
            for _ in 0..3000 {
                if live.len() > 1 + seed as usize {
                    give_back(arena, live.swap_remove(random.usize(..live.len())), None);
                }
                live.push(take(arena, (8.0 + 19.0 * random.f64()).exp2() as usize));
            }
        });
        assert!(ratio <= 2.5 && calls < 100, "seed {seed}: {ratio} {calls}");
    }
}

#[test]
fn growth_leaves_an_arena_what_was_reserved() {
    let arena = Arena::new(Direct::host());
    arena.reserve(4 << 20).unwrap();
    take(&arena, 16 << 20);
    assert_eq!(arena.stats().reserved, 20 << 20);
}

#[test]
fn fixed_blocks_run_out_and_refuse_a_larger_request() {
    let blocks = Blocks::new(Direct::host(), 1000, 2).unwrap();
    let error = blocks.allocate(1025, None).unwrap_err();
    let expected = "allocate: 1025 bytes do not fit in the 1024-byte blocks of host blocks";
    assert_eq!(error.to_string(), expected);
    let [first, _] = [1, 1024].map(|bytes| (blocks.allocate(bytes, None).unwrap(), bytes));
    let error = blocks.allocate(1, None).unwrap_err();
    assert!(matches!(CudaError::of(&error), Some(CudaError::Limit { limit: 2048, .. })));
    give_back(&blocks, first, None);
    assert_eq!(blocks.allocate(7, None).unwrap(), first.0);
    let overflow = Blocks::new(Direct::host(), 1 << 40, 1 << 40).err();
    assert!(matches!(overflow, Some(Error::OutOfMemory { .. })));
}

#[test]
fn a_registry_tells_allocators_of_one_memory_apart() {
    let (plain, arena) = (Arc::new(Direct::host()), Arc::new(Arena::new(Direct::host())));
    let mut registry = Registry::new();
    registry.insert(arena.place(), arena.clone()).unwrap();
    assert!(registry.get(Place::HOST).is_none());
    assert_eq!(registry.find(Place::HOST).unwrap().place(), arena.place());
    registry.insert(Place::HOST, plain.clone()).unwrap();
    assert_eq!(registry.find(Place::HOST).unwrap().place(), Place::HOST);
    assert!(registry.find(Place::device(0)).is_none());
    let error = registry.insert(Place::device(0), plain).err().unwrap();
    assert_eq!(error.to_string(), "insert: expected device:0 memory, found host");
    assert_eq!(registry.remove(arena.place()).unwrap().place().kind(), MemoryKind::Host);
    assert_eq!(registry.iter().count(), 1);
}

#[test]
fn a_host_tensor_takes_a_block_zeroed_and_gives_it_back() -> tenspan::Result<()> {
    let blocks = Arc::new(Blocks::new(Direct::host(), 64, 1)?);
    for _ in 0..2 {
        let mut tensor = host_zeros(blocks.clone(), DType::U16, &[2, 3])?;
        assert_eq!(tensor.as_bytes()?, [0; 12]);
        tensor.fill(7u16)?;
        let typed: View<u16, shape![2, 3]> = tensor.view().typed()?;
        let error = host_zeros(blocks.clone(), DType::U8, &[]).unwrap_err();
        assert!(error.to_string().starts_with("host_zeros: 1 bytes do not fit"), "{error}");
        assert_eq!(typed.to_vec(), [7; 6]);
    }
    assert_eq!(blocks.stats().in_use, 0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_allocator_of_another_gpu_is_refused() {
    struct Elsewhere;
    // SAFETY: it gives no block.
    unsafe impl Allocator for Elsewhere {
        fn place(&self) -> Place {
            Place::device(1)
        }
        fn allocate(&self, bytes: usize, _: Option<&Stream>) -> tenspan::Result<NonNull<u8>> {
            Err(Error::OutOfMemory { op: "allocate", memory: "device", bytes })
        }
        unsafe fn free(&self, _: NonNull<u8>, _: usize, _: Option<&Stream>) {}
        fn stats(&self) -> Stats {
            Stats::default()
        }
    }
    let error = Gpu::open(0).unwrap().with_allocator(Arc::new(Elsewhere)).unwrap_err();
    assert!(matches!(CudaError::of(&error), Some(CudaError::MixedGpus { left: 0, right: 1, .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn a_pool_shrinks_after_frees_on_streams_that_nobody_waited_for() -> tenspan::Result<()> {
    let gpu = Gpu::open(0)?;
    let pool = Arc::new(Pool::new(&gpu)?);
    let kept = gpu.with_allocator(pool.clone())?;
    let dropped = kept.with_stream(&gpu.new_stream()?)?;
    let tensors = [&kept, &dropped].map(|gpu| gpu.zeros::<u8, _>((100usize << 20,)));
    let tensors = tensors.into_iter().collect::<tenspan::Result<Vec<_>>>()?;
    assert!(pool.stats().reserved >= 200 << 20);
    drop((tensors, dropped));
    pool.shrink()?;
    assert_eq!(pool.stats().reserved, 0);
    Ok(())
}
