use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
union Bits {
    byte: u8,
    word: u32,
}

fn main() {}
