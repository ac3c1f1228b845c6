//! What `#[derive(Element)]` accepts, and how it describes it.

use std::marker::PhantomData;

use tenspan::{DType, Element, Mask, f16};

fn fields<T: Element>() -> Vec<String> {
    let DType::Struct(record) = T::DTYPE else { panic!("{} is no struct", T::DTYPE) };
    assert_eq!((record.size, record.align), (size_of::<T>(), align_of::<T>()));
    record.fields.iter().map(|f| format!("{}: {} at {}", f.name, f.dtype, f.offset)).collect()
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Pair<A, B = A>(A, B)
where
    A: Copy;

#[test]
fn named_nested_and_array_fields() {
    #[derive(Element, Clone, Copy)]
    #[repr(C, align(8))]
    struct Track {
        ends: [Pair<f32>; 2],
        r#type: u8,
        seen: Mask,
        #[cfg(false)]
        absent: u64,
        _spare: [f16; 3],
    }
    assert_eq!(Track::DTYPE.to_string(), "Track");
    assert_eq!(
        fields::<Track>(),
        ["ends: [Pair; 2] at 0", "type: u8 at 16", "seen: Mask at 17", "_spare: [f16; 3] at 18"]
    );
    assert_eq!((Track::TYPE.offset(), Track::SEEN.offset()), (16, 17));
}

#[test]
fn generic_arguments_are_part_of_the_description() {
    #[derive(Element, Clone, Copy)]
    #[repr(C)]
    struct Pixel<T, const N: usize> {
        channels: [T; N],
    }
    assert_eq!(fields::<Pixel<u8, 3>>(), ["channels: [u8; 3] at 0"]);
    assert_eq!(fields::<Pair<u32, f32>>(), ["0: u32 at 0", "1: f32 at 4"]);
    assert_ne!(Pair::<u32>::DTYPE, Pair::<f32>::DTYPE);
    assert_eq!(Pair::<u16>::FIELD_1.offset(), 2);
    assert_eq!(Pair::<u16>::zeroed(), Pair(0, 0));
}

#[test]
fn zero_sized_fields() {
    #[derive(Element, Clone, Copy)]
    #[repr(transparent)]
    struct Length<U>(PhantomData<U>, [u8; 0], f32);
    let fields = fields::<Length<char>>();
    assert_eq!((fields.len(), fields[1].as_str()), (2, "2: f32 at 0"));
}

#[test]
fn a_packed_struct_has_no_padding() {
    #[derive(Element, Clone, Copy)]
    #[repr(C, packed)]
    struct Hit {
        layer: u8,
        energy: f32,
    }
    assert_eq!(fields::<Hit>(), ["layer: u8 at 0", "energy: f32 at 1"]);
    assert_eq!(Hit::LAYER.offset(), 0);
}

#[test]
fn a_constant_can_take_another_name() {
    #[derive(Element, Clone, Copy)]
    #[repr(C)]
    struct Vector {
        #[element(constant = X_FIELD)]
        x: f32,
    }
    impl Vector {
        const X: Self = Self { x: 1.0 };
    }
    assert_eq!((Vector::X.x, Vector::X_FIELD.offset()), (1.0, 0));
}
