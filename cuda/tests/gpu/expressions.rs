//! Expressions and reductions on the device: the numeric rules, awkward sizes, and large ones.

use std::fmt::Debug;

use tenspan::reduce::{ArgMax, ArgMin, Max, Mean, Min, Sum};
use tenspan::{Error, Result};
use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;

/// The values of an expression, in row-major order.
pub fn values<E: Expr<Space = Device>>(expression: E) -> Vec<E::Element> {
    expression.eval().unwrap().download().unwrap().into_vec()
}

/// Seeded whole numbers from -50 to 50, or all bytes for `u8`.
pub fn random<T: Scalar, S: Shape>(shape: S, seed: u64) -> Tensor<T, S> {
    let mut random = fastrand::Rng::with_seed(seed);
    Tensor::from_fn(shape, |_| random.i32(-50..=50).cast()).unwrap()
}

#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(actual: &[T], expected: &[T]) {
    assert_eq!(actual.len(), expected.len());
    if let Some(at) = actual.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("element {at} is {:?}, not {:?}", actual[at], expected[at]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_batch_is_normalised_as_on_the_host() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mean, std) = ([123.7f32, 116.3, 103.5], [58.4f32, 57.1, 57.4]);
    let (means, stds) = (gpu.upload(&mean)?, gpu.upload(&std)?);
    // Whole vectors, a ragged plane, one picture with a tail, and a small one.
    for (count, height, width) in [(2, 128, 160), (2, 127, 161), (1, 251, 255), (3, 5, 7)] {
        let host = random::<u8, _>((count, height, width, Const::<3>), 1);
        let x = gpu.upload(&host)?;
        let expected = Tensor::from_fn((count, 3, height, width), |[n, c, y, x]| {
            f16::from_f32((f32::from(host[[n, y, x, c]]) - mean[c]) / std[c])
        })?;
        let normalised = ((x.cast::<f32>() - &means) / &stds).cast::<f16>();
        assert_same(&values(normalised.permute(axes![0, 3, 1, 2])), expected.as_slice());
        assert_same(&values(normalised), &expected.view().permute(axes![0, 2, 3, 1]).to_vec());
        let reversed = x.view().flip(Last).permute(axes![0, 3, 1, 2]);
        assert_same(&values(reversed), &host.view().flip(Last).permute(axes![0, 3, 1, 2]).to_vec());
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn ranges_fills_selections_and_updates_write_only_their_view() -> Result<()> {
    let gpu = Gpu::open(0)?;
    for (rows, columns) in [(8, 17), (301, 403), (256, 512)] {
        let mut x = gpu.zeros::<u8, _>((rows, columns))?;
        x.assign(Device::arange::<u8, _>((rows, columns)))?;
        x.view_mut().slice(Last, 1..)?.update(|x| x.greater(99).select(x + 100, !x))?;
        x.view_mut().slice(Last, 3..columns - 5)?.slice(Axis::<0>, 2..)?.fill(7)?;
        let expected = Tensor::from_fn((rows, columns), |[y, x]| match (y * columns + x) as u8 {
            _ if y >= 2 && (3..columns - 5).contains(&x) => 7,
            value if x == 0 => value,
            value if value > 99 => value.wrapping_add(100),
            value => !value,
        })?;
        assert_same(&values(&x), expected.as_slice());
    }
    Ok(())
}

fn moves<T: Element + PartialEq + Debug>(gpu: &Gpu, make: fn(usize) -> T) -> Result<()> {
    let host = Tensor::from_fn((37, 45), |[y, x]| make(45 * y + x))?;
    let mut x = gpu.upload(&host)?;
    assert_same(&values(x.view().transpose()), &host.view().transpose().to_vec());
    let odd = gpu.upload(&Tensor::from_fn((45,), |[x]| Mask::from(x % 2 == 1))?)?;
    let expected =
        Tensor::from_fn((37, 45), |[y, x]| make(if x % 2 == 1 { 45 * y + x } else { 9 }))?;
    assert_same(&values(odd.select(&x, make(9))), expected.as_slice());
    x.fill(make(5))?;
    assert_same(&values(&x), &vec![make(5); host.len()]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn elements_of_any_size_are_copied_selected_and_filled() -> Result<()> {
    let gpu = Gpu::open(0)?;
    moves(&gpu, |at| [at as u8, 1, (at >> 8) as u8])?;
    moves(&gpu, |at| [at as f32, 0.5, -(at as f32)])?;
    // Larger than a kernel's parameters may be.
    moves::<[u16; 2100]>(&gpu, |at| std::array::from_fn(|word| (at + word) as u16))
}

#[test]
#[ignore = "needs a GPU"]
fn empty_tensors_give_empty_results_and_identities() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let x = gpu.zeros::<f32, _>((2, 1, 1, 0))?;
    assert_eq!(x.equal(&x).eval()?.extents(), [2, 1, 1, 0]);
    assert_eq!(values(&x.sum(Last)?), [0.0; 2]);
    assert!(x.reduce_all(Mean)?.is_nan());
    assert!(x.equal(&x).all(..)?.item()?.get() && !x.equal(&x).any(..)?.item()?.get());
    assert!(matches!(x.max(Last), Err(Error::EmptyReduction { .. })));
    let one = gpu.upload(&[2.5f32])?;
    assert_eq!((one.reduce_all(Sum)?, one.reduce_all(ArgMax)?), (2.5, 0));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn nan_wins_and_then_the_first_index() -> Result<()> {
    let gpu = Gpu::open(0)?;
    for count in [10, 1000, 1_000_003] {
        let mut host = vec![1f32; count];
        let x = gpu.upload(&host)?;
        assert_eq!((x.reduce_all(ArgMax)?, x.view().flip(Last).reduce_all(ArgMin)?), (0, 0));
        (host[count / 3], host[count - 2], host[1]) = (f32::NAN, f32::NAN, f32::INFINITY);
        let x = gpu.upload(&host)?;
        assert!(x.reduce_all(Max)?.is_nan() && x.reduce_all(Min)?.is_nan());
        assert!(
            x.cast::<f64>().reduce_all(Max)?.is_nan() && x.cast::<f16>().reduce_all(Min)?.is_nan()
        );
        assert_eq!([x.reduce_all(ArgMax)?, x.reduce_all(ArgMin)?], [count as i64 / 3; 2]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn narrow_types_accumulate_in_wide_ones() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut ones = gpu.zeros::<f16, _>((4096, 4096))?;
    ones.fill(f16::ONE)?;
    assert_same(&values(&ones.sum(Axis::<0>)?), &[4096.0; 4096]);
    assert_same(&values(&ones.sum(Axis::<1>)?), &[4096.0; 4096]);
    assert_eq!(ones.view().flatten().slice(Last, ..65_520)?.reduce_all(Mean)?, 1.0);
    assert_eq!((ones.cast::<u16>() * u16::MAX).reduce_all(Sum)?, 65_535 << 24);
    assert_eq!((ones.cast::<i8>() * i8::MIN).reduce_all(Sum)?, -128 << 24);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn any_byte_but_zero_is_a_true_mask() -> Result<()> {
    // SAFETY: a mask is a transparent byte, and every value of it is valid.
    let masks = unsafe { std::mem::transmute::<[u8; 3], [Mask; 3]>([255, 0, 2]) };
    let x = Gpu::open(0)?.upload(&masks)?;
    assert_eq!(values(x.cast::<f32>()), [1.0, 0.0, 1.0]);
    assert_eq!(values((&x & x.view().flip(Last)).cast::<u8>()), [1, 0, 1]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn slow_long_sums_are_accurate_and_repeat() -> Result<()> {
    const COUNT: usize = 1 << 26;
    let (gpu, mut random) = (Gpu::open(0)?, fastrand::Rng::with_seed(1));
    // Equal values make the errors of a careless sum add up.
    let host = Tensor::from_fn((COUNT, 2), |[_, x]| if x == 0 { 0.1 } else { random.f32() })?;
    let exact = [0, 1]
        .map(|x| host.as_slice()[x..].iter().step_by(2).map(|&it| f64::from(it)).sum::<f64>());
    let columns = gpu.upload(&host)?;
    let rows = columns.view().transpose().eval()?;
    let sums = || Ok::<_, Error>([values(&columns.sum(Axis::<0>)?), values(&rows.sum(Last)?)]);
    let first = sums()?;
    for (&sum, exact) in first.iter().flat_map(|sums| sums.iter().zip(exact)) {
        assert!((f64::from(sum) - exact).abs() <= 1e-6 * exact, "{sum} for {exact}");
    }
    (0..5).try_for_each(|_| sums().map(|again| assert_eq!(again, first)))
}

#[test]
#[ignore = "needs a GPU"]
fn slow_transposes_pass_the_limits_of_a_grid() -> Result<()> {
    let gpu = Gpu::open(0)?;
    for shape in [(3, 1 << 23), (1 << 23, 3)] {
        let host = random::<f16, _>(shape, 2);
        assert_same(
            &values(gpu.upload(&host)?.view().transpose()),
            &host.view().transpose().to_vec(),
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn slow_more_than_two_to_the_32_elements() -> Result<()> {
    const COUNT: usize = (1 << 32) + 5;
    let gpu = Gpu::open(0)?;
    // The period is a prime, so an index that was cut to 32 bits gives another value.
    let mut x = gpu.zeros::<u8, _>((COUNT,))?;
    x.assign((Device::arange::<u64, _>((COUNT,)) % 251).cast())?;
    let mut wide = x.cast::<u16>().eval()?;
    for start in [0, (1 << 30) - 9, (1 << 31) - 9, COUNT - 20] {
        let expected: Vec<_> = (start..start + 20).map(|at| (at % 251) as u16).collect();
        assert_eq!(values(wide.view().slice(Last, start..start + 20)?), expected);
    }
    let (periods, rest) = (COUNT as u64 / 251, COUNT as u64 % 251);
    assert_eq!(wide.reduce_all(Sum)?, periods * (250 * 251 / 2) + rest * (rest - 1) / 2);
    wide.view_mut().slice(Last, COUNT - 2..)?.fill(999)?;
    assert_eq!(wide.reduce_all(ArgMax)?, COUNT as i64 - 2);
    drop(wide);

    let (rows, columns) = (1269, COUNT / 1269);
    let matrix = x.view().try_reshape((rows, columns))?;
    let (y, column) =
        (Device::arange::<u64, _>((rows,)), Device::arange::<u64, _>((columns, Unit)));
    let expected = ((y * columns as u64 + column) % 251).cast::<u8>();
    assert!(matrix.transpose().eval()?.equal(expected).all(..)?.item()?.get());
    let mut sums = gpu.zeros((columns,))?;
    expected.reduce_into(Sum, Last, &mut sums)?;
    assert_same(&values(&matrix.sum(Axis::<0>)?), &values(&sums));
    let triples = x.view().try_reshape((COUNT / 3, 3))?;
    let third = |at| triples.index_axis(Last, at);
    assert!(
        triples
            .max(Last)?
            .equal(third(0).maximum(third(1)).maximum(third(2)))
            .all(..)?
            .item()?
            .get()
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn slow_operands_reach_far_along_different_axes() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut rows = gpu.zeros::<u8, _>((3, (1 << 31) + 1))?;
    rows.view_mut().index_axis(Last, 0).assign(Device::arange::<u8, _>((3,)))?;
    // Each of the six is a digit in base 3.
    let f = rows.view().index_axis(Last, 0);
    let e = f.insert_axis(Last);
    let d = e.insert_axis(Last);
    let c = d.insert_axis(Last);
    let b = c.insert_axis(Last);
    let a = b.insert_axis(Last);
    let high = (a * 3 + b) * 3 + c;
    let low = (d * 3 + e) * 3 + f;
    let expected: Vec<u16> = (0..729).collect();
    assert_same(&values(high.cast::<u16>() * 27 + low.cast::<u16>()), &expected);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_launch_replays_in_a_graph() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut graph = Graph::capture(&gpu, gpu.zeros::<f32, _>((300, 500))?, |x| {
        let turned = x.view().transpose().eval()?;
        (x.matmul(&turned)?.view() + 1.0).sum(..)
    })?;
    for value in [1.0, 2.0] {
        graph.tensors_mut().fill(value)?;
        assert_eq!(graph.replay()?.item()?, (500.0 * value * value + 1.0) * 90_000.0);
    }
    Ok(())
}
