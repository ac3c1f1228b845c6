use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Word {
    letters: [char; 4],
}

fn main() {}
