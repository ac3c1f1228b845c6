//! The checks on the CPU, and what only the CPU can tell.

use tenspan::kernel::{Grid, Shared, Thread};
use tenspan::prelude::*;
use tenspan::{Result, kernel};
use tenspan_test_kernels::probes::{look_up, shuffles};

crate::tests!(Host);

#[test]
fn an_index_out_of_range_is_an_error_that_names_the_thread() {
    let mut out = [0.0; 3];
    let error = look_up::launch([7.0, 8.0][..].into(), [1, 2, 0][..].into(), (&mut out[..]).into());
    assert_eq!(
        error.unwrap_err().to_string(),
        "look_up: the thread of index [1] trapped: index [2] is out of range for shape [2]"
    );
    assert_eq!(out, [8.0, 0.0, 0.0]);
}

#[test]
fn a_shuffle_without_a_whole_warp_is_an_error_and_not_a_hang() -> Result<()> {
    let mut out = Tensor::zeros((40usize,))?;
    // SAFETY: the CPU stops at the shuffle that the short warp cannot make.
    let error = unsafe { shuffles::launch(Grid::new([1], [40]), out.view_mut()) }.unwrap_err();
    assert_eq!(
        error.to_string(),
        "shuffles: in block [0, 0, 0], not all 32 lanes of warp 1 shuffle"
    );
    Ok(())
}

/// Thread 1 returns early. The others write `cells[number]`, meet, and thread 0 reports cell 1.
#[kernel]
unsafe fn meet(thread: Thread, cells: Shared<f32, shape![4]>, mut out: ViewMut<f32, shape![]>) {
    if thread.number() == 1 {
        return;
    }
    // SAFETY: each thread writes its own cell, and comes to the barrier or has returned.
    unsafe {
        cells.write(thread.number(), 1.0);
        thread.barrier();
        if thread.number() == 0 {
            out[[]] = cells.read(1);
        }
    }
}

#[test]
fn a_barrier_waits_for_no_thread_that_has_returned_or_trapped() -> Result<()> {
    let mut out = Tensor::zeros(())?;
    // SAFETY: there is one block.
    let mut launch = |threads| unsafe { meet::launch(Grid::new([1], [threads]), out.view_mut()) };
    let message = launch(6).unwrap_err().to_string();
    assert!(
        message.starts_with("meet: in block [0, 0, 0], thread [4, 0, 0] trapped: index 4"),
        "{message}"
    );
    launch(4)?;
    assert!(out[[]].is_nan(), "shared memory that no thread wrote is poisoned");
    Ok(())
}

#[test]
fn threads_run_in_row_major_order_up_to_the_one_that_traps() -> tenspan::Result<()> {
    #[tenspan::kernel]
    fn mark(mut out: tenspan::kernel::Slot<u8, shape![_, _, _]>) {
        assert!(out.index() != [1, 2, 1], "no further");
        *out += 1;
    }

    let mut marks = Tensor::zeros((3, 4, 5))?;
    let error = mark::launch(marks.view_mut()).unwrap_err();
    assert_eq!(error.to_string(), "mark: the thread of index [1, 2, 1] trapped: no further");
    assert_eq!(marks.as_slice(), [&[1; 31][..], &[0; 29]].concat());
    Ok(())
}
