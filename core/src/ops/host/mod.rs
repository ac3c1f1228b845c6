//! The host's loops.

use super::lower::{AxisMap, Input, Lowering, MAX_INPUTS, Node};
use super::space::{Reducer, Reduction, Space};
use crate::element::{Arithmetic, BinaryOp, Integer, Number, Scalar};
use crate::layout::{ByteStrides, Region};
use crate::shape::{Extents, MAX_RANK};
use crate::{Error, Host, Result};

#[derive(Default)]
struct Inputs {
    count: usize,
    /// A counter has no address.
    inputs: [(Option<*const u8>, ByteStrides); MAX_INPUTS],
}

impl Lowering<()> for Inputs {
    fn input(&mut self, input: Input<()>) {
        self.inputs[self.count] = (Some(input.address), input.strides);
        self.count += 1;
    }

    fn counter(&mut self, steps: ByteStrides) {
        self.inputs[self.count] = (None, steps);
        self.count += 1;
    }
}

impl Inputs {
    unsafe fn get<N: Node>(&self, node: &N, index: &[usize]) -> N::Element {
        let counters = self.inputs.map(|(_, strides)| offset(index, &strides) as i64);
        let runs: [_; MAX_INPUTS] = core::array::from_fn(|at| match self.inputs[at].0 {
            Some(address) => address.wrapping_offset(counters[at] as isize),
            None => core::ptr::from_ref(&counters[at]).cast(),
        });
        // SAFETY: each pointer leads to one value of its input.
        unsafe { node.get(&runs[..self.count], 0) }
    }
}

fn offset(index: &[usize], strides: &[isize]) -> isize {
    index.iter().zip(strides).map(|(&index, &stride)| index as isize * stride).sum()
}

fn for_each(extents: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut index = [0; MAX_RANK];
    for _ in 0..extents.iter().product() {
        visit(&index[..extents.len()]);
        for axis in (0..extents.len()).rev() {
            index[axis] = (index[axis] + 1) % extents[axis];
            if index[axis] != 0 {
                break;
            }
        }
    }
}

// SAFETY: each method writes the target's element at every index, and nothing else.
unsafe impl Space for Host {
    const IS_HOST: bool = true;

    unsafe fn assign<N: Node<Memory = Self>>(
        _: &'static str,
        target: &Region<()>,
        node: &N,
    ) -> Result<()> {
        let mut inputs = Inputs::default();
        node.lower(&AxisMap::identity(target.extents.len()), &mut inputs);
        // SAFETY: the index lies in the target, to which the node broadcasts.
        for_each(&target.extents, |index| unsafe {
            let to = target.address.offset(offset(index, &target.strides));
            to.cast::<N::Element>().write(inputs.get(node, index));
        });
        Ok(())
    }

    unsafe fn copy(_: &'static str, target: &Region<()>, source: &Region<()>) -> Result<()> {
        // SAFETY: the index lies in both regions, which do not overlap.
        for_each(&target.extents, |index| unsafe {
            let from = source.address.offset(offset(index, &source.strides));
            let to = target.address.offset(offset(index, &target.strides));
            to.copy_from_nonoverlapping(from, target.dtype.size());
        });
        Ok(())
    }

    unsafe fn reduce<N: Node<Memory = Self, Element: Scalar>, R: Reducer<N::Element>>(
        _: &'static str,
        target: &Region<()>,
        extents: &Extents,
        node: &N,
    ) -> Result<()> {
        let mut inputs = Inputs::default();
        node.lower(&AxisMap::identity(extents.len()), &mut inputs);
        let reduced = Extents::from_fn(extents.len(), |axis| match target.extents[axis] {
            1 => extents[axis],
            _ => 1,
        });
        for_each(&target.extents, |outer| {
            let (mut sum, mut wide) = (R::Output::default(), 0f64);
            let (mut best, mut at) = (None::<(N::Element, i64)>, 0);
            for_each(&reduced, |inner| {
                let index = Extents::from_fn(outer.len(), |axis| outer[axis] + inner[axis]);
                // SAFETY: the index lies in the node's extents.
                let value = unsafe { inputs.get(node, &index) };
                let wins = |best: N::Element| match R::KIND {
                    _ if best.partial_cmp(&best).is_none() => false,
                    Reduction::Max | Reduction::ArgMax | Reduction::Any => {
                        value.partial_cmp(&best).is_none_or(|order| order.is_gt())
                    }
                    _ => value.partial_cmp(&best).is_none_or(|order| order.is_lt()),
                };
                if R::KIND == Reduction::Sum {
                    sum = sum.binary(BinaryOp::Add, value.cast());
                }
                wide += value.cast::<f64>();
                if best.is_none_or(|(best, _)| wins(best)) {
                    best = Some((value, at));
                }
                at += 1;
            });
            let integer = 0.5.cast::<R::Output>().cast::<f64>() == 0.0;
            let result = match (R::KIND, best) {
                (Reduction::Sum, _) if integer => sum,
                (Reduction::Sum, _) => wide.cast(),
                (Reduction::Mean, _) => (wide / at as f64).cast(),
                (Reduction::ArgMin | Reduction::ArgMax, Some((_, at))) => at.cast(),
                (_, Some((best, _))) => best.cast(),
                (kind, None) => u8::from(kind == Reduction::All).cast(),
            };
            // SAFETY: the index lies in the target, which holds `R::Output`.
            unsafe {
                let to = target.address.offset(offset(outer, &target.strides));
                to.cast::<R::Output>().write(result);
            }
        });
        Ok(())
    }

    unsafe fn read(op: &'static str, target: &Region<()>, source: &Region<()>) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { Self::copy(op, target, source) }
    }

    unsafe fn matmul<T: Number>(
        _: &'static str,
        target: &Region<()>,
        left: &Region<()>,
        right: &Region<()>,
    ) -> Result<()> {
        // SAFETY: the indices lie in the regions.
        for_each(&target.extents, |index| unsafe {
            let sum = (0..left.extents[2]).fold(T::Accumulator::default(), |sum, k| {
                let a: T::Accumulator = (*at::<T>(left, &[index[0], index[1], k])).cast();
                let b = (*at::<T>(right, &[index[0], k, index[2]])).cast();
                sum.binary(BinaryOp::Add, a.binary(BinaryOp::Mul, b))
            });
            at::<T>(target, index).write(sum.cast());
        });
        Ok(())
    }

    unsafe fn gather<I: Integer>(
        op: &'static str,
        target: &Region<()>,
        source: &Region<()>,
        indices: &Region<()>,
    ) -> Result<()> {
        // SAFETY: `row` is below the number of indices.
        let index = |row| unsafe { *at::<I>(indices, &[row]) }.to_i128().unwrap_or(-1);
        let rows = 0..source.extents[0] as i128;
        if let Some(index) = (0..indices.extents[0]).map(index).find(|at| !rows.contains(at)) {
            return Err(Error::Index { op, index, axis: 0, shape: source.extents });
        }
        // SAFETY: every index is checked.
        for_each(&target.extents, |to| unsafe {
            let mut from = Extents::from_fn(to.len(), |axis| to[axis]);
            from[0] = index(to[0]) as usize;
            at::<u8>(target, to).copy_from_nonoverlapping(at(source, &from), target.dtype.size());
        });
        Ok(())
    }

    unsafe fn max_runs<T: Scalar, I: Integer>(
        _: &'static str,
        target: &mut dyn FnMut(usize) -> Result<Region<()>>,
        values: &Region<()>,
        ids: &Region<()>,
    ) -> Result<()> {
        // SAFETY: `row` is below the number of ids.
        let starts = |row| row == 0 || unsafe { *at::<I>(ids, &[row]) != *at(ids, &[row - 1]) };
        let target = target((0..ids.extents[0]).filter(|&row| starts(row)).count())?;
        let mut run = 0;
        // SAFETY: the target has a row for each run, which the run's first row initialises.
        for_each(&values.extents, |from| unsafe {
            run += usize::from(starts(from[0]) && from[1..].iter().all(|&at| at == 0));
            let mut to = Extents::from_fn(from.len(), |axis| from[axis]);
            to[0] = run - 1;
            let (to, value) = (at::<T>(&target, &to), *at::<T>(values, from));
            to.write(if starts(from[0]) { value } else { (*to).binary(BinaryOp::Max, value) });
        });
        Ok(())
    }
}

fn at<T>(region: &Region<()>, index: &[usize]) -> *mut T {
    region.address.wrapping_offset(offset(index, &region.strides)).cast()
}
