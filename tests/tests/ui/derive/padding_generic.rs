use tenspan::Element;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Pair<A, B> {
    first: A,
    second: B,
}

fn main() {
    let _ = Pair::<u8, u32>::DTYPE;
}
