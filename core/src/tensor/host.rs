//! Making tensors on the host's heap.

#![cfg(feature = "alloc")]

use alloc::vec::Vec;
use core::ptr::NonNull;

use super::Tensor;
use crate::heap::{self, or_panic};
use crate::memory::{Contents, HostBuffer};
use crate::shape::rules::proved;
use crate::view::Raw;
use crate::{ColMajor, Const, Element, Host, Layout, Memory, Rejected, Result, Shape};

impl<T: Element, S: Shape, L: Layout> Tensor<T, S, Host, L> {
    /// For a layout that stores no stride.
    fn packed(op: &'static str, data: Vec<T>, shape: S) -> Result<Self, Rejected<Vec<T>>> {
        match Raw::packed(op, NonNull::from(data.as_slice()), shape) {
            Ok(mut raw) => {
                let buffer = HostBuffer::from_vec(data);
                raw.address = Host::locate(&buffer).0;
                // SAFETY: the packed shape covers the vector's elements, which the buffer now owns.
                Ok(unsafe { Self::from_raw(raw, buffer) })
            }
            Err(error) => Err(Rejected::new(error, data)),
        }
    }
}

impl<T: Element, S: Shape> Tensor<T, S> {
    /// A tensor whose bytes are all zero.
    ///
    /// # Errors
    ///
    /// If the size overflows, or there is no room.
    pub fn zeros(shape: S) -> Result<Self> {
        // SAFETY: there is no handle, and the contents are set.
        unsafe { Self::allocate("Tensor::zeros", None, shape, Contents::Zeroed) }
    }

    /// A tensor with `value` everywhere.
    ///
    /// # Errors
    ///
    /// If the size overflows, or there is no room.
    pub fn full(shape: S, value: T) -> Result<Self> {
        Self::collect("Tensor::full", shape, |_| value)
    }

    /// A tensor with `element(index)` at each index, called in row-major order.
    ///
    /// # Errors
    ///
    /// If the size overflows, or there is no room.
    pub fn from_fn(shape: S, element: impl FnMut(S::Index) -> T) -> Result<Self> {
        Self::collect("Tensor::from_fn", shape, element)
    }

    fn collect(op: &'static str, shape: S, element: impl FnMut(S::Index) -> T) -> Result<Self> {
        // SAFETY: the loop writes every element; if it unwinds, the tensor is only dropped.
        let mut tensor = unsafe { Self::allocate(op, None, shape, Contents::Unset) }?;
        let first = tensor.as_mut_ptr();
        for (at, value) in shape.indices().map(element).enumerate() {
            // SAFETY: the packed tensor has one element for each index.
            unsafe { first.add(at).write(value) };
        }
        Ok(tensor)
    }

    /// For as many elements as the shape has. It panics if there is no room.
    #[track_caller]
    fn copied(op: &'static str, elements: &[T], shape: S) -> Self {
        proved(Self::packed(op, or_panic(heap::copied(op, elements)), shape).map_err(Into::into))
    }

    /// Takes a vector's elements, in row-major order, without a copy.
    ///
    /// # Errors
    ///
    /// Unless the vector has exactly the shape's number of elements. The error holds the vector.
    pub fn from_vec(data: Vec<T>, shape: S) -> Result<Self, Rejected<Vec<T>>> {
        Self::packed("Tensor::from_vec", data, shape)
    }

    /// The elements in row-major order, without a copy if the tensor's allocation suits a vector.
    #[track_caller]
    pub fn into_vec(self) -> Vec<T> {
        let (raw, len) = (self.raw, self.len());
        if Host::locate(&self.buffer).0 != raw.address {
            return self.to_vec();
        }
        // SAFETY: the buffer starts with the tensor's `len` packed elements, which have a size.
        match unsafe { self.buffer.into_vec(len) } {
            Ok(data) => data,
            // SAFETY: the buffer came back as it was.
            Err(buffer) => unsafe { Self::from_raw(raw, buffer) }.to_vec(),
        }
    }
}

impl<T: Element, S: Shape> Tensor<T, S, Host, ColMajor> {
    /// Takes a vector's elements, in column-major order, without a copy.
    ///
    /// # Errors
    ///
    /// Unless the vector has exactly the shape's number of elements. The error holds the vector.
    pub fn col_major(data: Vec<T>, shape: S) -> Result<Self, Rejected<Vec<T>>> {
        Self::packed("Tensor::col_major", data, shape)
    }
}

impl<T: Element, const N: usize> Tensor<T, (Const<N>,)> {
    /// A tensor of rank 1 with these elements.
    #[track_caller]
    pub fn vector(elements: [T; N]) -> Self {
        Self::copied("Tensor::vector", &elements, (Const,))
    }
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Tensor<T, (Const<ROWS>, Const<COLUMNS>)> {
    /// A tensor of rank 2 with these rows.
    #[track_caller]
    pub fn matrix(rows: [[T; COLUMNS]; ROWS]) -> Self {
        Self::copied("Tensor::matrix", rows.as_flattened(), (Const, Const))
    }
}

impl<T: Element> From<Vec<T>> for Tensor<T, (usize,)> {
    fn from(data: Vec<T>) -> Self {
        let shape = (data.len(),);
        proved(Self::from_vec(data, shape).map_err(Into::into))
    }
}

impl<T: Element> FromIterator<T> for Tensor<T, (usize,)> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        or_panic(heap::collect("collect", elements.into_iter())).into()
    }
}

impl<T: Element, S: Shape> Clone for Tensor<T, S> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::copied("clone", self.as_slice(), self.shape())
    }
}
