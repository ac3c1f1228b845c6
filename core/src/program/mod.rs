//! What a back end reads: an expression as numbered values, each of which is computed once.
//!
//! A value is a function of the result's index. An input is read there, and a fold at an index
//! combines its argument at every index that differs only on the fold's axes.

mod algorithm;
mod axes;
mod buffers;
mod job;
mod serial;
mod set;

use core::mem::MaybeUninit;

pub use algorithm::{Algorithm, Border, Bounds, HostLoop, Lookup, Request};
pub(crate) use algorithm::{Routine, on_host, same_off_axis};
pub use axes::{AxisMap, AxisSet};
pub use buffers::{Source, Target};
pub(crate) use buffers::{Unwritten, Written};
pub(crate) use job::run;
pub use job::{Job, Stages, Work};
pub use serial::Serial;
pub use set::ValueSet;

use crate::host::{Folder, Loop};
use crate::layout::{ByteStrides, Region};
use crate::ops::map::Function;
use crate::{DType, MAX_RANK};

/// The most tensors and ranges in one expression, counted each time that they occur.
pub const MAX_INPUTS: usize = 64;
/// The most inputs, constants and operations in one expression, counted in the same way.
pub const MAX_VALUES: usize = 512;
/// The most lazy reductions in one expression, counted in the same way.
pub const MAX_FOLDS: usize = 64;

/// The number of a value. Its arguments have lower ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u16);

impl Id {
    /// Also stands for an argument that a value does not have.
    pub const FIRST: Self = Self(0);

    /// The value with this number, which is below [`MAX_VALUES`].
    #[inline]
    pub fn new(index: usize) -> Self {
        Self(index as u16)
    }

    /// The number, which is below [`MAX_VALUES`].
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// How a value comes about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// The element of the program's input with this number.
    Input(u8),
    /// The same everywhere. A plan may depend on its type, and not on its bytes.
    Constant,
    /// A function of one or two arguments of one type.
    Apply(Function),
    /// One scalar argument, converted to the value's type.
    Cast,
    /// A mask, the value where it is true, and the value where it is false, of any element type.
    Select,
    /// One half of the random bits for a position and a key, which are `u64`.
    Philox {
        /// Which half.
        is_high: bool,
    },
    /// A user's closure of so many arguments, which only the host runs.
    Closure(u8),
    /// One argument, combined by the program's stage with this number.
    Fold(u8),
}

/// What a value holds beside its arguments.
#[derive(Clone, Copy, Debug)]
pub enum Payload {
    /// Nothing.
    None,
    /// A number that the library chose as part of a formula, in its first bytes.
    Literal([u8; 8]),
    /// A user's constant or closure, which the expression keeps alive.
    Borrowed(*const (), Serial),
}

impl Payload {
    fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Literal(a), Self::Literal(b)) => a == b,
            (Self::Borrowed(_, a), Self::Borrowed(_, b)) => a == b && a != Serial::NONE,
            _ => false,
        }
    }
}

/// One step of a program.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// How it comes about.
    pub op: Op,
    /// Its type.
    pub dtype: DType,
    pub(crate) args: [Id; 3],
    pub(crate) payload: Payload,
    /// Computes a run of it on the host, given the payload.
    pub(crate) host: Option<Loop>,
}

impl Value {
    pub(crate) const fn new(op: Op, dtype: DType, args: [Id; 3]) -> Self {
        Self { op, dtype, args, payload: Payload::None, host: None }
    }

    /// The values that it is computed from.
    #[inline]
    pub fn args(&self) -> &[Id] {
        &self.args[..match self.op {
            Op::Input(_) | Op::Constant => 0,
            Op::Cast | Op::Fold(_) => 1,
            Op::Apply(function) => function.row().arguments,
            Op::Closure(count) => count.into(),
            Op::Philox { .. } => 2,
            Op::Select => 3,
        }]
    }

    /// The bytes of a constant, or where a closure is.
    #[inline]
    pub(crate) fn address(&self) -> *const () {
        match &self.payload {
            Payload::None => core::ptr::dangling::<u8>().cast(),
            Payload::Literal(bytes) => bytes.as_ptr().cast(),
            Payload::Borrowed(address, _) => *address,
        }
    }
}

/// A tensor or a counter that a program reads, with its strides along the result's axes.
#[derive(Clone, Copy, Debug)]
pub struct Input<H> {
    /// The element at index zero.
    pub address: *const u8,
    /// The element type.
    pub dtype: DType,
    /// Zero on the axes that the tensor lacks or is stretched along.
    pub strides: ByteStrides,
    /// The bytes that it spans around `address`. An address is good only for its own view's, so a
    /// longer view that starts at the same place is another input.
    pub(crate) span: [isize; 2],
    /// `None` for a counter, which is no memory: its value is the `u64` that would be its address.
    pub handle: Option<H>,
    /// Whether it is the destination of an `update`.
    pub is_target: bool,
}

impl<H: Copy> Input<H> {
    /// A read of `region`, whose axes lie among the result's as `axes` says.
    pub(crate) fn of(region: &Region<H>, axes: &AxisMap, is_target: bool) -> Self {
        let (Region { address, dtype, handle, .. }, span) = (*region, region.span());
        let (strides, span) =
            (axes.spread(&region.extents, &region.strides), [span.start, span.end]);
        Self { address, dtype, strides, span, handle: Some(handle), is_target }
    }
}

/// A fold with its types erased. Its name and the types of its values tell it from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Twin {
    /// The template in `folds.cuh`, which takes the type of the items and that of the result.
    pub name: &'static str,
    /// The size of its `Total`.
    pub total_bytes: usize,
    /// Whether it needs each item's position. Such a fold is only ever a program's sole one.
    pub locates: bool,
}

/// A reduction inside a program.
#[derive(Clone, Copy)]
pub struct Stage {
    /// What it computes.
    pub twin: Twin,
    /// The axes that it combines. It is longer than 1 on each.
    pub axes: AxisSet,
    /// The extents of its argument along the result's axes, none of them zero.
    pub extents: [usize; MAX_RANK],
    pub(crate) host: Option<&'static Folder>,
}

/// A list in borrowed memory.
struct List<'a, T>(&'a mut [MaybeUninit<T>], usize);

impl<T> List<'_, T> {
    #[inline]
    fn items(&self) -> &[T] {
        // SAFETY: `intern` has written that many.
        unsafe { self.0[..self.1].assume_init_ref() }
    }

    /// The number of the last item that `is_same`, or else of `item`, which is added.
    #[inline]
    fn intern(&mut self, item: T, is_same: impl Fn(&T) -> bool) -> usize {
        self.items().iter().rposition(is_same).unwrap_or_else(|| {
            self.0[self.1].write(item);
            self.1 += 1;
            self.1 - 1
        })
    }
}

/// Memory for a program. Each fold may become one more input.
pub(crate) struct Room<H, const INPUTS: usize, const VALUES: usize, const FOLDS: usize> {
    inputs: [MaybeUninit<Input<H>>; INPUTS],
    values: [MaybeUninit<Value>; VALUES],
    stages: [MaybeUninit<Stage>; FOLDS],
}

impl<H, const INPUTS: usize, const VALUES: usize, const FOLDS: usize>
    Room<H, INPUTS, VALUES, FOLDS>
{
    #[inline(always)]
    pub const fn new() -> Self {
        Self {
            inputs: [const { MaybeUninit::uninit() }; INPUTS],
            values: [const { MaybeUninit::uninit() }; VALUES],
            stages: [const { MaybeUninit::uninit() }; FOLDS],
        }
    }

    #[inline(always)]
    pub fn program(&mut self) -> Program<'_, H> {
        Program {
            inputs: List(&mut self.inputs, 0),
            values: List(&mut self.values, 0),
            stages: List(&mut self.stages, 0),
            fused: None,
            repeats: false,
        }
    }
}

/// The most inputs that a [`Fused`] loop reads.
pub(crate) const FUSED_INPUTS: usize = 16;

/// One host loop for all of a value that has no fold, compiled from the expression's type.
#[derive(Clone, Copy)]
pub(crate) struct Fused {
    pub value: Id,
    pub node: *const (),
    pub run: Loop,
    /// The input behind each of the loop's runs.
    pub reads: [u8; FUSED_INPUTS],
}

/// The values of an expression. One that occurs several times stands here once.
pub struct Program<'a, H> {
    inputs: List<'a, Input<H>>,
    values: List<'a, Value>,
    stages: List<'a, Stage>,
    pub(crate) fused: Option<Fused>,
    /// Whether a computed value occurred twice, which the fused loop would compute twice.
    pub(crate) repeats: bool,
}

impl<H> Program<'_, H> {
    /// The value with this number.
    #[inline]
    pub fn value(&self, id: Id) -> &Value {
        &self.values.items()[id.index()]
    }

    /// What `Op::Input` names.
    #[inline]
    pub fn inputs(&self) -> &[Input<H>] {
        self.inputs.items()
    }

    /// What `Op::Fold` names.
    #[inline]
    pub fn stages(&self) -> &[Stage] {
        self.stages.items()
    }

    /// The input that a value reads, if it is one.
    #[inline]
    pub fn input(&self, id: Id) -> Option<&Input<H>> {
        let Op::Input(at) = self.value(id).op else { return None };
        Some(&self.inputs()[usize::from(at)])
    }

    /// The stage of a value, if it is a fold.
    #[inline]
    pub fn stage(&self, id: Id) -> Option<&Stage> {
        let Op::Fold(at) = self.value(id).op else { return None };
        Some(&self.stages()[usize::from(at)])
    }

    /// The values that `roots` need, with `roots`, as far as `enters` lets the search go.
    #[inline]
    pub fn needs(&self, mut roots: ValueSet, enters: impl Fn(Id) -> bool) -> ValueSet {
        for id in (0..self.values.1 as u16).rev().map(Id) {
            if roots.contains(id) && enters(id) {
                self.value(id).args().iter().for_each(|&arg| _ = roots.insert(arg));
            }
        }
        roots
    }

    /// The number of `value`, which is added unless it is there already.
    pub(crate) fn push(&mut self, value: Value) -> Id {
        let count = self.values.1;
        let at = self.values.intern(value, |old| {
            (old.op, old.args) == (value.op, value.args)
                && old.payload.is_same(value.payload)
                && old.dtype == value.dtype
        });
        self.repeats |= at < count && !value.args().is_empty();
        Id(at as u16)
    }

    /// The number of `input` among the inputs.
    pub(crate) fn add_input(&mut self, input: Input<H>) -> u8
    where
        H: Copy,
    {
        let facts =
            |it: &Input<H>| (it.strides, it.span, it.dtype, it.is_target, it.handle.is_some());
        self.inputs.intern(input, |old| old.address == input.address && facts(old) == facts(&input))
            as u8
    }

    /// The number of `stage` among the stages.
    pub(crate) fn add_stage(&mut self, stage: Stage, types: [DType; 2]) -> u8 {
        // The host's loops are for one pair of types, so a stage is shared only within one.
        let (program, facts) = (&*self, |it: &Stage| (it.twin, it.axes, it.extents));
        let known = program.values.items().iter().find_map(|value| {
            let Op::Fold(at) = value.op else { return None };
            let same_types = [program.value(value.args[0]).dtype, value.dtype] == types;
            (same_types && facts(&program.stages()[usize::from(at)]) == facts(&stage)).then_some(at)
        });
        known.unwrap_or_else(|| self.stages.intern(stage, |_| false) as u8)
    }

    /// Makes the value `id` a read of `input`, which holds what it would compute.
    fn replace(&mut self, id: Id, input: Input<H>)
    where
        H: Copy,
    {
        let value = Value::new(Op::Input(self.add_input(input)), input.dtype, [Id(0); 3]);
        self.values.0[id.index()].write(value);
    }
}
