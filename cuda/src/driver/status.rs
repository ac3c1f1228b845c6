//! Driver calls and their result codes.

use std::ffi::{CStr, c_char};

/// A driver call that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DriverError {
    pub call: &'static str,
    pub code: i32,
}

pub(crate) type DriverResult<T = ()> = Result<T, DriverError>;

/// Declares driver functions. Each becomes an `unsafe fn` of that name that gives a
/// [`DriverResult`], and has the safety rules of the driver's manual.
macro_rules! calls {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?);)*) => {$(
        #[inline]
        #[allow(non_snake_case, clippy::too_many_arguments)]
        unsafe fn $name($($argument: $type),*) -> $crate::driver::DriverResult {
            #[cfg(test)]
            {
                let (call, numbers) = (stringify!($name), [$($argument as usize),*]);
                // SAFETY: the caller keeps the driver's rules for this function.
                if let Some(result) = unsafe { $crate::emulation::answer(call, &numbers) } {
                    return result;
                }
            }
            let function = $crate::driver::entry!($name($($type),*));
            // SAFETY: the caller keeps the driver's rules for this function.
            let mut code = unsafe { function($($argument),*) };
            if code == $crate::driver::DriverError::OUT_OF_MEMORY && $crate::driver::reclaim() {
                // SAFETY: as above. The call that failed took no memory and queued no work.
                code = unsafe { function($($argument),*) };
            }
            match code {
                0 => Ok(()),
                code => Err($crate::driver::DriverError { call: stringify!($name), code }),
            }
        }
    )*};
}
pub(crate) use calls;

calls! {
    fn cuGetErrorName(code: i32, text: *mut *const c_char);
    fn cuGetErrorString(code: i32, text: *mut *const c_char);
}

impl DriverError {
    pub const INVALID_VALUE: i32 = 1;
    pub const OUT_OF_MEMORY: i32 = 2;
    /// The toolkit's stub gives this code, and so does a driver that did not load.
    pub const NO_DRIVER: i32 = 34;
    #[cfg(not(feature = "cust"))]
    pub const NEEDS_NEWER_DRIVER: i32 = 36;
    pub const NO_DEVICE: i32 = 100;
    pub const NOT_READY: i32 = 600;

    /// The driver's name and description of the code.
    pub fn describe(self) -> String {
        let ask = |call: unsafe fn(i32, *mut *const c_char) -> DriverResult| {
            let mut text = std::ptr::null();
            // SAFETY: both calls take any code, and write one pointer.
            unsafe { call(self.code, &mut text) }.ok()?;
            // SAFETY: a pointer that the driver wrote is to a static C string.
            (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy())
        };
        match (ask(cuGetErrorName), ask(cuGetErrorString)) {
            (Some(name), Some(meaning)) => format!("{name}: {meaning}"),
            _ => "the driver has no name for this code".into(),
        }
    }

    /// Whether the driver's manual says that the context is unusable after this code.
    pub fn is_sticky(self) -> bool {
        matches!(self.code, 214 | 220 | 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911)
    }
}
