use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(u8)]
enum Class {
    Cat,
    Dog,
}

fn main() {}
