//! The host as a machine, and copies to it.

use super::Machine;
use crate::layout::check::pitched_block;
use crate::layout::{Geometry, Region};
use crate::memory::Contents;
use crate::program::{Source, Unwritten};
use crate::shape::MinRank;
use crate::{
    Element, Host, IntoView, Layout, Memory, Pitched, Result, Shape, Space, Tensor, View, ViewMut,
};

/// A cache line.
const ROW_ALIGNMENT: usize = 64;

#[diagnostic::do_not_recommend]
impl Machine<Host> for Host {
    fn zeros<T: Element, S: Shape>(&self, shape: S) -> Result<Tensor<T, S>> {
        Tensor::zeros(shape)
    }

    fn zeros_pitched<T: Element, S: Shape + MinRank<2>>(
        &self,
        shape: S,
    ) -> Result<Tensor<T, S, Host, Pitched>> {
        pitched("zeros_pitched", shape)
    }

    fn upload<'a, V: IntoView<'a, Memory = Host>>(
        &self,
        source: V,
    ) -> Result<Tensor<V::Element, V::Shape>> {
        download("upload", source.into_view())
    }

    fn upload_pitched<'a, V: IntoView<'a, Memory = Host, Shape: MinRank<2>>>(
        &self,
        source: V,
    ) -> Result<Tensor<V::Element, V::Shape, Host, Pitched>> {
        let source = source.into_view();
        let mut copy = pitched("upload_pitched", source.shape())?;
        copy.assign(source)?;
        Ok(copy)
    }

    fn receive<T: Element, S: Shape>(&self, tensor: Tensor<T, S>) -> Result<Tensor<T, S>> {
        Ok(tensor)
    }
}

fn pitched<T: Element, S: Shape + MinRank<2>>(
    op: &'static str,
    shape: S,
) -> Result<Tensor<T, S, Host, Pitched>> {
    let (dtype, extents) = (T::DTYPE, shape.extents());
    let (pitch, block) = pitched_block(op, dtype, extents, ROW_ALIGNMENT)?;
    let mut strides = Geometry::row_major(extents, size_of::<T>() as isize).strides;
    strides[0] = pitch as isize;
    // SAFETY: the new buffer is zeroed and aligned, and holds each packed row at its pitch.
    unsafe {
        let buffer = Host::allocate(op, None, block, Contents::Zeroed)?;
        let address = Host::locate(&buffer).0.as_ptr();
        Ok(Tensor::from_parts(Region { address, dtype, extents, strides, handle: () }, buffer))
    }
}

fn download<T: Element, S: Shape, M: Space>(
    op: &'static str,
    source: View<T, S, impl Layout, M>,
) -> Result<Tensor<T, S>> {
    Unwritten::tensor(op, None, &source.extents(), |mut target| {
        if !source.is_empty() {
            M::read(op, &mut target, Source::of(source))?;
        }
        // SAFETY: `read` has written every element, if there is one.
        Ok(unsafe { target.written() })
    })
}

macro_rules! sources {
    ($($ty:ty),*) => {$(
        impl<T: Element, S: Shape, L: Layout, M: Space> $ty {
            /// A row-major copy on the host. It returns when the values are there.
            ///
            /// # Errors
            ///
            /// If there is no room, or the device fails.
            pub fn to_host(&self) -> Result<Tensor<T, S>> {
                download("to_host", self.view())
            }
        }
    )*};
}

sources!(View<'_, T, S, L, M>, ViewMut<'_, T, S, L, M>, Tensor<T, S, M, L>);
