//! Sums over a whole launch.

use tenspan::Result;
use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan_test_kernels::totals::moments;

crate::on_both!(totals_cover_any_shape_and_repeat a_long_sum_loses_no_digits);

/// The count and the two sums, written over other values.
fn moments_of<S: Shape, M: Launch + Space>(
    on: &impl Machine<M>,
    x: &Tensor<f32, S>,
    launch: impl Fn(
        View<f32, S, RowMajor, M>,
        ViewMut<u64, (), RowMajor, M>,
        ViewMut<f32, shape![2], Strided, M>,
    ) -> Result<()>,
) -> Result<(u64, [f32; 2])> {
    let (mut count, mut sums) =
        (on.upload(&Tensor::full((), 9)?)?, on.upload(&Tensor::full(extents![2, 2], 9.0)?)?);
    launch(
        on.upload(x)?.view(),
        count.view_mut(),
        sums.view_mut().transpose().at(1).into_strided(),
    )?;
    let sums = sums.to_host()?;
    assert_eq!([sums[[0, 0]], sums[[1, 0]]], [9.0; 2]);
    Ok((count.item()?, [sums[[0, 1]], sums[[1, 1]]]))
}

fn totals_cover_any_shape_and_repeat<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    macro_rules! check {
        ($($shape:expr),*) => {$({
            let mut random = fastrand::Rng::with_seed(1);
            let x = Tensor::from_fn($shape, |_| random.f32())?;
            let (count, sums) = moments_of(on, &x, |x, count, sums| moments::launch(x, count, sums))?;
            assert_eq!((count, sums), moments_of(on, &x, |x, count, sums| moments::launch(x, count, sums))?);
            assert_eq!(count, x.as_slice().len() as u64);
            for (sum, power) in sums.into_iter().zip(1..) {
                let exact: f64 = x.iter().map(|&x| f64::from(x).powi(power)).sum();
                assert!((f64::from(sum) - exact).abs() <= 1e-6 * exact, "{:?}: {sum} for {exact}", $shape);
            }
        })*};
    }
    check!(
        (),
        (0usize,),
        (1usize,),
        (70_001usize,),
        (3usize, 0usize),
        (51usize, 5usize),
        (200usize, 333usize)
    );
    check!((700usize, 2usize, 3usize), (5usize, 9usize, 70usize));
    Ok(())
}

fn a_long_sum_loses_no_digits<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let x = Tensor::full((2048usize, 1536usize), 0.1)?;
    let (count, [sum, _]) = moments_of(on, &x, |x, count, sums| moments::launch(x, count, sums))?;
    assert_eq!(count, 2048 * 1536);
    assert!((f64::from(sum) / (f64::from(0.1f32) * count as f64) - 1.0).abs() < 1e-6, "{sum}");
    Ok(())
}
