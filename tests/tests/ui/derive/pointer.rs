use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Node {
    next: *const Node,
}

fn main() {}
