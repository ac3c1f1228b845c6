//! An element that many threads update at once.

use core::marker::PhantomData;
use core::sync::atomic::Ordering::Relaxed;

use crate::element::Number;

/// A number that a GPU updates atomically: `i32`, `u32`, `i64`, `u64`, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "there are no atomic operations on `{Self}`",
    note = "use `i32`, `u32`, `i64`, `u64`, `f32` or `f64`"
)]
pub trait AtomicNumber: Number + Operations {}

/// Each is a relaxed read-modify-write that returns the old value. The caller vouches that the
/// pointer is valid and aligned, and that every access that races with this one is atomic.
pub trait Operations: Sized {
    unsafe fn load(at: *mut Self) -> Self;
    unsafe fn swap(at: *mut Self, value: Self) -> Self;
    unsafe fn exchange(at: *mut Self, current: Self, new: Self) -> Result<Self, Self>;
    unsafe fn add(at: *mut Self, value: Self) -> Self;
    #[inline(always)]
    unsafe fn accumulate(at: *mut Self, value: Self) {
        // SAFETY: the caller's promise.
        unsafe { Self::add(at, value) };
    }
    unsafe fn min(at: *mut Self, value: Self) -> Self;
    unsafe fn max(at: *mut Self, value: Self) -> Self;
}

/// One element that many threads update. All operations are relaxed, as CUDA's are.
#[derive(Clone, Copy)]
pub struct Atomic<'a, T> {
    address: *mut T,
    borrow: PhantomData<&'a T>,
}

#[expect(clippy::should_implement_trait, reason = "`add` is the name of the instruction")]
impl<T: AtomicNumber> Atomic<'_, T> {
    /// # Safety
    ///
    /// While the result lives, `address` is valid and aligned, and racing accesses are atomic.
    #[inline(always)]
    pub(super) unsafe fn new(address: *mut T) -> Self {
        Self { address, borrow: PhantomData }
    }

    /// The current value.
    #[inline(always)]
    pub fn load(self) -> T {
        // SAFETY: the invariant of `new`.
        unsafe { T::load(self.address) }
    }

    /// Stores `value`, and returns the old one.
    #[inline(always)]
    pub fn swap(self, value: T) -> T {
        // SAFETY: the invariant of `new`.
        unsafe { T::swap(self.address, value) }
    }

    /// Stores `new` if the element has the bits of `current`. Either way, returns the old value.
    #[inline(always)]
    pub fn compare_exchange(self, current: T, new: T) -> Result<T, T> {
        // SAFETY: the invariant of `new`.
        unsafe { T::exchange(self.address, current, new) }
    }

    /// Replaces the value with `change` of it, and returns the old one. `change` may run again.
    #[inline(always)]
    pub fn update(self, mut change: impl FnMut(T) -> T) -> T {
        let mut old = self.load();
        while let Err(found) = self.compare_exchange(old, change(old)) {
            old = found;
        }
        old
    }

    /// Adds `value`, and returns the old value. Integers wrap, and floats keep subnormals.
    #[inline(always)]
    pub fn add(self, value: T) -> T {
        // SAFETY: the invariant of `new`.
        unsafe { <T as Operations>::add(self.address, value) }
    }

    /// As `add`, but a GPU's thread does not wait for the old value.
    #[doc(hidden)]
    #[inline(always)]
    pub fn accumulate(self, value: T) {
        // SAFETY: the invariant of `new`.
        unsafe { T::accumulate(self.address, value) }
    }

    /// Keeps the smaller value, and returns the old one. NaN wins.
    #[inline(always)]
    pub fn min(self, value: T) -> T {
        // SAFETY: the invariant of `new`.
        unsafe { <T as Operations>::min(self.address, value) }
    }

    /// Keeps the larger value, and returns the old one. NaN wins.
    #[inline(always)]
    pub fn max(self, value: T) -> T {
        // SAFETY: the invariant of `new`.
        unsafe { <T as Operations>::max(self.address, value) }
    }
}

/// Adds in a loop. It writes only if the bits change, so threads that add zeros do not contend.
#[inline(always)]
fn add_in_loop<T: AtomicNumber, B: Eq>(
    element: Atomic<'_, T>,
    value: T,
    bits: impl Fn(T) -> B,
) -> T {
    let mut old = element.load();
    loop {
        let new = old + value;
        if bits(new) == bits(old) {
            return old;
        }
        match element.compare_exchange(old, new) {
            Ok(_) => return old,
            Err(found) => old = found,
        }
    }
}

macro_rules! operations {
    ($($name:ident($at:ident $(, $argument:ident)*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        unsafe fn $name($at: *mut Self $(, $argument: Self)*) -> $output {
            // SAFETY: the caller's promise. The atomic type has the size and alignment of `Self`.
            unsafe { $body }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty: $atomic:ident),*) => {$(
        impl AtomicNumber for $ty {}
        const _: () = {
            use core::sync::atomic::$atomic as Cell;
            assert!(align_of::<Cell>() == align_of::<$ty>());
            impl Operations for $ty {
                operations! {
                    load(at) -> Self = Cell::from_ptr(at).load(Relaxed);
                    swap(at, value) -> Self = Cell::from_ptr(at).swap(value, Relaxed);
                    exchange(at, current, new) -> Result<Self, Self> =
                        Cell::from_ptr(at).compare_exchange(current, new, Relaxed, Relaxed);
                    add(at, value) -> Self = Cell::from_ptr(at).fetch_add(value, Relaxed);
                    min(at, value) -> Self = Cell::from_ptr(at).fetch_min(value, Relaxed);
                    max(at, value) -> Self = Cell::from_ptr(at).fetch_max(value, Relaxed);
                }
            }
        };
    )*};
}

/// The GPU's own addition is used unless `$needs_loop` holds for the value.
macro_rules! floats {
    ($ty:ty: $bits:ty, $class:ident, $needs_loop:expr) => {
        impl AtomicNumber for $ty {}
        impl Operations for $ty {
            operations! {
                load(at) -> Self = Self::from_bits(<$bits>::load(at.cast()));
                swap(at, value) -> Self = Self::from_bits(<$bits>::swap(at.cast(), value.to_bits()));
                exchange(at, current, new) -> Result<Self, Self> =
                    <$bits>::exchange(at.cast(), current.to_bits(), new.to_bits())
                        .map(Self::from_bits)
                        .map_err(Self::from_bits);
                min(at, value) -> Self = Atomic::new(at).update(|old| Minimum::of(old, value));
                max(at, value) -> Self = Atomic::new(at).update(|old| Maximum::of(old, value));
            }
            #[cfg(not(target_arch = "nvptx64"))]
            operations!(add(at, value) -> Self = add_in_loop(Atomic::new(at), value, Self::to_bits););
            #[cfg(target_arch = "nvptx64")]
            operations! {
                add(at, value) -> Self = if $needs_loop(value) {
                    add_in_loop(Atomic::new(at), value, Self::to_bits)
                } else {
                    let old;
                    core::arch::asm!(
                        concat!("atom.add.", stringify!($ty), " {}, [{}], {};"),
                        out($class) old, in(reg64) at, in($class) value, options(nostack),
                    );
                    old
                };
                accumulate(at, value) -> () = if $needs_loop(value) {
                    add_in_loop(Atomic::new(at), value, Self::to_bits);
                } else {
                    core::arch::asm!(
                        concat!("red.add.", stringify!($ty), " [{}], {};"),
                        in(reg64) at, in($class) value, options(nostack),
                    );
                };
            }
        }
    };
}

#[cfg(target_has_atomic = "32")]
mod narrow {
    use super::*;
    use crate::ops::map::Kind;
    use crate::ops::map::kinds::{Maximum, Minimum};

    integers!(i32: AtomicI32, u32: AtomicU32);
    // The instruction flushes subnormals. From 2^-100 on that changes nothing: a subnormal element
    // is less than half a step of the value, and a sum that cancels is a multiple of 2^-124.
    floats!(f32: u32, reg32, |value: f32| value.abs() < f32::from_bits((127 - 100) << 23));
}

// On some 32-bit targets a `u64` is less aligned than its atomic.
#[cfg(all(target_has_atomic = "64", target_pointer_width = "64"))]
mod wide {
    use super::*;
    use crate::ops::map::Kind;
    use crate::ops::map::kinds::{Maximum, Minimum};

    integers!(i64: AtomicI64, u64: AtomicU64);
    floats!(f64: u64, reg64, |_| false);
}
