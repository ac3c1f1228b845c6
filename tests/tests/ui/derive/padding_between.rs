use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Hit {
    layer: u8,
    energy: f32,
}

fn main() {}
