//! A writable static would let the threads of a tile kernel part ways.

mod common;

const KERNELS: &str = r#"
#![no_std]

use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use tenspan::kernel::OutTile;
use tenspan::{kernel, shape};

static SEEN: AtomicI32 = AtomicI32::new(0);

#[kernel]
pub fn leaks(x: OutTile<i32, shape![_], shape![256]>) {
    let tile = x.load(0).map(|value| SEEN.swap(value, Relaxed));
    if SEEN.load(Relaxed) > 0 {
        x.store(tile.max(..));
    }
}
"#;

#[test]
#[ignore = "needs the source of core"]
fn a_tile_kernel_with_a_writable_static_does_not_build() {
    if common::act_as_script() {
        return;
    }
    let log = common::build_library("statics", KERNELS).unwrap_err();
    assert!(log.contains("cargo::error=the tile kernel `leaks_"), "{log}");
    assert!(log.contains("uses the writable static `kernels::SEEN"), "{log}");
}
