//! Builds only if the macros work where tenspan has another name, without `std` or `unsafe`.

#![no_std]
#![forbid(unsafe_code)]

use tensors::Element;

/// A derived element.
#[derive(Element, Clone, Copy)]
#[repr(C)]
pub struct Point {
    /// Across.
    pub x: f32,
    /// Down.
    pub y: f32,
}

const _: () = assert!(Point::DTYPE.size() == 8 && Point::Y.offset() == 4);
