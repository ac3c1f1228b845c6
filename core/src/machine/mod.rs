//! Making tensors in code that is generic over their memory.

#[cfg(feature = "alloc")]
mod host;

use crate::shape::MinRank;
use crate::{Element, Host, IntoView, Memory, Pitched, Result, Shape, Tensor};

/// Keeps [`Machine`] to tenspan's own crates, so that it can gain methods.
pub trait Sealed {}
impl Sealed for Host {}

/// What makes tensors in the memory `M`: the value [`Host`], or a `tenspan_cuda::Gpu`.
///
/// Each method fails if the size overflows or there is no room. `to_host` on a tensor or a view
/// copies it back.
///
/// ```
/// use tenspan::prelude::*;
///
/// fn doubled<M: Space>(on: &impl Machine<M>, values: &[f32]) -> tenspan::Result<Vec<f32>> {
///     let mut x = on.upload(values)?;
///     x.update(|x| x * 2.0)?;
///     Ok(x.to_host()?.into_vec())
/// }
/// assert_eq!(doubled(&Host, &[1.0, 2.0])?, [2.0, 4.0]);
/// # Ok::<(), tenspan::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not make tensors in `{M}` memory",
    note = "pass `&Host` for host memory, which needs the feature `alloc`, or `&gpu` for `Device` memory"
)]
pub trait Machine<M: Memory>: Sealed {
    /// A tensor whose bytes are all zero.
    fn zeros<T: Element, S: Shape>(&self, shape: S) -> Result<Tensor<T, S, M>>;

    /// As [`zeros`](Self::zeros), with each step of the first axis aligned: to 64 bytes on the host,
    /// and for textures on a GPU.
    fn zeros_pitched<T: Element, S: Shape + MinRank<2>>(
        &self,
        shape: S,
    ) -> Result<Tensor<T, S, M, Pitched>>;

    /// A row-major copy of a host tensor, view, array or slice.
    fn upload<'a, V: IntoView<'a, Memory = Host>>(
        &self,
        source: V,
    ) -> Result<Tensor<V::Element, V::Shape, M>>;

    /// As [`upload`](Self::upload), into rows like those of [`zeros_pitched`](Self::zeros_pitched).
    fn upload_pitched<'a, V: IntoView<'a, Memory = Host, Shape: MinRank<2>>>(
        &self,
        source: V,
    ) -> Result<Tensor<V::Element, V::Shape, M, Pitched>>;

    /// As `upload`, with no copy if the tensor is already there.
    #[doc(hidden)]
    fn receive<T: Element, S: Shape>(&self, tensor: Tensor<T, S>) -> Result<Tensor<T, S, M>> {
        self.upload(&tensor)
    }
}
