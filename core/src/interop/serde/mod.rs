//! Shapes, element types and host tensors under serde. Needs the feature `serde`.
//!
//! The stored form is part of the API: what one release writes, every later one reads.
//!
//! | value | form | in JSON |
//! |---|---|---|
//! | [`Extents`], or a [`shape`] | a sequence of `u64` | `[2, 3]` |
//! | [`DType`] | a string | `"f32"` |
//! | a tensor or view | a struct of `dtype`, `shape`, `data` | `{"dtype": "u8", "shape": [2], "data": [7, 8]}` |
//!
//! `data` holds the elements in row-major order, whatever their layout. A binary format gets their
//! little-endian bytes. A human-readable one gets a flat sequence of scalars, in which masks are
//! booleans, and floats that are not finite are the strings `"NaN"`, `"inf"` and `"-inf"`.
//!
//! An array element becomes trailing axes. A struct's `dtype` lists its fields and not its name, as
//! in `"{x: f32, id: [u8; 4]}"`, and only a typed tensor reads it.

mod data;
mod values;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use data::{Data, Elements};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::elements::{COMPLEX64, COMPLEX128, filled, fit, items, spell, with_bytes};
use crate::dynamic::{self, DynTensor, DynView, Dynamic};
use crate::shape::ConstShape;
use crate::{
    DType, Element, Error, Extents, Host, Inline, Layout, Result, Shape, Tensor, View, ViewMut,
};

#[cfg(target_endian = "big")]
compile_error!("the feature `serde` needs a little-endian target");

const OP: &str = "deserialize";

/// For a field that holds a typed shape: `#[serde(with = "tenspan::serde::shape")]`.
pub mod shape {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    use crate::{Extents, Shape};

    /// Writes the extents, constant or not.
    ///
    /// # Errors
    ///
    /// If the serializer fails.
    pub fn serialize<S: Shape, W: Serializer>(shape: &S, serializer: W) -> Result<W::Ok, W::Error> {
        shape.extents().serialize(serializer)
    }

    /// Reads extents.
    ///
    /// # Errors
    ///
    /// If the rank or a constant extent differs.
    pub fn deserialize<'de, S: Shape, R: Deserializer<'de>>(
        deserializer: R,
    ) -> Result<S, R::Error> {
        let extents = Extents::deserialize(deserializer)?;
        S::new(&extents).map_err(|_| {
            de::Error::custom(format_args!("expected shape {}, found {extents}", S::OUTLINE))
        })
    }
}

impl Serialize for Extents {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        self.as_slice().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Extents {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        let extents = Vec::deserialize(deserializer)?;
        let rank = extents.len();
        Self::new(&extents).ok_or_else(|| de::Error::custom(Error::TooManyAxes { op: OP, rank }))
    }
}

/// The type that a string stands for. Other arrays and structs exist only as `'static` descriptions.
fn named(name: &str) -> Result<DType> {
    let mut all = DType::SCALARS.iter().copied().chain([COMPLEX64, COMPLEX128]);
    all.find(|&dtype| spell(dtype) == name).ok_or_else(|| Error::Unexpected {
        op: OP,
        expected: "a scalar or complex type, such as \"f32\"".into(),
        actual: format!("{name:?}"),
    })
}

/// Fails for an array or a struct, which could not be read back.
impl Serialize for DType {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let (name, expected) = (spell(*self), "a scalar or complex type");
        match named(&name) {
            Ok(_) => serializer.serialize_str(&name),
            Err(_) => Err(ser::Error::custom(Error::UnsupportedDType {
                op: "serialize",
                dtype: *self,
                expected,
            })),
        }
    }
}

impl<'de> Deserialize<'de> for DType {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        named(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Tensor", deny_unknown_fields)]
struct Stored<D> {
    dtype: String,
    shape: Vec<usize>,
    data: D,
}

/// The tensor's name is not stored.
impl<A: dynamic::Access> Serialize for Dynamic<A> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let (dtype, lengths) = items(self.dtype());
        let shape = [self.shape(), &lengths].concat();
        let write = |bytes: &[u8]| {
            Stored { dtype: spell(dtype), shape, data: Elements { dtype, bytes } }
                .serialize(serializer)
        };
        with_bytes(self.view(), write).map_err(ser::Error::custom)?
    }
}

macro_rules! through_a_view {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<T: Element, $($generics)*> Serialize for $ty {
            fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
                DynView::from(self.view()).serialize(serializer)
            }
        }
    )*};
}

through_a_view! {
    [S: Shape, L: Layout] View<'_, T, S, L>;
    [S: Shape, L: Layout] ViewMut<'_, T, S, L>;
    [S: Shape, L: Layout] Tensor<T, S, Host, L>;
    [S: ConstShape] Inline<T, S>;
}

impl Stored<Data> {
    fn typed<T: Element, S: Shape>(&self) -> Result<Tensor<T, S>> {
        let holds = |item| spell(item) == self.dtype;
        let shape = fit::<T, S>(OP, holds, self.dtype.escape_debug(), &self.shape)?;
        self.data.check(T::DTYPE, shape.extents())?;
        filled(shape, |bytes| self.data.write(items(T::DTYPE).0, bytes))
    }

    fn dynamic(&self) -> Result<DynTensor> {
        let (dtype, rank) = (named(&self.dtype)?, self.shape.len());
        self.data
            .check(dtype, Extents::new(&self.shape).ok_or(Error::TooManyAxes { op: OP, rank })?)?;
        let mut tensor = DynTensor::zeros(dtype, &self.shape)?;
        self.data.write(dtype, tensor.as_bytes_mut()?)?;
        Ok(tensor)
    }
}

impl<'de, T: Element, S: Shape> Deserialize<'de> for Tensor<T, S> {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        Stored::<Data>::deserialize(deserializer)?.typed().map_err(de::Error::custom)
    }
}

impl<'de, T: Element, S: ConstShape> Deserialize<'de> for Inline<T, S> {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        let (tensor, mut inline) = (Tensor::<T, S>::deserialize(deserializer)?, Self::zeros());
        inline.as_mut_slice().copy_from_slice(tensor.as_slice());
        Ok(inline)
    }
}

impl<'de> Deserialize<'de> for DynTensor {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        Stored::<Data>::deserialize(deserializer)?.dynamic().map_err(de::Error::custom)
    }
}
