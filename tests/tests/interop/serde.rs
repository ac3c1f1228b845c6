//! The stored form. Users keep it on disk: add cases here, and never change one.

use num_complex::Complex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{from_str, to_string};
use tenspan::dynamic::DynTensor;
use tenspan::prelude::*;
use tenspan::{DType, Extents};

use crate::npy::ramp;
use crate::{Point, fails, hit};

/// The value writes exactly these forms, and what they read as writes them again.
#[track_caller]
fn pinned<V: Serialize + DeserializeOwned>(value: V, json: &str, binary: &[u8]) {
    // A `Value` sorts its keys, which puts `data` first.
    let sorted = serde_json::from_value(from_str(json).unwrap()).unwrap();
    for value in [value, from_str(json).unwrap(), sorted, postcard::from_bytes(binary).unwrap()] {
        assert_eq!(to_string(&value).unwrap(), json);
        assert_eq!(postcard::to_allocvec(&value).unwrap(), binary);
    }
}

#[test]
fn the_form_of_tensors_is_pinned() {
    let (json, binary) = (
        r#"{"dtype":"i16","shape":[2,2],"data":[1,-2,3,4]}"#,
        b"\x03i16\x02\x02\x02\x08\x01\0\xfe\xff\x03\0\x04\0",
    );
    pinned(Tensor::matrix([[1i16, -2], [3, 4]]), json, binary);
    pinned(Inline::vector([[1i16, -2], [3, 4]]), json, binary);
    pinned(DynTensor::from(Tensor::matrix([[1i16, -2], [3, 4]])), json, binary);
    assert_eq!(to_string(&Tensor::matrix([[1i16, 3], [-2, 4]]).view().transpose()).unwrap(), json);
    pinned(
        Tensor::vector([0.1, f32::NAN, f32::INFINITY, f32::NEG_INFINITY]),
        r#"{"dtype":"f32","shape":[4],"data":[0.1,"NaN","inf","-inf"]}"#,
        b"\x03f32\x01\x04\x10\xcd\xcc\xcc\x3d\0\0\xc0\x7f\0\0\x80\x7f\0\0\x80\xff",
    );
    pinned(
        Tensor::full((), u64::MAX).unwrap(),
        r#"{"dtype":"u64","shape":[],"data":[18446744073709551615]}"#,
        b"\x03u64\0\x08\xff\xff\xff\xff\xff\xff\xff\xff",
    );
    pinned(
        DynTensor::from_bytes(DType::Mask, &[2], &[255, 0]).unwrap(),
        r#"{"dtype":"Mask","shape":[2],"data":[true,false]}"#,
        b"\x04Mask\x01\x02\x02\x01\0",
    );
    pinned(
        DynTensor::zeros(DType::BF16, &[0, 3]).unwrap(),
        r#"{"dtype":"bf16","shape":[0,3],"data":[]}"#,
        b"\x04bf16\x02\0\x03\0",
    );
    pinned(
        DynTensor::from(Tensor::vector([Complex::new(1.0f32, 2.0)])),
        r#"{"dtype":"Complex<f32>","shape":[1],"data":[1.0,2.0]}"#,
        b"\x0cComplex<f32>\x01\x01\x08\0\0\x80\x3f\0\0\0\x40",
    );
    let dtype = "{at: {x: f32, y: f32}, größe: u16, colour: [[u8; 3]; 2]}";
    pinned(
        Tensor::vector([hit(1)]),
        &format!(r#"{{"dtype":"{dtype}","shape":[1],"data":[1.0,-1.5,301,1,2,3,4,5,6]}}"#),
        &[
            b"\x3a",
            dtype.as_bytes(),
            b"\x01\x01\x10\0\0\x80\x3f\0\0\xc0\xbf\x2d\x01\x01\x02\x03\x04\x05\x06",
        ]
        .concat(),
    );
}

#[test]
fn the_form_of_shapes_and_types_is_pinned() {
    dim!(Batch);
    #[derive(Serialize, Deserialize)]
    struct Settings {
        #[serde(with = "tenspan::serde::shape")]
        input: shape![Batch, 3],
    }
    pinned(Extents::new(&[8, 3]).unwrap(), "[8,3]", b"\x02\x08\x03");
    pinned(Settings { input: extents![Batch(8), 3] }, r#"{"input":[8,3]}"#, b"\x02\x08\x03");
    fails(from_str::<Settings>(r#"{"input":[8,4]}"#), "expected shape [Batch, 3], found [8, 4]");
    fails(from_str::<Extents>("[1,1,1,1,1,1,1,1,1]"), "9 axes");

    use DType::*;
    let all =
        [I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Mask, Complex::<f64>::DTYPE];
    let names = "i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 Mask Complex<f64>";
    for (dtype, name) in all.into_iter().zip(names.split(' ')) {
        pinned(dtype, &format!("{name:?}"), &[&[name.len() as u8], name.as_bytes()].concat());
    }
    pinned(F8E4M3FN, "\"f8e4m3fn\"", b"\x08f8e4m3fn");
    pinned(F8E5M2, "\"f8e5m2\"", b"\x06f8e5m2");
    fails(to_string(&Point::DTYPE), "Point is not a scalar or complex type");
}

#[test]
fn text_keeps_every_bit_of_a_number() {
    let mut random = fastrand::Rng::with_seed(2);
    for dtype in [
        DType::I8,
        DType::I64,
        DType::U32,
        DType::F16,
        DType::BF16,
        DType::F32,
        DType::F64,
        DType::F8E4M3FN,
        DType::F8E5M2,
    ] {
        // One clear exponent bit rules out NaN, whose payload text does not keep.
        let bytes = Vec::from_iter((0..2000 * dtype.size()).map(|_| random.u8(..) & !0x10));
        let text = to_string(&DynTensor::from_bytes(dtype, &[2000], &bytes).unwrap()).unwrap();
        assert!(from_str::<DynTensor>(&text).unwrap().as_bytes().unwrap() == bytes, "{dtype}");
    }
}

#[test]
fn false_input_is_refused() {
    let read = |dtype: &str, shape: &str, data: &str| {
        from_str::<DynTensor>(&format!(r#"{{"dtype":"{dtype}","shape":{shape},"data":{data}}}"#))
    };
    fails(read("u8", "[1125899906842624]", "[1]"), "expected 1125899906842624 values");
    fails(read("u8", "[4294967296,4294967296]", "[]"), "overflows");
    fails(read("u8", "[2]", "[1,256]"), "expected u8 at data[1], found 256");
    fails(read("u64", "[1]", "[-1]"), "found -1");
    fails(read("i32", "[1]", "[1.5]"), "found 1.5");
    fails(read("f16", "[1]", "[70000]"), "found 70000");
    fails(read("f32", "[1]", "[null]"), "null");
    fails(read("Mask", "[1]", "[1]"), "expected Mask");
    fails(read("float", "[]", "[1]"), "found \"float\"");
    fails(
        from_str::<Tensor<f32, shape![_, 3]>>(&to_string(&ramp(DType::U8)).unwrap()),
        "expected f32 [_, 3], found u8 [2, 3, 4]",
    );
    assert!(postcard::from_bytes::<DynTensor>(b"\x02u8\x01\x03\x02\x01\x02").is_err());
}

#[test]
fn a_float_is_rounded_once_from_its_digits() {
    let x = Tensor::vector([7.038531e-26f32, -7.038531e-26]);
    assert_eq!(from_str::<Tensor<f32, shape![2]>>(&to_string(&x).unwrap()).unwrap(), x);
    let ties = r#"{"dtype":"f32","shape":[2],"data":[16777217.0,9007199791611905]}"#;
    let rounded = [16777216.0, 9007199791611905u64 as f32];
    assert_eq!(from_str::<Tensor<f32, shape![2]>>(ties).unwrap().as_slice(), rounded);
}

#[test]
fn reading_text_takes_a_small_multiple_of_the_tensor() {
    use DType::*;
    let mut random = fastrand::Rng::with_seed(4);
    for (dtype, times) in [(U8, 3), (I8, 3), (Mask, 3), (I16, 3), (F16, 6), (F32, 4), (F64, 3)] {
        let bytes = Vec::from_iter((0..200_000 * dtype.size()).map(|_| random.u8(..)));
        let text = to_string(&DynTensor::from_bytes(dtype, &[200_000], &bytes).unwrap()).unwrap();
        let heap = allocation_counter::measure(|| {
            assert_eq!(from_str::<DynTensor>(&text).unwrap().len(), 200_000);
        });
        assert!(heap.bytes_max as usize <= times * bytes.len() + 70_000, "{dtype}: {heap:?}");
    }
}
