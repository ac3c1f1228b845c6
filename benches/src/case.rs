//! Case files: one JSON object a line.

use std::num::NonZero;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tenspan::{DType, Extents};

use crate::Distribution;

/// What the norms add to a row's variance or mean square.
pub const EPSILON: f64 = 1e-5;
/// A weight or a bias starts at a multiple of this many elements, as a tensor of its own would.
const PARAMETER_ALIGN: usize = 256;
/// The most rows of a scatter, and the widest margin.
const LARGE: usize = 1 << 30;

/// What a case does with its viewed input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Copies it.
    Copy,
    /// Converts it to this type.
    Cast(DType),
    /// Computes `(x as f32 - 114) * 0.017` and converts that to this type.
    Normalise(DType),
    /// Sums along one axis, or all, into the accumulator type.
    Sum(Option<usize>),
    /// Takes the maximum along one axis, or all.
    Max(Option<usize>),
    /// Takes the variance of floats along one axis, or all, into the accumulator type. It divides
    /// by the count.
    Var(Option<usize>),
    /// Computes a formula of floats, whose result has their type and shape.
    Apply(Formula),
    /// Scans, sorts or indexes.
    Run(Algorithm),
}

/// An operation that is no formula. Indices are uniform, and they and positions are `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// The inclusive running sum along this axis, in the accumulator type.
    Cumsum(usize),
    /// Sorts along this axis, in ascending order.
    Sort(usize),
    /// The positions of that sort, which is stable.
    Argsort(usize),
    /// So many greatest values along the last axis, and their positions.
    TopK(usize),
    /// As many random rows as there are.
    Take,
    /// Adds each row to a random one of so many zeroed rows.
    ScatterAdd(usize),
    /// The values above 0.
    Compress,
    /// Reflects so many elements on both sides of the last two axes.
    Pad(usize),
}

/// A formula that is computed in the accumulator type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The softmax along this axis.
    Softmax(usize),
    /// Gives the last axis a mean of 0 and a variance of 1, then applies a weight and a bias.
    LayerNorm,
    /// Gives the last axis a mean square of 1, then applies a weight.
    RmsNorm,
    /// The exact form, with `erf`.
    Gelu,
}

/// A resolved slice of one axis: the indices `first + i * step` for `i` in `0..len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "explained above")]
pub struct Slice {
    pub first: usize,
    pub len: usize,
    pub step: isize,
}

impl Slice {
    /// Resolves `[start:stop:step]` as Python does.
    fn resolve([start, stop, step]: [Option<i64>; 3], extent: usize) -> Result<Self> {
        let (step, extent) = (i128::from(step.unwrap_or(1)), extent as i128);
        ensure!(step != 0, "a slice's step is 0");
        let (low, high) = if step > 0 { (0, extent) } else { (-1, extent - 1) };
        let bound = |value: i64| {
            let value = i128::from(value);
            (if value < 0 { value + extent } else { value }).clamp(low, high)
        };
        let first = start.map_or(if step > 0 { low } else { high }, bound);
        let stop = stop.map_or(if step > 0 { high } else { low }, bound);
        let len = ((stop - first + step - step.signum()) / step).max(0);
        ensure!(len > 0, "a slice selects nothing");
        let step = if len == 1 { 1 } else { step as isize };
        Ok(Self { first: first as usize, len: len as usize, step })
    }

    /// The smallest range that holds the indices.
    pub fn range(self) -> Range<usize> {
        let last = self.first.wrapping_add_signed((self.len - 1) as isize * self.step);
        self.first.min(last)..self.first.max(last) + 1
    }
}

/// One checked line of a case file. No extent is zero.
#[derive(Clone, Debug)]
pub struct Case {
    /// A label.
    pub name: String,
    /// The input's element type.
    pub dtype: DType,
    /// The row-major input, of rank 1 to 6.
    pub shape: Vec<usize>,
    /// One for each axis, applied first.
    pub slice: Vec<Slice>,
    /// Applied second: the view's axis `i` is the input's axis `permute[i]`.
    pub permute: Vec<usize>,
    /// What is done with the view.
    pub op: Op,
    /// The most different indices of an algorithm, or values if it has no indices.
    pub distinct: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    name: String,
    dtype: String,
    shape: Vec<usize>,
    slice: Option<Vec<[Option<i64>; 3]>>,
    permute: Option<Vec<i64>>,
    op: String,
    to: Option<String>,
    axis: Option<i64>,
    k: Option<usize>,
    rows: Option<usize>,
    width: Option<usize>,
    distinct: Option<NonZero<usize>>,
}

fn dtype(name: &str) -> Result<DType> {
    [DType::U8, DType::F16, DType::BF16, DType::F32, DType::F64]
        .into_iter()
        .find(|dtype| dtype.to_string() == name)
        .with_context(|| format!("the type {name:?} is not u8, f16, bf16, f32 or f64"))
}

/// Counts a negative axis from the end, as NumPy does.
fn axis(axis: i64, rank: usize) -> Result<usize> {
    let signed = rank as i64;
    ensure!((-signed..signed).contains(&axis), "axis {axis} is out of range for rank {rank}");
    Ok(axis.rem_euclid(signed) as usize)
}

impl Case {
    /// Parses and checks one line.
    pub fn parse(line: &str) -> Result<Self> {
        let line: Line = serde_json::from_str(line)?;
        let (rank, shape) = (line.shape.len(), line.shape);
        ensure!((1..=6).contains(&rank), "shape {shape:?} is not of rank 1 to 6");
        let count = Extents::new(&shape).and_then(|extents| extents.count());
        ensure!(count != Some(0), "shape {shape:?} is empty");
        ensure!(count.is_some_and(|n| n <= isize::MAX as usize / 32), "shape {shape:?} overflows");

        let slice = line.slice.unwrap_or_default();
        ensure!(slice.len() <= rank, "{} slices for shape {shape:?}", slice.len());
        let slice: Vec<_> = (0..rank)
            .map(|at| Slice::resolve(slice.get(at).copied().unwrap_or_default(), shape[at]))
            .collect::<Result<_>>()?;
        let permute: Vec<_> = match line.permute {
            Some(order) => order.iter().map(|&at| axis(at, rank)).collect::<Result<_>>()?,
            None => (0..rank).collect(),
        };
        ensure!(
            permute.len() == rank && (0..rank).all(|at| permute.contains(&at)),
            "{permute:?} is no permutation of {rank} axes"
        );
        let along = line.axis.map(|at| axis(at, rank)).transpose()?;
        let to = || dtype(line.to.as_deref().context("the key `to` is missing")?);
        let one_axis = || along.context("the key `axis` is missing");
        let number = |key: &str, value: Option<usize>, allowed: std::ops::RangeInclusive<usize>| {
            let value = value.with_context(|| format!("the key `{key}` is missing"))?;
            ensure!(allowed.contains(&value), "`{key}` is {value}, and not in {allowed:?}");
            Ok(value)
        };
        let op = match line.op.as_str() {
            "copy" => Op::Copy,
            "cast" => Op::Cast(to()?),
            "normalise" => Op::Normalise(to()?),
            "sum" => Op::Sum(along),
            "max" => Op::Max(along),
            "var" => Op::Var(along),
            "softmax" => Op::Apply(Formula::Softmax(one_axis()?)),
            "layer_norm" | "rms_norm" if along.is_some_and(|axis| axis != rank - 1) => {
                bail!("{} works on the last axis", line.op)
            }
            "layer_norm" => Op::Apply(Formula::LayerNorm),
            "rms_norm" => Op::Apply(Formula::RmsNorm),
            "gelu" => Op::Apply(Formula::Gelu),
            "cumsum" => Op::Run(Algorithm::Cumsum(one_axis()?)),
            "sort" => Op::Run(Algorithm::Sort(one_axis()?)),
            "argsort" => Op::Run(Algorithm::Argsort(one_axis()?)),
            "top_k" => {
                Op::Run(Algorithm::TopK(number("k", line.k, 1..=slice[permute[rank - 1]].len)?))
            }
            "take" => Op::Run(Algorithm::Take),
            "scatter_add" => Op::Run(Algorithm::ScatterAdd(number("rows", line.rows, 1..=LARGE)?)),
            "compress" => Op::Run(Algorithm::Compress),
            "pad" if rank < 2 => bail!("pad works on two axes"),
            "pad" => Op::Run(Algorithm::Pad(number("width", line.width, 0..=LARGE)?)),
            other => bail!("there is no op {other:?}"),
        };
        let dtype = dtype(&line.dtype)?;
        let needs_floats = matches!(op, Op::Var(_) | Op::Apply(_));
        ensure!(dtype.is_float() || !needs_floats, "{} needs floats, not {dtype}", line.op);
        Ok(Self {
            name: line.name,
            dtype,
            shape,
            slice,
            permute,
            op,
            distinct: line.distinct.map(NonZero::get),
        })
    }

    /// How the input's values are drawn.
    pub fn distribution(&self) -> Distribution {
        match self.op {
            Op::Var(_) | Op::Apply(_) | Op::Run(_) if self.dtype.is_float() => Distribution::Normal,
            _ => Distribution::Uniform,
        }
    }

    /// The number of elements in the whole input: the tensor, and after it any weight and bias.
    pub fn input_count(&self) -> usize {
        match self.parameters() {
            0 => self.shape.iter().product(),
            count => self.parameter(count - 1).end,
        }
    }

    fn parameters(&self) -> usize {
        match self.op {
            Op::Apply(Formula::LayerNorm) => 2,
            Op::Apply(Formula::RmsNorm) => 1,
            _ => 0,
        }
    }

    /// Where a norm's weight, number 0, or its bias, number 1, lies in the whole input.
    pub fn parameter(&self, number: usize) -> Range<usize> {
        let len = self.slice[self.permute[self.shape.len() - 1]].len;
        let room = |count: usize| count.next_multiple_of(PARAMETER_ALIGN);
        let start = room(self.shape.iter().product()) + number * room(len);
        start..start + len
    }

    /// The shape of the input once sliced and permuted.
    pub fn view_shape(&self) -> Vec<usize> {
        self.permute.iter().map(|&axis| self.slice[axis].len).collect()
    }

    /// The view's strides, in elements.
    pub fn view_strides(&self) -> Vec<isize> {
        self.permute
            .iter()
            .map(|&axis| self.packed(axis) as isize * self.slice[axis].step)
            .collect()
    }

    /// Where the view's first element lies in the input, in elements.
    pub fn view_offset(&self) -> usize {
        self.slice.iter().enumerate().map(|(axis, slice)| slice.first * self.packed(axis)).sum()
    }

    fn packed(&self, axis: usize) -> usize {
        self.shape[axis + 1..].iter().product()
    }

    /// The shape of the row-major output, without the reduced axes.
    pub fn output_shape(&self) -> Vec<usize> {
        let mut shape = self.view_shape();
        match self.op {
            Op::Sum(axis) | Op::Max(axis) | Op::Var(axis) => match axis {
                Some(axis) => drop(shape.remove(axis)),
                None => shape.clear(),
            },
            Op::Run(Algorithm::TopK(k)) => shape[self.shape.len() - 1] = k,
            Op::Run(Algorithm::ScatterAdd(rows)) => shape[0] = rows,
            Op::Run(Algorithm::Pad(width)) => {
                shape.iter_mut().rev().take(2).for_each(|it| *it += 2 * width)
            }
            Op::Copy | Op::Cast(_) | Op::Normalise(_) | Op::Apply(_) | Op::Run(_) => {}
        }
        shape
    }

    /// The number of elements in the output.
    pub fn output_count(&self) -> usize {
        self.output_shape().iter().product()
    }

    /// The output's element type.
    pub fn output_dtype(&self) -> DType {
        match self.op {
            Op::Cast(to) | Op::Normalise(to) => to,
            Op::Sum(_) | Op::Var(_) => self.accumulator(),
            Op::Copy | Op::Max(_) | Op::Apply(_) | Op::Run(_) => self.dtype,
        }
    }

    /// The type in which the input is summed.
    pub fn accumulator(&self) -> DType {
        self.dtype.scalar().expect("a case has a scalar type").accumulator
    }

    /// The logical bytes of the viewed input, of any weight and bias, and of the output.
    pub fn bytes(&self) -> usize {
        let parameters = self.parameters() * self.parameter(0).len();
        (self.view_shape().iter().product::<usize>() + parameters) * self.dtype.size()
            + self.output_count() * self.output_dtype().size()
    }
}

/// Reads a whole case file. An error names its line.
pub fn read_cases(path: &Path) -> Result<Vec<Case>> {
    let name = path.display();
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let lines = lines.filter(|(line, _)| !line.trim().is_empty());
    lines.map(|(line, at)| Case::parse(line).with_context(|| format!("{name}:{at}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_resolve_as_in_python() {
        let resolve = |spec| Slice::resolve(spec, 10).map(|it| (it.first, it.len, it.step)).ok();
        assert_eq!(resolve([Some(1), Some(-2), Some(1)]), Some((1, 7, 1)));
        assert_eq!(resolve([None, None, Some(-1)]), Some((9, 10, -1)));
        assert_eq!(resolve([Some(99), Some(2), Some(-3)]), Some((9, 3, -3)));
        assert_eq!(resolve([Some(-99), Some(99), Some(4)]), Some((0, 3, 4)));
        assert_eq!(resolve([Some(5), Some(5), Some(2)]), None);
        assert_eq!(resolve([None, None, Some(0)]), None);
    }

    #[test]
    fn a_case_knows_its_view_and_output() {
        let line = r#"{"name": "a", "dtype": "f16", "shape": [4, 6], "op": "sum", "axis": -1,
            "slice": [[1, null, 1], [null, null, -2]], "permute": [1, 0]}"#;
        let case = Case::parse(line).unwrap();
        assert_eq!((case.view_offset(), case.view_strides()), (11, vec![-2, 6]));
        assert_eq!((case.output_shape(), case.output_dtype()), (vec![3], DType::F32));
        assert_eq!(case.bytes(), 9 * 2 + 3 * 4);
    }

    #[test]
    fn a_norm_counts_its_weight_and_bias() {
        let line = r#"{"name": "a", "dtype": "f16", "shape": [100, 3], "op": "layer_norm"}"#;
        let case = Case::parse(line).unwrap();
        assert_eq!((case.parameter(0), case.parameter(1)), (512..515, 768..771));
        assert_eq!((case.input_count(), case.bytes()), (771, (300 + 6 + 300) * 2));
    }

    #[test]
    fn bad_lines_are_explained() {
        for (rest, message) in [
            (r#""shape": [2, 2], "op": "copy", "permute": [0, 0]"#, "no permutation"),
            (r#""shape": [2], "op": "sum", "axis": 1"#, "out of range"),
            (r#""shape": [2], "op": "cast""#, "`to` is missing"),
            (r#""shape": [2], "op": "softmax""#, "`axis` is missing"),
            (r#""shape": [2, 2], "op": "rms_norm", "axis": 0"#, "on the last axis"),
            (r#""shape": [2], "op": "top_k", "k": 3"#, "`k` is 3, and not in 1..=2"),
            (r#""shape": [2], "op": "shuffle""#, "there is no op"),
            (r#""shape": [2], "op": "gelu""#, "gelu needs floats, not u8"),
            (r#""shape": [4294967296, 4294967296], "op": "copy""#, "overflows"),
        ] {
            let error = Case::parse(&format!(r#"{{"name": "a", "dtype": "u8", {rest}}}"#));
            assert!(error.unwrap_err().to_string().contains(message), "{rest}");
        }
    }
}
