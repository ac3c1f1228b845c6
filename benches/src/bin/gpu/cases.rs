//! A case file, through the public API with run-time extents.

use std::any::Any;
use std::collections::hash_map::{Entry, HashMap};

use anyhow::{Context, Result, ensure};
use tenspan::shape::{DynAxis, Permutation};
use tenspan::{DType, Reducer, reduce};
use tenspan_benches::{Case, Op, Row, check, median, random_values, summary, with_dtype};
use tenspan_cuda::prelude::*;

/// The bytes in the plain copy.
const COPY_BYTES: usize = 1 << 30;
const RUNS: usize = 5;
/// The calls that are queued in each run.
const CALLS: usize = 10;
/// The elements on each side of an output that must stay as they are.
const GUARD: usize = 256;

/// Every case has this rank, with extents of 1 in front.
const RANK: usize = 6;
type Full = shape![_, _, _, _, _, _];
type Input<'a, T> = DeviceView<'a, T, Full, Strided>;
type Output<'a, U> = DeviceViewMut<'a, U, shape![_]>;

/// The median time of `work` on the GPU, after a warm-up.
fn time(gpu: &Gpu, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    let mut events = vec![gpu.stream().record()?];
    for _ in 0..RUNS {
        (0..CALLS).try_for_each(|_| work())?;
        events.push(gpu.stream().record()?);
    }
    gpu.stream().synchronize()?;
    let seconds = |[start, end]: &[tenspan_cuda::Event; 2]| Ok(end.since(start)?.as_secs_f64());
    Ok(median(events.array_windows().map(seconds).collect::<Result<_>>()?) / CALLS as f64)
}

/// Random values on the host and on the GPU. Each case of that type reads the first of them.
struct Values<T: Element> {
    host: Vec<T>,
    device: DeviceTensor<T, shape![_]>,
    /// Without this, each case runs once and takes no time.
    timed: bool,
}

impl<T: Scalar> Values<T> {
    fn random(gpu: &Gpu, cases: &[Case], timed: bool) -> Result<Box<dyn Any>> {
        let counts = cases.iter().filter(|case| case.dtype == T::DTYPE).map(Case::input_count);
        // The GPU refuses an impossible size with an error, so it is asked first.
        let mut device = gpu.zeros((counts.max().unwrap_or(0),))?;
        let host = random_values::<T>(device.len());
        device.copy_from(&host)?;
        Ok(Box::new(Self { host, device, timed }))
    }

    fn view(&self, case: &Case) -> Result<Input<'_, T>> {
        let padding = RANK - case.shape.len();
        let extent = |axis: usize| axis.checked_sub(padding).map_or(1, |axis| case.shape[axis]);
        let whole = self.device.view().slice(Last, ..case.input_count())?;
        let mut view = whole.try_reshape(Full::from(std::array::from_fn(extent)))?.into_strided();
        for (axis, slice) in case.slice.iter().enumerate() {
            let axis = DynAxis::<RANK>::new(padding + axis)?;
            view = view.slice(axis, slice.range())?.step_by(axis, slice.step)?.into_strided();
        }
        let order =
            |axis: usize| axis.checked_sub(padding).map_or(axis, |at| padding + case.permute[at]);
        Ok(view.permute(Permutation::<RANK>::new(std::array::from_fn(order))?).into_strided())
    }

    /// The time of `work`, and whether it gave the right result and left the guards alone.
    fn measure<U: Scalar>(
        &self,
        gpu: &Gpu,
        case: &Case,
        work: &dyn Fn(Input<'_, T>, Output<'_, U>) -> Result<()>,
    ) -> Result<(f64, bool)> {
        let (input, place) = (self.view(case)?, GUARD..GUARD + case.output_count());
        let (mut output, poison) = (gpu.zeros((place.end + GUARD,))?, 77u8.cast());
        output.fill(poison)?;
        let mut once = || work(input, output.view_mut().slice(Last, place.clone())?);
        let seconds = if self.timed { time(gpu, once)? } else { once().map(|()| 0.0)? };
        let output = output.download()?.into_vec();
        let intact = output[..GUARD].iter().chain(&output[place.end..]).all(|&it| it == poison);
        Ok((seconds, intact && check(case, &self.host[..case.input_count()], &output[place])))
    }

    fn reduce<R: Reducer<T>>(
        &self,
        gpu: &Gpu,
        case: &Case,
        reducer: R,
        axis: Option<usize>,
    ) -> Result<(f64, bool)> {
        self.measure(gpu, case, &|x, out| {
            let Some(axis) = axis.map(|axis| RANK - case.shape.len() + axis) else {
                return Ok(x.reduce_into(reducer, .., out.try_reshape(())?)?);
            };
            let kept = std::array::from_fn(|at| x.extents()[at + usize::from(at >= axis)]);
            let out = out.try_reshape(<shape![_, _, _, _, _]>::from(kept))?;
            Ok(x.reduce_into(reducer, DynAxis::<RANK>::new(axis)?, out)?)
        })
    }
}

fn measure<T: Number>(gpu: &Gpu, case: &Case, values: &Values<T>) -> Result<(f64, bool)> {
    match case.op {
        Op::Copy => {
            values.measure(gpu, case, &|x, out| Ok(out.try_reshape(x.shape())?.assign(x)?))
        }
        Op::Cast(to) => with_dtype!(to, U => values.measure(gpu, case, &|x, out| {
            Ok(out.try_reshape(x.shape())?.assign(x.cast::<U>())?)
        })),
        Op::Normalise(to) => with_dtype!(to, U => values.measure(gpu, case, &|x, out| {
            Ok(out.try_reshape(x.shape())?.assign(((x.cast::<f32>() - 114.0) * 0.017).cast::<U>())?)
        })),
        Op::Sum(axis) => values.reduce(gpu, case, reduce::Sum, axis),
        Op::Max(axis) => values.reduce(gpu, case, reduce::Max, axis),
    }
}

/// Bytes read plus bytes written, each second, in the driver's own copy.
fn copy_bandwidth(gpu: &Gpu) -> Result<f64> {
    let mut from = gpu.zeros::<u64, _>((COPY_BYTES / 8,))?;
    let mut to = gpu.zeros(from.shape())?;
    from.assign(Device::arange::<u64, _>(to.shape()) * 0x9e37_79b9_7f4a_7c15)?;
    Ok(2.0 * COPY_BYTES as f64 / time(gpu, || Ok(to.copy_from(&from)?))?)
}

/// The time of each case, and whether its result is right.
fn results(gpu: &Gpu, cases: &[Case], timed: bool) -> impl Iterator<Item = Result<(f64, bool)>> {
    let mut inputs = HashMap::<DType, Box<dyn Any>>::new();
    let mut result = move |case: &Case| {
        with_dtype!(case.dtype, T => {
            let values = match inputs.entry(T::DTYPE) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(Values::<T>::random(gpu, cases, timed)?),
            };
            measure::<T>(gpu, case, values.downcast_ref().expect("it is kept by type"))
        })
    };
    cases.iter().map(move |case| result(case).with_context(|| format!("in {:?}", case.name)))
}

pub fn run(gpu: &Gpu, cases: &[Case], json: bool) -> Result<()> {
    let (bandwidth, mut rows) = (copy_bandwidth(gpu)?, vec![]);
    eprintln!("{}, copy {:.0} GB/s", gpu.name(), bandwidth / 1e9);
    for (case, result) in cases.iter().zip(results(gpu, cases, true)) {
        let (seconds, correct) = result?;
        let share = case.bytes() as f64 / seconds / bandwidth;
        let row = Row { name: case.name.clone(), seconds, share, correct, ..Row::default() };
        row.print(json);
        rows.push(row);
    }
    if !json && !rows.is_empty() {
        let shares = rows.iter().map(|row| row.share).collect();
        println!("{}, median {:.2}", summary(&rows), median(shares));
    }
    ensure!(rows.iter().all(|row| row.correct), "a result is wrong");
    Ok(())
}

/// Runs each case once, which suits a sanitizer.
pub fn verify(gpu: &Gpu, cases: &[Case]) -> Result<()> {
    for (case, result) in cases.iter().zip(results(gpu, cases, false)) {
        ensure!(result?.1, "the result of {:?} is wrong", case.name);
    }
    println!("{} cases are right, with their guards intact", cases.len());
    Ok(())
}
