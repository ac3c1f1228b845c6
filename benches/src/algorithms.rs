//! The cases that are no formula, through the public API, in any memory space.

use fastrand::Rng;
use tenspan::prelude::*;
use tenspan::reduce::Sum;
use tenspan::shape::DynAxis;
use tenspan::{Machine, Margin, Order, Pad, Result, Scan};

use crate::formulas::{Full, RANK, view};
use crate::reference::algorithms::{Outputs, check};
use crate::{Algorithm, Case, Op, random_values};

type Vector<T, M> = Tensor<T, shape![_], M>;

/// A case's inputs, and room for its outputs.
pub struct Workload<'a, T: Number, M: Space> {
    case: &'a Case,
    algorithm: Algorithm,
    /// The whole input, as it is on the host.
    pub values: Vec<T>,
    rows: Vec<i64>,
    input: Vector<T, M>,
    indices: Vector<i64, M>,
    output: Vector<T, M>,
    sums: Vector<T::Accumulator, M>,
    positions: Vector<i64, M>,
}

impl<'a, T: Number, M: Space> Workload<'a, T, M> {
    /// # Panics
    ///
    /// If the case is a formula.
    pub fn new(on: &impl Machine<M>, case: &'a Case) -> Result<Self> {
        let Op::Run(algorithm) = case.op else { panic!("{} is a formula", case.name) };
        let (len, count) = (case.view_shape()[0], case.output_count());
        let limit = match algorithm {
            Algorithm::Take => Some(len),
            Algorithm::ScatterAdd(rows) => Some(rows),
            _ => None,
        };
        let (mut random, distinct) = (Rng::with_seed(1), case.distinct.unwrap_or(usize::MAX));
        let mut values = random_values::<T>(case.distribution(), case.input_count());
        let mut rows = Vec::new();
        if let Some(limit) = limit {
            rows.extend((0..len).map(|_| random.usize(..limit.min(distinct)) as i64));
        } else {
            (distinct..values.len()).for_each(|at| values[at] = values[random.usize(..distinct)]);
        }
        let room = |is_used: bool| (if is_used { count } else { 0 },);
        let is_sum = matches!(algorithm, Algorithm::Cumsum(_));
        let only_positions = matches!(algorithm, Algorithm::Argsort(_));
        Ok(Self {
            case,
            algorithm,
            input: on.upload(&values[..])?,
            indices: on.upload(&rows[..])?,
            output: on.zeros(room(!is_sum && !only_positions))?,
            sums: on.zeros(room(is_sum))?,
            positions: on.zeros(room(only_positions || matches!(algorithm, Algorithm::TopK(_))))?,
            values,
            rows,
        })
    }

    /// Runs the case once. Only `compress` allocates its result.
    pub fn run(&mut self) -> Result<()> {
        let Self { case, indices, output, sums, positions, .. } = self;
        let x = view(case, self.input.view())?;
        let padding = RANK - case.shape.len();
        let axis = |axis: usize| DynAxis::<RANK>::new(padding + axis);
        let extents = case.output_shape();
        let shape = Full::from(std::array::from_fn(|at| {
            at.checked_sub(padding).map_or(1, |at| extents[at])
        }));
        macro_rules! shaped {
            ($vector:ident) => {
                $vector.view_mut().try_reshape(shape)?
            };
        }
        match self.algorithm {
            Algorithm::Cumsum(at) => x.scan_into(Sum, axis(at)?, Scan::Inclusive, shaped!(sums)),
            Algorithm::Sort(at) => x.sort_into(axis(at)?, Order::Ascending, shaped!(output)),
            Algorithm::Argsort(at) => {
                x.argsort_into(axis(at)?, Order::Ascending, shaped!(positions))
            }
            Algorithm::TopK(_) => x.top_k_into(Last, shaped!(output), shaped!(positions)),
            Algorithm::Take => x.take_into(axis(0)?, &*indices, shaped!(output)),
            Algorithm::ScatterAdd(_) => {
                output.fill(T::zero())?;
                shaped!(output).scatter_add(axis(0)?, &*indices, x)
            }
            Algorithm::Compress => x.compress(x.greater(T::zero())).map(|chosen| *output = chosen),
            Algorithm::Pad(width) => {
                let margins = (Margin(Axis::<4>, width, width), Margin(Last, width, width));
                x.pad_into(margins, Pad::Reflect, shaped!(output))
            }
        }
    }

    /// The logical bytes of the last run's inputs and outputs.
    pub fn bytes(&self) -> usize {
        let viewed: usize = self.case.view_shape().iter().product();
        (viewed + self.output.len()) * size_of::<T>()
            + self.sums.len() * size_of::<T::Accumulator>()
            + (self.indices.len() + self.positions.len()) * size_of::<i64>()
    }

    /// Whether the last run's outputs are right.
    pub fn is_correct(&self) -> Result<bool> {
        let (values, sums) = (self.output.to_host()?.into_vec(), self.sums.to_host()?.into_vec());
        let outputs = Outputs {
            values: &|at| values[at].cast(),
            len: values.len(),
            sums: &|at| sums[at].cast(),
            positions: &self.positions.to_host()?.into_vec(),
        };
        let input = &self.values;
        Ok(check(self.case, self.algorithm, (&|at| input[at].cast(), &self.rows), &outputs))
    }
}
