//! The crate as its users see it. Tests that need a GPU are ignored: run them with `--ignored`.

mod abi;
mod allocators;
mod expressions;
mod faults;
mod foreign;
mod graphs;
mod kernels;
mod prebuilt;
mod products;
mod signatures;
mod storage;
mod stress;
mod transfers;
