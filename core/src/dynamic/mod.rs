//! Tensors whose element type and rank are known only at run time.
//!
//! They are for the edges of a program: files, requests and other languages. One checked step leads
//! to a typed view, and a free one leads back.
//!
//! ```
//! use tenspan::dynamic::DynTensor;
//! use tenspan::{DType, View, dispatch, shape};
//!
//! let dtype = DType::from_kserve_name("UINT8")?;
//! let input = DynTensor::from_bytes(dtype, &[2, 3], &[1, 2, 3, 4, 5, 6])?.with_name("pixels");
//! let columns = input.view().permute(&[1, 0])?.cast(DType::F32)?;
//!
//! let typed: View<f32, shape![_, 2]> = columns.view().typed()?;
//! assert_eq!(typed[[2, 1]], 6.0);
//! assert_eq!(dispatch!(dtype, T: Number => size_of::<T>())?, 1);
//! # Ok::<(), tenspan::Error>(())
//! ```

#![allow(
    clippy::result_large_err,
    reason = "a refused tensor comes back, and is as large when taken"
)]

mod batch;
mod compute;
mod dispatch;
mod host;
mod names;
mod owner;
mod set;
#[cfg(test)]
mod tests;
mod typed;
mod views;

use core::fmt;

pub use batch::BatchBuilder;
pub use owner::{Access, Mut, Owned, ReadOnly, Ref, Shared, Window, Writable};
pub use set::TensorSet;

use crate::element::Form;
use crate::layout::check::{packed_size, same_steps};
use crate::layout::{Geometry, Region};
use crate::shape::Extents;
use crate::{DType, Error, Host, Memory, Result};

/// A dynamic tensor that owns its memory.
pub type DynTensor<M = Host> = Dynamic<Owned, M>;
/// A read-only dynamic tensor whose clones and slices keep its memory alive.
pub type DynShared<M = Host> = Dynamic<Shared, M>;
/// A borrowed dynamic tensor.
pub type DynView<'a, M = Host> = Dynamic<Ref<'a>, M>;
/// A mutably borrowed dynamic tensor.
pub type DynViewMut<'a, M = Host> = Dynamic<Mut<'a>, M>;

/// A tensor with a run-time element type, rank and strides, and an optional name. Write it as
/// [`DynTensor`], [`DynShared`], [`DynView`] or [`DynViewMut`].
//
// The region has passed `check_view`, and each of its elements is initialised and lies in memory that
// `holder` keeps alive. If `A` is writable, no two indices overlap and nothing else reaches them.
pub struct Dynamic<A: Access, M: Memory = Host> {
    region: Region<M::Handle>,
    name: Option<A::Name>,
    holder: A::Holder<M>,
}

// SAFETY: elements are plain data, and the access kinds follow the rules of `Box`, `Arc` and
// references to it.
unsafe impl<A: Access, M: Memory> Send for Dynamic<A, M> {}
// SAFETY: as for `Send`. Nothing writes through `&self`.
unsafe impl<A: Access, M: Memory> Sync for Dynamic<A, M> {}

impl<A: Access, M: Memory> Dynamic<A, M> {
    /// The name, if it has one. Views, slices, casts and copies keep it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.region.dtype
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.region.extents
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements, which is 1 at rank 0.
    pub fn len(&self) -> usize {
        self.region.count()
    }

    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that the elements would take if they were packed.
    pub fn logical_bytes(&self) -> usize {
        self.len() * self.dtype().size()
    }

    /// The bytes from the lowest touched to the highest.
    pub fn span_bytes(&self) -> usize {
        self.region.span().len()
    }

    /// The distance in bytes between neighbours on each axis.
    pub fn byte_strides(&self) -> &[isize] {
        &self.region.strides[..self.rank()]
    }

    /// The distance in elements between neighbours on each axis.
    ///
    /// # Errors
    ///
    /// If a stride that is taken is not a whole number of elements, as a pitch need not be.
    pub fn element_strides(&self) -> Result<alloc::vec::Vec<isize>> {
        Ok(self.region.element_strides("element_strides")?[..self.rank()].to_vec())
    }

    /// Whether the elements are packed in row-major order.
    pub fn is_contiguous(&self) -> bool {
        let packed = Geometry::row_major(self.region.extents, self.dtype().size() as isize);
        same_steps(self.shape(), &self.region.strides, &packed.strides)
    }

    /// The address, in the memory `M`, of the element whose indices are all zero.
    pub fn as_ptr(&self) -> *const u8 {
        self.region.address
    }

    /// Borrows the tensor.
    pub fn view(&self) -> DynView<'_, M> {
        Dynamic { region: self.region, name: self.name(), holder: () }
    }

    /// Borrows the tensor for writing.
    pub fn view_mut(&mut self) -> DynViewMut<'_, M>
    where
        A: Writable,
    {
        Dynamic { region: self.region, name: self.name.as_deref(), holder: () }
    }

    #[doc(hidden)]
    pub fn region(&self) -> Region<M::Handle> {
        self.region
    }

    fn expect_dtype(&self, op: &'static str, expected: DType) -> Result<()> {
        match self.dtype() {
            actual if actual == expected => Ok(()),
            actual => Err(Error::DTypeMismatch { op, expected, actual }),
        }
    }

    fn expect_contiguous(&self, op: &'static str) -> Result<()> {
        if self.is_contiguous() {
            Ok(())
        } else {
            Err(self.region.geometry().refuse(op, "row-major"))
        }
    }
}

/// Prints what describes the tensor, and no element: those may be on a device.
impl<A: Access, M: Memory> fmt::Debug for Dynamic<A, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.name() {
            write!(f, "{name:?}: ")?;
        }
        write!(f, "{} {:?} in {} memory", self.dtype(), self.shape(), M::NAME)?;
        if self.is_contiguous() {
            Ok(())
        } else {
            write!(f, ", byte strides {:?}", self.byte_strides())
        }
    }
}

fn extents(op: &'static str, shape: &[usize]) -> Result<Extents> {
    Extents::new(shape).ok_or(Error::TooManyAxes { op, rank: shape.len() })
}

/// The geometry and the bytes of a packed tensor, from a type and a shape that can be anything.
#[doc(hidden)]
pub fn checked(op: &'static str, dtype: DType, shape: &[usize]) -> Result<(Geometry, usize)> {
    let Some(size @ 1..) = true_size(dtype) else {
        return Err(Error::UnsupportedDType { op, dtype, expected: "a possible element" });
    };
    let extents = extents(op, shape)?;
    Ok((Geometry::row_major(extents, size as isize), packed_size(op, extents, size)?))
}

/// The size of a type, unless its description contradicts itself, which safe code can bring about.
fn true_size(dtype: DType) -> Option<usize> {
    let (size, align) = (dtype.size(), dtype.align());
    let holds = |part: DType, offset: usize| {
        true_size(part).and_then(|size| size.checked_add(offset)).is_some_and(|end| end <= size)
    };
    let is_true = match dtype.form() {
        Form::Array(array) => {
            true_size(array.element)?.checked_mul(array.len)? == size
                && array.element.align() == align
        }
        Form::Struct(record) => record.fields.iter().all(|field| holds(field.dtype, field.offset)),
        Form::Scalar(_) => true,
    };
    (is_true && align.is_power_of_two() && size.is_multiple_of(align)).then_some(size)
}

fn region<H>(address: *mut u8, dtype: DType, geometry: Geometry, handle: H) -> Region<H> {
    Region { address, dtype, extents: geometry.extents, strides: geometry.strides, handle }
}
