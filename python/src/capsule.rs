//! DLPack structs in Python capsules. A consumer renames the capsule, and from then on owns the struct.

use std::ffi::CStr;
use std::ptr::NonNull;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{ffi, intern};
use tenspan::dlpack::Managed;

use crate::arrays::OrRaise;

/// A capsule's name before and after it is consumed.
const VERSIONED: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];
const LEGACY: [&CStr; 2] = [c"dltensor", c"used_dltensor"];

/// Asks an array for its tensor, ready for use on `stream`.
pub fn request(array: &Bound<'_, PyAny>, stream: Option<usize>) -> PyResult<Managed> {
    let (py, arguments) = (array.py(), PyDict::new(array.py()));
    let call = || array.call_method(intern!(py, "__dlpack__"), (), Some(&arguments));
    arguments.set_item("stream", stream)?;
    arguments.set_item("max_version", (1, 0))?;
    let capsule = match call() {
        // A producer from before DLPack 1.0 does not know the argument.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            arguments.del_item("max_version").and_then(|()| call())
        }
        result => result,
    }?;
    // SAFETY: the object is alive, and this thread is attached.
    let managed = unsafe { take(capsule.as_ptr()) };
    managed.ok_or_else(|| PyTypeError::new_err("__dlpack__ gave no unused capsule"))?.or_raise()
}

/// A capsule that deletes the tensor if nobody consumes it.
pub fn wrap(py: Python<'_>, managed: Managed) -> PyResult<Bound<'_, PyCapsule>> {
    unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
        // SAFETY: Python calls this on an attached thread, before it frees the capsule.
        drop(unsafe { take(capsule) });
    }
    let [name, _] = if managed.is_legacy() { LEGACY } else { VERSIONED };
    // SAFETY: the pointer is what the name says, and `destroy` frees it at most once.
    unsafe {
        PyCapsule::new_with_pointer_and_destructor(py, managed.into_raw(), name, Some(destroy))
    }
}

/// Consumes an object, if it is an unused DLPack capsule.
///
/// # Safety
///
/// The object is alive, and this thread is attached to the interpreter.
unsafe fn take(object: *mut ffi::PyObject) -> Option<tenspan::Result<Managed>> {
    // SAFETY: on a valid capsule of this name neither call fails, and the new name is static.
    let consume = |[name, used]: [&'static CStr; 2]| unsafe {
        if ffi::PyCapsule_IsValid(object, name.as_ptr()) == 0 {
            return None;
        }
        let raw = ffi::PyCapsule_GetPointer(object, name.as_ptr());
        ffi::PyCapsule_SetName(object, used.as_ptr());
        NonNull::new(raw)
    };
    // SAFETY: by the protocol, the name says which struct this is, and renaming made it ours.
    unsafe {
        let versioned = consume(VERSIONED).map(|raw| Managed::from_versioned(raw));
        versioned.or_else(|| consume(LEGACY).map(|raw| Ok(Managed::from_legacy(raw))))
    }
}
