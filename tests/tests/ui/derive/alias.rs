use tenspan::Element;

type Index = usize;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Entry {
    key: u64,
    index: Index,
}

fn main() {}
