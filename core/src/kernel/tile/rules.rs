//! What is proved of tiles when a program is built.

use super::spread::{MAX_SLOTS, Spread, extent};
use super::{Columns, Rows};
use crate::shape::rules::Verdict;
use crate::{__message as message, Dim, Float, Shape};

/// Whether `D` is `Const` or `Unit`, and a power of two.
const fn is_tile_extent<D: Dim>() -> bool {
    size_of::<D::Array<u8>>().is_power_of_two()
}

/// Why no tile has the shape `S`.
pub const fn objection<S: Shape>() -> Option<&'static str> {
    Some(if S::RANK > 2 {
        "a tile has at most two axes"
    } else if !is_tile_extent::<Rows<S>>() || !is_tile_extent::<Columns<S>>() {
        "a tile's extents are plain constants and powers of two; round up, and the edge is padded"
    } else if Spread::of([extent::<Rows<S>>(), extent::<Columns<S>>()]).slots() > MAX_SLOTS {
        "a tile has at most 65,536 elements, where 16 rows or more count as at least 8 columns wide"
    } else {
        return None;
    })
}

pub const fn tile<S: Shape>() -> Verdict {
    match objection::<S>() {
        Some(objection) => Some(message!("no tile has the shape ", S::OUTLINE, ": ", objection)),
        None => None,
    }
}

/// That a tile of shape `Z` can cover the last axes of a tensor of shape `S`.
pub const fn window<S: Shape, Z: Shape>() -> Verdict {
    if Z::RANK > S::RANK {
        return Some(message!(
            "the tile ",
            Z::OUTLINE,
            " has more axes than the tensor ",
            S::OUTLINE
        ));
    }
    tile::<Z>()
}

/// That a product of `T` has the result `S`.
pub const fn product<T: Float, S: Shape>() -> Verdict {
    if size_of::<T>() > size_of::<f32>() {
        return Some(message!("a product of tiles is summed in f32, so it takes f16, bf16 or f32"));
    }
    tile::<S>()
}

/// That the operands of a product over a whole axis can pass through a GPU's shared memory.
pub const fn streamed_product<T: Float, R: Dim, C: Dim>() -> Verdict {
    const MAX_EXTENT: u32 = 1024;
    if extent::<R>() > MAX_EXTENT || extent::<C>() > MAX_EXTENT {
        return Some(message!(
            "`product` gives a tile of at most 1,024 rows and 1,024 columns, not ",
            <(R, C)>::OUTLINE
        ));
    }
    product::<T, (R, C)>()
}

pub const fn first(first: Verdict, second: Verdict) -> Verdict {
    if first.is_some() { first } else { second }
}
