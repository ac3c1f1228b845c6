//! Operations that read or write the elements.

use super::{Access, DynTensor, DynView, Dynamic, Owned, Writable};
use crate::element::Element;
use crate::layout::Region;
use crate::memory::Contents;
use crate::ops::delivery::{Existing, fill};
use crate::ops::index::ROWS;
use crate::ops::map::Convert;
use crate::ops::node::{Leaf, Unary};
use crate::ops::run::{self, Unknown};
use crate::ops::take::take_stored;
use crate::program::{Source, Target};
use crate::shape::{Extents, MAX_RANK};
use crate::{DType, Error, Memory, Result, Scalar, Space, dispatch};

impl<A: Access, M: Space> Dynamic<A, M> {
    /// A packed copy in the same memory, from the same stream and allocator.
    ///
    /// # Errors
    ///
    /// If there is no room, or the device fails.
    pub fn to_tensor(&self) -> Result<DynTensor<M>> {
        // SAFETY: the new tensor has this one's type and shape, and `copy` writes all of it.
        unsafe {
            let packed = self.allocate("to_tensor", self.dtype(), self.shape(), Contents::Unset)?;
            copy::<M>("to_tensor", &packed.region, &self.region)?;
            Ok(self.named(packed))
        }
    }

    /// A packed copy on the host. It returns when the values are there.
    ///
    /// # Errors
    ///
    /// If there is no room, or the device fails.
    pub fn to_host(&self) -> Result<DynTensor> {
        // SAFETY: the new tensor has this one's type and shape, and `read` writes all of it.
        unsafe {
            let copy = DynTensor::on_host("to_host", self.dtype(), self.shape(), Contents::Unset)?;
            M::read("to_host", &mut Target::new(copy.region), Source::new(self.region))?;
            Ok(self.named(copy))
        }
    }

    /// A packed copy with each element converted as [`Scalar::cast`] does.
    ///
    /// # Errors
    ///
    /// If the types differ and one is an array or a struct, there is no room, or the device fails.
    pub fn cast(&self, dtype: DType) -> Result<DynTensor<M>> {
        // SAFETY: the new tensor has this one's shape, and `convert` writes all of it.
        unsafe {
            let copy = self.allocate("cast", dtype, self.shape(), Contents::Unset)?;
            convert::<M>("cast", &copy.region, &self.region)?;
            Ok(self.named(copy))
        }
    }

    /// Copies the chosen rows: row `i` of the result is row `indices[i]` of this tensor.
    ///
    /// # Errors
    ///
    /// If this tensor has rank 0, `indices` is not one axis of integers, or one is out of range.
    pub fn gather<'i>(&self, indices: impl Into<DynView<'i, M>>) -> Result<DynTensor<M>> {
        let (op, indices, mut shape) = ("gather", indices.into(), self.region.extents);
        let &[count] = indices.shape() else {
            return Err(Error::Rank { op, expected: 1, actual: indices.rank() });
        };
        *shape.first_mut().ok_or(Error::Axis { op, axis: 0, rank: 0 })? = count;
        // SAFETY: the shapes and types are those that `gather` asks for, and it writes all of the
        // new tensor.
        unsafe {
            let rows = self.allocate(op, self.dtype(), &shape, Contents::Unset)?;
            dispatch!(indices.dtype(), I: Integer => {
                let operands = [Source::new(self.region), Source::new(indices.region)];
                take_stored::<I, M, _>(op, operands, ROWS, Existing(Target::new(rows.region)))?
            })
            .or(Err(Error::UnsupportedDType {
                op,
                dtype: indices.dtype(),
                expected: "an integer",
            }))?;
            Ok(self.named(rows))
        }
    }

    /// The element at `offset`, which counts elements in row-major order. On a device it waits.
    ///
    /// # Errors
    ///
    /// If `T` is not the element type, the offset is out of range, or the device fails.
    pub fn get_flat<T: Element>(&self, offset: usize) -> Result<T> {
        self.expect_dtype("get_flat", T::DTYPE)?;
        let (source, mut value) = (self.view().flat(offset)?.region, T::zeroed());
        let (address, extents) = ((&raw mut value).cast(), Extents::default());
        let target =
            Region { address, dtype: T::DTYPE, extents, strides: [0; MAX_RANK], handle: () };
        // SAFETY: both regions are one `T`, and the target is a local.
        unsafe { M::read("get_flat", &mut Target::new(target), Source::new(source)) }?;
        Ok(value)
    }

    fn named<N: Memory>(&self, tensor: DynTensor<N>) -> DynTensor<N> {
        Dynamic::<Owned, N> { name: self.name().map(Into::into), ..tensor }
    }
}

impl<A: Writable, M: Space> Dynamic<A, M> {
    /// Copies `source`, which is broadcast to this shape as in NumPy.
    ///
    /// # Errors
    ///
    /// If the element types differ, the shape does not broadcast, or the device fails.
    pub fn assign<'s>(&mut self, source: impl Into<DynView<'s, M>>) -> Result<()> {
        let source = source.into().stretch("assign", self.region.extents)?;
        source.expect_dtype("assign", self.dtype())?;
        // SAFETY: the types and shapes agree, and `&mut self` rules out an overlap.
        unsafe { copy::<M>("assign", &self.region, &source.region) }
    }

    /// As [`assign`](Self::assign), and converts each element as [`Scalar::cast`] does.
    ///
    /// # Errors
    ///
    /// If the types differ and one is an array or a struct, or as for `assign`.
    pub fn assign_cast<'s>(&mut self, source: impl Into<DynView<'s, M>>) -> Result<()> {
        let source = source.into().stretch("assign_cast", self.region.extents)?;
        // SAFETY: the shapes agree, and `&mut self` rules out an overlap.
        unsafe { convert::<M>("assign_cast", &self.region, &source.region) }
    }

    /// Sets each element to `value`.
    ///
    /// # Errors
    ///
    /// If `T` is not the element type, or the device fails.
    pub fn fill<T: Element>(&mut self, value: T) -> Result<()> {
        self.expect_dtype("fill", T::DTYPE)?;
        // SAFETY: the region holds `T`, and is borrowed for writing.
        unsafe { fill::<T, M>("fill", &self.region, value) }
    }

    /// Sets the element at `offset`, which counts elements in row-major order.
    ///
    /// # Errors
    ///
    /// If `T` is not the element type, the offset is out of range, or the device fails.
    pub fn set_flat<T: Element>(&mut self, offset: usize, value: T) -> Result<()> {
        self.expect_dtype("set_flat", T::DTYPE)?;
        self.view_mut().flat(offset)?.fill(value)
    }
}

/// # Safety
///
/// The regions are borrowed as they are used, and have one element type and shape.
unsafe fn copy<M: Space>(
    op: &'static str,
    target: &Region<M::Handle>,
    source: &Region<M::Handle>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { M::copy(op, &mut Target::new(*target), Source::new(*source)) }
}

/// # Safety
///
/// As for [`copy`], but the element types may differ.
unsafe fn convert<M: Space>(
    op: &'static str,
    target: &Region<M::Handle>,
    source: &Region<M::Handle>,
) -> Result<()> {
    if target.dtype == source.dtype {
        // SAFETY: the caller's promise.
        return unsafe { copy::<M>(op, target, source) };
    }
    // SAFETY: the caller's promise.
    let (target, source) = unsafe { (Target::new(*target), Source::new(*source)) };
    let dtype = source.dtype;
    dispatch!(dtype, From: Scalar => convert_from(op, target, Leaf::<From, M>::erased(source)))
        .map_err(|_| not_scalar(op, dtype))?
}

/// Apart from [`convert`], so that the compiler checks a body for each type and not for each pair.
fn convert_from<From: Scalar, M: Space>(
    op: &'static str,
    target: Target<'_, M::Handle>,
    source: Leaf<'_, From, M>,
) -> Result<()> {
    let dtype = target.dtype;
    dispatch!(dtype, To: Scalar => {
        let node = Unary::new(Convert::<From, To>::NEW, source);
        run::write::<_, Unknown>(op, target, &node, 0).map(drop)
    })
    .map_err(|_| not_scalar(op, dtype))?
}

fn not_scalar(op: &'static str, dtype: DType) -> Error {
    Error::UnsupportedDType { op, dtype, expected: "a number or a mask" }
}
