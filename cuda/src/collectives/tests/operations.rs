//! Each operation against a model on the host.

use tenspan::backend::for_each_dtype;
use tenspan::reduce::{Max, Mean, Min, Prod, Sum};

use super::*;
use crate::collectives::Reduction;

const RANKS: usize = 3;

/// The numbers of a rank. An integer type sees small ones of both signs and its own extremes, so sums
/// and products wrap. A float sees those whose sums and products are exact.
fn numbers<T: Number>(rank: usize) -> Vec<T> {
    let small = (0..40).map(|at| ((at * (rank + 2) + rank) % 7) as i64 - 3);
    let mut all = Vec::from_iter(small.map(|it| it.cast::<T>()));
    if !T::DTYPE.is_float() {
        all.extend([f64::MAX, f64::MIN, [f64::MAX, 1.0, f64::MIN][rank]].map(|it| it.cast::<T>()));
    }
    all
}

fn check_all_reduce<T: Number>(
    world: &Communicator,
    reduction: impl Reduction + Debug,
    model: impl Fn([i128; RANKS]) -> i128,
) -> Result<()> {
    let exact = |value: T| match value.cast::<f64>() < 0.0 {
        true => i128::from(value.cast::<i64>()),
        false => i128::from(value.cast::<u64>()),
    };
    let all: [_; RANKS] = std::array::from_fn(numbers::<T>);
    let mut x = world.gpu().upload(&all[world.rank()])?;
    world.all_reduce(&mut x, reduction)?;
    for (at, actual) in values(&x).into_iter().enumerate() {
        let expected = model(all.each_ref().map(|it| exact(it[at])));
        let is_right = match (T::DTYPE.is_float(), format!("{reduction:?}") == "Mean") {
            (true, true) => {
                let mean = all.iter().map(|it| it[at].cast::<f64>()).sum::<f64>() / RANKS as f64;
                let tolerance = [0.04, 1e-6, 1e-14][T::DTYPE.size() / 4];
                (actual.cast::<f64>() - mean).abs() <= tolerance
            }
            _ => exact(actual) == exact((expected as i64).cast()),
        };
        assert!(is_right, "{reduction:?} of {} at {at}: {}", T::DTYPE, actual.cast::<f64>());
    }
    Ok(())
}

fn check_number<T: Number>(world: &Communicator) -> Result<()> {
    check_all_reduce::<T>(world, Sum, |all| all.iter().sum())?;
    // A sum of 64 bits wraps before it is divided.
    let wrap = |sum: i128| match T::DTYPE {
        tenspan::DType::U64 => i128::from(sum as u64),
        _ => i128::from(sum as i64),
    };
    // On a shared GPU each check takes several time slices, and these differ in nothing that it sees.
    // SAFETY: all ranks make these calls, on equally many numbers.
    unsafe {
        world.unchecked(|| {
            check_all_reduce::<T>(world, Prod, |all| all.into_iter().fold(1, i128::wrapping_mul))?;
            check_all_reduce::<T>(world, Min, |all| all.into_iter().min().unwrap())?;
            check_all_reduce::<T>(world, Max, |all| all.into_iter().max().unwrap())?;
            check_all_reduce::<T>(world, Mean, |all| wrap(all.iter().sum()) / RANKS as i128)
        })
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_number_has_every_reduction() -> Result<()> {
    on_ranks(RANKS, |world| {
        macro_rules! check {
            ($variant:ident, $ty:ty, $accumulator:ty) => {
                check_number::<$ty>(&world)?;
            };
        }
        for_each_dtype!(Number => check);
        Ok(())
    })
}

type Grid = Tensor<i16, shape![3, 4]>;

fn grid(rank: usize) -> Grid {
    Tensor::from_fn(extents![3, 4], |[y, x]| (100 * rank + 10 * y + x) as i16).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn reductions_take_any_layout_and_write_no_gap() -> Result<()> {
    on_ranks(RANKS, |world| {
        let (gpu, rank) = (world.gpu(), world.rank());
        let total: Grid = (&grid(0) + &grid(1) + &grid(2)).eval()?;

        let mut x = gpu.upload(&grid(rank))?;
        world.all_reduce(x.view_mut().step_by(Last, -2)?, Sum)?;
        let mut expected = grid(rank);
        expected.view_mut().step_by(Last, -2)?.assign(total.view().step_by(Last, -2)?)?;
        assert_eq!(x.download()?, expected);

        let mut x = gpu.upload(&grid(rank))?;
        world.reduce(&mut x, Sum, 1)?;
        assert_eq!(x.download()?, if rank == 1 { total.clone() } else { grid(rank) });

        let part: DeviceTensor<i16, shape![4]> =
            world.reduce_scatter(&gpu.upload(&grid(rank))?, Sum)?;
        assert_eq!(values(&part), total.at(rank).to_vec());

        // More than NCCL's buffers hold, and in memory that the host shares.
        let line = |factor: usize| Vec::from_iter((0..3 << 19).map(|at| (at * factor) as u32));
        let mut long = gpu.copy_to::<Mapped, _>(&line(rank + 1))?;
        world.reduce((&mut long).device_mut(), Max, 0)?;
        assert!(long.host()?.as_slice() == line(if rank == 0 { RANKS } else { rank + 1 }));
        let part = world
            .reduce_scatter(gpu.upload(&line(1))?.view().try_reshape((RANKS, 1 << 19))?, Sum)?;
        assert!(values(&part) == line(RANKS)[rank << 19..][..1 << 19]);
        Ok(())
    })
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Rgb([u8; 3]);

fn picture(rank: usize) -> Tensor<Rgb, shape![3, 3]> {
    Tensor::from_fn(extents![3, 3], |[y, x]| Rgb([rank, y, x].map(|it| it as u8))).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn any_element_moves_in_any_layout() -> Result<()> {
    on_ranks(RANKS, |world| {
        let (gpu, rank) = (world.gpu(), world.rank());
        let own = gpu.upload(&picture(rank))?;
        let turned = |rank| picture(rank).view().transpose().to_vec();

        let mut x = gpu.upload_pitched(&picture(rank))?;
        world.broadcast(&mut x, 2)?;
        assert_eq!(x.download()?, picture(2));

        let all: DeviceTensor<Rgb, shape![_, 3, 3]> = world.all_gather(own.view().transpose())?;
        assert_eq!(values(&all), Vec::from_iter((0..RANKS).flat_map(turned)));
        assert_eq!(
            values(&world.all_gather(own.at(1).at(2))?),
            [0, 1, 2].map(|it| Rgb([it, 1, 2]))
        );
        let none = world.all_gather(&gpu.zeros::<f32, _>((0usize, 5usize))?)?;
        assert_eq!(none.shape(), (RANKS, 0, 5));

        let rows = (0..RANKS).flat_map(|peer| picture(peer).at(rank).to_vec());
        assert_eq!(values(&world.all_to_all(&own)?), Vec::from_iter(rows));

        let (next, previous) = ((rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
        let (mut passed, mut kept) = (gpu.zeros(own.shape())?, gpu.zeros(own.shape())?);
        let ring = world.group().send(&own, next).receive(passed.view_mut().transpose(), previous);
        ring.receive(&mut kept, rank).send(&own, rank).run()?;
        assert_eq!((values(&passed), kept.download()?), (turned(previous), picture(rank)));

        // So many that the signature takes several rounds, and one rank has no part in it.
        let mut line = gpu.upload(Vec::from_iter((0..30).map(|at| (at + 100 * rank) as u64)))?;
        let items = line.view_mut().axis_iter(Last);
        let group = items.fold(world.group(), |group, item| match rank {
            0 => group.send(item, 2),
            2 => group.receive(item, 0),
            _ => group,
        });
        group.run()?;
        assert!(values(&line).into_iter().eq((0..30).map(|at| at + 100 * (rank % 2) as u64)));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn threads_have_a_communicator_each() -> Result<()> {
    if ran_in_ranks(1, 1, &[]) {
        return Ok(());
    }
    let work = |value: u16| {
        let world = alone(&Gpu::open(0)?)?;
        let mut x = world.gpu().upload([value; 2])?;
        world.all_reduce(&mut x, Mean)?;
        Ok::<_, tenspan::Error>((world.all_to_all(&world.all_gather(&x)?)?, world))
    };
    for (value, thread) in [1, 2].map(|value| (value, std::thread::spawn(move || work(value)))) {
        assert_eq!(values(&thread.join().unwrap()?.0), [value; 2]);
    }
    Ok(())
}
