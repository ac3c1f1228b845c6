//! What NumPy and KServe call the element types.

use crate::{DType, Error, Result};

/// Each type's NumPy name, its NumPy type string without the byte order, and its KServe name.
const NAMES: [(DType, Option<[&str; 2]>, &str); 13] = [
    (DType::Mask, Some(["bool", "b1"]), "BOOL"),
    (DType::I8, Some(["int8", "i1"]), "INT8"),
    (DType::I16, Some(["int16", "i2"]), "INT16"),
    (DType::I32, Some(["int32", "i4"]), "INT32"),
    (DType::I64, Some(["int64", "i8"]), "INT64"),
    (DType::U8, Some(["uint8", "u1"]), "UINT8"),
    (DType::U16, Some(["uint16", "u2"]), "UINT16"),
    (DType::U32, Some(["uint32", "u4"]), "UINT32"),
    (DType::U64, Some(["uint64", "u8"]), "UINT64"),
    (DType::F16, Some(["float16", "f2"]), "FP16"),
    (DType::BF16, None, "BF16"),
    (DType::F32, Some(["float32", "f4"]), "FP32"),
    (DType::F64, Some(["float64", "f8"]), "FP64"),
];

const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };
/// How much of an unknown name an error repeats.
const SHOWN: usize = 40;

impl DType {
    /// NumPy's name for the type, such as `float32`.
    ///
    /// # Errors
    ///
    /// For `bf16`, arrays and structs, which have none.
    pub fn numpy_name(self) -> Result<&'static str> {
        Ok(self.numpy("numpy_name")?[0])
    }

    /// NumPy's type string, such as `<f4`, in the host's byte order.
    ///
    /// # Errors
    ///
    /// For `bf16`, arrays and structs, which have none.
    pub fn numpy_typestr(self) -> Result<alloc::string::String> {
        let [_, code] = self.numpy("numpy_typestr")?;
        Ok(alloc::format!("{}{code}", if self.size() == 1 { '|' } else { NATIVE }))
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
        let found = NAMES.iter().find(|(dtype, numpy, _)| {
            numpy.is_some_and(|it| {
                it[0] == name || it[1] == code && (!is_swapped || dtype.size() == 1)
            })
        });
        let expected = "a NumPy bool, integer or float of up to 64 bits in the host's byte order";
        found.map(|row| row.0).ok_or_else(|| unknown("from_numpy_name", name, expected))
    }

    /// The type's name in KServe's inference protocol, such as `FP32`. `BF16` is Triton's addition.
    ///
    /// # Errors
    ///
    /// For arrays and structs, which have none.
    pub fn kserve_name(self) -> Result<&'static str> {
        let (op, expected) = ("kserve_name", "a type that KServe has");
        let found = NAMES.iter().find(|row| row.0 == self);
        found.map(|row| row.2).ok_or(Error::UnsupportedDType { op, dtype: self, expected })
    }

    /// The type with a KServe name.
    ///
    /// # Errors
    ///
    /// If no element type has that name. `BYTES` has no fixed size, and so is no element.
    pub fn from_kserve_name(name: &str) -> Result<Self> {
        let expected = "one of BOOL, INT8 to INT64, UINT8 to UINT64, FP16, BF16, FP32 and FP64";
        let found = NAMES.iter().find(|row| row.2 == name);
        found.map(|row| row.0).ok_or_else(|| unknown("from_kserve_name", name, expected))
    }

    fn numpy(self, op: &'static str) -> Result<[&'static str; 2]> {
        let found = NAMES.iter().find(|row| row.0 == self).and_then(|row| row.1);
        found.ok_or(Error::UnsupportedDType { op, dtype: self, expected: "a type that NumPy has" })
    }
}

fn unknown(op: &'static str, name: &str, expected: &'static str) -> Error {
    Error::UnknownDType { op, name: name.chars().take(SHOWN).collect(), expected }
}
