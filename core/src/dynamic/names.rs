//! What NumPy and KServe call the element types.

use alloc::format;
use alloc::string::String;

use crate::element::{Class, ScalarType};
use crate::{DType, Error, Result};

const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };
/// How much of an unknown name an error repeats.
const SHOWN: usize = 40;

impl DType {
    /// NumPy's name for the type, such as `float32`.
    ///
    /// # Errors
    ///
    /// For `bf16`, 8-bit floats, arrays and structs, which have none.
    pub fn numpy_name(self) -> Result<&'static str> {
        Ok(self.numpy("numpy_name")?.0)
    }

    /// NumPy's type string, such as `<f4`, in the host's byte order.
    ///
    /// # Errors
    ///
    /// For `bf16`, 8-bit floats, arrays and structs, which have none.
    pub fn numpy_typestr(self) -> Result<String> {
        let ((_, kind), size) = (self.numpy("numpy_typestr")?, self.size());
        Ok(format!("{}{kind}{size}", if size == 1 { '|' } else { NATIVE }))
    }

    /// The type with a NumPy name, such as `float32`, or type string, such as `<f4`. As in NumPy,
    /// `i8` is a 64-bit integer.
    ///
    /// # Errors
    ///
    /// If no element type has that name, or the byte order is not the host's.
    pub fn from_numpy_name(name: &str) -> Result<Self> {
        let code = name.strip_prefix(['<', '>', '=', '|']).unwrap_or(name);
        let is_swapped = name.starts_with(['<', '>']) && !name.starts_with(NATIVE);
        let found = Self::SCALARS.iter().find(|dtype| {
            dtype.numpy("from_numpy_name").is_ok_and(|(known, kind)| {
                let size = dtype.size();
                let is_code = code.chars().eq([kind, char::from(b'0' + size as u8)]);
                known == name || is_code && (!is_swapped || size == 1)
            })
        });
        let expected = "a NumPy bool, integer or float of up to 64 bits in the host's byte order";
        found.copied().ok_or_else(|| unknown("from_numpy_name", name, expected))
    }

    /// The type's name in KServe's inference protocol, such as `FP32`. `BF16` is Triton's addition.
    ///
    /// # Errors
    ///
    /// For 8-bit floats, arrays and structs, which have none.
    pub fn kserve_name(self) -> Result<&'static str> {
        let (op, expected) = ("kserve_name", "a type that KServe has");
        let found = self.scalar().and_then(|scalar| scalar.kserve);
        found.ok_or(Error::UnsupportedDType { op, dtype: self, expected })
    }

    /// The type with a KServe name.
    ///
    /// # Errors
    ///
    /// If no element type has that name. `BYTES` has no fixed size, and so is no element.
    pub fn from_kserve_name(name: &str) -> Result<Self> {
        let expected = "one of KServe's types of fixed size, such as BOOL, INT64 or FP32";
        let found = ScalarType::all().find(|scalar| scalar.kserve == Some(name));
        found.map(|scalar| scalar.dtype).ok_or_else(|| unknown("from_kserve_name", name, expected))
    }

    /// NumPy's name, and the letter in its type string.
    fn numpy(self, op: &'static str) -> Result<(&'static str, char)> {
        let kind = |class| match class {
            Class::Signed => 'i',
            Class::Unsigned => 'u',
            Class::HalfFloat | Class::FullFloat | Class::ByteFloat => 'f',
            Class::Mask => 'b',
        };
        let found = self.scalar().and_then(|scalar| Some((scalar.numpy?, kind(scalar.class))));
        found.ok_or(Error::UnsupportedDType { op, dtype: self, expected: "a type that NumPy has" })
    }
}

fn unknown(op: &'static str, name: &str, expected: &'static str) -> Error {
    Error::UnknownDType { op, name: name.chars().take(SHOWN).collect(), expected }
}
