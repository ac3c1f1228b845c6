//! The crate as its users see it. Tests that need a GPU are ignored: run them with `--ignored`.

mod abi;
mod allocators;
mod graphs;
mod kernels;
mod prebuilt;
mod signatures;
