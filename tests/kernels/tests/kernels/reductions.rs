//! Reductions over warps and blocks.

use tenspan::Result;
use tenspan::kernel::{Grid, Launch, WARP};
use tenspan::prelude::*;
use tenspan_test_kernels::reductions::{self, Reduced, mix, products};

use crate::checks::noise;

/// The documented order: neighbours, then neighbouring pairs, and so on.
fn tree<T: Copy>(values: &[T], combine: fn(T, T) -> T) -> T {
    if let [only] = values {
        return *only;
    }
    let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
    combine(tree(left, combine), tree(right, combine))
}

fn reduced(values: &[f32]) -> Reduced {
    let byte = |at| values.iter().fold(0u8, |sum, x| sum.wrapping_add(x.to_le_bytes()[at]));
    Reduced {
        difference: tree(values, |a, b| a - b),
        sum: tree(values, |a, b| a + b),
        least: [tree(values, f32::min), -tree(values, f32::max)],
        most: values.iter().map(|x| x.to_bits() as i32).max().unwrap(),
        bytes: [0, 1, 2].map(byte),
        count: values.len() as u8,
    }
}

pub fn reductions_combine_in_one_order_in_blocks_of_any_size<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    let blocks = [[1, 1, 1], [7, 1, 1], [32, 1, 1], [11, 3, 1], [5, 7, 3], [999, 1, 1], [32, 8, 4]];
    for threads in blocks {
        let count: usize = threads.iter().product();
        let values = Tensor::from_fn((3 * count,), |_| random.f32() * 1e3 - 4e2)?;
        let (input, mut out) = (on.upload(&values)?, on.zeros(values.shape())?);
        let grid = Grid::new([3], threads);
        // SAFETY: the grid has one axis.
        unsafe {
            reductions::reduce_all_ways::launch(grid, (count,), input.view(), out.view_mut())
        }?;
        let mut expected = Vec::new();
        for block in values.as_slice().chunks(count) {
            for warp in block.chunks(WARP) {
                expected.extend(vec![[reduced(warp), reduced(block)]; warp.len()]);
            }
        }
        for (at, found) in out.to_host()?.into_vec().into_iter().enumerate() {
            assert_eq!(found, expected[at], "thread {at} in blocks of {threads:?}");
        }
    }
    Ok(())
}

pub fn a_long_element_is_reduced_again_and_again<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let (mut random, threads, rounds) = (fastrand::Rng::with_seed(5), 150usize, 3);
    let mut expected = Tensor::from_fn((2 * threads,), |_| [(); 40].map(|()| random.u32(..)))?;
    let mut values = on.upload(&expected)?;
    // SAFETY: the grid has one axis.
    unsafe { reductions::mix_long::launch(Grid::new([2], [threads]), rounds, values.view_mut()) }?;
    for block in expected.as_mut_slice().chunks_mut(threads) {
        for _ in 0..rounds {
            let column = |at| (0..).zip(&*block).map(|(n, it)| it[at] ^ n).collect::<Vec<u32>>();
            let mixed = std::array::from_fn(|at| tree(&column(at), mix));
            block.fill(mixed);
        }
    }
    assert!(values.to_host()?.into_vec() == expected.into_vec());
    Ok(())
}

pub fn a_frame_gives_its_27_sums<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (height, width) = (21usize, 70usize);
    // Small enough for exact sums.
    let entries = noise::<i8, _>((height, width, 7usize))?;
    let rows = Tensor::from_fn((height, width), |[y, x]| {
        std::array::from_fn(|at| f32::from(entries[[y, x, at]] / 4))
    })?;
    let add = |a: [f32; 27], b: [f32; 27]| std::array::from_fn(|at| a[at] + b[at]);
    let expected = rows.iter().map(|&row| products(row)).fold([0.0; 27], add);

    let (grid, rows) = (Grid::covering([width, height], [32, 8]), on.upload(&rows)?);
    let (mut blocks, mut sums) = (on.zeros((3usize, 3usize))?, on.zeros(extents![27])?);
    // SAFETY: the grid has two axes, and a block is `[32, 8]`.
    unsafe {
        reductions::fit_by_blocks::launch(grid, rows.view(), blocks.view_mut())?;
        reductions::fit_by_shuffles::launch(grid, rows.view(), sums.view_mut())?;
    }
    assert_eq!(blocks.to_host()?.into_vec().into_iter().fold([0.0; 27], add), expected);
    assert_eq!(sums.to_host()?.into_vec(), expected);
    Ok(())
}

mod on_the_cpu {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use tenspan::kernel;
    use tenspan::kernel::Thread;

    use super::*;

    /// The threads from `leaving` on return, and the others count themselves.
    #[kernel]
    unsafe fn count(thread: Thread, leaving: u32, mut out: ViewMut<u8, shape![]>) {
        if thread.number() < leaving as usize {
            // SAFETY: the CPU runs one thread at a time, and stops if one is missing.
            out[[]] = unsafe { thread.block_reduce(1, |a: u8, b| a.strict_add(b)) };
        }
    }

    fn counted(threads: usize, leaving: u32) -> Result<u8> {
        let mut out = Tensor::zeros(())?;
        // SAFETY: see the kernel.
        unsafe { count::launch(Grid::new([1], [threads]), leaving, out.view_mut()) }?;
        Ok(out[[]])
    }

    #[test]
    fn a_thread_that_misses_a_reduction_is_an_error() {
        let message = |leaving| counted(70, leaving).unwrap_err().to_string();
        assert_eq!(message(69), "count: in block [0, 0, 0], not all 6 lanes of warp 2 shuffle");
        assert_eq!(
            message(64),
            "count: in block [0, 0, 0], not all 70 threads reduce over the block"
        );
    }

    #[test]
    fn the_closure_sees_only_the_pairs_of_the_tree() -> Result<()> {
        assert_eq!(counted(255, 255)?, 255);
        let message = counted(256, 256).unwrap_err().to_string();
        assert!(message.ends_with("thread [0, 0, 0] trapped: attempt to add with overflow"));
        Ok(())
    }

    #[test]
    fn a_trap_unwinds_each_thread_that_waits() -> Result<()> {
        static DROPPED: AtomicUsize = AtomicUsize::new(0);
        struct Guard;
        impl Drop for Guard {
            fn drop(&mut self) {
                DROPPED.fetch_add(1, Relaxed);
            }
        }
        #[kernel]
        unsafe fn fail(thread: Thread, mut out: ViewMut<u8, shape![40]>) {
            let _guard = Guard;
            // SAFETY: all threads come to each barrier, until one traps.
            unsafe {
                thread.barrier();
                out[thread.number()] = 1;
                thread.barrier();
            }
        }
        let mut out = Tensor::zeros(extents![40])?;
        // SAFETY: each thread writes its own element.
        let error = unsafe { fail::launch(Grid::new([2], [64]), out.view_mut()) }.unwrap_err();
        assert_eq!(
            error.to_string(),
            "fail: in block [0, 0, 0], thread [40, 0, 0] trapped: index [40] is out of range for \
             shape [40]"
        );
        assert_eq!(DROPPED.load(Relaxed), 64);
        Ok(())
    }
}

#[cfg(feature = "ptx")]
#[test]
fn reductions_have_no_stack_frame_and_only_they_pay_for_their_shared_memory() {
    for (name, shares) in [("fit_by_blocks_", true), ("reduce_all_ways_", true), ("sum_", false)] {
        let log = crate::ptx::assemble("sm_90", &[], |symbol| symbol.starts_with(name));
        assert!(log.contains(" 0 bytes stack frame") && !log.contains("cumulative"), "{log}");
        assert_eq!((log.contains("smem"), log.contains(" 4096 bytes smem")), (shares, shares));
    }
}
