//! NCCL, loaded on first use.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use libloading::Library;
use tenspan::Result;

use super::CollectiveError;
use crate::driver::RawStream;
use crate::toolkit::Component;

const NCCL: Component = Component { variable: "TENSPAN_NCCL", file: "libnccl.so.2", companion: "" };

/// 2.26.0. The watchdog depends on how `ncclCommAbort` behaves in a group from there on.
const OLDEST: c_int = 22600;
/// `ncclUint8`, as which all elements are moved.
pub(super) const BYTE: c_int = 1;
const IN_PROGRESS: c_int = 7;

/// A failure as a sentence.
pub(super) type Outcome = Result<(), String>;

/// `ncclUniqueId`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct UniqueId(pub [u8; 128]);

/// `ncclComm_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Comm(pub *mut c_void);

// SAFETY: it is an address, and each use of it is an unsafe call.
unsafe impl Send for Comm {}
// SAFETY: as for `Send`.
unsafe impl Sync for Comm {}

macro_rules! functions {
    ($(fn $method:ident = $name:ident($($argument:ident: $type:ty),*);)*) => {
        /// The library's functions. It is never unloaded.
        pub(super) struct Nccl {
            $($method: unsafe extern "C" fn($($type),*) -> c_int,)*
            error_string: unsafe extern "C" fn(c_int) -> *const c_char,
            last_error: unsafe extern "C" fn(Comm) -> *const c_char,
            _library: Library,
        }

        impl Nccl {
            fn bind(library: Library) -> Result<(Self, c_int), libloading::Error> {
                let mut version = 0;
                // SAFETY: these are the functions' types in `nccl.h`, and the library stays loaded
                // beside them. The version is written to a local.
                unsafe {
                    library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(b"ncclGetVersion")?(
                        &mut version,
                    );
                    let nccl = Self {
                        $($method: *library.get(stringify!($name).as_bytes())?,)*
                        error_string: *library.get(b"ncclGetErrorString")?,
                        last_error: *library.get(b"ncclGetLastError")?,
                        _library: library,
                    };
                    Ok((nccl, version))
                }
            }

            $(
                /// # Safety
                ///
                /// As in NCCL's manual.
                #[inline]
                #[allow(clippy::too_many_arguments)]
                pub unsafe fn $method(&self, $($argument: $type),*) -> Outcome {
                    // SAFETY: the caller's promise.
                    self.check(stringify!($name), unsafe { (self.$method)($($argument),*) })
                }
            )*
        }
    };
}

functions! {
    fn unique_id = ncclGetUniqueId(id: *mut UniqueId);
    fn init = ncclCommInitRank(comm: *mut Comm, size: c_int, id: UniqueId, rank: c_int);
    fn destroy = ncclCommDestroy(comm: Comm);
    fn abort = ncclCommAbort(comm: Comm);
    fn async_status = ncclCommGetAsyncError(comm: Comm, status: *mut c_int);
    fn group_start = ncclGroupStart();
    fn group_end = ncclGroupEnd();
    fn all_reduce = ncclAllReduce(
        from: *const u8, to: *mut u8, count: usize, ty: c_int, fold: c_int,
        comm: Comm, stream: RawStream
    );
    fn reduce = ncclReduce(
        from: *const u8, to: *mut u8, count: usize, ty: c_int, fold: c_int, root: c_int,
        comm: Comm, stream: RawStream
    );
    fn reduce_scatter = ncclReduceScatter(
        from: *const u8, to: *mut u8, count_each: usize, ty: c_int, fold: c_int,
        comm: Comm, stream: RawStream
    );
    fn broadcast = ncclBroadcast(
        from: *const u8, to: *mut u8, count: usize, ty: c_int, root: c_int,
        comm: Comm, stream: RawStream
    );
    fn all_gather = ncclAllGather(
        from: *const u8, to: *mut u8, count_each: usize, ty: c_int, comm: Comm, stream: RawStream
    );
    fn send = ncclSend(
        from: *const u8, count: usize, ty: c_int, peer: c_int, comm: Comm, stream: RawStream
    );
    fn receive = ncclRecv(
        to: *mut u8, count: usize, ty: c_int, peer: c_int, comm: Comm, stream: RawStream
    );
}

impl Nccl {
    pub fn get(op: &'static str) -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Nccl, String>> = OnceLock::new();
        let missing = |why: &String| CollectiveError::NoNccl { op, reason: why.clone() }.into();
        let load = || NCCL.search(Self::bind, |&version, _| too_old(version));
        LOADED.get_or_init(load).as_ref().map_err(missing)
    }

    /// Runs `calls`, whose work starts together at the end.
    pub fn group(&self, calls: impl FnOnce() -> Outcome) -> Outcome {
        // SAFETY: the group is ended on this thread, after an error too.
        unsafe {
            self.group_start()?;
            calls().and(self.group_end())
        }
    }

    /// The error that NCCL's own threads have met, if any.
    ///
    /// # Safety
    ///
    /// The communicator is initialised and alive.
    pub unsafe fn background_error(&self, comm: Comm) -> Outcome {
        let mut status = 0;
        // SAFETY: the caller's promise, and the status is written to a local.
        unsafe { self.async_status(comm, &mut status) }?;
        self.check("a transfer in NCCL", status)
    }

    #[inline]
    pub fn check(&self, call: &str, status: c_int) -> Outcome {
        if status == 0 { Ok(()) } else { Err(self.describe(call, status)) }
    }

    #[cold]
    fn describe(&self, call: &str, status: c_int) -> String {
        if status == IN_PROGRESS {
            return format!("{call} did not block; unset NCCL_COMM_BLOCKING");
        }
        // SAFETY: both take any argument, and give a C string in static memory.
        let texts = unsafe {
            [(self.error_string)(status), (self.last_error)(Comm(null_mut()))]
                .map(|text| CStr::from_ptr(text).to_string_lossy().into_owned())
        };
        let texts: Vec<_> = texts.iter().map(|it| it.trim()).filter(|it| !it.is_empty()).collect();
        format!("{call} failed with status {status} ({})", texts.join("; "))
    }
}

fn too_old(version: c_int) -> Option<String> {
    let name = |code| format!("{}.{}", code / 10000, code / 100 % 100);
    let old =
        || format!("is NCCL {}, and the oldest that works is {}", name(version), name(OLDEST));
    (version < OLDEST).then(old)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_library_is_refused_by_its_version() {
        assert_eq!(too_old(22105).unwrap(), "is NCCL 2.21, and the oldest that works is 2.26");
        assert_eq!(too_old(22809), None);
    }
}
