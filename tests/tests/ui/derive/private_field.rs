use tenspan::Element;

mod shapes {
    use super::Element;

    #[derive(Element, Clone, Copy)]
    #[repr(C)]
    pub struct Circle {
        radius: f32,
    }
}

fn main() {
    let _ = shapes::Circle::RADIUS;
}
