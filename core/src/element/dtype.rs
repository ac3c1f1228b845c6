//! The run-time description of an element type.

use core::fmt;

use super::{Element, dtype_rows};

macro_rules! dtype {
    ($($class:ident {$((
        $variant:ident, $ty:ty, $accumulator:ty, $safetensors:ident,
        $name:literal, $numpy:expr, $kserve:expr, $dlpack:expr, $cublas:expr
    ))*})*) => {
        /// An element type as a value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $($(#[doc = concat!("`", $name, "`.")] $variant,)*)*
            /// A fixed-length array of elements.
            Array(&'static ArrayType),
            /// A struct of elements.
            Struct(&'static StructType),
        }

        impl DType {
            /// Every scalar type.
            #[doc(hidden)]
            pub const SCALARS: &'static [Self] = &[$($(Self::$variant,)*)*];

            /// Bytes in one element.
            #[inline]
            pub const fn size(self) -> usize {
                match self {
                    $($(Self::$variant => size_of::<$ty>(),)*)*
                    Self::Array(array) => array.size,
                    Self::Struct(record) => record.size,
                }
            }

            /// The alignment of one element, in bytes.
            #[inline]
            pub const fn align(self) -> usize {
                match self {
                    $($(Self::$variant => align_of::<$ty>(),)*)*
                    Self::Array(array) => array.align,
                    Self::Struct(record) => record.align,
                }
            }

            /// The type as one of three cases, which other crates can match without a wildcard.
            #[doc(hidden)]
            #[inline]
            pub const fn form(self) -> Form {
                match self {
                    $($(Self::$variant => Form::Scalar(&ScalarType {
                        dtype: Self::$variant,
                        class: Class::$class,
                        accumulator: <$accumulator>::DTYPE,
                        name: $name,
                        numpy: $numpy,
                        kserve: $kserve,
                        dlpack: $dlpack,
                        cublas: $cublas,
                    }),)*)*
                    Self::Array(array) => Form::Array(array),
                    Self::Struct(record) => Form::Struct(record),
                }
            }
        }
    };
}

dtype_rows!(ByClass => [dtype]);

#[doc(hidden)]
impl DType {
    /// The type's row of the table, unless it is an array or a struct.
    #[inline]
    pub const fn scalar(self) -> Option<&'static ScalarType> {
        match self.form() {
            Form::Scalar(scalar) => Some(scalar),
            Form::Array(_) | Form::Struct(_) => None,
        }
    }

    /// Whether this is a scalar of that class.
    #[inline]
    pub const fn is(self, class: Class) -> bool {
        matches!(self.scalar(), Some(scalar) if scalar.class as u8 == class as u8)
    }

    /// Whether this is a float of any class.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.is(Class::HalfFloat) || self.is(Class::FullFloat) || self.is(Class::ByteFloat)
    }
}

/// Prints the type as Rust spells it.
impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form() {
            Form::Scalar(scalar) => f.write_str(scalar.name),
            Form::Array(array) => write!(f, "[{}; {}]", array.element, array.len),
            Form::Struct(record) => f.write_str(record.name),
        }
    }
}

/// A [`DType`] with all scalars as one case.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "named after their descriptions")]
pub enum Form {
    Scalar(&'static ScalarType),
    Array(&'static ArrayType),
    Struct(&'static StructType),
}

/// The scalar types that share their rules of arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Two's complement integers.
    Signed,
    /// Integers from zero up.
    Unsigned,
    /// Narrow floats: each operation is done in `f32` and rounded once.
    HalfFloat,
    /// Floats that the hardware computes in.
    FullFloat,
    /// 8-bit floats, which are cast and compared but have no arithmetic.
    ByteFloat,
    /// Truth values.
    Mask,
}

/// Describes a scalar type: its row of the table.
#[derive(Debug)]
pub struct ScalarType {
    /// The type itself.
    pub dtype: DType,
    /// Its rules of arithmetic.
    pub class: Class,
    /// The type in which its sums are taken. A mask has no sum, and names itself.
    pub accumulator: DType,
    /// Its name in Rust, in the C++ namespace `tenspan` and in the serde form.
    pub name: &'static str,
    /// Its name in NumPy. The type string of a `.npy` file follows from its class and size.
    pub numpy: Option<&'static str>,
    /// Its name in the inference protocol of KServe and Triton.
    pub kserve: Option<&'static str>,
    /// Its `DLDataTypeCode`.
    pub dlpack: u8,
    /// Its `cudaDataType`, if cuBLAS multiplies matrices of it into one of the same type.
    pub cublas: Option<i32>,
}

impl ScalarType {
    /// Every row of the table.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        DType::SCALARS.iter().filter_map(|dtype| dtype.scalar())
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
