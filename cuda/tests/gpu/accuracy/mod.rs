//! Values at which a plain formula goes wrong. The host's tests run the same checks.

mod checks;

use tenspan::prelude::*;
use tenspan_cuda::{Device, Gpu, Transfer};

impl checks::Place for Gpu {
    type Space = Device;

    fn put<T: Scalar>(&self, values: &[T]) -> Tensor<T, (usize,), Device> {
        self.upload(values).unwrap()
    }

    fn get<T: Scalar, S: Shape>(&self, values: tenspan::Result<Tensor<T, S, Device>>) -> Vec<T> {
        values.unwrap().download().unwrap().into_vec()
    }
}

checks::tests!(Gpu::open(0).unwrap(), #[ignore = "needs a GPU"]);
