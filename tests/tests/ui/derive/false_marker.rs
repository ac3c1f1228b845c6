use tenspan::Element;

type PhantomData = bool;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Tagged {
    value: u8,
    tag: PhantomData,
}

fn main() {}
