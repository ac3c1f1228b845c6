//! One operation with its addresses and constants, and the cache that makes a repeat cheap.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use foldhash::fast::FixedState;
use smallvec::SmallVec;
use tenspan::backend::{ByteStrides, Input, Lowering, Reduction, Region, Step, bytes_of};
use tenspan::{DType, Extents, Result, Scalar};

use super::plan::{Base, Code, Launch, PHASES, Placement, Plan, Task};
use super::program::{CONSTANT_ALIGN, Program, Token, Type};
use crate::driver::RawStream;
use crate::error::During;
use crate::kernel::{Function, Module};
use crate::storage::{Gpu, Handle, Queue, Use};
use crate::stream::lock;

/// The plans that a GPU keeps. Making one again takes microseconds, and no compiler.
const KEPT_PLANS: usize = 4096;

/// An operation that is being put together: first its program, then its target.
pub(super) struct Call {
    task: Task,
    addresses: SmallVec<[*const u8; 4]>,
    uses: SmallVec<[Use; 6]>,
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
        let (program, extents, operands) =
            (Program::default(), Extents::default(), SmallVec::new());
        Self {
            task: Task { program, reduction: None, output: Type::U64, extents, operands },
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
    pub fn push(&mut self, token: Token) {
        self.task.program.0.push(token);
    }

    /// Adds an operand's place, for an input or a counter.
    #[inline]
    pub fn operand(&mut self, address: *const u8, strides: ByteStrides) {
        self.task.operands.push(Placement { strides, phase: address.addr() % PHASES });
        self.addresses.push(address);
    }

    /// Notes that the program reads this allocation.
    #[inline]
    pub fn reads(&mut self, handle: Handle) {
        self.uses.push(Use::read(handle));
    }

    /// Pushes the elements of `region`, with other strides.
    #[inline]
    pub fn region(&mut self, region: &Region<Handle>, strides: ByteStrides) {
        let Region { address, dtype, handle, .. } = *region;
        self.input(Input { address, dtype, strides, handle });
    }

    pub fn scalar<T: Scalar>(&mut self, value: T) {
        self.constant(T::DTYPE, bytes_of(&value));
    }

    /// Makes the call a reduction along the axes on which its target has extent 1.
    pub fn reduce(&mut self, reduction: Reduction) {
        self.task.reduction = Some(reduction);
    }

    /// Runs the program over `extents`, whose product is from 1 to `isize::MAX`, into `target`.
    ///
    /// # Safety
    ///
    /// The allocations are alive, and borrowed as they are used. Each input is readable at every
    /// index, as is each address that the program loads. `target` has these extents or is reduced
    /// into, holds the result's type, and overlaps an input only at the same index.
    #[inline]
    pub unsafe fn run(
        &mut self,
        op: &'static str,
        extents: &Extents,
        target: &Region<Handle>,
    ) -> Result<()> {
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
    ) -> Result<()> {
        (self.task.extents, self.task.output) = (*extents, ty);
        self.operand(address, strides);
        self.uses.push(Use::write(handle));
        // SAFETY: the allocations are alive, and the queue stays in this call.
        let queue = unsafe { Queue::pick(op, &self.uses) }?;
        let ready = Ready::get(queue.gpu, &self.task)?;
        let scratch = (ready.scratch > 0).then(|| queue.scratch(op, ready.scratch)).transpose()?;
        self.uses.extend(scratch.as_ref().map(|scratch| Use::write(scratch.handle())));
        let scratch = scratch.as_ref().map_or(std::ptr::null(), |it| it.address().as_ptr());
        // An empty C++ struct is one byte long.
        self.constants.push(0);
        // SAFETY: the plan is this task's, so its launches touch only the operands' elements, the
        // aligned 16-byte words around them, and the scratch memory. `submit` orders them.
        unsafe {
            queue.submit(op, &self.uses, |stream| {
                ready.kernels.iter().try_for_each(|kernel| {
                    kernel.enqueue(op, stream, &self.addresses, scratch, &self.constants)
                })
            })
        }
    }
}

impl Lowering<Handle> for Call {
    #[inline]
    fn input(&mut self, input: Input<Handle>) {
        let (ty, skipped) = self.part(input.dtype);
        self.push(Token::Input(ty));
        self.operand(input.address.wrapping_add(skipped), input.strides);
        self.reads(input.handle);
    }

    fn counter(&mut self, steps: ByteStrides) {
        self.push(Token::Counter);
        self.operand(std::ptr::null(), steps);
    }

    fn constant(&mut self, dtype: DType, bytes: &[u8]) {
        let (ty, skipped) = self.part(dtype);
        self.push(Token::Constant(ty));
        self.constants.extend_from_slice(&bytes[skipped..][..ty.size()]);
        self.constants.resize(self.constants.len().next_multiple_of(CONSTANT_ALIGN), 0);
    }

    #[inline]
    fn step(&mut self, step: Step) {
        self.push(Token::Step(step));
    }
}

/// A launch with its compiled function.
pub(super) struct Kernel {
    launch: Launch,
    function: Function,
}

/// Hashing a kernel's short text here spares hashing all of its headers for the module cache.
#[derive(Default)]
struct Functions(Mutex<HashMap<Code, Function, FixedState>>);

impl Kernel {
    pub fn new(gpu: &Gpu, launch: Launch) -> Result<Self> {
        let functions = &gpu.cache::<Functions>().0;
        if let Some(&function) = lock(functions).get(&launch.code) {
            return Ok(Self { launch, function });
        }
        let function = Module::build(gpu, &launch.code.source(), &[])?.function("run")?;
        lock(functions).insert(launch.code.clone(), function);
        Ok(Self { launch, function })
    }

    /// # Safety
    ///
    /// The stream is from `submit` on this kernel's GPU. The addresses, the scratch memory and the
    /// constants are what the launch was planned for.
    #[inline]
    pub unsafe fn enqueue(
        &self,
        op: &'static str,
        stream: RawStream,
        addresses: &[*const u8],
        scratch: *const u8,
        constants: &[u8],
    ) -> Result<()> {
        let Launch { blocks: [x, y], threads, shared, header, records, pointers, .. } =
            &self.launch;
        let pointer = |&(base, offset): &(Base, isize)| match base {
            Base::Operand(index) => addresses[index].wrapping_offset(offset),
            Base::Scratch => scratch.wrapping_offset(offset),
            Base::Zero => std::ptr::without_provenance(offset as usize),
        };
        let pointers: SmallVec<[_; 8]> = pointers.iter().map(pointer).collect();
        let parameters =
            [header.as_ptr(), records.as_ptr(), pointers.as_ptr().cast(), constants.as_ptr()];
        let (grid, block) = ([*x, *y, 1], [*threads, 1, 1]);
        // SAFETY: the GPU keeps the module loaded, and these are the four parameters of every
        // template. The caller vouches for what they point to.
        unsafe {
            let parameters = parameters.map(<*const u8>::cast::<c_void>);
            self.function.launch_raw(stream, grid, block, *shared, &parameters).during(op)
        }
    }
}

/// A plan with its kernels compiled.
struct Ready {
    kernels: Vec<Kernel>,
    scratch: usize,
}

#[derive(Default)]
struct Plans(Mutex<HashMap<Task, Arc<Ready>, FixedState>>);

impl Ready {
    #[inline]
    fn get(gpu: &Gpu, task: &Task) -> Result<Arc<Self>> {
        let plans = &gpu.cache::<Plans>().0;
        if let Some(ready) = lock(plans).get(task) {
            return Ok(Arc::clone(ready));
        }
        let plan = Plan::new(task, gpu.properties().multiprocessors as usize);
        let kernels = plan.launches.into_iter().map(|launch| Kernel::new(gpu, launch));
        let ready =
            Arc::new(Self { kernels: kernels.collect::<Result<_>>()?, scratch: plan.scratch });
        let mut plans = lock(plans);
        if plans.len() >= KEPT_PLANS {
            plans.clear();
        }
        plans.insert(task.clone(), Arc::clone(&ready));
        Ok(ready)
    }
}
