use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C, packed)]
struct Hit {
    layer: u8,
    energy: f32,
}

fn main() {
    let _ = Hit::ENERGY;
}
