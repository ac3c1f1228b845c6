//! Work of any size stays within the stack that the manual states. An overflow ends the process, so
//! these tests have one to themselves.

use tenspan::Result;
use tenspan::prelude::*;

/// The bound, and room for the frames of the tests themselves and of starting a thread.
const STACK: usize = (160 + 24) << 10;

/// Runs `work` on a thread with that stack, and with threads also inside a pool of such threads.
fn within_the_bound(work: fn() -> Result<()>) {
    let thread = std::thread::Builder::new().stack_size(STACK);
    thread.spawn(work).unwrap().join().unwrap().unwrap();
    #[cfg(feature = "rayon")]
    {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(8).stack_size(STACK);
        pool.build().unwrap().install(work).unwrap();
    }
}

#[test]
fn large_reductions() {
    within_the_bound(|| {
        let mut x = Tensor::<f32, _>::zeros((3000, 3000))?;
        x[[2999, 7]] = 2.0;
        assert_eq!((x.sum(..)?[[]], x.argmax(..)?[[]]), (2.0, 2999 * 3000 + 7));
        assert_eq!(x.argmax(Axis::<0>)?[7], 2999);
        assert_eq!(x.view().try_reshape((9, 1_000_000))?.sum(Last)?[8], 2.0);
        assert_eq!((x.view().slice(Last, ..300)?.transpose() + 1.0).max(..)?[[]], 3.0);
        Ok(())
    });
}

#[test]
fn large_expressions() {
    within_the_bound(|| {
        let x = Tensor::full((1000, 1000), 1.0f32)?;
        let mut out = Tensor::<f16, _>::zeros((1000, 1000))?;
        out.view_mut().flip(Last).assign((x.view().transpose() + &x).cast())?;
        assert_eq!(out[[999, 999]].to_f32(), 2.0);
        Ok(())
    });
}

#[test]
fn an_expression_too_small_for_threads() {
    within_the_bound(|| {
        let x = Tensor::full((1000, 100), 1.0f32)?;
        assert_eq!((x.transpose() + 1.0).eval()?[[99, 999]], 2.0);
        Ok(())
    });
}

#[test]
fn repeated_values() {
    within_the_bound(|| {
        let x = Tensor::full((502, 500), 1.0f32)?;
        let at = |row: usize| x.view().slice(Axis::<0>, row..row + 500).unwrap().transpose();
        let two = at(0) + at(2);
        let mut out = Tensor::<f32, _>::zeros((500, 500))?;
        out.assign(two * two + two)?;
        assert_eq!(out[[499, 499]], 6.0);
        Ok(())
    });
}

#[test]
fn a_sum_of_repeated_values() {
    within_the_bound(|| {
        let x = Tensor::full((600, 500), 1.0f32)?;
        let twice = x.view().transpose() + 1.0;
        assert_eq!((twice * twice).sum(Last)?[499], 2400.0);
        Ok(())
    });
}

#[test]
fn fused_reductions() {
    within_the_bound(|| {
        let x = Tensor::full((64, 65536), 1.0f32)?;
        let mut out = Tensor::<f32, _>::zeros((64, 65536))?;
        out.assign(x.view().softmax(Last))?;
        assert_eq!(out[[63, 7]], 1.0 / 65536.0);
        out.assign(x.view().softmax(Axis::<0>))?;
        assert_eq!(out[[63, 7]], 1.0 / 64.0);
        Ok(())
    });
}

#[test]
fn a_large_copy() {
    within_the_bound(|| {
        let x = Tensor::full((2000, 2000), 1.0f32)?;
        assert_eq!(x.transpose().eval()?[[1999, 1999]], 1.0);
        Ok(())
    });
}

#[test]
fn copies_of_huge_elements() {
    fn copies<const BYTES: usize>(count: usize) -> Result<()> {
        let mut x = Tensor::<[u8; BYTES], _>::zeros((count,))?;
        x[0][BYTES - 1] = 7;
        let (flipped, last) = (x.view().flip(Last), count - 1);
        let mut copy = flipped.eval()?;
        assert_eq!([copy[last][BYTES - 1], flipped.to_vec()[last][BYTES - 1]], [7, 7]);
        assert!(copy == flipped);
        copy.assign(&x)?;
        assert_eq!([copy[0][BYTES - 1], x.clone().into_vec()[0][BYTES - 1]], [7, 7]);
        copy.assign(x.at(0))?;
        assert_eq!(copy[last][BYTES - 1], 7);
        assert_eq!(x.concat(Last, &x)?[count][BYTES - 1], 7);
        assert_eq!(tenspan::stack(Axis::<0>, [x.view(), x.view()])?[[1, 0]][BYTES - 1], 7);
        assert_eq!(x.gather(&[1u8, 0])?[1][BYTES - 1], 7);
        Ok(())
    }
    within_the_bound(|| copies::<{ 4 << 20 }>(2).and(copies::<{ 256 << 10 }>(40)));
}
