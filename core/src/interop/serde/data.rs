//! The `data` field: bytes in a binary format, and scalars in a human-readable one.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;

use serde::de::{self, SeqAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::OP;
use super::values::Values;
use crate::element::match_dtype;
use crate::interop::elements::scalars;
use crate::layout::check::packed_size;
use crate::{DType, Error, Extents, Result, Scalar, heap};

/// Packed elements to write.
pub(super) struct Elements<'a> {
    pub dtype: DType,
    pub bytes: &'a [u8],
}

impl Serialize for Elements<'_> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        if !serializer.is_human_readable() {
            return serializer.serialize_bytes(self.bytes);
        }
        let (parts, elements) = (scalars(self.dtype), self.bytes.chunks_exact(self.dtype.size()));
        let mut sequence = serializer.serialize_seq(Some(elements.len() * parts.len()))?;
        for element in elements {
            for &(dtype, at) in &parts {
                sequence.serialize_element(&Value::read(dtype, &element[at..][..dtype.size()]))?;
            }
        }
        sequence.end()
    }
}

/// What was read.
pub(super) enum Data {
    Bytes(Vec<u8>),
    Values(Values),
}

impl Data {
    /// Holds the length against a shape, before that is allocated.
    pub fn check(&self, dtype: DType, shape: Extents) -> Result<()> {
        let bytes = packed_size(OP, shape, dtype.size())?;
        let (needed, actual, unit) = match self {
            Self::Bytes(data) => (bytes, data.len(), "bytes"),
            Self::Values(data) => {
                (bytes / dtype.size() * scalars(dtype).len(), data.len(), "values")
            }
        };
        if needed != actual {
            let expected = format!("{needed} {unit} for shape {shape}");
            return Err(Error::Unexpected { op: OP, expected, actual: format!("{actual}") });
        }
        Ok(())
    }

    pub fn write(&self, dtype: DType, bytes: &mut [u8]) -> Result<()> {
        let values = match self {
            Self::Values(values) => values,
            Self::Bytes(data) => {
                bytes.copy_from_slice(data);
                return Ok(());
            }
        };
        let parts = scalars(dtype);
        for (index, value) in values.iter().enumerate() {
            let (scalar, at) = parts[index % parts.len()];
            let to = &mut bytes[index / parts.len() * dtype.size() + at..][..scalar.size()];
            value.write(scalar, to).ok_or_else(|| Error::Unexpected {
                op: OP,
                expected: format!("{scalar} at data[{index}]"),
                actual: format!("{value}"),
            })?;
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        // serde's buffer for flattened and untagged types always says that it is human-readable, so
        // one visitor takes both forms.
        match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(DataVisitor),
            false => deserializer.deserialize_byte_buf(DataVisitor),
        }
    }
}

struct DataVisitor;

impl<'de> Visitor<'de> for DataVisitor {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a flat sequence of scalars, or bytes")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Data, E> {
        heap::copied(OP, bytes).map(Data::Bytes).map_err(E::custom)
    }

    fn visit_byte_buf<E>(self, bytes: Vec<u8>) -> Result<Data, E> {
        Ok(Data::Bytes(bytes))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Data, A::Error> {
        let mut values = Values::default();
        while let Some(value) = sequence.next_element()? {
            values.push(value).map_err(de::Error::custom)?;
        }
        Ok(Data::Values(values))
    }
}

/// One scalar of any type.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    /// Prints with fewer digits than the equal `Double`.
    Single(f32),
    Double(f64),
}

impl Value {
    fn read(dtype: DType, bytes: &[u8]) -> Self {
        macro_rules! read {
            ($ty:ty) => {
                <$ty>::from_le_bytes(bytes.try_into().expect("one scalar")).cast()
            };
        }
        match_dtype!(dtype, T {
            Signed => Self::Signed(read!(T)),
            Unsigned => Self::Unsigned(read!(T)),
            HalfFloat => Self::Single(read!(T)),
            FullFloat => if bytes.len() == 4 { Self::Single(read!(T)) } else { Self::Double(read!(T)) },
            ByteFloat => Self::Single(read!(T)),
            Mask => Self::Bool(bytes[0] != 0),
            DType::Array(_) | DType::Struct(_) => unreachable!("elements are split into scalars"),
        })
    }

    /// `None` if the type cannot hold the value. A float is rounded, but not to infinity.
    fn write(self, dtype: DType, bytes: &mut [u8]) -> Option<()> {
        let (integer, float) = match self {
            Self::Bool(value) => return (dtype == DType::Mask).then(|| bytes[0] = value.into()),
            Self::Signed(value) => (Some(i128::from(value)), value as f64),
            Self::Unsigned(value) => (Some(i128::from(value)), value as f64),
            Self::Single(value) => (None, value.into()),
            Self::Double(value) => (None, value),
        };
        match_dtype!(dtype, T {
            Signed => bytes.copy_from_slice(&(integer? as T).to_le_bytes()),
            Unsigned => bytes.copy_from_slice(&(integer? as T).to_le_bytes()),
            HalfFloat => bytes.copy_from_slice(&float.cast::<T>().to_le_bytes()),
            FullFloat => {
                let value = match integer {
                    Some(integer) => integer as T,
                    None if bytes.len() == 4 => single(float).cast(),
                    None => float.cast(),
                };
                bytes.copy_from_slice(&value.to_le_bytes());
            },
            ByteFloat => {
                // A type with no infinity would saturate unseen.
                let max = T::MAX.cast::<f64>();
                let tie = max + (max - T::from_bits(T::MAX.to_bits() - 1).cast::<f64>()) / 2.0;
                if float.is_finite() && float.abs() > tie {
                    return None;
                }
                bytes.copy_from_slice(&float.cast::<T>().to_le_bytes());
            },
            Mask => return None,
            DType::Array(_) | DType::Struct(_) => unreachable!("elements are split into scalars"),
        });
        let is_kept = match Self::read(dtype, bytes) {
            Self::Bool(_) => false,
            Self::Signed(stored) => Some(stored.into()) == integer,
            Self::Unsigned(stored) => Some(stored.into()) == integer,
            Self::Single(stored) => stored.is_finite() == float.is_finite(),
            Self::Double(_) => true,
        };
        is_kept.then_some(())
    }
}

/// The `f32` nearest to the text that was read as `value`. That first rounding can land exactly between
/// two of them, as it does for 7.038531e-26, and then the digits decide.
fn single(value: f64) -> f32 {
    const DROPPED: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let is_tie = value.to_bits().trailing_zeros() == DROPPED - 1;
    is_tie.then(|| format!("{value:e}").parse().ok()).flatten().unwrap_or(value as f32)
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Signed(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

impl Serialize for Value {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        match *self {
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Signed(value) => serializer.serialize_i64(value),
            Self::Unsigned(value) => serializer.serialize_u64(value),
            Self::Single(value) if value.is_finite() => serializer.serialize_f32(value),
            Self::Double(value) if value.is_finite() => serializer.serialize_f64(value),
            // JSON would turn these into null.
            Self::Single(_) | Self::Double(_) => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a boolean, \"NaN\", \"inf\" or \"-inf\"")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Signed(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Unsigned(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::Double(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        match text {
            "NaN" => Ok(Value::Double(f64::NAN)),
            "inf" => Ok(Value::Double(f64::INFINITY)),
            "-inf" => Ok(Value::Double(f64::NEG_INFINITY)),
            _ => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }
}
