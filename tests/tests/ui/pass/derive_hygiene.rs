#![forbid(unsafe_code, warnings)]

mod facade {
    pub use ::tenspan as tensors;
}

#[no_implicit_prelude]
pub mod hostile {
    pub mod core {}
    pub mod tenspan {}
    pub struct Option;
    pub struct Some;
    pub struct DType;
    pub struct Field;
    pub trait Copy {}
    pub trait Send {}
    pub trait Element {}
    pub fn size_of() {}

    #[derive(::tenspan::Element, ::core::clone::Clone, ::core::marker::Copy)]
    #[repr(C)]
    pub struct Pair<T>(pub T, pub T);

    #[derive(::tenspan::Element, ::core::clone::Clone, ::core::marker::Copy)]
    #[element(crate = crate::facade::tensors)]
    #[repr(C)]
    pub struct Segment {
        pub ends: [Pair<f32>; 2],
    }
}

fn main() {
    assert_eq!(<hostile::Segment as tenspan::Element>::DTYPE.size(), 16);
}
