//! Kernels that print.

use tenspan::kernel::{Item, print_line};
use tenspan::{kernel, shape};

/// Each thread prints its value in several ways, and the first prints what is hard to print.
#[kernel]
pub fn report(value: Item<f32, shape![_]>, wide: f64) {
    let ([at], x) = (value.index(), *value);
    print_line!("line {at:>3}: {x} {x:.3} {x:e} {:?} {:#x} {}", [x, -x], at * 255, -(at as i64));
    if at == 0 {
        print_line!("line text: 100% %s %n {{}} \0 {:?}", Some("é"));
        print_line!("line wide: {wide} {wide:.40} {:?}", [[(wide, 1u8)]]);
        print_line!("line long: {:é<600}", "x");
        print_line!();
    }
}
