//! One operation with its addresses and constants.

use std::ops::Range;

use smallvec::SmallVec;
use tenspan::backend::{ByteStrides, Id, Input, Job, Op, Region, Twin, Work};
use tenspan::{DType, Extents, Result};

use super::formula::{CONSTANT_ALIGN, Formula, Step, Type};
use super::plan::{Kind, PHASES, Placement, Task};
use super::ready::Ready;
use crate::storage::{Handle, Queue, Use};

/// An operation that is being put together: first its formula, then its target.
pub(super) struct Call {
    task: Task,
    addresses: SmallVec<[*const u8; 4]>,
    uses: SmallVec<[Use; 8]>,
    constants: SmallVec<[u8; 64]>,
    /// The bytes of each array or struct that this call moves.
    window: Range<usize>,
}

impl Call {
    #[inline]
    pub fn new() -> Self {
        Self::windowed(0..0)
    }

    #[inline]
    pub fn windowed(window: Range<usize>) -> Self {
        let (formula, extents, operands) =
            (Formula::default(), Extents::default(), SmallVec::new());
        Self {
            task: Task { formula, kind: Kind::Map, output: Type::U64, extents, operands },
            addresses: SmallVec::new(),
            uses: SmallVec::new(),
            constants: SmallVec::new(),
            window,
        }
    }

    /// The type in which this call sees an element, and the bytes before that part of it.
    #[inline]
    pub fn part(&self, dtype: DType) -> (Type, usize) {
        match dtype {
            DType::Array(_) | DType::Struct(_) => {
                let (size, align) = (self.window.len(), dtype.align().min(CONSTANT_ALIGN));
                (Type::Bytes { size, align }, self.window.start)
            }
            scalar => (Type::Scalar(scalar), 0),
        }
    }

    #[inline]
    pub fn formula(&mut self) -> &mut Formula {
        &mut self.task.formula
    }

    /// Adds an operand's place, for an input, a counter or the output.
    #[inline]
    fn operand(&mut self, address: *const u8, strides: ByteStrides) {
        self.task.operands.push(Placement { strides, phase: address.addr() % PHASES });
        self.addresses.push(address);
    }

    /// Notes that the formula reads this allocation.
    #[inline]
    pub fn reads(&mut self, handle: Handle) {
        self.uses.push(Use::read(handle));
    }

    /// Adds the values of type `ty` at an address, with strides and a handle.
    #[inline]
    pub fn input(
        &mut self,
        ty: Type,
        (address, strides, handle): (*const u8, ByteStrides, Handle),
    ) -> Id {
        self.operand(address, strides);
        self.reads(handle);
        self.formula().push(Step::Input, ty, &[])
    }

    /// Adds the elements of `region`, with other strides.
    #[inline]
    pub fn region(&mut self, region: &Region<Handle>, strides: ByteStrides) -> Id {
        let (ty, skipped) = self.part(region.dtype);
        self.input(ty, (region.address.wrapping_add(skipped), strides, region.handle))
    }

    /// Adds the address that each index would have, as a `u64`.
    pub fn counter(&mut self, first: *const u8, steps: ByteStrides) -> Id {
        self.operand(first, steps);
        self.formula().push(Step::Counter, Type::U64, &[])
    }

    pub fn constant(&mut self, dtype: DType, bytes: &[u8]) -> Id {
        let (ty, skipped) = self.part(dtype);
        self.constants.extend_from_slice(&bytes[skipped..][..ty.size()]);
        self.constants.resize(self.constants.len().next_multiple_of(CONSTANT_ALIGN), 0);
        self.formula().push(Step::Constant, ty, &[])
    }

    pub fn cast(&mut self, value: Id, to: DType) -> Id {
        self.formula().push(Step::Cast, Type::Scalar(to), &[value])
    }

    /// Makes the call a reduction along the axes on which its target has extent 1.
    pub fn reduce(&mut self, twin: Twin) {
        self.task.kind = Kind::Reduce(twin);
    }

    /// Adds the live values of a job, and takes its kind.
    pub fn job(&mut self, job: &Job<'_, Handle>) {
        let mut numbers = SmallVec::<[Id; 32]>::from_elem(Id::FIRST, job.root.index() + 1);
        for id in job.live.iter() {
            let value = job.program.value(id);
            let args: SmallVec<[Id; 3]> =
                value.args().iter().map(|arg| numbers[arg.index()]).collect();
            let (ty, skipped) = self.part(value.dtype);
            let step = match value.op {
                Op::Input(at) => {
                    let Input { address, strides, handle, .. } =
                        job.program.inputs()[usize::from(at)];
                    numbers[id.index()] = match handle {
                        Some(handle) => {
                            self.input(ty, (address.wrapping_add(skipped), strides, handle))
                        }
                        None => self.counter(address, strides),
                    };
                    continue;
                }
                Op::Constant => {
                    numbers[id.index()] =
                        self.constant(value.dtype, job.constant(id).expect("it is one"));
                    continue;
                }
                Op::Fold(at) => {
                    let twin = job.program.stages()[usize::from(at)].twin;
                    match job.work {
                        Work::Rows(axes) => self.task.kind = Kind::Rows(axes),
                        Work::Map | Work::Reduce(_) => return self.reduce(twin),
                    }
                    Step::Fold(twin)
                }
                Op::Apply(function) => Step::Apply(function),
                Op::Cast => Step::Cast,
                Op::Select => Step::Select,
                Op::Philox { is_high } => Step::Philox { is_high },
                Op::Closure(_) => unreachable!("only the host takes a closure"),
            };
            numbers[id.index()] = self.formula().push(step, ty, &args);
        }
    }

    /// Runs the formula over `extents`, whose product is from 1 to `isize::MAX`, into `target`.
    /// False, with nothing written, for rows whose folds are better run one by one.
    ///
    /// # Safety
    ///
    /// The allocations are alive, and borrowed as they are used. Each input is readable at every
    /// index. `target` has these extents or is reduced
    /// into, holds the result's type, and overlaps an input only at the same index.
    #[inline]
    pub unsafe fn run(
        &mut self,
        op: &'static str,
        extents: &Extents,
        target: &Region<Handle>,
    ) -> Result<bool> {
        let (ty, skipped) = self.part(target.dtype);
        let mut strides = target.strides;
        for (stride, _) in strides.iter_mut().zip(&*target.extents).filter(|it| *it.1 == 1) {
            *stride = 0;
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.run_as(
                op,
                extents,
                ty,
                (target.address.wrapping_add(skipped), strides, target.handle),
            )
        }
    }

    /// As [`Self::run`], into values of type `ty` at an address, with strides and a handle.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`].
    pub unsafe fn run_as(
        &mut self,
        op: &'static str,
        extents: &Extents,
        ty: Type,
        (address, strides, handle): (*mut u8, ByteStrides, Handle),
    ) -> Result<bool> {
        (self.task.extents, self.task.output) = (*extents, ty);
        self.operand(address, strides);
        self.uses.push(Use::write(handle));
        // SAFETY: the allocations are alive, and the queue stays in this call.
        let queue = unsafe { Queue::pick(op, &self.uses) }?;
        let Some(ready) = Ready::get(queue.gpu, &self.task)? else { return Ok(false) };
        // An empty C++ struct is one byte long.
        self.constants.push(0);
        // SAFETY: the plan is this task's, and the caller vouches for the operands.
        unsafe { ready.launch(op, queue, &mut self.uses, &self.addresses, &self.constants) }?;
        Ok(true)
    }
}
