//! The run-time description of an element type.

use core::fmt;

/// An element type as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the scalar variants are named after their types")]
pub enum DType {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    Mask,
    /// A fixed-length array of elements.
    Array(&'static ArrayType),
    /// A struct of elements.
    Struct(&'static StructType),
}

impl DType {
    /// Bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Mask => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Array(array) => array.size,
            Self::Struct(record) => record.size,
        }
    }

    /// The alignment of one element, in bytes.
    #[inline]
    pub const fn align(self) -> usize {
        match self {
            Self::I64 | Self::U64 => align_of::<u64>(),
            Self::F64 => align_of::<f64>(),
            Self::Array(array) => array.align,
            Self::Struct(record) => record.align,
            _ => self.size(),
        }
    }
}

/// Prints the type as Rust spells it.
impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Mask => "Mask",
            Self::Array(array) => return write!(f, "[{}; {}]", array.element, array.len),
            Self::Struct(record) => record.name,
        })
    }
}

/// Describes `[T; N]`.
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ArrayType {
    /// The type of each item.
    pub element: DType,
    /// The number of items.
    pub len: usize,
    // Kept so that `DType::size` and `align` need no recursion, and inline.
    size: usize,
    align: usize,
}

impl ArrayType {
    /// Describes an array of `len` items.
    pub const fn new(element: DType, len: usize) -> Self {
        Self { element, len, size: element.size().saturating_mul(len), align: element.align() }
    }
}

/// Describes a struct.
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StructType {
    /// The struct's name, without its path or generic arguments.
    pub name: &'static str,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// Its fields, in the order of their declaration.
    pub fields: &'static [FieldType],
}

impl StructType {
    /// Describes the struct `T`.
    pub const fn new<T>(name: &'static str, fields: &'static [FieldType]) -> Self {
        Self { name, size: size_of::<T>(), align: align_of::<T>(), fields }
    }
}

/// Describes one field of a struct.
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FieldType {
    /// The field's name, or its number in a tuple struct.
    pub name: &'static str,
    /// Its type.
    pub dtype: DType,
    /// Where it starts, in bytes.
    pub offset: usize,
}

impl FieldType {
    /// Describes a field.
    pub const fn new(name: &'static str, dtype: DType, offset: usize) -> Self {
        Self { name, dtype, offset }
    }
}
