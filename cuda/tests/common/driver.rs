//! The driver's own calls, which the tests reach whether it is linked or not.

use std::ffi::c_void;
use std::sync::LazyLock;

use libloading::Library;

static DRIVER: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: the driver's initialisers ask nothing of the process that loads it.
    unsafe { Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) }.unwrap()
});

macro_rules! calls {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[expect(non_snake_case, reason = "this is the driver's name")]
        pub unsafe fn $name($($argument: $type),*) -> i32 {
            type Function = unsafe extern "system" fn($($type),*) -> i32;
            // SAFETY: this is the type in `cuda.h`, and the caller keeps the driver's rules.
            unsafe { DRIVER.get::<Function>(stringify!($name).as_bytes()).unwrap()($($argument),*) }
        }
    )*};
}

calls! {
    fn cuCtxGetCurrent(context: &mut *mut c_void);
    fn cuLaunchHostFunc(stream: *mut c_void, call: extern "system" fn(usize), data: usize);
    fn cuDevicePrimaryCtxRetain(context: &mut *mut c_void, device: i32);
    fn cuCtxSetCurrent(context: *mut c_void);
    fn cuStreamCreate(stream: &mut *mut c_void, flags: u32);
    fn cuStreamBeginCapture_v2(stream: *mut c_void, mode: u32);
    fn cuStreamEndCapture(stream: *mut c_void, graph: &mut *mut c_void);
}
