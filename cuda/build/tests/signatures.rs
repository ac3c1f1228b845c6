//! A launch finds its code by a signature, so no two kernels may share one.

mod common;

const KERNELS: &str = r#"
#![no_std]

use tenspan::kernel::Slot;
use tenspan::{kernel, shape};

macro_rules! setters {
    ($($value:literal)*) => {$(
        const _: () = {
            #[kernel]
            fn set(mut x: Slot<i32, shape![_]>) {
                *x = $value;
            }
        };
    )*
        const _: () = { #[kernel] fn set(mut x: Slot<i32, shape![_]>) { *x = 3; } };
    };
}

setters!(1 2);
"#;

#[test]
#[ignore = "needs the source of core"]
fn kernels_of_one_name_from_one_macro_call_have_their_own_signatures() {
    if common::act_as_script() {
        return;
    }
    let ptx = common::build_library("signatures", KERNELS).unwrap();
    let marks = ptx.lines().filter(|line| line.contains("// tenspan signature "));
    assert_eq!(marks.collect::<std::collections::HashSet<_>>().len(), 3, "{ptx}");
}
