//! Expressions, over types and layouts.

use tenspan::prelude::*;

use crate::sample::{Cube, Sample, any, assert_same, cube, seeds, small};

/// Holds an expression of one or two tensors against a formula for single values. The gaps in the
/// target must stay as they were.
macro_rules! agrees {
    ($seeds:expr, $T:ty: |$x:ident, $y:ident| $lazy:expr, $plain:expr) => {
        check::<$T, _>($seeds, |$x, $y, mut out| out.assign($lazy), |$x, $y| $plain)
    };
    ($seeds:expr, $T:ty: |$x:ident| $lazy:expr, $plain:expr) => {
        check::<$T, _>($seeds, |$x, _, mut out| out.assign($lazy), |$x, _| $plain)
    };
}

type Input<'a, T> = View<'a, T, Cube, Strided>;

fn check<T: Scalar, U: Scalar>(
    count: u64,
    lazy: fn(Input<T>, Input<T>, ViewMut<U, Cube, Strided>) -> tenspan::Result<()>,
    plain: fn(T, T) -> U,
) {
    seeds(count, |random| {
        let (shape, value) = (cube(random), if random.bool() { any::<T> } else { small::<T> });
        let (x, y) = (Sample::new(random, shape, value), Sample::new(random, shape, value));
        let mut out = Sample::new(random, shape, small::<U>);
        let expected = out.with(x.view().iter().zip(y.view().iter()).map(|(&x, &y)| plain(x, y)));
        lazy(x.view(), y.view(), out.view_mut())?;
        assert_same(&out.data, &expected.data);
        Ok(())
    });
}

#[test]
fn casts_follow_as() {
    agrees!(40, u8: |x| x.cast(), f32::from(x));
    agrees!(40, f32: |x| x.cast(), f16::from_f32(x));
    agrees!(12, f64: |x| x.cast(), x.cast::<f16>());
    agrees!(12, f16: |x| x.cast(), bf16::from_f32(x.to_f32()));
    agrees!(12, bf16: |x| x.cast(), x.to_f32() as i16);
    agrees!(12, f32: |x| x.cast(), x as u8);
    agrees!(12, f64: |x| x.cast(), x as i64);
    agrees!(12, i64: |x| x.cast(), x as u16);
    agrees!(12, u64: |x| x.cast(), x as f32);
    agrees!(12, i8: |x| x.cast(), x as u32);
    agrees!(12, f32: |x| x.cast(), Mask::from(x != 0.0));
    agrees!(12, Mask: |x| x.cast(), if x.get() { 1.0 } else { 0.0f64 });
}

#[test]
fn integers_wrap_shift_out_and_divide_by_zero_to_zero() {
    agrees!(40, u8: |x, y| x * y + x - 200, x.wrapping_mul(y).wrapping_add(x).wrapping_sub(200));
    agrees!(12, i8: |x, y| x / y, if y == 0 { 0 } else { x.wrapping_div(y) });
    agrees!(12, i32: |x, y| x % y, if y == 0 { 0 } else { x.wrapping_rem(y) });
    agrees!(12, i16: |x, y| (x << y) ^ (y >> x), x.unbounded_shl(y as u32) ^ y.unbounded_shr(x as u32));
    agrees!(12, u64: |x, y| !x & y | 5, !x & y | 5);
    agrees!(12, i8: |x, y| -x.abs().minimum(y), x.wrapping_abs().min(y).wrapping_neg());
}

#[test]
fn floats_follow_the_standard_library_and_nan_wins() {
    agrees!(12, f32: |x, y| x.maximum(y), if x.is_nan() || y.is_nan() { f32::NAN } else { x.max(y) });
    agrees!(12, f16: |x, y| x.minimum(y), if x.is_nan() || y.is_nan() { f16::NAN } else { x.min(y) });
    agrees!(40, f32: |x, y| (x - y) / (y * 0.5 + 3.0), (x - y) / (y * 0.5 + 3.0));
    agrees!(12, f16: |x, y| x * y + x, x * y + x);
    agrees!(12, f32: |x| x.clamp(-2.0, 5.0), x.clamp(-2.0, 5.0));
    agrees!(12, f32: |x, y| (x * 0.5).round() + y.floor() * x.ceil(), (x * 0.5).round() + y.floor() * x.ceil());
    agrees!(12, f64: |x, y| x.abs().sqrt().pow(y), x.abs().sqrt().powf(y));
}

#[test]
fn a_loop_gives_the_bits_of_single_values() {
    use tenspan::backend::Function::{Cos, Exp, Ln, Sigmoid, Sin, Tanh};
    agrees!(12, f64: |x, y| x.sin() * y.cos() - x.tanh(), Sin.of(x, x) * Cos.of(y, y) - Tanh.of(x, x));
    agrees!(12, f64: |x, y| x.sigmoid() + y.exp() - x.ln(), Sigmoid.of(x, x) + Exp.of(y, y) - Ln.of(x, x));
}

#[test]
fn comparisons_and_select() {
    agrees!(12, f32: |x, y| x.less(y) | x.equal(y), Mask::from(x <= y));
    agrees!(12, bf16: |x, y| x.not_equal(y) ^ x.greater_equal(y), Mask::from((x != y) ^ (x >= y)));
    agrees!(40, i16: |x, y| x.greater(y).select(x, -y), if x > y { x } else { y.wrapping_neg() });
    agrees!(12, u8: |x, y| x.zip(y, |x, y| f64::from(x) - f64::from(y)).map(f64::abs), f64::from(x.abs_diff(y)));
}

#[test]
fn broadcasts_and_ranges_meet_the_right_elements() {
    seeds(80, |random| {
        let shape = cube(random);
        let x = Sample::new(random, shape, any::<i32>);
        let rows = Sample::new(random, (shape.0, shape.1, Unit), any::<i32>);
        let columns = Sample::new(random, (shape.2,), any::<i32>);
        let (x, rows, columns) = (x.view(), rows.view(), columns.view());
        let mut out = Sample::new(random, shape, any::<i32>);
        let expected = out.with(shape.indices().zip(0..).map(|([i, j, k], position)| {
            (x[[i, j, k]] ^ rows[[i, j, 0]]).wrapping_sub(columns[k]).wrapping_add(position)
        }));
        out.view_mut().assign((x ^ rows) - columns + Host::arange(shape))?;
        assert_same(&out.data, &expected.data);
        Ok(())
    });
}

#[test]
fn updates_and_fills_stay_inside_their_view() {
    seeds(80, |random| {
        let shape = cube(random);
        let (mut x, y) = (Sample::new(random, shape, any::<u16>), Sample::new(random, shape, any));
        let expected = x.with(x.view().iter().zip(y.view().iter()).map(|(x, y)| x ^ y ^ (x >> 1)));
        x.view_mut().update(|x| x ^ y.view() ^ (x >> 1))?;
        assert_same(&x.data, &expected.data);

        let expected = x.with(vec![7; y.view().len()]);
        x.view_mut().fill(7)?;
        assert_same(&x.data, &expected.data);
        Ok(())
    });
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Point {
    x: f32,
    id: u32,
    weight: [i16; 2],
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C, align(128))]
struct Aligned([u64; 16]);

fn moves_whole<T: Element + PartialEq>(count: u64, value: fn(&mut fastrand::Rng) -> T) {
    seeds(count, |random| {
        let (a, b, c) = cube(random);
        let shape = (a.min(40), b.min(40), c.min(40));
        let (x, mask) =
            (Sample::new(random, shape, value), Sample::new(random, shape, small::<Mask>));
        let (mut out, other) = (Sample::new(random, shape, value), value(random));
        let expected = out.with(x.view().iter().copied());
        out.view_mut().assign(x.view())?;
        assert!(out.data == expected.data);

        let pairs = mask.view().iter().zip(x.view().iter());
        let expected = out.with(pairs.map(|(mask, &x)| if mask.get() { other } else { x }));
        out.view_mut().assign(mask.view().select(other, x.view()))?;
        assert!(out.data == expected.data);
        Ok(())
    });
}

#[test]
fn any_element_is_copied_and_selected() {
    moves_whole::<[u8; 3]>(30, any);
    moves_whole(30, |random| Point { x: random.f32(), id: random.u32(..), weight: any(random) });
    moves_whole(10, |random| Aligned([random.u64(..); 16]));
    moves_whole(5, |random| [random.u32(..); 100]);
}

/// Outputs of 8 MiB or more are written around the caches.
#[test]
fn large_results_arrive_whole() -> tenspan::Result<()> {
    let (rows, columns) = (1031, 1021);
    let x = Host::arange::<u64, _>((rows, columns)).eval()?;
    let mut out = Tensor::full((columns, rows + 2), 1)?;
    out.view_mut().slice(Last, 1..rows + 1)?.assign(x.view().transpose())?;
    for (column, line) in out.as_slice().chunks(rows + 2).enumerate() {
        let values = (0..rows).map(|row| (row * columns + column) as u64);
        assert!(line.iter().copied().eq([1].into_iter().chain(values).chain([1])), "{column}");
    }
    let doubled = (&x * 2).eval()?;
    assert!(doubled.as_slice().iter().copied().eq((0..x.len() as u64).map(|at| 2 * at)));
    Ok(())
}

#[test]
fn a_tall_transpose_arrives_whole() -> tenspan::Result<()> {
    let (tall, wide) = (8300, 261);
    let x = Tensor::from_fn((tall, wide), |[y, x]| (y * wide + x) as u32)?;
    let turned = x.view().flip(Axis::<0>).transpose();
    let expected = |[y, x]: [usize; 2]| ((tall - 1 - x) * wide + y) as u32;
    let mut out = Tensor::zeros((wide, tall))?;
    out.assign(turned)?;
    assert!(out == Tensor::from_fn((wide, tall), expected)?);
    out.assign(turned + Host::arange((tall,)))?;
    assert!(out == Tensor::from_fn((wide, tall), |at| expected(at) + at[1] as u32)?);
    Ok(())
}

#[test]
fn an_expression_reads_sixteen_tensors() -> tenspan::Result<()> {
    let x = Host::arange::<f64, _>((70, 70)).eval()?;
    let four = x.view().transpose() + x.view().transpose() + x.view().flip(Last) + &x;
    let expected = (four * 4.0).eval()?;
    assert_same((four + four + four + four).eval()?.as_slice(), expected.as_slice());
    assert_same((four + four + four + four).sum(Last)?.as_slice(), expected.sum(Last)?.as_slice());
    Ok(())
}
