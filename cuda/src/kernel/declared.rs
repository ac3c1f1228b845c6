//! A kernel's parameters, with their types erased.

use tenspan::{DType, MAX_RANK};

/// What the Rust signature says of one parameter.
#[derive(Clone, Copy, Debug)]
pub enum Declared {
    Value(DType),
    View(ViewType),
    /// The address of a view's first element.
    Pointer(ViewType),
    Flag,
}

/// The type of a view.
#[derive(Clone, Copy, Debug)]
pub struct ViewType {
    pub dtype: DType,
    pub mutable: bool,
    pub rank: usize,
    pub extents: [Option<usize>; MAX_RANK],
    /// The name of the layout.
    pub layout: &'static str,
    /// The constant strides, as the bits of `isize` values.
    pub strides: [Option<usize>; MAX_RANK],
    /// The size of the view as a kernel receives it.
    pub size: usize,
}

impl ViewType {
    pub fn extents(&self) -> &[Option<usize>] {
        &self.extents[..self.rank]
    }

    pub fn strides(&self) -> &[Option<usize>] {
        &self.strides[..self.rank]
    }
}

impl Declared {
    /// The bytes that the kernel receives.
    pub fn size(&self) -> usize {
        match self {
            Self::Value(dtype) => dtype.size(),
            Self::View(view) => view.size,
            Self::Pointer(_) | Self::Flag => size_of::<*const u8>(),
        }
    }

    /// The position of the view that a launch takes its grid from: the first that is written, or
    /// else the first.
    pub const fn leader(list: &[Self]) -> Option<usize> {
        let (mut first, mut position) = (None, 0);
        while position < list.len() {
            match &list[position] {
                Self::View(view) | Self::Pointer(view) if view.mutable => return Some(position),
                Self::View(_) | Self::Pointer(_) if first.is_none() => first = Some(position),
                _ => {}
            }
            position += 1;
        }
        first
    }
}
