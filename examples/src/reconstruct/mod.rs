//! A 3D model from depth frames, by the method of KinectFusion, on the host or on a GPU.

mod files;
mod model;
mod tracking;

pub use files::{check_writable, common_size, read_depth, write_picture};
pub use model::{Model, Settings};
pub use tracking::Lost;

use tenspan::prelude::*;

/// A frame with pitched rows. Its shape is its height and its width.
pub type Image<T, M> = Tensor<T, (usize, usize), M, Pitched>;
