use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Cell {
    alive: bool,
}

fn main() {}
