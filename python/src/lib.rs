//! An example of a Python module whose functions take the arrays of NumPy, PyTorch, CuPy or JAX as
//! typed views, and return tensors that each of them accepts. No element is copied either way.
//!
//! Each function is written once, over any [`Space`]. With the feature `cuda`, an array on a GPU
//! runs it as fused kernels.

mod arrays;
mod capsule;
mod tensor;

use arrays::{Import, OrRaise, on_its_device, typed, typed_mut};
use pyo3::prelude::*;
use tensor::Output;
use tenspan::prelude::*;

type Matrix = shape![_, _];
type Image = shape![_, _, 3];

fn softmax_rows<M: Space>(
    x: View<f32, Matrix, Strided, M>,
) -> tenspan::Result<Tensor<f32, Matrix, M>> {
    let max = x.max(Keep(Last))?;
    let e = (x - &max).exp();
    (e / &e.sum(Keep(Last))?).eval()
}

fn to_planes<M: Space>(
    image: View<u8, Image, Strided, M>,
) -> tenspan::Result<Tensor<f32, shape![3, _, _], M>> {
    (image.cast::<f32>() / 255.0).permute(axes![2, 0, 1]).eval()
}

/// The softmax of each row of a float32 matrix.
#[pyfunction]
fn softmax(x: &Bound<'_, PyAny>) -> PyResult<Output> {
    on_its_device!(x, M => Output::new(softmax_rows(typed(&M::import(x)?)?).or_raise()?))
}

/// A uint8 image `[height, width, 3]` as float32 planes `[3, height, width]` from 0 to 1.
#[pyfunction]
fn planes(image: &Bound<'_, PyAny>) -> PyResult<Output> {
    on_its_device!(image, M => Output::new(to_planes(typed(&M::import(image)?)?).or_raise()?))
}

/// Adds one float32 matrix to another, in place.
#[pyfunction]
fn add_to(target: &Bound<'_, PyAny>, source: &Bound<'_, PyAny>) -> PyResult<()> {
    on_its_device!(target, M => {
        let (mut target, source) = (M::import_mut(target)?, M::import(source)?);
        let source = typed::<f32, Matrix, M>(&source)?;
        typed_mut::<f32, Matrix, M>(&mut target)?.update(|old| old + source).or_raise()
    })
}

/// The same memory as a read-only tensor, which keeps the array alive.
#[pyfunction]
fn share(array: &Bound<'_, PyAny>) -> PyResult<Output> {
    on_its_device!(array, M => Output::read_only(&M::import(array)?))
}

#[pymodule]
fn tenspan_example(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Output>()?;
    module.add_function(wrap_pyfunction!(softmax, module)?)?;
    module.add_function(wrap_pyfunction!(planes, module)?)?;
    module.add_function(wrap_pyfunction!(add_to, module)?)?;
    module.add_function(wrap_pyfunction!(share, module)?)
}
