//! The two ways to a driver function: linked, or loaded at run time.

#[cfg(feature = "cust")]
pub(crate) use linked::{absence, entry};
#[cfg(not(feature = "cust"))]
pub(crate) use loaded::{Symbol, absence, entry};

const STUB: &str = "the libcuda that was loaded is the CUDA toolkit's stub";

#[cfg(feature = "cust")]
mod linked {
    // Its build script finds the toolkit, and links the driver.
    use cust as _;

    /// The driver's function of this name and type.
    macro_rules! entry {
        ($name:ident($($type:ty),*)) => {{
            unsafe extern "system" {
                fn $name($(_: $type),*) -> i32;
            }
            $name
        }};
    }
    pub(crate) use entry;

    /// Why there is no driver.
    pub fn absence() -> &'static str {
        super::STUB
    }
}

#[cfg(not(feature = "cust"))]
mod loaded {
    use std::ffi::c_void;
    use std::ptr::null_mut;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicPtr, Ordering};

    use libloading::Library;

    use crate::driver::{DriverError, DriverResult};

    const FILE: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

    /// It is never unloaded.
    static DRIVER: LazyLock<Result<Library, String>> = LazyLock::new(|| {
        // SAFETY: the driver's initialisers ask nothing of the process that loads it.
        unsafe { Library::new(FILE) }.map_err(|error| format!("{FILE} did not load ({error})"))
    });

    /// The driver's function of this name and type. If there is none, the caller returns an error.
    macro_rules! entry {
        ($name:ident($($type:ty),*)) => {{
            type Function = unsafe extern "system" fn($($type),*) -> i32;
            static SYMBOL: $crate::driver::Symbol = $crate::driver::Symbol::new(concat!(stringify!($name), "\0"));
            let address = SYMBOL.address()?;
            // SAFETY: the address is of the driver's function, which has this type in `cuda.h`.
            unsafe { std::mem::transmute::<*mut std::ffi::c_void, Function>(address) }
        }};
    }
    pub(crate) use entry;

    /// A function that is looked up at its first call, so that an older driver serves the others.
    pub struct Symbol {
        /// It ends in a zero, so that the first call allocates nothing.
        name: &'static str,
        address: AtomicPtr<c_void>,
    }

    impl Symbol {
        pub const fn new(name: &'static str) -> Self {
            Self { name, address: AtomicPtr::new(null_mut()) }
        }

        #[inline]
        pub fn address(&self) -> DriverResult<*mut c_void> {
            let known = self.address.load(Ordering::Acquire);
            if known.is_null() { self.look_up() } else { Ok(known) }
        }

        #[cold]
        fn look_up(&self) -> DriverResult<*mut c_void> {
            let error = |code| DriverError { call: self.name.trim_end_matches('\0'), code };
            let driver = DRIVER.as_ref().map_err(|_| error(DriverError::NO_DRIVER))?;
            // SAFETY: any symbol can be read as an address.
            let symbol = unsafe { driver.get::<*mut c_void>(self.name.as_bytes()) };
            let address = *symbol.map_err(|_| error(DriverError::NEEDS_NEWER_DRIVER))?;
            self.address.store(address, Ordering::Release);
            Ok(address)
        }
    }

    /// Why there is no driver.
    pub fn absence() -> &'static str {
        DRIVER.as_ref().err().map_or(super::STUB, String::as_str)
    }
}
