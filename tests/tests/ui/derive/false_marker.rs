use tenspan::Element;

#[derive(Clone, Copy)]
enum PhantomData {}

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Tagged {
    value: u8,
    tag: PhantomData,
}

fn main() {}
