//! Runs an expression whose type is erased, through its program.

use super::{Frame, fits};
use crate::layout::Region;
use crate::ops::node::{Census, Handle, Lowered, Lowering, Node};
use crate::program::{
    self, AxisMap, Input, MAX_FOLDS, MAX_INPUTS, MAX_VALUES, Op, Room, Source, Target, Unwritten,
    Written,
};
use crate::{Element, Error, Extents, Result, Shape, Space, Tensor};

/// A tree, or a reduction of one, as an object.
pub trait Expression<H> {
    fn census(&self) -> &'static Census;
    /// As [`Node::lower`], into an empty program.
    fn lower<'a>(&'a self, axes: &AxisMap, to: &mut Lowering<'a, '_, H>) -> Lowered;
}

impl<N: Node<Memory: Space>> Expression<Handle<N>> for N {
    fn census(&self) -> &'static Census {
        const { &N::CENSUS }
    }

    fn lower<'a>(&'a self, axes: &AxisMap, to: &mut Lowering<'a, '_, Handle<N>>) -> Lowered {
        to.tree(self, axes)
    }
}

/// The program of an expression whose extents agree.
pub struct Checked<'a, 'p, H> {
    lowering: Lowering<'a, 'p, H>,
    value: Lowered,
    /// The rank that its inputs' strides are for.
    rank: usize,
}

impl<'a, H: Copy> Checked<'a, '_, H> {
    pub fn extents(&self) -> &Extents {
        &self.value.extents
    }

    pub fn dtype(&self) -> crate::DType {
        self.lowering.program.value(self.value.id).dtype
    }

    /// The first tensor that it reads.
    pub fn first(&self) -> Option<Source<'a, H>> {
        self.lowering.first
    }

    /// The elements that are its values, if it only rearranges a tensor.
    pub fn view(&self) -> Option<Region<H>> {
        let program = &self.lowering.program;
        let Op::Input(at) = program.value(self.value.id).op else { return None };
        let Input { address, dtype, strides, handle, .. } = program.inputs()[usize::from(at)];
        let (address, extents) = (address.cast_mut(), self.value.extents);
        Some(Region { address, dtype, extents, strides, handle: handle? })
    }

    /// Writes the values to a target of the program's rank. Missing axes and `units` stretch.
    #[inline(never)]
    fn write<'t, M: Space<Handle = H>>(
        &mut self,
        op: &'static str,
        units: u8,
        target: Target<'t, H>,
    ) -> Result<Written<'t>> {
        let program = &mut self.lowering.program;
        assert!(
            target.dtype == program.value(self.value.id).dtype && target.extents.len() == self.rank
        );
        fits(op, self.value.extents, units, target.extents)?;
        let is_other = |input: &Input<H>| {
            let own = AxisMap::identity(self.rank).spread(&target.extents, &target.strides);
            (input.address, input.dtype.size(), input.strides)
                != (target.address, target.dtype.size(), own)
        };
        if program.inputs().iter().any(|input| input.is_target && is_other(input)) {
            return Err(Error::OtherDestination { op });
        }
        // SAFETY: the expression is borrowed, and its type and extents were checked. An input is a
        // shared view, which a target excludes, or was just found to be the target.
        unsafe {
            if target.count() != 0 && target.dtype.size() != 0 {
                program::run::<M>(op, program, self.value.id, *target)?;
            }
            Ok(target.written())
        }
    }

    /// Writes the values to a target with the extents that `frame` gives them.
    pub fn write_same<'t, M: Space<Handle = H>>(
        &mut self,
        frame: Frame,
        target: Target<'t, H>,
    ) -> Result<Written<'t>> {
        frame.expect(&self.value.extents, &target.extents)?;
        self.write::<M>(frame.op, 0, target.with_unit_axes(self.value.extents))
    }
}

type Then<'a, 'f, H> = &'f mut dyn FnMut(&mut Checked<'a, '_, H>) -> Result<()>;

/// Out of line, so that a small expression does not take the stack of a large one.
#[inline(never)]
fn in_room<'a, H: Copy, const INPUTS: usize, const VALUES: usize, const FOLDS: usize>(
    expression: &'a dyn Expression<H>,
    rank: usize,
    then: Then<'a, '_, H>,
) -> Result<()> {
    // As a constant, it is not copied in a debug build.
    let mut room = const { Room::<H, INPUTS, VALUES, FOLDS>::new() };
    let mut lowering = Lowering::new(room.program());
    let value = expression.lower(&AxisMap::identity(rank), &mut lowering);
    match lowering.fault.take() {
        Some(fault) => Err(fault),
        None => then(&mut Checked { lowering, value, rank }),
    }
}

/// Gives `then` the program of an expression, for a result of this rank.
#[inline]
pub fn checked<'a, H: Copy, R>(
    expression: &'a dyn Expression<H>,
    rank: usize,
    then: impl FnOnce(&mut Checked<'a, '_, H>) -> Result<R>,
) -> Result<R> {
    // A reduction at the root adds up to one input and two folds, and each fold may become an input.
    const FOLDS: usize = MAX_FOLDS + 2;
    let (mut then, mut result) = (Some(then), None);
    let then: Then<'a, '_, H> = &mut |checked| {
        result = Some(then.take().expect("it is called once")(checked)?);
        Ok(())
    };
    match *expression.census() {
        Census { inputs: ..=8, values: ..=48, folds: ..=8, .. } => {
            in_room::<H, 16, 48, 8>(expression, rank, then)
        }
        Census { inputs: ..=16, values: ..=128, folds: ..=8, .. } => {
            in_room::<H, 24, 128, 8>(expression, rank, then)
        }
        _ => in_room::<H, { MAX_INPUTS + 1 + FOLDS }, MAX_VALUES, FOLDS>(expression, rank, then),
    }?;
    Ok(result.expect("it was called"))
}

/// Runs into a new tensor beside the first input.
#[inline(never)]
pub fn to_new<T: Element, S: Shape, M: Space>(
    frame: Frame,
    expression: &dyn Expression<M::Handle>,
) -> Result<Tensor<T, S, M>> {
    checked(expression, frame.rank, |program| {
        let extents = frame.result(program.extents());
        Unwritten::tensor(frame.op, program.first(), &extents, |target| {
            program.write_same::<M>(frame, target)
        })
    })
}

/// Runs into one value.
#[inline(never)]
pub fn to_value<T: Element, M: Space>(
    frame: Frame,
    expression: &dyn Expression<M::Handle>,
) -> Result<T> {
    checked(expression, frame.rank, |program| {
        Unwritten::value::<T, M>(frame.op, program.first(), |target| {
            program.write_same::<M>(frame, target)
        })
    })
}

/// Runs into a target of the same extents.
#[inline(never)]
pub fn to_same<'t, M: Space>(
    frame: Frame,
    expression: &dyn Expression<M::Handle>,
    target: Target<'t, M::Handle>,
) -> Result<Written<'t>> {
    checked(expression, frame.rank, |program| program.write_same::<M>(frame, target))
}

/// Runs into a target along which the missing axes and those in `units` stretch.
#[inline(never)]
pub fn to_stretched<'t, M: Space>(
    op: &'static str,
    expression: &dyn Expression<M::Handle>,
    units: u8,
    target: Target<'t, M::Handle>,
) -> Result<Written<'t>> {
    checked(expression, target.extents.len(), |program| program.write::<M>(op, units, target))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Expr, Last, View};

    #[test]
    fn a_view_is_never_read_through_the_address_of_a_shorter_one() {
        let values = [1, 2, 3, 4, 5];
        let inputs = |len: usize| {
            let [start, all] = [&values[..len], &values].map(View::from);
            let node = (start.over(Last).sum() + all.over(Last).sum()).into_node();
            checked(&node, 1, |it| Ok(it.lowering.program.inputs().len())).unwrap()
        };
        assert_eq!([0, 2, 5].map(inputs), [2, 2, 1]);
    }
}
