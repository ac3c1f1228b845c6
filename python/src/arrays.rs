//! Python arrays as tensors, and errors as exceptions.
//!
//! An import needs the promise that no other code writes the array meanwhile. Python has no way to
//! keep it, so as with any extension module, the caller must not do so from another thread.

use pyo3::exceptions::{PyBufferError, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use tenspan::dlpack::{self, Exportable, Managed};
use tenspan::dynamic::{DynShared, DynTensor, DynView};
use tenspan::prelude::*;
use tenspan::{DType, Error, Memory};

use crate::capsule;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error.into() {
            error @ Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
            error @ Error::Backend(_) => PyRuntimeError::new_err(error.to_string()),
            error @ Error::ReadOnly { .. } => PyBufferError::new_err(error.to_string()),
            error => PyValueError::new_err(error.to_string()),
        })
    }
}

/// The `DLDeviceType` of an array, and the device's number.
pub fn device_of(array: &Bound<'_, PyAny>) -> PyResult<(i32, u32)> {
    match array.getattr_opt("__dlpack_device__")? {
        Some(method) => method.call0()?.extract(),
        None => Err(PyTypeError::new_err(format!(
            "expected an array, found {}",
            array.get_type().name()?
        ))),
    }
}

/// Runs `$body` with `$M` as the memory that an array is in.
macro_rules! on_its_device {
    ($array:expr, $M:ident => $body:expr) => {
        match $crate::arrays::device_of($array)? {
            #[cfg(feature = "cuda")]
            (2 | 13, _) => {
                type $M = tenspan_cuda::Device;
                $body
            }
            _ => {
                type $M = tenspan::Host;
                $body
            }
        }
    };
}
pub(crate) use on_its_device;

pub trait Import: Space + Exportable {
    fn import(array: &Bound<'_, PyAny>) -> PyResult<DynShared<Self>>;
    fn import_mut(array: &Bound<'_, PyAny>) -> PyResult<DynTensor<Self>>;
}

/// A legacy struct has no read-only flag, and JAX sends its immutable arrays in one.
fn writable(managed: Managed) -> PyResult<Managed> {
    match managed.is_legacy() {
        true => Err(PyBufferError::new_err("the array may be read-only: only DLPack 1.x can tell")),
        false => Ok(managed),
    }
}

impl Import for Host {
    fn import(array: &Bound<'_, PyAny>) -> PyResult<DynShared> {
        let managed = capsule::request(array, None)?;
        // SAFETY: the caller leaves the array alone while we use it.
        unsafe { dlpack::import(managed) }.or_raise()
    }

    fn import_mut(array: &Bound<'_, PyAny>) -> PyResult<DynTensor> {
        let managed = writable(capsule::request(array, None)?)?;
        // SAFETY: as in `import`, and the struct has a read-only flag.
        unsafe { dlpack::import_mut(managed) }.or_raise()
    }
}

#[cfg(feature = "cuda")]
mod cuda {
    use std::collections::btree_map::{BTreeMap, Entry};
    use std::sync::{Mutex, PoisonError};

    use tenspan_cuda::{Device, Gpu, dlpack};

    use super::*;

    /// The array's GPU, and its tensor, ready on that GPU's stream.
    fn request(array: &Bound<'_, PyAny>) -> PyResult<(Gpu, Managed)> {
        // An open GPU keeps its compiled kernels and its pool.
        static OPEN: Mutex<BTreeMap<u32, Gpu>> = Mutex::new(BTreeMap::new());
        let (kind, ordinal) = device_of(array)?;
        let gpu = match OPEN.lock().unwrap_or_else(PoisonError::into_inner).entry(ordinal) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(Gpu::open(ordinal).or_raise()?).clone(),
        };
        let stream = matches!(kind, 2 | 13).then(|| gpu.stream().as_raw().addr());
        Ok((gpu, capsule::request(array, stream)?))
    }

    impl Import for Device {
        fn import(array: &Bound<'_, PyAny>) -> PyResult<DynShared<Self>> {
            let (gpu, managed) = request(array)?;
            // SAFETY: the producer was given our stream, and the caller leaves the array alone.
            unsafe { dlpack::import(&gpu, managed) }.or_raise()
        }

        fn import_mut(array: &Bound<'_, PyAny>) -> PyResult<DynTensor<Self>> {
            let (gpu, managed) = request(array)?;
            let managed = writable(managed)?;
            // SAFETY: as in `import`, and the struct has a read-only flag.
            unsafe { dlpack::import_mut(&gpu, managed) }.or_raise()
        }
    }
}

/// Holds an array against the types. The exception says what was expected and what came.
fn check<T: Element, S: Shape, M: Memory>(array: DynView<'_, M>) -> PyResult<()> {
    let name = |dtype: DType| dtype.numpy_name().map_or_else(|_| dtype.to_string(), Into::into);
    let message = || {
        let (expected, found) = (name(T::DTYPE), name(array.dtype()));
        format!("expected {expected} {}, found {found} {:?}", S::OUTLINE, array.shape())
    };
    match array.dtype() == T::DTYPE {
        false => Err(PyTypeError::new_err(message())),
        true => S::new(array.shape()).map(drop).map_err(|_| PyValueError::new_err(message())),
    }
}

pub fn typed<T: Element, S: Shape, M: Memory>(
    array: &DynShared<M>,
) -> PyResult<View<'_, T, S, Strided, M>> {
    check::<T, S, M>(array.view())?;
    array.view().typed().or_raise()
}

pub fn typed_mut<T: Element, S: Shape, M: Memory>(
    array: &mut DynTensor<M>,
) -> PyResult<ViewMut<'_, T, S, Strided, M>> {
    check::<T, S, M>(array.view())?;
    array.view_mut().typed().or_raise()
}
