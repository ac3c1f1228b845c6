//! The names that `#[kernel]` makes up hide none of the user's, and it needs no prelude.

#![no_implicit_prelude]
#![deny(warnings)]
#![forbid(unsafe_code)]

::tenspan::dim!(M);
const PTX: u8 = 3;

fn launch(value: u8) -> u8 {
    value + PTX
}

macro_rules! twice {
    ($($module:ident)*) => {$(
        mod $module {
            #[::tenspan::kernel(crate = ::tenspan)]
            pub fn r#loop(grid: u8, [head, _]: [u8; 2], mut r#loop: ::tenspan::kernel::Slot<u8, (crate::M,)>) {
                *r#loop += crate::launch(grid + head);
            }
        }
    )*};
}

twice!(first second);

#[::tenspan::kernel]
fn uses_names(mut out: ::tenspan::kernel::Slot<u8, (M,)>) {
    *out += launch(PTX);
}

fn main() {
    let mut out = ::tenspan::Tensor::zeros((M(1),)).unwrap();
    first::r#loop::launch(1, [2, 0], out.view_mut()).unwrap();
    second::r#loop::launch(10, [20, 0], out.view_mut()).unwrap();
    uses_names::launch(out.view_mut()).unwrap();
    ::core::assert_eq!(out[0], 45);
}
