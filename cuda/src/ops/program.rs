//! An expression with its values taken out, and its text in CUDA C++.

use std::fmt::{self, Write};

use smallvec::SmallVec;
use tenspan::DType;
use tenspan::backend::Step;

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
            Self::Total { .. } => f.write_str("Reducer::Total"),
        }
    }
}

/// One word of a postfix program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    /// The element of the next operand.
    Input(Type),
    /// The address of the next operand's element, which is not read.
    Counter,
    /// The next of the launch's constants. Each starts at a multiple of [`CONSTANT_ALIGN`].
    Constant(Type),
    Step(Step),
    /// Replaces an address with the value there.
    Load(Type),
}

pub(super) const CONSTANT_ALIGN: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Program(pub SmallVec<[Token; 8]>);

impl Program {
    /// The program that passes its one input on.
    pub fn copy(ty: Type) -> Self {
        Self([Token::Input(ty)].into_iter().collect())
    }

    /// Whether it gives the `u8` of its one input unchanged.
    pub fn passes_bytes(&self) -> bool {
        let same = |token: &Token| *token == Token::Step(Step::Cast(DType::U8));
        matches!(&self.0[..], [Token::Input(Type::Scalar(DType::U8)), rest @ ..] if rest.iter().all(same))
    }

    /// The type of each operand that is read, or `None` for a counter.
    pub fn inputs(&self) -> impl Iterator<Item = Option<Type>> {
        self.0.iter().filter_map(|token| match token {
            Token::Input(ty) => Some(Some(*ty)),
            Token::Counter => Some(None),
            _ => None,
        })
    }

    /// The type of the result, and the C++ that computes element `k` of it from `x0`, `x1` and on.
    pub fn expression(&self) -> (Type, String) {
        let (mut stack, mut inputs, mut constants) = (Vec::<(Type, String)>::new(), 0.., 0..);
        for &token in &self.0 {
            let mut pop = || stack.pop().expect("a program is well formed");
            let mut input = |ty| (ty, format!("x{}.at[k]", inputs.next().unwrap_or_default()));
            let value = match token {
                Token::Input(ty) => input(ty),
                Token::Counter => input(Type::U64),
                Token::Constant(ty) => {
                    (ty, format!("constants.c{}", constants.next().unwrap_or_default()))
                }
                Token::Load(ty) => (ty, format!("op::Load<{ty}>({})", pop().1)),
                Token::Step(Step::Cast(to)) => {
                    (Type::Scalar(to), format!("cast<{to}>({})", pop().1))
                }
                Token::Step(Step::Unary(op)) => {
                    let (ty, a) = pop();
                    (ty, format!("cast<{ty}>(op::{op:?}(widen({a})))"))
                }
                Token::Step(Step::Binary(op)) => {
                    let ((_, b), (ty, a)) = (pop(), pop());
                    (ty, format!("cast<{ty}>(op::{op:?}(widen({a}), widen({b})))"))
                }
                Token::Step(Step::Compare(op)) => {
                    let ((_, b), (_, a)) = (pop(), pop());
                    let text = format!("cast<Mask>(op::{op:?}(widen({a}), widen({b})))");
                    (Type::Scalar(DType::Mask), text)
                }
                Token::Step(Step::Select) => {
                    let ((_, no), (ty, yes), (_, mask)) = (pop(), pop(), pop());
                    (ty, format!("op::Select<{ty}>(widen({mask}), {yes}, {no})"))
                }
            };
            stack.push(value);
        }
        stack.pop().expect("a program leaves one value")
    }

    /// The C++ struct that holds the constants.
    pub fn constants(&self) -> String {
        let mut text = "struct Constants {".to_owned();
        let types = self.0.iter().filter_map(|token| match token {
            Token::Constant(ty) => Some(ty),
            _ => None,
        });
        for (index, ty) in types.enumerate() {
            let _ = write!(text, " alignas({CONSTANT_ALIGN}) {ty} c{index};");
        }
        text + " };"
    }
}
