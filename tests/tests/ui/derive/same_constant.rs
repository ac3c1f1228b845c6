use tenspan::Element;

#[allow(non_snake_case)]
#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Gas {
    t: f32,
    T: f32,
}

fn main() {}
