//! Launches that are refused, and tile kernels that trap on the CPU.

use tenspan::kernel::{InRows, Launch, OutRows, Slot};
use tenspan::prelude::*;
use tenspan::{Result, kernel};
use tenspan_test_kernels::tiles::layers::{linear_gelu, matmul, softmax};
use tenspan_test_kernels::tiles::probes::branch_on_a_difference;

crate::on_both!(a_row_must_fit_its_tile_and_its_output);

fn a_row_must_fit_its_tile_and_its_output<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let refusal = |from: (usize, usize), to: (usize, usize)| -> Result<String> {
        let (x, mut out) = (on.zeros(from)?, on.zeros(to)?);
        let error = softmax::<f32, 4096, true>::launch(x.view(), out.view_mut()).unwrap_err();
        assert_eq!(out.count_nonzero(..)?.item()?, 0);
        Ok(error.to_string())
    };
    assert_eq!(
        refusal((2, 4097), (2, 4097))?,
        "softmax: 4097 elements in a row or column that must fit one tile, but the limits are 0 to 4096"
    );
    assert_eq!(refusal((2, 100), (2, 90))?, "softmax: shapes [2, 100] and [2, 90] do not match");
    assert_eq!(refusal((2, 100), (3, 100))?, "softmax: shapes [2] and [3] do not match");
    Ok(())
}

#[test]
fn rows_with_the_same_tile_are_compared_after_another_tile() -> Result<()> {
    #[kernel]
    fn copy(
        _short: InRows<f32, shape![_, _], shape![4]>,
        from: InRows<f32, shape![_, _], shape![8]>,
        to: OutRows<f32, shape![_, _], shape![8]>,
    ) {
        to.store(from.load(0.0));
    }

    let (short, from) = (Tensor::zeros((1, 3))?, Tensor::zeros((1, 7))?);
    copy::launch(short.view(), from.view(), Tensor::zeros((1, 7))?.view_mut())?;
    let error = copy::launch(short.view(), from.view(), Tensor::zeros((1, 5))?.view_mut());
    assert_eq!(error.unwrap_err().to_string(), "copy: shapes [1, 7] and [1, 5] do not match");
    Ok(())
}

#[test]
fn views_that_do_not_fit_the_output_trap() -> Result<()> {
    let product = |a: (usize, usize), b: (usize, usize), out: (usize, usize)| -> Result<String> {
        let (a, b, mut out) = (Tensor::<f16, _>::zeros(a)?, Tensor::zeros(b)?, Tensor::zeros(out)?);
        Ok(matmul::launch(a.view(), b.view(), out.view_mut()).unwrap_err().to_string())
    };
    let trapped = "matmul: the tile of index [0, 0] trapped: product:";
    assert_eq!(
        product((2, 3), (4, 5), (2, 5))?,
        format!("{trapped} cannot multiply the shape [2, 3] by [4, 5]")
    );
    assert_eq!(
        product((2, 3), (3, 5), (2, 6))?,
        format!("{trapped} the result [2, 5] does not fit the shape [2, 6]")
    );
    let (x, mut out) = (Tensor::zeros((2, 2))?, Tensor::zeros((2, 2))?);
    let error = linear_gelu::launch(x.view(), x.view(), [f16::ONE][..].into(), out.view_mut());
    let cause = "load_vector: 1 values do not fit the last axis of the shape [2, 2]";
    assert!(error.unwrap_err().to_string().ends_with(cause));
    let error =
        branch_on_a_difference::launch([0; 3][..].into(), (&mut [0; 4][..]).into()).unwrap_err();
    assert!(
        error.to_string().ends_with("trapped: load_same: the shapes [3] and [4] differ"),
        "{error}"
    );
    Ok(())
}

#[test]
fn a_type_that_only_looks_like_a_listed_one_is_refused() {
    macro_rules! twin {
        ($module:ident) => {
            #[allow(dead_code)]
            mod $module {
                #[derive(tenspan::Element, Clone, Copy)]
                #[repr(C)]
                pub struct Twin(pub u8);
            }
        };
    }
    twin!(listed);
    twin!(other);

    #[kernel(T = [listed::Twin])]
    fn fill<T: Element>(value: T, mut out: Slot<T, shape![_]>) {
        *out = value;
    }

    let mut out = [listed::Twin(0)];
    fill::launch(listed::Twin(1), (&mut out[..]).into()).unwrap();
    assert_eq!(out[0].0, 1);
    let error = fill::launch(other::Twin(1), (&mut [other::Twin(0)][..]).into()).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("fill: the kernel is built for another type of the same name")
    );
}

#[test]
fn a_row_of_constant_length_is_not_cut_to_a_shorter_output() -> Result<()> {
    use tenspan::kernel::{InRows, OutRows};

    #[kernel]
    fn copy(x: InRows<f32, shape![_, 7], shape![8]>, out: OutRows<f32, shape![_, _], shape![8]>) {
        out.store(x.load(0.0));
    }

    let (x, mut out) = (Tensor::zeros((2, Const))?, Tensor::zeros((2, 5))?);
    let error = copy::launch(x.view(), out.view_mut()).unwrap_err();
    assert_eq!(error.to_string(), "copy: shapes [2, 7] and [2, 5] do not match");
    Ok(())
}
