//! Work into an existing tensor takes nothing from the heap.

use allocation_counter::measure;
use tenspan::prelude::*;
use tenspan::reduce::{ArgMax, Sum};

#[test]
fn assign_and_the_into_operations_do_not_allocate() -> tenspan::Result<()> {
    // Many tiles, but too few elements for the `rayon` feature, whose pool allocates.
    let x = Tensor::full((250, 250), 1.0f32)?;
    let (mut out, mut half) = (Tensor::zeros((250, 250))?, Tensor::<f16, _>::zeros((250, 250))?);
    let (mut peaks, indices) = ([0; 250], [7u32; 250]);
    let turn = Inline::matrix([[0.0, -1.0], [1.0, 0.0f32]]);

    let mut work = || -> tenspan::Result<()> {
        out.assign(x.view().transpose())?;
        half.assign((x.view().transpose() * x.at(0) + &x).cast())?;
        out.update(|old| old.exp() - &x)?;
        out.update(|old| old.softmax(Axis::<0>) - old.over(Axis::<0>).mean())?;
        out.fill(0.0)?;
        x.reduce_into(ArgMax, Axis::<0>, &mut peaks)?;
        x.gather_into(&indices, &mut out)?;
        let runs = x.max_runs_into(&indices, &mut out)?;
        let (sum, square) = (half.reduce_all(Sum)?, turn.matmul_inline(&turn)?);
        assert_eq!((runs, sum, square.into_array()), (1, 125_000.0, [[-1.0, 0.0], [0.0, -1.0]]));
        Ok(())
    };
    assert_eq!(measure(|| work().unwrap()).count_total, 0);
    assert!(measure(|| drop(x.eval())).count_total > 0, "the counter counts");
    Ok(())
}

#[test]
fn checks_that_pass_do_not_allocate_an_error() {
    let data = [0u8; 24];
    let work = || -> tenspan::Result<()> {
        let x = View::new(&data, (4, 6))?;
        assert!(x.is_contiguous() && !x.transpose().is_contiguous());
        let strided = View::with_element_strides(&data, (2, 3), [12, 2])?
            .slice(Last, 1..)?
            .try_into_layout::<Strided>()?;
        let pitched =
            View::pitched(&data, (4, 5), 6)?.step_by(Last, 2)?.try_broadcast((2, 4, 3))?;
        assert_eq!([strided.len(), pitched.len(), x.try_reshape((3, 8))?.len()], [4, 24, 24]);
        tenspan::dynamic::DynView::from(x).reshape(&[2, 12])?.permute(&[1, 0]).map(drop)
    };
    assert_eq!(measure(|| work().unwrap()).count_total, 0);
}
