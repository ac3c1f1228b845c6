//! The crate as its users see it. Tests that need a GPU are ignored: run them with `--ignored`.

mod abi;
mod accuracy;
mod algorithms;
mod allocators;
#[path = "../common/mod.rs"]
mod common;
mod expressions;
mod faults;
mod foreign;
mod graphs;
#[cfg(all(feature = "cudarc-0_19", feature = "dlpack"))]
mod interop;
mod kernels;
mod prebuilt;
mod products;
mod signatures;
mod storage;
mod stress;
mod toolkit;
mod transfers;
