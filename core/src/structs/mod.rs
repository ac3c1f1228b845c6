//! Values that are made of tensors, as `#[derive(Tensors)]` and the standard containers describe them.
//!
//! Graphs and files work through these traits, so a derived struct names neither.

#![cfg(feature = "alloc")]
#![expect(missing_docs, reason = "an internal interface")]

mod build;
mod walk;

pub use build::{Build, Source, build_part};
pub use walk::{VisitIn, Visitor, Walk, walk_part};

/// One step from a value to a part of it.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    /// A field, by its name. A flattened field's name is empty.
    Field(&'static str),
    /// A place in an array or a tuple, whose type gives their number.
    Place(usize),
    /// An item of a vector or a slice.
    Item(usize),
}

/// Calls `$each!` for tuples of 1 to 12 items, with their types and numbers.
macro_rules! for_tuples {
    ($each:ident) => {
        for_tuples!(@ $each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    (@ $each:ident [$($done:tt)*]) => {};
    (@ $each:ident [$($done:tt)*] $Next:ident $at:tt $($rest:tt)*) => {
        $each!($($done)* $Next $at);
        for_tuples!(@ $each [$($done)* $Next $at] $($rest)*);
    };
}
use for_tuples;
