//! Cuts a program into the jobs that a back end runs in one go.
//!
//! Folds over the same axes of the same rows are one job with whatever uses them. Any other fold
//! is computed first, into a scratch tensor.

use core::alloc::Layout as Block;

use super::{AxisMap, AxisSet, Id, Input, MAX_VALUES, Op, Program, Stage, Target, ValueSet};
use crate::layout::check::packed_size;
use crate::layout::{Geometry, Region};
use crate::memory::Contents;
use crate::{Error, Extents, Result, Space};

/// What kind of work a job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// There is no fold. The target has the job's extents.
    Map,
    /// The result is the only fold. The target has extent 1 on its axes.
    Reduce(AxisSet),
    /// Every fold combines these axes whole, which make up a row. The target has the job's extents,
    /// or 1 on all of these axes if the result is one value for each row.
    Rows(AxisSet),
}

/// One value of a program, to be written to a target.
///
/// The types agree, no extent is zero, and each live input can be read at every index. An input
/// overlaps the target only if it `is_target`, and then at the same index.
#[expect(clippy::manual_non_exhaustive, reason = "that would let the whole crate make one")]
pub struct Job<'a, H> {
    /// The operation, for errors.
    pub op: &'static str,
    /// The values.
    pub program: &'a Program<'a, H>,
    /// The one to write.
    pub root: Id,
    /// The root and all that it needs.
    pub live: ValueSet,
    /// The indices at which values are computed.
    pub extents: Extents,
    /// What kind of work it is.
    pub work: Work,
    /// Where the root goes.
    pub target: &'a Target<'a, H>,
    /// Only this module can vouch for the above.
    _checked: (),
}

impl<H> Job<'_, H> {
    /// The live inputs, with the values that read them.
    pub fn inputs(&self) -> impl Iterator<Item = (Id, &Input<H>)> {
        self.live.iter().filter_map(|id| Some((id, self.program.input(id)?)))
    }

    /// The bytes of a live value, if it is a constant.
    pub fn constant(&self, id: Id) -> Option<&[u8]> {
        let value = self.program.value(id);
        // SAFETY: a constant's payload is one element, which the expression behind a job keeps alive.
        (value.op == Op::Constant).then(|| unsafe {
            core::slice::from_raw_parts(value.address().cast(), value.dtype.size())
        })
    }

    /// When each value is computed, for rows along `axes`.
    pub fn stages(&self, axes: AxisSet) -> Stages {
        let moves = |input: &Input<H>| axes.iter().any(|axis| input.strides[axis] != 0);
        Stages::new(self.live.iter().map(|id| {
            let value = self.program.value(id);
            let is_fold = matches!(value.op, Op::Fold(_));
            (id.index(), value.args(), is_fold, self.program.input(id).is_some_and(moves))
        }))
    }
}

/// The order of work on a row that is crossed once for each round of folds.
pub struct Stages {
    /// For each value, the crossings that must be over before it can be computed.
    after: [u8; MAX_VALUES],
    /// The values that change along the row. Each other is computed once for the row.
    pub along: ValueSet,
}

impl Stages {
    /// From each value in order: its number, its arguments, whether it is a fold, and whether it is
    /// an input that moves along the row.
    pub fn new<'a>(values: impl Iterator<Item = (usize, &'a [Id], bool, bool)>) -> Self {
        let mut stages = Self { after: [0; MAX_VALUES], along: ValueSet::default() };
        for (at, args, is_fold, moves) in values {
            let latest = args.iter().map(|arg| stages.after[arg.index()]).max().unwrap_or(0);
            stages.after[at] = latest + u8::from(is_fold);
            if moves || !is_fold && args.iter().any(|&arg| stages.along.contains(arg)) {
                stages.along.insert(Id::new(at));
            }
        }
        stages
    }

    /// The crossings that must be over before `id` can be computed.
    pub fn after(&self, id: Id) -> usize {
        self.after[id.index()].into()
    }
}

/// The extents of the job in which `stage` is fused with a result of extents `frame`, if it can be.
///
/// A result with one value for each row must have no more rows than the stage, or each of its rows
/// would pay for a whole fold.
fn fused_extents(stage: &Stage, frame: Extents) -> Option<Extents> {
    let own = Extents::from_fn(frame.len(), |axis| stage.extents[axis]);
    let spans = stage.axes.iter().all(|axis| frame[axis] == own[axis]);
    (spans || frame == kept(stage, frame.len())).then_some(if spans { frame } else { own })
}

/// The extents of a stage's result.
fn kept(stage: &Stage, rank: usize) -> Extents {
    Extents::from_fn(rank, |axis| if stage.axes.contains(axis) { 1 } else { stage.extents[axis] })
}

/// The job that writes `root` to a target of extents `frame`, or else a fold that must come first.
fn schedule<H>(
    program: &Program<'_, H>,
    root: Id,
    frame: Extents,
) -> Result<(ValueSet, Extents, Work), Id> {
    let live = program.needs([root].into_iter().collect(), |_| true);
    let folds = || live.iter().filter_map(|id| Some((id, program.stage(id)?)));
    let Some((last, _)) = folds().last() else { return Ok((live, frame, Work::Map)) };
    let fusable = folds().filter_map(|(_, stage)| Some((stage, fused_extents(stage, frame)?)));
    let (main, extents) = fusable.last().ok_or(last)?;
    let is_apart = |stage: &Stage| {
        stage.axes != main.axes || main.axes.iter().any(|axis| stage.extents[axis] != extents[axis])
    };
    if let Some((apart, _)) = folds().filter(|(_, stage)| is_apart(stage)).last() {
        return Err(apart);
    }
    let is_plain = last == root && folds().count() == 1 && frame == kept(main, frame.len());
    Ok((live, extents, if is_plain { Work::Reduce(main.axes) } else { Work::Rows(main.axes) }))
}

/// Runs `root` as one job, or else gives a fold that must come first.
///
/// # Safety
///
/// As for [`run`].
unsafe fn attempt<M: Space>(
    op: &'static str,
    program: &Program<'_, M::Handle>,
    root: Id,
    target: Region<M::Handle>,
) -> Result<Option<Id>> {
    let (live, extents, work) = match schedule(program, root, target.extents) {
        Ok(job) => job,
        Err(first) => return Ok(Some(first)),
    };
    // SAFETY: the caller lends the target.
    let target = &unsafe { Target::new(target) };
    let job = Job { op, program, root, live, extents, work, target, _checked: () };
    // The first fold holds no other, so it is a plain reduction, which no back end declines.
    let first =
        || live.iter().find(|&id| program.stage(id).is_some()).expect("only rows are declined");
    Ok((!M::evaluate(&job)?).then(first))
}

/// Writes the value `root` to every element of `target`.
///
/// # Safety
///
/// The program is that of a live expression whose extents were checked and broadcast to `target`,
/// which holds its type, is not empty and can be written. An input overlaps the target only if it
/// `is_target`, and then at the same index.
pub unsafe fn run<M: Space>(
    op: &'static str,
    program: &mut Program<'_, M::Handle>,
    root: Id,
    target: Region<M::Handle>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let Some(mut fold) = (unsafe { attempt::<M>(op, program, root, target) })? else {
        return Ok(());
    };
    let (_buffer, scratch) = loop {
        let stage = program.stage(fold).expect("only a fold comes first");
        let (dtype, extents) = (program.value(fold).dtype, kept(stage, target.extents.len()));
        let element_size = dtype.size();
        let block = Block::from_size_align(packed_size(op, extents, element_size)?, dtype.align())
            .map_err(|_| Error::Overflow { op, shape: extents.into(), element_size })?;
        // SAFETY: the target is alive. The buffer is read only once the fold is written to it.
        let buffer = unsafe { M::allocate(op, Some(target.handle), block, Contents::Unset) }?;
        let (address, handle) = M::locate(&buffer);
        let strides = Geometry::row_major(extents, element_size as isize).strides;
        let scratch = Region { address: address.as_ptr(), dtype, extents, strides, handle };
        // SAFETY: the new memory has the fold's type and extents, and overlaps nothing.
        match unsafe { attempt::<M>(op, program, fold, scratch) }? {
            Some(earlier) => fold = earlier,
            None => break (buffer, scratch),
        }
    };
    program.replace(fold, Input::of(&scratch, &AxisMap::identity(scratch.extents.len()), false));
    // SAFETY: the program has the same values, and this frame keeps its new input alive.
    unsafe { run::<M>(op, program, root, target) }
}
