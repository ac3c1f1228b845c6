//! The crate as its users see it. Tests that need a GPU are ignored: run them with `--ignored`.

mod abi;
mod allocators;
mod faults;
mod foreign;
mod graphs;
mod kernels;
mod prebuilt;
mod signatures;
mod storage;
mod stress;
mod transfers;
