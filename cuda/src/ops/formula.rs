//! A program with its addresses and constants taken out, which is all that a kernel's text needs.

use std::fmt;

use smallvec::SmallVec;
use tenspan::DType;
use tenspan::backend::{Function, Id, Twin};

/// The type of a value in a kernel. No name that a user chose appears in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Type {
    /// A number or a mask.
    Scalar(DType),
    /// Part or all of an array or a struct, which kernels only move.
    Bytes { size: usize, align: usize },
    /// What the first pass of a reduction leaves for the second.
    Total { size: usize },
}

impl Type {
    pub const U64: Self = Self::Scalar(DType::U64);

    /// The type that moves `size` aligned bytes with one instruction.
    #[inline]
    pub fn word(size: usize) -> Self {
        match size {
            1 => Self::Scalar(DType::U8),
            2 => Self::Scalar(DType::U16),
            4 => Self::Scalar(DType::U32),
            8 => Self::U64,
            _ => Self::Bytes { size, align: size },
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Scalar(dtype) => dtype.size(),
            Self::Bytes { size, .. } | Self::Total { size } => size,
        }
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Scalar(_))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(dtype) => dtype.fmt(f),
            Self::Bytes { size, align } => write!(f, "Bytes<{size}, {align}>"),
            Self::Total { .. } => f.write_str("Fold::Total"),
        }
    }
}

/// How a value comes about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    /// The element of the next operand.
    Input,
    /// The address of the next operand's element, which is not read.
    Counter,
    /// The next of the launch's constants. Each starts at a multiple of [`CONSTANT_ALIGN`].
    Constant,
    Apply(Function),
    Cast,
    Select,
    Philox {
        is_high: bool,
    },
    /// A reduction of each row.
    Fold(Twin),
}

pub(super) const CONSTANT_ALIGN: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub step: Step,
    pub ty: Type,
    pub args: SmallVec<[Id; 3]>,
}

/// Numbered values, of which the last is the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Formula(pub SmallVec<[Value; 6]>);

impl Formula {
    /// The formula that passes its one input on.
    pub fn copy(ty: Type) -> Self {
        let mut formula = Self::default();
        formula.push(Step::Input, ty, &[]);
        formula
    }

    #[inline]
    pub fn push(&mut self, step: Step, ty: Type, args: &[Id]) -> Id {
        self.0.push(Value { step, ty, args: SmallVec::from_slice(args) });
        self.result()
    }

    /// Adds a function of the table.
    pub fn apply(&mut self, function: Function, args: &[Id]) -> Id {
        let ty = if function.row().is_test { Type::Scalar(DType::Mask) } else { self[args[0]].ty };
        self.push(Step::Apply(function), ty, args)
    }

    #[inline]
    pub fn result(&self) -> Id {
        Id::new(self.0.len() - 1)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = (Id, &Value)> + Clone {
        self.0.iter().enumerate().map(|(at, value)| (Id::new(at), value))
    }

    /// Whether it gives the `u8` of its one input unchanged.
    pub fn passes_bytes(&self) -> bool {
        *self == Self::copy(Type::Scalar(DType::U8))
    }

    /// The type of each operand that is read, or `None` for a counter.
    pub fn inputs(&self) -> impl Iterator<Item = Option<Type>> {
        let operands = self.0.iter().filter(|value| value.is_operand());
        operands.map(|value| (value.step == Step::Input).then_some(value.ty))
    }

    /// The number of the operand that a value reads.
    pub fn operand(&self, id: Id) -> Option<usize> {
        let earlier = self.0[..id.index()].iter().filter(|value| value.is_operand());
        self[id].is_operand().then(|| earlier.count())
    }
}

impl Value {
    fn is_operand(&self) -> bool {
        matches!(self.step, Step::Input | Step::Counter)
    }

    pub fn twin(&self) -> Option<Twin> {
        if let Step::Fold(twin) = self.step { Some(twin) } else { None }
    }
}

impl std::ops::Index<Id> for Formula {
    type Output = Value;

    #[inline]
    fn index(&self, id: Id) -> &Value {
        &self.0[id.index()]
    }
}
