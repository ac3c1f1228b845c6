//! Matrix products, gathers and maxima over runs on the device, against naive loops.

use std::sync::Arc;

use tenspan::{Error, Result};
use tenspan_cuda::Graph;
use tenspan_cuda::alloc::{Allocator, Limited, Pool};
use tenspan_cuda::prelude::*;

use crate::expressions::{assert_same, random, values};

type Stack = shape![_, _, _];

/// A `[batch, rows, columns]` view of a larger cube, in one of five layouts.
macro_rules! operand {
    ($cube:expr, $style:expr, $extents:expr) => {{
        let ([batch, rows, columns], cube) = ($extents, $cube.into_strided());
        let cube = match $style {
            0 => cube,
            1 => cube.transpose().into_strided(),
            2 => cube.slice(Last, 1..)?.into_strided(),
            3 => cube.flip(Axis::<1>).into_strided(),
            _ => cube.step_by(Last, 2)?.into_strided(),
        };
        cube.slice(Axis::<0>, ..batch)?
            .slice(Axis::<1>, ..rows)?
            .slice(Last, ..columns)?
            .into_strided()
    }};
}

fn products<T: Number>(seed: u64) -> Result<()> {
    const CUBE: Stack = (3, 96, 96);
    let (gpu, mut rng) = (Gpu::open(0)?, fastrand::Rng::with_seed(seed));
    // Every partial sum is exact in `f32`, so the one rounding is the same in any order.
    let (a, b) = (random::<T, _>(CUBE, 1), random::<T, _>(CUBE, 2));
    let (left, right) = (gpu.upload(&a)?, gpu.upload(&b)?);
    for _ in 0..40 {
        let [m, n, k] =
            [(); 3].map(|()| [1, 16, rng.usize(2..48), rng.usize(2..48)][rng.usize(..4)]);
        let (batch, styles) = (rng.usize(1..4), [(); 3].map(|()| rng.u8(..5)));
        let (a, b) = (
            operand!(a.view(), styles[0], [batch, m, k]),
            operand!(b.view(), styles[1], [batch, k, n]),
        );
        let shared = rng.u8(..4) == 0;
        let mut expected = Tensor::<T, _>::zeros(CUBE)?;
        let mut part = operand!(expected.view_mut(), styles[2], [batch, m, n]);
        for (at, y, x) in (0..batch * m * n).map(|at| (at / (m * n), at / n % m, at % n)) {
            let term = |z| {
                a[[at, y, z]].cast::<i64>() * b[[if shared { 0 } else { at }, z, x]].cast::<i64>()
            };
            part[[at, y, x]] = (0..k).map(term).sum::<i64>().cast();
        }

        let mut result = gpu.zeros::<T, _>(CUBE)?;
        let out = operand!(result.view_mut(), styles[2], [batch, m, n]);
        let a = operand!(left.view(), styles[0], [batch, m, k]);
        let b = operand!(right.view(), styles[1], [batch, k, n]);
        if shared { a.matmul_into(b.at(0), out) } else { a.matmul_into(b, out) }?;
        assert_same(&values(&result), expected.as_slice());
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn floats_multiply_in_any_layout() -> Result<()> {
    products::<f16>(1).and(products::<bf16>(2)).and(products::<f32>(3)).and(products::<f64>(4))
}

#[test]
#[ignore = "needs a GPU"]
fn integers_multiply_in_any_layout_and_wrap() -> Result<()> {
    products::<u8>(5).and(products::<i32>(6))
}

#[test]
#[ignore = "needs a GPU"]
fn long_products_take_each_term_once_in_any_layout() -> Result<()> {
    fn check<T: Float>(gpu: &Gpu, [batch, m, k, n]: [usize; 4]) -> Result<()> {
        let small = |rows, seed| (&random::<i32, _>((batch, rows, k), seed) % 4).cast::<T>().eval();
        let (a, b) = (small(m, 1)?, small(n, 2)?);
        let (left, right) = (gpu.upload(&a)?, gpu.upload(&b)?);
        let expected = a.matmul(b.view().transpose())?;
        assert_same(&values(&left.matmul(right.view().transpose())?), expected.as_slice());
        // An operand that is shared and must be packed, and a transposed result.
        let mut out = gpu.zeros::<T, _>((batch, n, m))?;
        left.matmul_into(right.at(0).flip(Last).transpose(), out.view_mut().transpose())?;
        let expected = a.matmul(b.at(0).flip(Last).transpose())?;
        assert_same(&values(out.view().transpose()), expected.as_slice());
        Ok(())
    }
    let gpu = Gpu::open(0)?;
    for extents in [[1, 3, 4097, 5], [2, 16, 8192, 16], [12, 3, 5000, 2], [2, 1, 5000, 9]] {
        check::<f32>(&gpu, extents)?;
    }
    let long = [2, 8, 40_008, 8];
    check::<f16>(&gpu, long).and(check::<bf16>(&gpu, long)).and(check::<f64>(&gpu, long))
}

#[test]
#[ignore = "needs a GPU"]
fn more_products_than_can_be_counted_are_an_error() -> Result<()> {
    let one = Gpu::open(0)?.zeros::<u8, _>(())?;
    let left = one.view().try_broadcast((32, 1 << 54))?;
    assert!(matches!(left.matmul(left.transpose()), Err(Error::Overflow { .. })));
    Ok(())
}

fn gathers<T: Element + PartialEq + std::fmt::Debug>(
    gpu: &Gpu,
    make: fn(usize) -> T,
) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for (rows, columns, count) in
        [(50, 1, 100_000), (300, 64, 2000), (41, 33, 7), (5, 0, 3), (5, 4, 0)]
    {
        let host = Tensor::from_fn((rows, columns), |[y, x]| make(y * columns + x))?;
        let picks: Vec<_> = (0..count).map(|_| rng.i32(0..rows as i32)).collect();
        let (x, indices) = (gpu.upload(&host)?, gpu.upload(&picks)?);
        let expected = Tensor::from_fn((count, columns), |[y, x]| host[[picks[y] as usize, x]])?;
        assert_same(&values(&x.gather(&indices)?), expected.as_slice());
        let turned = x.view().flip(Last).gather(indices.view().flip(Last))?;
        assert_same(&values(turned.view().flip(Last).flip(Axis::<0>)), expected.as_slice());
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn rows_of_any_element_are_gathered() -> Result<()> {
    let gpu = Gpu::open(0)?;
    gathers(&gpu, |at| at as f32)?;
    gathers(&gpu, |at| [at as u8, 1, (at >> 8) as u8])?;
    gathers(&gpu, |at| [at as u32, 2, !at as u32])
}

#[test]
#[ignore = "needs a GPU"]
fn a_bad_index_is_an_error_that_writes_nothing() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (x, mut out) = (gpu.upload(&[10, 20, 30])?, gpu.zeros::<i32, _>((4,))?);
    for (indices, bad) in [([0, 3, -1, 1], 3), ([2, 1, -1, 7], -1), ([0, 0, 0, i64::MIN], i64::MIN)]
    {
        let error = x.gather_into(&gpu.upload(&indices)?, &mut out).unwrap_err();
        assert!(
            matches!(error, Error::Index { index, axis: 0, .. } if index == bad.into()),
            "{error}"
        );
        assert_eq!(values(&out), [0; 4]);
    }
    x.gather_into(&gpu.upload(&[2u8, 0, 1, 2])?, &mut out)?;
    assert_eq!(values(&out), [30, 10, 20, 30]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn runs_of_any_length_give_their_maxima() -> Result<()> {
    let (gpu, mut rng) = (Gpu::open(0)?, fastrand::Rng::with_seed(1));
    for (rows, columns, mean) in
        [(0, 3, 1), (1, 1, 1), (999, 5, 1), (300_001, 2, 3), (70_000, 3, 9000), (9, 0, 2)]
    {
        let mut host = random::<f32, _>((rows, columns), 3);
        host.as_mut_slice().iter_mut().skip(5).step_by(100_003).for_each(|it| *it = f32::NAN);
        // An id comes back after other ids, and then starts a new run.
        let next = |id: &mut i16, _| {
            *id = (*id + i16::from(rng.usize(..mean) == 0)) % 3;
            Some(*id)
        };
        let ids: Vec<_> = (0..rows).scan(0, next).collect();
        let expected = host.view().flip(Last).max_runs(&ids)?;
        let actual = gpu.upload(&host)?.view().flip(Last).max_runs(&gpu.upload(&ids)?)?;
        assert_eq!(actual.extents(), expected.extents());
        let marked = |values: &[f32]| values.iter().map(|it| it.min(99.0)).collect::<Vec<_>>();
        assert_same(&marked(&values(&actual)), &marked(expected.as_slice()));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_product_has_the_same_bits_on_any_number_of_streams_and_in_a_graph() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut rng = fastrand::Rng::with_seed(7);
    for (m, k, n) in [(16, 65536, 16), (200, 9000, 72), (1, 4096, 700)] {
        let mut noise = |shape| gpu.upload(&Tensor::from_fn(shape, |_| rng.f32() - 0.5)?);
        let (a, b): (DeviceTensor<f32, (usize, usize)>, _) = (noise((m, k))?, noise((k, n))?);
        let expected = values(&a.matmul(&b)?);
        let streams: Vec<_> = (0..24).map(|_| gpu.new_stream()).collect::<Result<_>>()?;
        // They all start at about the same time.
        streams.iter().for_each(|stream| crate::common::stall(stream, 2000));
        let results = streams.iter().cycle().take(96).map(|it| it.scope(|| a.matmul(&b)));
        for result in results.collect::<Result<Vec<_>>>()? {
            assert_same(&values(&result), &expected);
        }
        let mut graph = Graph::capture(&gpu, (&a, &b), |(a, b)| a.matmul(*b))?;
        assert_same(&values(graph.replay()?), &expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_workspace_is_counted_and_need_not_fit_in_a_small_allocator() -> Result<()> {
    let base = Gpu::open(0)?;
    for (limit, peak) in [(1 << 30, 2048 + (1 << 20)), (2048, 2048)] {
        let allocator = Arc::new(Limited::new(Pool::new(&base)?, limit));
        let gpu = base.with_allocator(allocator.clone())?;
        let x = gpu.upload(&Tensor::from_fn((16, 16), |_| 1f32)?)?;
        assert_eq!(x.matmul(&x)?.download()?.as_slice(), [16.0; 256]);
        assert_eq!((allocator.stats().in_use, allocator.stats().peak), (1024, peak));
    }
    Ok(())
}
