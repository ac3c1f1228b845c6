use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Hit {
    time: f64,
    layer: u8,
}

fn main() {}
