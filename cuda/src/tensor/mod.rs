//! What this crate adds to the tensors of `tenspan`: making them on a GPU, and moving them.

mod buffer;
mod checked;
mod copy;
mod create;
mod dynamic;
mod foreign;
#[cfg(test)]
pub(crate) mod races;
mod views;

pub use buffer::Buffer;
pub use copy::{CopyFrom, Transfer};
pub use dynamic::{DynExt, host_zeros};
pub use foreign::Foreign;
#[cfg(any(feature = "cudarc-0_19", feature = "cust-0_3", feature = "dlpack"))]
pub(crate) use foreign::import;
use tenspan::backend::Region;
use tenspan::{RowMajor, Tensor, View, ViewMut};
pub use views::{OnGpu, ViewExt, ViewMutExt};

use crate::storage::Device;

/// An owned tensor in a GPU's memory.
pub type DeviceTensor<T, S, L = RowMajor> = Tensor<T, S, Device, L>;
/// A shared borrow of a tensor in a GPU's memory.
pub type DeviceView<'a, T, S, L = RowMajor> = View<'a, T, S, L, Device>;
/// An exclusive borrow of a tensor in a GPU's memory.
pub type DeviceViewMut<'a, T, S, L = RowMajor> = ViewMut<'a, T, S, L, Device>;

/// The same elements under another handle.
#[inline]
fn with_handle<A, B>(region: &Region<A>, handle: B) -> Region<B> {
    let &Region { address, dtype, extents, strides, .. } = region;
    Region { address, dtype, extents, strides, handle }
}

static_assertions::assert_impl_all!(DeviceTensor<f32, (usize,)>: Send, Sync);
static_assertions::assert_impl_all!(DeviceViewMut<'_, f32, (usize,)>: Send, Sync);
static_assertions::assert_impl_all!(Buffer<f32>: Send, Sync);
static_assertions::assert_impl_all!(crate::Gpu: Send, Sync);
static_assertions::assert_impl_all!(crate::Stream: Send, Sync);
static_assertions::assert_impl_all!(crate::Flag: Send, Sync);
