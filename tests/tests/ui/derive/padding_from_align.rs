use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C, align(16))]
struct Point(f32, f32, f32);

fn main() {}
