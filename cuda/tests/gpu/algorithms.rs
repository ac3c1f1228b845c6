//! What only a real GPU shows of scans, sorts and indexing: bad indices, graphs, and large sizes.

use tenspan::reduce::{Max, Sum};
use tenspan::{Error, Order, Result, Scan};
use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;

#[track_caller]
fn assert_bad<T>(result: Result<T>, operation: &str, bad: i128) {
    let error = result.err().expect("it fails");
    assert!(
        matches!(error, Error::Index { op, index, .. } if (op, index) == (operation, bad)),
        "{error}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_bad_index_comes_back_from_each_way_out() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (x, other) = (gpu.upload(&[1.0f32, 2.0, 3.0])?, gpu.new_stream()?);
    // Many blocks meet a bad one, and the error names the first.
    let mut indices = gpu.zeros::<i64, _>((1_000_000,))?;
    let at = Device::arange::<i64, _>(indices.shape());
    indices.assign(at.less(70_000).select(at % 3, -at))?;
    let take = || x.take(Last, &indices);

    assert_bad(take()?.download(), "take", -70_000);
    let taken = take()?;
    assert_bad(other.scope(|| (&taken * 2.0).sum(..))?.item(), "take", -70_000);
    let taken = take()?;
    assert_bad(gpu.stream().synchronize(), "take", -70_000);
    assert_eq!(taken.download()?[4], 2.0, "an error is reported once");
    let mut pinned = gpu.zeros_pinned::<f32, _>(indices.shape())?;
    pinned.copy_from(&take()?)?;
    assert_bad(pinned.host(), "take", -70_000);
    assert_bad(take()?.view().lend(&other, |_| ()), "take", -70_000);

    let (good, bad) = (x.take(Last, &gpu.upload(&[2u8])?)?, take()?);
    assert_eq!(good.download()?.as_slice(), [3.0], "an earlier value is not in doubt");
    assert_bad(bad.download(), "take", -70_000);
    gpu.stream().synchronize()
}

#[test]
#[ignore = "needs a GPU"]
fn every_operation_with_indices_checks_them() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mut x, indices) = (gpu.upload(&[1, 2, 3])?, gpu.upload(&[1, u64::MAX, 3])?);
    x.scatter_add(Last, &indices, 10)?;
    assert_bad(x.download(), "scatter_add", u64::MAX.into());
    assert_eq!(x.download()?.as_slice(), [1, 12, 3]);
    assert_bad(x.histogram(5)?.download(), "histogram", 12);
    assert_bad(x.reduce_segments(Sum, Last, &x)?.download(), "reduce_segments", 12);
    let falling = x.reduce_segments(Sum, Last, &gpu.upload(&[0, 3, 2])?)?.download().unwrap_err();
    assert!(matches!(falling, Error::FallingOffset { offset: 2, .. }), "{falling}");
    assert_bad(gpu.zeros::<u8, _>((0,))?.take(Last, &x)?.download(), "take", 1);
    assert_bad(x.gather(&x), "gather", 12);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_samples_and_indexes_anew_on_each_replay() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let logits = gpu.upload(&Host::normal::<f32, _, _>((5000,), 0).eval()?)?;
    let (seed, step, drawn) =
        (gpu.zeros::<u64, _>(())?, gpu.zeros::<i32, _>((1,))?, gpu.zeros::<i64, _>((20,))?);
    let mut graph =
        Graph::capture(&gpu, (&logits, seed, step, drawn), |(logits, seed, step, drawn)| {
            let (best, tokens) = logits.top_k(Last, 40)?;
            let shares = best.softmax(Last).scan(Sum, Last, Scan::Exclusive)?;
            let choice =
                shares.search_sorted(Device::uniform((1,), &*seed), tenspan::Side::Right)?;
            drawn.scatter(Last, &*step, &tokens.gather(&choice - 1)?)?;
            seed.update(|seed| seed + 1)?;
            step.update(|step| step + 1)
        })?;
    (0..20).try_for_each(|_| graph.replay().map(drop))?;

    let (best, tokens) = logits.download()?.top_k(Last, 40)?;
    let shares = best.softmax(Last).scan(Sum, Last, Scan::Exclusive)?;
    for (seed, token) in (0..).zip(graph.tensors().3.download()?.into_vec()) {
        let choice = shares.search_sorted(Host::uniform((), seed), tenspan::Side::Right)?.item()?;
        assert_eq!(token, tokens[choice as usize - 1]);
    }
    graph.replay()?;
    assert_bad(graph.tensors().3.download(), "scatter", 20);
    graph.tensors_mut().2.fill(0)?;
    graph.replay()?;
    gpu.stream().synchronize()
}

#[test]
#[ignore = "needs a GPU"]
fn one_seed_gives_the_host_s_values() -> Result<()> {
    let (gpu, shape) = (Gpu::open(0)?, (300, 1001));
    let mut x = gpu.zeros::<f64, _>(shape)?;
    x.assign(Device::uniform(shape, u64::MAX - 7))?;
    assert_eq!(x.download()?, Host::uniform::<f64, _, _>(shape, u64::MAX - 7).eval()?);
    x.assign(Device::normal(shape, 3))?;
    assert!((&x.download()? - Host::normal(shape, 3)).abs().reduce_all(Max)? < 1e-13);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn long_rows_are_accurate_and_repeat_bit_for_bit() -> Result<()> {
    let (gpu, len) = (Gpu::open(0)?, 5_000_011);
    let mut x = gpu.zeros::<f32, _>((len,))?;
    x.assign(Device::uniform((len,), 1))?;
    let near = x.download()?;
    let sums = x.cumsum(Last)?.download()?;
    assert_eq!(sums, x.cumsum(Last)?.download()?);
    assert!((&sums / &near.cumsum(Last)? - 1.0).abs().reduce_all(Max)? < 2e-7);
    let order = x.argsort(Last, Order::Descending)?;
    assert_eq!(order.download()?, near.argsort(Last, Order::Descending)?);
    assert_eq!(x.top_k(Last, 200)?.1.download()?.as_slice(), &order.download()?.as_slice()[..200]);

    let added = || {
        let mut sums = gpu.zeros::<f32, _>((3,))?;
        sums.scatter_add(Last, &order % 3, &x).and_then(|()| sums.download())
    };
    assert_eq!(added()?, added()?);
    assert!((added()?.sum(..)?.item()? / sums[len - 1] - 1.0).abs() < 3e-7);
    Ok(())
}

/// Each thread of the choosing kernel sees one column, so a few of them hold all the best values.
#[test]
#[ignore = "needs a GPU"]
fn the_greatest_values_may_crowd_in_a_few_columns() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let at = Host::arange::<u32, _>((600, 32_768));
    let x = (at % 256).less(50).select(at, 0).eval()?;
    assert_eq!(gpu.upload(&x)?.top_k(Last, 50)?.1.download()?, x.top_k(Last, 50)?.1);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn slow_more_than_two_to_the_32_elements() -> Result<()> {
    let (gpu, len) = (Gpu::open(0)?, (1usize << 32) + 1000);
    let mut x = gpu.zeros::<u8, _>((len,))?;
    let far = gpu.upload(&[5, len as i64 - 7])?;
    x.scatter(Last, &far, &gpu.upload(&[1, 2])?)?;
    assert_eq!(x.greater(0).nonzero()?.download()?, far.download()?.into_dyn());
    assert_eq!(x.histogram(3)?.download()?.as_slice(), [len as i64 - 2, 1, 1]);
    assert_eq!(x.cummax(Last)?.take(Last, &far - 1)?.download()?.as_slice(), [0, 1]);
    let table = gpu.upload(&[7u8, 8, 9])?;
    assert_eq!(table.take(Last, &x)?.take(Last, &far)?.download()?.as_slice(), [8, 9]);
    assert!(matches!(x.sort(Last, Order::Ascending), Err(Error::TooLong { op: "sort", .. })));
    Ok(())
}
