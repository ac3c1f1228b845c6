//! Every function in a kernel against its exact value.

use std::f64::consts::PI;

use tenspan::Result;
use tenspan::backend::Function;
use tenspan::kernel::{Launch, Math};
use tenspan::prelude::*;
use tenspan_exact::{Arguments, Worst, assert_all_hold};
use tenspan_test_kernels::functions::*;

type Input<'a, T, M> = View<'a, T, shape![_], RowMajor, M>;
type Table<T, M> =
    fn(u32, Input<f64, M>, Input<T, M>, ViewMut<T, shape![_], RowMajor, M>) -> Result<()>;

/// The worst result of each function of `T`.
fn walk<T: Scalar, M: Launch + Space>(
    on: &impl Machine<M>,
    table: Table<T, M>,
) -> Result<Vec<Worst>> {
    let arguments = Arguments::<T>::default();
    let shape = (arguments.a.len(),);
    let a = Tensor::from_fn(shape, |[at]| arguments.a[at])?;
    let b = on.upload(&Tensor::from_fn(shape, |[at]| arguments.b[at])?)?;
    let wide = on.upload(&Tensor::from_fn(shape, |[at]| arguments.b[at].cast::<f64>())?)?;
    let counts = on.upload(&Tensor::from_fn(shape, |[at]| f64::from(arguments.counts[at]))?)?;
    let worst = |function: Function| {
        let wide = if function.row().takes_count { &counts } else { &wide };
        let mut values = on.upload(&a)?;
        table(function as u32, wide.view(), b.view(), values.view_mut())?;
        Ok(arguments.worst(function, &values.to_host()?.into_vec()))
    };
    Arguments::<T>::functions().map(worst).collect()
}

fn the_table_holds<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let half = walk(on, |row, wide, b, a| table_f16::launch(row, wide, b, a))?;
    let single = walk(on, |row, wide, b, a| table_f32::launch(row, wide, b, a))?;
    let double = walk(on, |row, wide, b, a| table_f64::launch(row, wide, b, a))?;
    assert_all_hold([half, single, double].into_iter().flatten());
    Ok(())
}

fn a_nan_takes_the_sign_that_it_is_given<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let x = on.upload(&Tensor::vector([f64::NAN, -f64::NAN]))?;
    let (y, mut out) = (on.upload(&Tensor::vector([f32::NAN, -f32::NAN]))?, on.zeros((2,))?);
    signs::launch(x.view().into_dyn(), y.view().into_dyn(), out.view_mut())?;
    assert_eq!(out.to_host()?.into_vec(), [[0x7ff, 0xfff, 0xff, 0x1ff]; 2]);
    Ok(())
}

/// An approximate form's exact value, and the error that its documentation allows.
fn promise(name: &str, x: f64) -> (f64, f64) {
    let bits = |count: i32| 0.5f64.powi(count);
    let relative = |exact: f64, bound: f64| (exact, exact.abs() * bound);
    let (finite, growth) = (x.clamp(-1e90, 1e90), 2.0 + x.abs());
    let gated = |gate: f64| finite / (1.0 + (-gate).exp());
    match name {
        "exp_approx" => relative(x.exp(), bits(22) * growth),
        "exp2_approx" => relative(x.exp2(), bits(21)),
        "ln_approx" => (x.ln(), bits(21) * (1.0 + x.ln().abs())),
        "recip_approx" => relative(x.recip(), bits(22)),
        "sqrt_approx" => relative(x.sqrt(), bits(22)),
        "rsqrt_approx" => relative(x.sqrt().recip(), bits(22)),
        "sin_approx" => (x.sin(), bits(20) * (1.0 + x.abs())),
        "cos_approx" => (x.cos(), bits(20) * (1.0 + x.abs())),
        "tanh_approx" => relative(x.tanh(), bits(10)),
        "sigmoid_approx" => relative(1.0 / (1.0 + (-x).exp()), bits(21) * growth),
        "silu_approx" => relative(gated(x), if x < -87.0 { 1.0 } else { bits(21) * growth }),
        "gelu_tanh_approx" => {
            (gated((8.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))), bits(10) * x.abs())
        }
        _ => panic!("`{name}` has no bound"),
    }
}

/// The error as a share of what is allowed. An infinite argument allows none.
fn share(name: &str, x: f32, found: f32) -> f64 {
    let (exact, bound) = promise(name, x.into());
    if exact as f32 == found || exact.is_nan() && found.is_nan() {
        return 0.0;
    }
    if !(x.is_finite() && exact.is_finite()) || found.is_nan() {
        return f64::INFINITY;
    }
    let in_range = |value: f64| value.clamp(f32::MIN.into(), f32::MAX.into());
    // A subnormal result may be zero.
    (in_range(found.into()) - in_range(exact)).abs() / (bound + f64::from(f32::MIN_POSITIVE))
}

fn the_approximate_forms_hold<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let values = Arguments::<f32>::default().a;
    let x = on.upload(&Tensor::from_fn((values.len(),), |[at]| values[at])?)?;
    let mut out = on.zeros(x.shape())?;
    approximate::launch(x.view(), out.view_mut())?;
    let (results, mut wrong) = (out.to_host()?.into_vec(), vec![]);
    for (column, name) in APPROXIMATE.into_iter().enumerate() {
        let cases = values.iter().zip(&results).map(|(&x, found)| {
            let (found, flushed) = (found[column], if x.is_subnormal() { 0.0 * x } else { x });
            (share(name, x, found).min(share(name, flushed, found)), x, found)
        });
        let (share, x, found) = cases.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{share:7.4} of the bound: {name}({x:e}) = {found:e}");
        wrong.extend((share > 1.0).then_some(name));
    }
    assert!(wrong.is_empty(), "{wrong:?}");
    Ok(())
}

crate::on_both!(a_nan_takes_the_sign_that_it_is_given the_table_holds the_approximate_forms_hold);

#[test]
fn generic_code_has_each_form_of_method() {
    fn check<T: Float>() {
        let [one, two, three] = [1.0, 2.0, 3.0].map(T::of);
        assert_eq!(Math::sqrt(T::of(9.0)), three);
        assert_eq!([Math::maximum(one, two), Math::fmod(-three, two)], [two, -one]);
        assert_eq!([Math::powi(two, 3), Math::powf(two, three)], [T::of(8.0); 2]);
        assert_eq!(Math::mul_add(two, three, one), T::of(7.0));
        assert_eq!(Math::exp2_approx(-three), T::of(0.125));
        assert!(Math::less(one, two) && !Math::is_nan(one));
        // The import makes no method ambiguous.
        assert_eq!((-two).abs().recip(), T::of(0.5));
    }
    for check in [check::<f16>, check::<bf16>, check::<f32>, check::<f64>] {
        check();
    }
}

#[test]
fn the_power_of_two_is_accurate_in_f64() {
    for x in Arguments::<f64>::default().a {
        let (found, exact) = (Math::exp2_approx(x), x.exp2());
        let is_close = found.to_bits().abs_diff(exact.to_bits()) <= 2;
        assert!(is_close || found.is_nan() && exact.is_nan(), "{x:e}");
    }
}
