//! Work into an existing tensor takes nothing from the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tenspan::prelude::*;
use tenspan::reduce::{ArgMax, Sum};

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        // SAFETY: the contracts are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the contracts are the same.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn assign_and_the_into_operations_do_not_allocate() -> tenspan::Result<()> {
    // Many tiles, but too few elements for the `rayon` feature, whose pool allocates.
    let x = Tensor::full((250, 250), 1.0f32)?;
    let (mut out, mut half) = (Tensor::zeros((250, 250))?, Tensor::<f16, _>::zeros((250, 250))?);
    let (mut peaks, indices) = ([0; 250], [7u32; 250]);
    let turn = Inline::matrix([[0.0, -1.0], [1.0, 0.0f32]]);

    let before = CALLS.get();
    out.assign(x.view().transpose())?;
    half.assign((x.view().transpose() * x.at(0) + &x).cast())?;
    out.update(|old| old.exp() - &x)?;
    out.fill(0.0)?;
    x.reduce_into(ArgMax, Axis::<0>, &mut peaks)?;
    x.gather_into(&indices, &mut out)?;
    let runs = x.max_runs_into(&indices, &mut out)?;
    let (sum, square) = (half.reduce_all(Sum)?, turn.matmul_inline(&turn)?);
    assert_eq!(CALLS.get(), before);

    assert_eq!((runs, sum, square.into_array()), (1, 125_000.0, [[-1.0, 0.0], [0.0, -1.0]]));
    drop(x.eval()?);
    assert!(CALLS.get() > before, "the counter counts");
    Ok(())
}
