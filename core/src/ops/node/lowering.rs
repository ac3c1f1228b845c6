//! Builds the program of a tree. All that is long here is compiled once, not for each expression.

use super::axes::{permuted, stretched};
use super::values::join;
use super::{Node, Step1, Step2};
use crate::element::bytes_of;
use crate::host::{self, Loop};
use crate::layout::Geometry;
use crate::layout::check::packed_size;
use crate::ops::map::{Call, Convert, Kind};
use crate::ops::reduce::{Fold, Rows, kept};
use crate::program::{
    AxisMap, FUSED_INPUTS, Fused, Id, Input, Op, Payload, Program, Serial, Source, Stage, Value,
};
use crate::{DType, Element, Error, Extents, MAX_RANK, Result, Scalar};

/// A node's value in a program, and the node's own extents.
#[derive(Clone, Copy)]
pub struct Lowered {
    pub id: Id,
    pub extents: Extents,
}

impl Lowered {
    pub(super) fn permuted(&self, order: &Extents) -> Self {
        Self { id: self.id, extents: permuted(&self.extents, order) }
    }
}

/// A program that is being built from a tree, which is borrowed for `'a`.
///
/// After a fault in the extents the ranks are still right, so the walk goes on to its end.
pub struct Lowering<'a, 'p, H> {
    pub(in crate::ops) program: Program<'p, H>,
    /// The first fault.
    pub(in crate::ops) fault: Option<Error>,
    /// The first tensor, beside which a result is made.
    pub(in crate::ops) first: Option<Source<'a, H>>,
    /// The input behind each of the first leaves, and their number.
    reads: ([u8; FUSED_INPUTS], usize),
}

const NO: Id = Id::FIRST;

impl<'a, 'p, H: Copy> Lowering<'a, 'p, H> {
    pub(in crate::ops) fn new(program: Program<'p, H>) -> Self {
        Self { program, fault: None, first: None, reads: ([0; FUSED_INPUTS], 0) }
    }

    /// Notes the first fault, and goes on with `rank` extents of zero.
    pub(in crate::ops) fn check(&mut self, extents: Result<Extents>, rank: usize) -> Extents {
        extents.unwrap_or_else(|error| {
            self.fault.get_or_insert(error);
            Extents::from_fn(rank, |_| 0)
        })
    }

    fn input(&mut self, input: Input<H>) -> Id {
        let at = self.program.add_input(input);
        if let Some(read) = self.reads.0.get_mut(self.reads.1) {
            *read = at;
        }
        self.reads.1 += 1;
        self.program.push(Value::new(Op::Input(at), input.dtype, [NO; 3]))
    }

    #[inline(never)]
    pub(super) fn tensor(
        &mut self,
        source: &Source<'a, H>,
        is_target: bool,
        axes: &AxisMap,
    ) -> Lowered {
        self.first.get_or_insert(*source);
        Lowered { id: self.input(Input::of(source, axes, is_target)), extents: source.extents }
    }

    /// The row-major position of each index of `extents`.
    #[inline(never)]
    pub(in crate::ops) fn counter(&mut self, extents: &Extents, axes: &AxisMap) -> Lowered {
        let counted = packed_size("arange", *extents, 1).map(|_| *extents);
        let extents = self.check(counted, extents.len());
        let strides = axes.spread(&extents, &Geometry::row_major(extents, 1).strides);
        let (address, dtype, span) = (core::ptr::null(), DType::U64, [0; 2]);
        let id =
            self.input(Input { address, dtype, strides, span, handle: None, is_target: false });
        Lowered { id, extents }
    }

    #[inline(never)]
    fn push(
        &mut self,
        op: Op,
        dtype: &DType,
        args: [Id; 3],
        data: (*const (), Serial),
        host: Option<Loop>,
    ) -> Id {
        // Generic code casts to its accumulator, which is often the type that it has.
        if op == Op::Cast && *dtype != DType::Mask && self.program.value(args[0]).dtype == *dtype {
            return args[0];
        }
        let payload = match op {
            Op::Constant | Op::Closure(_) => Payload::Borrowed(data.0, data.1),
            Op::Input(_)
            | Op::Apply(_)
            | Op::Cast
            | Op::Select
            | Op::Philox { .. }
            | Op::Fold(_) => Payload::None,
        };
        self.program.push(Value { op, dtype: *dtype, args, payload, host })
    }

    #[inline(never)]
    pub(super) fn constant<T: Element>(&mut self, value: &'a T, serial: Serial) -> Lowered {
        let data = (core::ptr::from_ref(value).cast(), serial);
        let id = self.push(Op::Constant, const { &T::DTYPE }, [NO; 3], data, None);
        Lowered { id, extents: Extents::default() }
    }

    /// A number that is part of one of the library's formulas.
    pub(in crate::ops) fn literal<T: Scalar>(&mut self, value: T) -> Id {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytes_of(&value));
        let payload = Payload::Literal(bytes);
        self.program.push(Value { payload, ..Value::new(Op::Constant, T::DTYPE, [NO; 3]) })
    }

    #[inline(always)]
    pub(super) fn step1<K: Step1, const LOOPS: bool>(&mut self, step: &'a K, a: Id) -> Id {
        let host = if LOOPS { Some(host::loops::step1::<K>()) } else { None };
        let data = (core::ptr::from_ref(step).cast(), step.serial());
        self.push(K::OP, const { &K::Output::DTYPE }, [a, NO, NO], data, host)
    }

    #[inline(always)]
    pub(super) fn step2<K: Step2, const LOOPS: bool>(&mut self, step: &'a K, a: Id, b: Id) -> Id {
        let host = if LOOPS { Some(host::loops::step2::<K>()) } else { None };
        let data = (core::ptr::from_ref(step).cast(), step.serial());
        self.push(K::OP, const { &K::Output::DTYPE }, [a, b, NO], data, host)
    }

    #[inline(always)]
    pub(in crate::ops) fn select<T: Element, const LOOPS: bool>(&mut self, args: [Id; 3]) -> Id {
        let host = if LOOPS { Some(host::loops::select::<T>()) } else { None };
        self.push(Op::Select, const { &T::DTYPE }, args, (core::ptr::null(), Serial::NONE), host)
    }

    /// The function `K` of one value of type `T`.
    pub(in crate::ops) fn unary<K: Kind, T: Scalar, const LOOPS: bool>(&mut self, a: Id) -> Id {
        self.step1::<Call<K, T>, LOOPS>(const { &Call::NEW }, a)
    }

    /// The function `K` of two values of type `T`.
    pub(in crate::ops) fn binary<K: Kind, T: Scalar, const LOOPS: bool>(
        &mut self,
        a: Id,
        b: Id,
    ) -> Id {
        self.step2::<Call<K, T>, LOOPS>(const { &Call::NEW }, a, b)
    }

    pub(in crate::ops) fn cast<T: Scalar, U: Scalar, const LOOPS: bool>(&mut self, a: Id) -> Id {
        self.step1::<Convert<T, U>, LOOPS>(const { &Convert::NEW }, a)
    }

    /// The fold `F` of each of the rows of `a`.
    pub(in crate::ops) fn fold<F: Fold, const HOST: bool>(&mut self, a: Id, rows: &Rows) -> Id {
        if rows.extents.contains(&0) {
            return self.literal(F::finish(F::widen(F::identity()), 0));
        }
        let host = if HOST { Some(F::host_loops()) } else { None };
        let stage = Stage { twin: F::TWIN, axes: Default::default(), extents: [1; MAX_RANK], host };
        self.stage(stage, [F::Item::DTYPE, F::Output::DTYPE], a, rows)
    }

    #[inline(never)]
    fn stage(&mut self, mut stage: Stage, types: [DType; 2], a: Id, rows: &Rows) -> Id {
        let target = |axis| rows.map.target(rows.extents.len(), axis);
        (0..rows.extents.len()).for_each(|axis| stage.extents[target(axis)] = rows.extents[axis]);
        stage.axes = rows.axes.iter().filter(|&axis| rows.extents[axis] > 1).map(target).collect();
        let op = Op::Fold(self.program.add_stage(stage, types));
        self.program.push(Value::new(op, types[1], [a, NO, NO]))
    }

    /// Adds what `lower` makes of the rows of `x`. It keeps each row or gives one value for it, and
    /// may be an operation that picks an element.
    #[inline(never)]
    pub(in crate::ops) fn rows(
        &mut self,
        x: Id,
        rows: &Rows,
        (keeps_row, picks): (bool, Option<&'static str>),
        lower: fn(&mut Self, Id, &Rows) -> Id,
    ) -> Lowered {
        let extents =
            if keeps_row { Ok(rows.extents) } else { kept(rows.extents, rows.axes, picks) };
        Lowered { extents: self.check(extents, rows.extents.len()), id: lower(self, x, rows) }
    }

    /// Sets `left` to the extents of its combination with `right`.
    #[inline(never)]
    pub(super) fn join(
        &mut self,
        op: &'static str,
        left: &mut Extents,
        right: &Extents,
        units: [u8; 2],
    ) {
        // Most arguments are single values, or have one shape.
        if !right.is_empty() && left != right {
            *left = self.check(join(op, *left, *right, units), left.len().max(right.len()));
        }
    }

    #[inline(never)]
    pub(super) fn stretch(&mut self, source: &Lowered, to: &Extents) -> Lowered {
        Lowered { id: source.id, extents: self.check(stretched(source.extents, *to), to.len()) }
    }

    /// Lowers a tree that starts a program. On the host, one with no fold gets a loop of its own,
    /// and where parts of it may repeat or it has no such loop, each of its values gets one.
    #[inline(always)]
    pub(in crate::ops) fn tree<N: Node<Memory: crate::Space<Handle = H>>>(
        &mut self,
        node: &'a N,
        axes: &AxisMap,
    ) -> Lowered {
        if const { <N::Memory as crate::Space>::HOST.is_none() } {
            return node.lower::<false>(axes, self);
        }
        if const { N::CENSUS.folds > 0 || N::CENSUS.inputs > FUSED_INPUTS } {
            return node.lower::<true>(axes, self);
        }
        let lowered = match const { N::CENSUS.inputs > 1 } {
            true => node.lower::<true>(axes, self),
            false => node.lower::<false>(axes, self),
        };
        if const { !N::IS_COPY } {
            let (run, node) = (host::loops::tree::<N>(), core::ptr::from_ref(node).cast());
            self.program.fused = Some(Fused { value: lowered.id, node, run, reads: self.reads.0 });
        }
        lowered
    }
}
