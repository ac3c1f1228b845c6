//! A hash of a kernel's name and parameter types.
//!
//! The host and the GPU compile a kernel apart, and a `cfg` can make its types differ. Each side
//! computes this hash, and the launcher runs only PTX that holds its own.

use crate::element::{DType, Element, Form};
use crate::layout::{Layout, StridesOf};
use crate::shape::Shape;

/// FNV-1a, which is simple enough for `const` code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(pub u64);

impl Signature {
    pub const fn of(name: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325).text(name)
    }

    pub const fn view<T: Element, S: Shape, L: Layout>(kind: &str) -> Self {
        Self::of(kind)
            .dtype(T::DTYPE)
            .text(L::NAME)
            .shape::<S>()
            .shape::<StridesOf<L, T, S>>()
            .shape::<L::Stored<S>>()
    }

    pub const fn and(self, other: Self) -> Self {
        self.bytes(&other.0.to_le_bytes())
    }

    pub const fn number(self, number: usize) -> Self {
        self.and(Self(number as u64))
    }

    pub const fn dtype(self, dtype: DType) -> Self {
        match dtype.form() {
            Form::Array(array) => self.text("[").dtype(array.element).number(array.len),
            Form::Struct(record) => {
                let (mut hash, mut fields) = (self.number(record.align), record.fields);
                while let [field, rest @ ..] = fields {
                    (hash, fields) = (hash.text(field.name).dtype(field.dtype), rest);
                }
                hash.text(record.name)
            }
            Form::Scalar(scalar) => self.text(scalar.name),
        }
    }

    pub const fn shape<S: Shape>(self) -> Self {
        let (mut hash, mut axis) = (self.number(S::RANK), 0);
        while axis < S::RANK {
            hash = match S::STATIC[axis] {
                Some(extent) => hash.text("=").number(extent),
                None => hash.text("_"),
            };
            axis += 1;
        }
        hash
    }

    pub const fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes()).bytes(&[0xff])
    }

    const fn bytes(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            (self, bytes) = (Self((self.0 ^ *byte as u64).wrapping_mul(0x100_0000_01b3)), rest);
        }
        self
    }
}
