use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Weighted<'a> {
    weight: &'a f32,
}

fn main() {}
