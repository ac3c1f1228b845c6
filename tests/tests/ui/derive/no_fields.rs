use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Nothing;

fn main() {}
