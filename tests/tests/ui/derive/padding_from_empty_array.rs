use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Tag {
    code: u8,
    align: [u16; 0],
}

fn main() {}
