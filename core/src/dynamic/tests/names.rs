use super::message;
use crate::DType::{self, *};
use crate::element::{Class, ScalarType};
use crate::{Element, dispatch};

#[test]
fn names_lead_back_to_their_type() {
    for &ScalarType { dtype, numpy, kserve, .. } in ScalarType::all() {
        if kserve.is_some() {
            assert_eq!(DType::from_kserve_name(dtype.kserve_name().unwrap()).unwrap(), dtype);
        }
        assert_eq!(dispatch!(dtype, T: Scalar => T::DTYPE).unwrap(), dtype);
        if numpy.is_some() {
            assert_eq!(DType::from_numpy_name(dtype.numpy_name().unwrap()).unwrap(), dtype);
            assert_eq!(DType::from_numpy_name(&dtype.numpy_typestr().unwrap()).unwrap(), dtype);
        }
    }
    assert_eq!((F16.kserve_name().unwrap(), Mask.numpy_name().unwrap()), ("FP16", "bool"));
    assert_eq!([U8, I64].map(|dtype| dtype.numpy_typestr().unwrap()), ["|u1", "<i8"]);
    assert_eq!(
        ["i8", ">u1", "=f2"].map(|name| DType::from_numpy_name(name).unwrap()),
        [I64, U8, F16]
    );
}

#[test]
fn an_unsupported_name_or_type_is_an_error() {
    for name in ["", ">f4", "<c8", "|O", "<U3", "float128", "<float32", "FP32"] {
        assert!(
            message(DType::from_numpy_name(name))
                .contains(&std::format!("{name:?} is not a NumPy"))
        );
    }
    assert!(
        message(DType::from_kserve_name("BYTES"))
            .starts_with("from_kserve_name: \"BYTES\" is not one of")
    );
    assert!(message(DType::from_kserve_name(&"é".repeat(1 << 20))).len() < 200);
    assert_eq!(
        message(BF16.numpy_name()),
        "numpy_name: the element type bf16 is not a type that NumPy has"
    );
    assert!(<[f32; 2]>::DTYPE.kserve_name().is_err());
}

#[test]
fn dispatch_keeps_to_its_bound() {
    for &ScalarType { dtype, class, .. } in ScalarType::all() {
        let is_integer = matches!(class, Class::Signed | Class::Unsigned);
        let is_float = matches!(class, Class::HalfFloat | Class::FullFloat);
        assert_eq!(dispatch!(dtype, T: Number => T::DTYPE).is_ok(), is_integer || is_float);
        assert_eq!(dispatch!(dtype, T: Integer => T::BITS).is_ok(), is_integer);
        assert_eq!(dispatch!(dtype, T: Float => T::NAN.is_nan()).is_ok(), is_float);
    }
    assert_eq!(
        message(dispatch!(<[u8; 2]>::DTYPE, T: Scalar => T::DTYPE)),
        "dispatch: the element type [u8; 2] is not a number or a mask"
    );
}
