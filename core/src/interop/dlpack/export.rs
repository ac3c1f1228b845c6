//! Tensors that are given to other libraries.

use core::ffi::c_void;
use core::fmt;
use core::ptr::{NonNull, null_mut};
use std::boxed::Box;
use std::sync::Arc;

use super::Managed;
use super::abi::{self, Legacy, Versioned};
use crate::dynamic::{DynShared, DynTensor};
use crate::interop::elements::unpacked;
use crate::layout::check::same_steps;
use crate::layout::{Geometry, Region};
use crate::{Error, Host, MAX_RANK, Memory, Rejected, Result};

/// Memory that an [`Export`] can hold: [`Host`], and with its feature `dlpack`, those of
/// `tenspan-cuda`. The items of this trait are an interface between tenspan's own crates.
pub trait Exportable: Memory {
    #[doc(hidden)]
    fn hold(tensor: DynShared<Self>, writable: bool) -> Box<dyn Held>;
}

/// An exported tensor. It is dropped when no consumer has it any more.
pub trait Held: Send + Sync {
    /// The `DLDeviceType` and the device's number.
    fn device(&self) -> (i32, i32);

    /// Puts the work queued on the tensor before the later work of a consumer's stream.
    ///
    /// # Safety
    ///
    /// As for [`Export::versioned`].
    unsafe fn hand_over(&self, op: &'static str, stream: Option<isize>) -> Result<()>;
}

impl Exportable for Host {
    fn hold(tensor: DynShared, _: bool) -> Box<dyn Held> {
        Box::new(tensor)
    }
}

impl Held for DynShared {
    fn device(&self) -> (i32, i32) {
        (abi::CPU, 0)
    }

    unsafe fn hand_over(&self, _: &'static str, _: Option<isize>) -> Result<()> {
        Ok(())
    }
}

/// A tensor that now belongs to other libraries. It makes a DLPack struct for each consumer.
///
/// The memory lives until this value, its clones and all those structs are gone. A GPU's memory is
/// then freed after a wait for the whole GPU, because a deleter is not told which streams used it.
#[derive(Clone)]
pub struct Export(Arc<Inner>);

struct Inner {
    description: Description,
    flags: u64,
    held: Box<dyn Held>,
}

struct Description {
    data: *mut c_void,
    code: u8,
    bits: u8,
    rank: usize,
    shape: [i64; MAX_RANK],
    strides: [i64; MAX_RANK],
}

// SAFETY: the address is only handed on.
unsafe impl Send for Description {}
// SAFETY: as for `Send`.
unsafe impl Sync for Description {}

impl Description {
    fn of<H: Copy>(op: &'static str, region: Region<H>) -> Result<Self> {
        let mut region = unpacked(op, region)?;
        let (dtype, expected) = (region.dtype, "a type that DLPack has; export a struct's parts");
        let known = abi::codes().find(|it| it.0 == dtype);
        let (_, code) = known.ok_or(Error::UnsupportedDType { op, dtype, expected })?;
        // Some consumers tell a packed tensor by all of its strides, taken or not.
        let packed = Geometry::row_major(region.extents, dtype.size() as isize).strides;
        if same_steps(&region.extents, &region.strides, &packed) {
            region.strides = packed;
        }
        Ok(Self {
            data: if region.count() == 0 { null_mut() } else { region.address.cast() },
            code,
            bits: (dtype.size() * 8) as u8,
            rank: region.extents.len(),
            shape: core::array::from_fn(|axis| region.extents.get(axis).map_or(0, |&it| it as i64)),
            strides: region.element_strides(op)?.map(|stride| stride as i64),
        })
    }
}

impl Export {
    /// Takes an owned tensor, typed or dynamic. Consumers may write it. An array element becomes
    /// trailing axes.
    ///
    /// # Errors
    ///
    /// If the element is a struct, or a stride is no whole number of elements. The error holds the
    /// tensor.
    pub fn new<M: Exportable>(
        tensor: impl Into<DynTensor<M>>,
    ) -> Result<Self, Rejected<DynTensor<M>>> {
        let tensor = tensor.into();
        match Description::of("Export::new", tensor.region()) {
            Ok(description) => {
                let held = M::hold(tensor.share(), true);
                Ok(Self(Arc::new(Inner { description, flags: 0, held })))
            }
            Err(error) => Err(Rejected::new(error, tensor)),
        }
    }

    /// Takes a handle to a shared tensor, or to a slice of one, and flags it read-only.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn read_only<M: Exportable>(tensor: &DynShared<M>) -> Result<Self> {
        let description = Description::of("Export::read_only", tensor.region())?;
        let held = M::hold(tensor.clone(), false);
        Ok(Self(Arc::new(Inner { description, flags: abi::READ_ONLY, held })))
    }

    /// The `DLDeviceType` and the device's number, as Python's `__dlpack_device__` returns them.
    pub fn device(&self) -> (i32, i32) {
        self.0.held.device()
    }

    /// A `DLManagedTensorVersioned` that is ready for use on the consumer's stream.
    ///
    /// `stream` is the argument of Python's `__dlpack__`: a `CUstream`, `None` or 1 for the legacy
    /// stream, 2 for the per-thread stream, or -1 for no ordering. Only device memory looks at it,
    /// and the host does not wait then.
    ///
    /// # Errors
    ///
    /// If the driver fails, or a graph is being captured.
    ///
    /// # Safety
    ///
    /// A `CUstream` is a live stream of the tensor's GPU. The consumer honours the read-only flag.
    pub unsafe fn versioned(&self, stream: Option<isize>) -> Result<Managed> {
        // SAFETY: the caller's promise.
        let (tensor, context) = unsafe { self.lease("Export::versioned", stream) }?;
        let (version, flags) = (abi::VERSION, self.0.flags);
        let raw = Box::new(Versioned {
            version,
            context,
            deleter: Some(delete_versioned),
            flags,
            tensor,
        });
        // SAFETY: the struct is new, and its context keeps what it points to alive.
        unsafe { Managed::from_versioned(NonNull::from(Box::leak(raw)).cast()) }
    }

    /// As [`versioned`](Self::versioned), for a consumer that knows only `DLManagedTensor`.
    ///
    /// # Errors
    ///
    /// Also for a read-only export, since that struct has no flag.
    ///
    /// # Safety
    ///
    /// As for [`versioned`](Self::versioned).
    pub unsafe fn legacy(&self, stream: Option<isize>) -> Result<Managed> {
        let op = "Export::legacy";
        if self.0.flags & abi::READ_ONLY != 0 {
            return Err(Error::ReadOnly { op, reason: "it is shared; only DLPack 1.x can say so" });
        }
        // SAFETY: the caller's promise.
        let (tensor, context) = unsafe { self.lease(op, stream) }?;
        let raw = Box::new(Legacy { tensor, context, deleter: Some(delete_legacy) });
        // SAFETY: the struct is new, and its context keeps what it points to alive.
        Ok(unsafe { Managed::from_legacy(NonNull::from(Box::leak(raw)).cast()) })
    }

    /// The tensor, and one count of the `Arc` that holds its memory, shape and strides.
    ///
    /// # Safety
    ///
    /// As for [`versioned`](Self::versioned).
    unsafe fn lease(
        &self,
        op: &'static str,
        stream: Option<isize>,
    ) -> Result<(abi::Tensor, *mut c_void)> {
        // SAFETY: the caller's promise.
        unsafe { self.0.held.hand_over(op, stream) }?;
        let (Description { data, code, bits, rank, shape, strides }, (device_type, device_id)) =
            (&self.0.description, self.device());
        let tensor = abi::Tensor {
            data: *data,
            device_type,
            device_id,
            ndim: *rank as i32,
            code: *code,
            bits: *bits,
            lanes: 1,
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        Ok((tensor, Arc::into_raw(self.0.clone()).cast_mut().cast()))
    }
}

unsafe extern "C" fn delete_versioned(raw: *mut Versioned) {
    // SAFETY: `versioned` leaked this box and this count, and a deleter is called once.
    drop(unsafe { Arc::from_raw(Box::from_raw(raw).context.cast::<Inner>()) });
}

unsafe extern "C" fn delete_legacy(raw: *mut Legacy) {
    // SAFETY: `legacy` leaked this box and this count, and a deleter is called once.
    drop(unsafe { Arc::from_raw(Box::from_raw(raw).context.cast::<Inner>()) });
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Description { rank, shape, .. } = &self.0.description;
        write!(f, "Export({:?} in {} memory)", &shape[..*rank], abi::device_name(self.device().0))
    }
}
