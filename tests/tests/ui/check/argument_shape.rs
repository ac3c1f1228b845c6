use tenspan::prelude::*;

fn takes(_: View<f32, shape![4, 3]>) {}

pub fn mistake(a: View<f32, shape![3, 4]>) {
    takes(a);
}

fn main() {}
