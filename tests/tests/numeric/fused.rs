//! Reductions inside expressions, against naive loops in `f64`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tenspan::prelude::*;
use tenspan::shape::DynAxis;
use tenspan::{Error, Result, reduce};

use crate::sample::{Cube, Sample, assert_same, cube, seeds, small};

/// Calls `row` with the row-major positions of each row along `axes`.
fn each_row(shape: Cube, axes: &[usize], mut row: impl FnMut(&[usize])) {
    let (extents, mut rows) = (shape.extents(), std::collections::BTreeMap::<_, Vec<_>>::new());
    for (at, mut index) in shape.indices().enumerate() {
        axes.iter().for_each(|&axis| index[axis] = 0);
        rows.entry(index).or_insert_with(|| Vec::with_capacity(extents[axes[0]])).push(at);
    }
    rows.values().for_each(|positions| row(positions));
}

/// What `rule` makes of each row, at each element or at the row's first.
fn by_rows(
    x: View<f32, Cube, Strided>,
    axes: &[usize],
    rule: impl Fn(&[f64]) -> Vec<f64>,
) -> Vec<f64> {
    let (values, mut results) = (x.to_vec(), vec![None; x.len()]);
    each_row(x.shape(), axes, |positions| {
        let row: Vec<_> = positions.iter().map(|&at| f64::from(values[at])).collect();
        positions.iter().zip(rule(&row)).for_each(|(&at, result)| results[at] = Some(result));
    });
    results.into_iter().flatten().collect()
}

#[track_caller]
fn assert_near(actual: &[f32], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len());
    for (at, (&a, b)) in actual.iter().zip(expected).enumerate() {
        assert!((f64::from(a) - b).abs() <= 1e-5 * (b.abs() + 0.1), "at {at}: {a} is not {b}");
    }
}

fn moments(row: &[f64]) -> (f64, f64) {
    let mean = row.iter().sum::<f64>() / row.len() as f64;
    (mean, row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / row.len() as f64)
}

fn softmax(row: &[f64]) -> Vec<f64> {
    let sum: f64 = row.iter().map(|x| x.exp()).sum();
    row.iter().map(|x| x.exp() / sum).collect()
}

fn standardised(row: &[f64]) -> Vec<f64> {
    let (mean, variance) = moments(row);
    row.iter().map(|x| (x - mean) / (variance + 0.5).sqrt()).collect()
}

/// Now and then a row is too long to be held, or there are too many columns of long ones.
fn sample(random: &mut fastrand::Rng) -> Sample<f32, Cube> {
    let long = [(1, 2, 30_011), (9_001, 1, 3), (2, 700, 41), (130, 170, 2)];
    let shape = if random.u8(..10) == 0 { random.choice(long).unwrap() } else { cube(random) };
    Sample::new(random, shape, |random| 4.0 * random.f32() - 2.0)
}

#[test]
fn rows_along_any_axis_of_any_layout() {
    seeds(90, |random| {
        let (x, number) = (sample(random), random.usize(..3));
        let (view, axis) = (x.view(), DynAxis::new(number)?);
        let naive = |rule: &dyn Fn(&[f64]) -> Vec<f64>| by_rows(view, &[number], rule);
        let mut out = Sample::new(random, view.shape(), small);
        out.view_mut().assign(view.softmax(axis))?;
        assert_near(&out.view().to_vec(), &naive(&softmax));
        let logs = naive(&|row| softmax(row).into_iter().map(f64::ln).collect());
        assert_near(view.log_softmax(axis).eval()?.as_slice(), &logs);
        let log_sums = naive(&|row| vec![row.iter().map(|x| x.exp()).sum::<f64>().ln()]);
        assert_near(view.logsumexp(axis)?.as_slice(), &log_sums);
        assert_near(view.var(axis)?.as_slice(), &naive(&|row| vec![moments(row).1]));
        assert_near(
            view.cast::<f64>().std(axis)?.cast().eval()?.as_slice(),
            &naive(&|row| vec![moments(row).1.sqrt()]),
        );
        assert_near(
            view.norm(axis)?.as_slice(),
            &naive(&|row| vec![row.iter().map(|x| x * x).sum::<f64>().sqrt()]),
        );
        assert_eq!(view.over(axis).argmax().eval()?.as_slice(), view.argmax(axis)?.as_slice());
        assert_eq!(view.softmax(axis).argmin(axis)?.len(), view.len() / view.extents()[number]);
        Ok(())
    });
}

#[test]
fn an_update_completes_a_row_s_totals_before_it_writes() {
    macro_rules! check {
        ($x:ident, $axes:expr, $numbers:expr) => {{
            let (expected, mut y) = (by_rows($x.view(), &$numbers, standardised), $x.clone());
            y.view_mut()
                .update(|x| (x - x.over($axes).mean()) / (x.over($axes).var() + 0.5).sqrt())?;
            assert_near(&y.view().to_vec(), &expected);
            assert_same(&y.data, &$x.with(y.view().to_vec()).data);
        }};
    }
    seeds(50, |random| {
        let x = sample(random);
        check!(x, Last, [2]);
        check!(x, Axis::<0>, [0]);
        check!(x, axes![0, 2], [0, 2]);
        check!(x, .., [0, 1, 2]);
        Ok(())
    });
}

#[test]
fn reductions_over_different_axes_meet_in_one_expression() {
    seeds(40, |random| {
        let (shape, mut eager) = (cube(random), Vec::new());
        let mut x = Sample::<i32, _>::new(random, shape, small);
        let view = x.view().cast::<i64>();
        let centred = view - view.over(Last).max();
        let mixed = centred * centred.over(Axis::<0>).sum() - view.over(Axis::<1>).min()
            + view.over(..).sum();
        let centred = (view - &view.max(Keep(Last))?).eval()?;
        let columns = centred.sum(Keep(Axis::<0>))?;
        let rest = (&view.sum(..)? - &view.min(Keep(Axis::<1>))?).eval()?;
        eager.extend((&centred * &columns + &rest).eval()?.into_vec());
        assert_eq!(mixed.eval()?.as_slice(), eager);

        // A transposed row, one that is stretched, and a reduction of a reduction.
        let turned = (view - view.over(Last).max()).permute(axes![2, 0, 1]);
        assert_eq!(turned.eval()?.as_slice(), centred.permute(axes![2, 0, 1]).eval()?.as_slice());
        let sums = view.sum(Keep(Last))?;
        let wide = (2, shape.0, shape.1, 5);
        assert_eq!(
            view.over(Last).sum().broadcast(wide).eval()?.as_slice(),
            sums.broadcast(wide).eval()?.as_slice()
        );
        assert_eq!(
            view.over(Last).sum().max(Axis::<0>)?.as_slice(),
            sums.max(Axis::<0>)?.as_slice()
        );

        let expected =
            (x.view() - &x.view().max(Keep(Last))? - &x.view().min(Keep(Axis::<0>))?).eval()?;
        x.view_mut().update(|x| x - x.over(Last).max() - x.over(Axis::<0>).min())?;
        assert_eq!(x.view().to_vec(), expected.as_slice());
        Ok(())
    });
}

#[test]
fn empty_rows_give_what_they_give_at_once() -> Result<()> {
    let x = Tensor::<f32, _>::zeros((2, 0))?;
    assert_eq!((x.over(Last).sum() + x.over(Last).prod()).eval()?.as_slice(), [1.0; 2]);
    assert_same(x.over(Last).var().eval()?.as_slice(), &[f32::NAN; 2]);
    assert_eq!(x.logsumexp(Last)?.as_slice(), [f32::NEG_INFINITY; 2]);
    assert_eq!(x.count_nonzero(Last)?.as_slice(), [0; 2]);
    assert!(x.softmax(Last).eval()?.is_empty());
    let error = (x.over(Last).max() + 1.0).eval().unwrap_err();
    assert!(matches!(error, Error::EmptyReduction { op: "max", .. }), "{error}");
    Ok(())
}

#[test]
fn infinities_in_the_softmax_family() -> Result<()> {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let x = Tensor::matrix([[-inf, 0.0], [-inf, -inf], [inf, 0.0], [nan, 0.0], [3e38, 3e38]]);
    assert_same(x.logsumexp(Last)?.as_slice(), &[0.0, -inf, inf, nan, 3e38]);
    let expected = [0.0, 1.0, nan, nan, nan, nan, nan, nan, 0.5, 0.5];
    assert_same(x.softmax(Last).eval()?.as_slice(), &expected);
    Ok(())
}

#[test]
fn products_and_counts() -> Result<()> {
    let x = Tensor::matrix([[200u8, 3, 0], [100, 2, 5]]);
    assert_eq!(x.prod(Axis::<0>)?.as_slice(), [20_000, 6, 0]);
    assert_eq!(x.count_nonzero(Last)?.as_slice(), [2, 3]);
    assert_eq!(Tensor::vector([1e30f32, 1e30, 1e-30]).prod(..)?.item()?, 1e30);
    let many = Host::arange::<f32, _>((100_000,)) % 4.0;
    assert_eq!(many.reduce_all(reduce::CountNonzero)?, 75_000);
    Ok(())
}

#[test]
fn a_repeated_part_is_computed_once() -> Result<()> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let counted = |x: f32| x + CALLS.fetch_add(1, Relaxed) as f32 * 0.0;
    let x = Host::arange::<f32, _>((300, 70)).eval()?;
    let part = (&x * 0.001).map(counted);
    let calls = |result: Result<()>| result.map(|()| CALLS.swap(0, Relaxed));
    assert_eq!(calls((part * part + part).eval().map(drop))?, x.len());
    assert_eq!(calls((part * part).sum(Axis::<0>).map(drop))?, x.len());
    assert_eq!(calls((part / part.over(Last).sum()).eval().map(drop))?, x.len());
    // Equal closures and equal constants that are no copies of each other stay apart.
    let scaled = |by: f32| (&x).map(move |x| x * by) * by;
    assert_eq!((scaled(2.0) - scaled(3.0)).eval()?[[0, 1]], -5.0);
    Ok(())
}

fn overlap<S: Shape, M: Space>(
    [a, b]: [[View<f32, S, Strided, M>; 4]; 2],
) -> Result<Tensor<f32, S, M>> {
    let width = (a[2].minimum(b[2]) - a[0].maximum(b[0])).maximum(0.0);
    let inter = width * (a[3].minimum(b[3]) - a[1].maximum(b[1])).maximum(0.0);
    (inter / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - inter)).eval()
}

#[test]
fn box_overlap_reads_its_views_many_times() -> Result<()> {
    let corners = Tensor::matrix([[0.0f32, 0.0, 2.0, 2.0], [1.0, 0.0, 3.0, 2.0]]);
    let boxes = corners.broadcast((500, 2, 4)).eval()?;
    let column = |which: usize, at: usize| {
        boxes.view().index_axis(Last, at).index_axis(Last, which).into_strided()
    };
    let result = overlap([0, 1].map(|which| [0, 1, 2, 3].map(|at| column(which, at))))?;
    assert_eq!(result.as_slice(), [1.0 / 3.0; 500]);
    Ok(())
}

#[test]
fn sixty_four_tensors_and_a_hundred_operations_build() -> Result<()> {
    let x = Host::arange::<i32, _>((64, 50)).eval()?;
    let (four, sixteen) = (|at| x.at(at) + x.at(at + 1) + x.at(at + 2) + x.at(at + 3), 16);
    let quarter = |at| four(at) + four(at + 4) + four(at + 8) + four(at + 12);
    let all = quarter(0) + quarter(sixteen) + quarter(2 * sixteen) + quarter(3 * sixteen);
    assert_eq!(all.eval()?.cast::<i64>().eval()?.as_slice(), x.sum(Axis::<0>)?.as_slice());
    assert_eq!(all.argmax(..)?.item()?, 49);

    macro_rules! ten {
        ($x:expr) => {
            $x + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1
        };
    }
    let chain = ten!(ten!(ten!(ten!(ten!(ten!(ten!(ten!(ten!(ten!(x.at(0)))))))))));
    assert_eq!(chain.eval()?[7], 107);
    Ok(())
}
