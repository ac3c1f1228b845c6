//! Operations that change what a tensor shows, and copy nothing.
//!
//! `Geometry` reaches only elements of its source, and each of them once except in `broadcast`. So
//! these keep the invariants of `Dynamic`.

use core::ops::RangeBounds;

use super::{Dynamic, ReadOnly, Window, checked, extents};
use crate::layout::Geometry;
use crate::shape::{Extents, MAX_RANK};
use crate::{Error, Memory, Result};

impl<A: Window, M: Memory> Dynamic<A, M> {
    /// Keeps a range of one axis.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range does not lie in it.
    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.along("slice", axis, |op, it| it.slice(op, axis, range))
    }

    /// Keeps one index of one axis, and removes the axis.
    ///
    /// # Errors
    ///
    /// If there is no such axis or index.
    pub fn index_axis(self, axis: usize, index: usize) -> Result<Self> {
        self.along("index_axis", axis, |op, it| it.index_axis(op, axis, index))
    }

    /// Keeps every `step`th index of one axis. A negative step starts from the last.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the step is zero.
    pub fn step_by(self, axis: usize, step: isize) -> Result<Self> {
        self.along("step_by", axis, |op, it| it.step_by(op, axis, step))
    }

    /// Reverses one axis.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    pub fn flip(self, axis: usize) -> Result<Self> {
        self.along("flip", axis, |_, it| Ok(it.flip(axis)))
    }

    /// Keeps the element at `offset`, as a tensor of rank 0. The offset counts elements in
    /// row-major order, whatever the strides are.
    ///
    /// # Errors
    ///
    /// If the offset is not below the number of elements.
    pub fn flat(self, offset: usize) -> Result<Self> {
        let (op, shape) = ("flat", self.region.extents);
        if offset >= self.len() {
            return Err(Error::Offset { op, offset, shape: shape.into() });
        }
        let (mut element, mut rest) = (self.region.geometry(), offset);
        for axis in (0..shape.len()).rev() {
            element = element.index_axis(op, axis, rest % shape[axis])?;
            rest /= shape[axis];
        }
        Ok(self.moved(element))
    }

    /// Reorders the axes: the result's axis `i` is this tensor's axis `order[i]`.
    ///
    /// # Errors
    ///
    /// If `order` does not hold each axis once.
    pub fn permute(self, order: &[usize]) -> Result<Self> {
        let (op, rank, geometry) = ("permute", self.rank(), self.region.geometry());
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(Error::Permutation { op, order: extents(op, order)?.into(), rank });
        }
        Ok(self.moved(geometry.permute(order)))
    }

    /// Adds an axis of extent 1, which gets the number `axis`.
    ///
    /// # Errors
    ///
    /// If `axis` is above the rank, or the rank is 8 already.
    pub fn insert_axis(self, axis: usize) -> Result<Self> {
        let (op, geometry) = ("insert_axis", self.region.geometry());
        match self.rank() + 1 {
            rank if rank > MAX_RANK => Err(Error::TooManyAxes { op, rank }),
            rank if axis >= rank => Err(Error::Axis { op, axis, rank }),
            _ => Ok(self.moved(geometry.insert_axis(axis))),
        }
    }

    /// Gives the elements, in row-major order, another shape.
    ///
    /// # Errors
    ///
    /// If the number of elements differs, or no strides give that order. Then pack the tensor
    /// first, with [`to_tensor`](Self::to_tensor).
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        let (op, from) = ("reshape", self.region.geometry());
        let (packed, bytes) = checked(op, self.dtype(), shape)?;
        if bytes != self.logical_bytes() {
            return Err(Error::Reshape {
                op,
                from: from.extents.into(),
                to: packed.extents.into(),
            });
        }
        let to = if self.is_contiguous() { Some(packed) } else { restride(&from, packed.extents) };
        let uneven = || from.refuse(op, "evenly spaced along the axes that would merge");
        Ok(self.moved(to.ok_or_else(uneven)?))
    }

    /// Stretches the tensor to `shape` as NumPy does: along missing leading axes and extents of 1.
    ///
    /// # Errors
    ///
    /// If another extent differs, or the size overflows.
    pub fn broadcast(self, shape: &[usize]) -> Result<Self>
    where
        A: ReadOnly,
    {
        self.stretch("broadcast", extents("broadcast", shape)?)
    }

    pub(super) fn stretch(self, op: &'static str, shape: Extents) -> Result<Self>
    where
        A: ReadOnly,
    {
        let stretched = self.region.geometry().broadcast(op, shape, self.dtype().size())?;
        Ok(self.moved(stretched))
    }

    fn along(
        self,
        op: &'static str,
        axis: usize,
        change: impl FnOnce(&'static str, Geometry) -> Result<Geometry>,
    ) -> Result<Self> {
        if axis >= self.rank() {
            return Err(Error::Axis { op, axis, rank: self.rank() });
        }
        let changed = change(op, self.region.geometry())?;
        Ok(self.moved(changed))
    }

    fn moved(mut self, geometry: Geometry) -> Self {
        self.region = self.region.part(geometry);
        self
    }
}

/// From the last axis on, cuts the extents `to` out of evenly spaced runs of elements.
fn restride(from: &Geometry, to: Extents) -> Option<Geometry> {
    let axes = from.extents.iter().copied().zip(from.strides);
    let mut axes = axes.rev().filter(|&(extent, _)| extent > 1);
    let (mut strides, mut run, mut step) = ([0; MAX_RANK], 1, 0isize);
    for (axis, &extent) in to.iter().enumerate().rev() {
        while run % extent != 0 {
            let (more, stride) = axes.next()?;
            if run == 1 {
                step = stride;
            } else if step.checked_mul(run as isize) != Some(stride) {
                return None;
            }
            run *= more;
        }
        strides[axis] = step;
        (run, step) = (run / extent, step.wrapping_mul(extent as isize));
    }
    Some(Geometry::new(to, strides))
}
