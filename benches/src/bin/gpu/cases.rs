//! A case file, through the public API with run-time extents.

use std::any::Any;
use std::collections::hash_map::{Entry, HashMap};

use anyhow::{Context, Result, ensure};
use tenspan::{DType, reduce};
use tenspan_benches::algorithms::Workload;
use tenspan_benches::formulas::{self, Input, Output, view};
use tenspan_benches::{
    Case, Distribution, Op, Row, check, median, random_values, summary, with_dtype, with_float,
};
use tenspan_cuda::prelude::*;

/// The bytes in the plain copy.
const COPY_BYTES: usize = 1 << 30;
const RUNS: usize = 5;
/// The calls that are queued in each run.
const CALLS: usize = 10;
/// The elements on each side of an output that must stay as they are.
const GUARD: usize = 256;

/// The median time of `work` on the GPU, after a warm-up. Unless it is `timed`, it runs once.
fn time(gpu: &Gpu, timed: bool, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    if !timed {
        return Ok(0.0);
    }
    let mut events = vec![gpu.stream().record()?];
    for _ in 0..RUNS {
        (0..CALLS).try_for_each(|_| work())?;
        events.push(gpu.stream().record()?);
    }
    gpu.stream().synchronize()?;
    let seconds = |[start, end]: &[tenspan_cuda::Event; 2]| Ok(end.since(start)?.as_secs_f64());
    Ok(median(events.array_windows().map(seconds).collect::<Result<_>>()?) / CALLS as f64)
}

/// Random values on the host and on the GPU. Each case of that type and distribution reads the
/// first of them.
struct Values<T: Element> {
    host: Vec<T>,
    device: DeviceTensor<T, shape![_]>,
}

impl<T: Scalar> Values<T> {
    fn random(gpu: &Gpu, cases: &[Case], distribution: Distribution) -> Result<Box<dyn Any>> {
        let reads = |case: &&Case| (case.dtype, case.distribution()) == (T::DTYPE, distribution);
        let count = cases.iter().filter(reads).map(Case::input_count).max();
        // The GPU refuses an impossible size with an error, so it is asked first.
        let mut device = gpu.zeros((count.unwrap_or(0),))?;
        let host = random_values::<T>(distribution, device.len());
        device.copy_from(&host)?;
        Ok(Box::new(Self { host, device }))
    }
}

type Work<'a, T, U> = &'a dyn Fn(Input<T, Device>, Output<U, Device>) -> tenspan::Result<()>;

struct Measured {
    seconds: f64,
    bytes: usize,
    correct: bool,
}

/// Runs the cases of a file.
struct Runner<'a> {
    gpu: &'a Gpu,
    cases: &'a [Case],
    /// Without this, each case runs once and takes no time.
    timed: bool,
    inputs: HashMap<(DType, Distribution), Box<dyn Any>>,
}

impl Runner<'_> {
    /// The time of `work`, and whether it gave the right result and left the guards alone.
    fn measure<T: Scalar, U: Scalar>(&mut self, case: &Case, work: Work<T, U>) -> Result<Measured> {
        let (gpu, timed, distribution) = (self.gpu, self.timed, case.distribution());
        let values = match self.inputs.entry((T::DTYPE, distribution)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Values::<T>::random(gpu, self.cases, distribution)?)
            }
        };
        let Values::<T> { host, device } = values.downcast_ref().expect("it is kept by type");
        let place = GUARD..GUARD + case.output_count();
        let (mut output, poison) = (gpu.zeros((place.end + GUARD,))?, 77u8.cast());
        output.fill(poison)?;
        let once = || Ok(work(device.view(), output.view_mut().slice(Last, place.clone())?)?);
        let seconds = time(gpu, timed, once)?;
        let output = output.download()?.into_vec();
        let intact = output[..GUARD].iter().chain(&output[place.end..]).all(|&it| it == poison);
        let correct = intact && check(case, &host[..case.input_count()], &output[place]);
        Ok(Measured { seconds, bytes: case.bytes(), correct })
    }

    fn algorithm<T: Number>(&self, case: &Case) -> Result<Measured> {
        let mut workload = Workload::<T, Device>::new(self.gpu, case)?;
        let seconds = time(self.gpu, self.timed, || Ok(workload.run()?))?;
        Ok(Measured { seconds, bytes: workload.bytes(), correct: workload.is_correct()? })
    }

    fn map<T: Scalar, U: Scalar>(&mut self, case: &Case) -> Result<Measured> {
        self.measure::<T, U>(case, &|input, output| {
            let x = view(case, input)?;
            let mut out = output.try_reshape(x.shape())?;
            match case.op {
                Op::Normalise(_) => out.assign(((x.cast::<f32>() - 114.0) * 0.017).cast::<U>()),
                _ => out.assign(x.cast::<U>()),
            }
        })
    }

    fn run(&mut self, case: &Case) -> Result<Measured> {
        macro_rules! reduce {
            ($T:ty, $reducer:expr, $axis:expr) => {
                self.measure::<$T, _>(case, &|x, out| {
                    formulas::reduce($reducer, $axis, case, x, out)
                })
            };
        }
        match case.op {
            Op::Copy => with_dtype!(case.dtype, T => self.measure::<T, T>(case, &|input, output| {
                let x = view(case, input)?;
                output.try_reshape(x.shape())?.assign(x)
            })),
            Op::Cast(to) | Op::Normalise(to) => {
                with_dtype!(case.dtype, T => with_dtype!(to, U => self.map::<T, U>(case)))
            }
            Op::Sum(axis) => with_dtype!(case.dtype, T => reduce!(T, reduce::Sum, axis)),
            Op::Max(axis) => with_dtype!(case.dtype, T => reduce!(T, reduce::Max, axis)),
            Op::Var(axis) => with_float!(case.dtype, T => reduce!(T, reduce::Var, axis)),
            Op::Run(_) => with_dtype!(case.dtype, T => self.algorithm::<T>(case)),
            Op::Apply(formula) => with_float!(case.dtype, T => {
                self.measure::<T, T>(case, &|x, out| formulas::apply(formula, case, x, out))
            }),
        }
    }
}

/// Bytes read plus bytes written, each second, in the driver's own copy.
fn copy_bandwidth(gpu: &Gpu) -> Result<f64> {
    let mut from = gpu.zeros::<u64, _>((COPY_BYTES / 8,))?;
    let mut to = gpu.zeros(from.shape())?;
    from.assign(Device::arange::<u64, _>(to.shape()) * 0x9e37_79b9_7f4a_7c15)?;
    Ok(2.0 * COPY_BYTES as f64 / time(gpu, true, || Ok(to.copy_from(&from)?))?)
}

/// The time of each case, and whether its result is right.
fn results<'a>(
    gpu: &'a Gpu,
    cases: &'a [Case],
    timed: bool,
) -> impl Iterator<Item = Result<Measured>> {
    let mut runner = Runner { gpu, cases, timed, inputs: HashMap::new() };
    cases.iter().map(move |case| runner.run(case).with_context(|| format!("in {:?}", case.name)))
}

pub fn run(gpu: &Gpu, cases: &[Case], json: bool) -> Result<()> {
    let (bandwidth, mut rows) = (copy_bandwidth(gpu)?, vec![]);
    eprintln!("{}, copy {:.0} GB/s", gpu.name(), bandwidth / 1e9);
    for (case, result) in cases.iter().zip(results(gpu, cases, true)) {
        let Measured { seconds, bytes, correct } = result?;
        let share = bytes as f64 / seconds / bandwidth;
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
        ensure!(result?.correct, "the result of {:?} is wrong", case.name);
    }
    println!("{} cases are right, with their guards intact", cases.len());
    Ok(())
}
