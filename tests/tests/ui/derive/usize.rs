use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Entry {
    key: u64,
    index: usize,
}

fn main() {}
