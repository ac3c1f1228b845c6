//! Procedural macros for tenspan. Use them through the `tenspan` crate.
