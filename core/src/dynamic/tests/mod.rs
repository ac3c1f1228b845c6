mod batch;
mod names;
mod views;

use std::boxed::Box;
use std::string::{String, ToString};
use std::sync::Arc;
use std::vec::Vec;
use std::{format, vec};

use super::*;
use crate::{
    ArrayType, ColMajor, Element, FieldType, Mask, Pitched, RowMajor, Strided, StructType, Tensor,
};
use crate::{View, dispatch, shape};

/// `0, 1, 2, ..` as `i32`.
fn counting(shape: &[usize]) -> DynTensor {
    let bytes: Vec<_> =
        (0..shape.iter().product::<usize>() as i32).flat_map(i32::to_ne_bytes).collect();
    DynTensor::from_bytes(DType::I32, shape, &bytes).unwrap()
}

fn values<T: Element>(tensor: &Dynamic<impl Access>) -> Vec<T> {
    (0..tensor.len()).map(|at| tensor.get_flat(at).unwrap()).collect()
}

fn message<T>(result: Result<T, impl ToString>) -> String {
    result.err().expect("it must fail").to_string()
}

static_assertions::assert_impl_all!(DynTensor: Send, Sync);
static_assertions::assert_impl_all!(DynShared: Send, Sync, Clone);
static_assertions::assert_not_impl_any!(DynViewMut<'static>: Clone);

#[test]
fn a_shared_slice_keeps_its_memory_alive() {
    let row = counting(&[3, 2]).with_name("x").share().index_axis(0, 2).unwrap();
    assert_eq!((row.name(), values::<i32>(&row)), (Some("x"), vec![4, 5]));

    let data = Arc::new([7i32, 8]);
    let region = DynView::from(View::<i32, shape![2]>::from(&*data)).region();
    // SAFETY: the owner keeps the two values alive, and nothing writes them.
    let foreign =
        unsafe { DynShared::<Host>::from_foreign("test", region, Box::new(data.clone()), false) };
    let last = foreign.unwrap().flat(1).unwrap();
    assert_eq!((Arc::strong_count(&data), values::<i32>(&last)), (2, vec![8]));
    assert!(message(last.try_unshare()).contains("imported as read-only"));
    assert_eq!(Arc::strong_count(&data), 1);
}

#[test]
fn writing_needs_the_only_handle_or_a_copy() {
    let shared = counting(&[2]).share();
    let (other, address) = (shared.clone(), shared.as_ptr());
    let refused = shared.try_unshare().unwrap_err();
    assert_eq!(
        refused.to_string(),
        "try_unshare: the tensor is read-only, because it has another handle"
    );
    other.to_tensor().unwrap().fill(9).unwrap();
    drop(other);
    let owned = refused.value.try_unshare().unwrap();
    assert_eq!((owned.as_ptr(), values::<i32>(&owned)), (address, vec![0, 1]));
    assert!(message(owned.share().broadcast(&[3, 2]).unwrap().try_unshare()).contains("overlap"));
}

#[test]
fn bounds_follow_the_strides_and_bytes_are_not_the_span() {
    let storage = counting(&[99]);
    let bytes = storage.as_bytes().unwrap();
    let view =
        |offset, bytes| DynView::from_strided_bytes(DType::F32, &[19, 5], &[4, 80], offset, bytes);
    let whole = view(0, bytes).unwrap();
    assert_eq!((whole.len(), whole.logical_bytes(), whole.span_bytes()), (95, 380, 396));
    assert_eq!(
        (whole.byte_strides(), &*whole.element_strides().unwrap()),
        (&[4, 80][..], &[1, 20][..])
    );
    assert_eq!(
        message(view(0, &bytes[..380])),
        "from_strided_bytes: shape [19, 5] reaches bytes 0..396, but there are 380"
    );
    assert!(message(view(4, bytes)).contains("4..400"));
    assert!(message(view(1, bytes)).contains("not aligned"));
    assert!(view(usize::MAX - 3, bytes).is_err());
    assert!(message(whole.as_bytes()).contains("is not row-major"));

    let backwards = |offset| {
        DynView::from_strided_bytes(DType::I32, &[2, 3, 2], &[-4, 16, 8], offset, &bytes[..48])
    };
    assert_eq!(values::<i32>(&backwards(4).unwrap()), [1, 3, 5, 7, 9, 11, 0, 2, 4, 6, 8, 10]);
    assert!(message(backwards(0)).contains("-4..44"));
}

#[test]
fn a_pitch_is_never_rounded_to_elements() {
    let view =
        DynView::from_strided_bytes(<[u8; 3]>::DTYPE, &[2, 2], &[8, 3], 0, &[0; 14]).unwrap();
    assert!(message(view.element_strides()).contains("whole elements"));
    assert_eq!(view.typed::<[u8; 3], shape![2, _], Pitched>().unwrap().pitch(), 8);
}

#[test]
fn offsets_count_elements_and_rank_0_has_one() {
    let mut tensor = counting(&[2, 3]);
    let mut columns = tensor.view_mut().permute(&[1, 0]).unwrap();
    columns.set_flat(1, -3).unwrap();
    assert_eq!(
        message(columns.get_flat::<i32>(6)),
        "flat: offset 6 is out of range for shape [3, 2]"
    );
    assert!(message(columns.get_flat::<u32>(0)).contains("type u32, found i32"));
    assert_eq!(values::<i32>(&tensor), [0, 1, 2, -3, 4, 5]);

    let scalar = DynTensor::zeros(DType::F64, &[]).unwrap();
    assert_eq!((scalar.len(), scalar.logical_bytes(), values::<f64>(&scalar)), (1, 8, vec![0.0]));
}

#[test]
fn memory_is_aligned_for_its_element() {
    #[derive(Element, Clone, Copy)]
    #[repr(C, align(256))]
    struct Page([u8; 256]);
    for rows in 0..4 {
        assert_eq!(DynTensor::zeros(Page::DTYPE, &[rows]).unwrap().as_ptr().addr() % 256, 0);
    }
    let storage = counting(&[3]);
    let odd = &storage.as_bytes().unwrap()[1..9];
    assert!(message(DynView::from_bytes(DType::I32, &[2], odd)).contains("not aligned to 4"));
    assert_eq!(DynTensor::from_bytes(DType::I32, &[2], odd).unwrap().as_bytes().unwrap(), odd);
    let empty = DynView::from_bytes(DType::F64, &[0], &odd[..0]).unwrap();
    assert!(empty.typed::<f64, shape![_], RowMajor>().unwrap().as_slice().is_empty());
}

#[test]
fn impossible_tensors_are_refused_before_they_are_allocated() {
    assert!(message(DynTensor::zeros(DType::U8, &[1 << 32, 1 << 32])).contains("overflows"));
    assert_eq!(
        message(DynTensor::zeros(DType::U8, &[1; 9])),
        "zeros: 9 axes are more than the limit of 8"
    );
    assert_eq!(
        message(DynTensor::from_bytes(DType::F32, &[1 << 50], &[0; 4])),
        "from_bytes: f32 [1125899906842624] takes 4503599627370496 bytes, but there are 4"
    );
    const HUGE: DType = DType::Array(&ArrayType::new(DType::F64, usize::MAX / 4));
    const FALSE: DType =
        DType::Struct(&StructType::new::<u8>("False", &[FieldType::new("x", DType::F64, 0)]));
    const SHORTENED: DType = DType::Array(&{
        let mut array = ArrayType::new(DType::U8, 1 << 30);
        array.len = 1;
        array
    });
    const RETYPED: DType = DType::Array(&{
        let mut array = ArrayType::new(DType::U8, 8);
        (array.element, array.len) = (DType::F64, 1);
        array
    });
    const UNEVEN: DType = DType::Struct(&{
        let mut fields = StructType::new::<u16>("Uneven", &[]);
        fields.size = 3;
        fields
    });
    for dtype in [HUGE, FALSE, <[u8; 0]>::DTYPE, SHORTENED, RETYPED, UNEVEN] {
        assert!(message(DynTensor::zeros(dtype, &[1])).ends_with("is not a possible element"));
    }
}

#[test]
fn the_typed_step_checks_everything_and_copies_nothing() {
    let mut tensor = counting(&[2, 3]);
    let (view, address) = (tensor.view(), tensor.as_ptr());
    assert!(message(view.typed::<f32, shape![2, 3], RowMajor>()).contains("type f32, found i32"));
    assert_eq!(message(view.typed::<i32, shape![_], Strided>()), "typed: expected 1 axes, found 2");
    assert!(message(view.typed::<i32, shape![_, 4], Strided>()).contains("[2, 3] and [2, 4]"));
    assert!(message(view.typed::<i32, shape![2, 3], ColMajor>()).contains("not column-major"));

    let columns = tensor.view_mut().permute(&[1, 0]).unwrap();
    columns.typed::<i32, shape![3, _], ColMajor>().unwrap()[[2, 0]] = 20;
    let refused = tensor.into_typed::<i32, shape![6], RowMajor>().unwrap_err();
    let typed = refused.value.into_typed::<i32, shape![_, 3], RowMajor>().unwrap();
    assert_eq!(typed.as_slice(), [0, 1, 20, 3, 4, 5]);
    assert_eq!(DynTensor::from(typed).as_ptr(), address);

    // The tensor now starts inside its buffer.
    let tail = counting(&[4]).share().slice(0, 2..).unwrap().try_unshare().unwrap();
    assert_eq!(tail.into_typed::<i32, shape![2], RowMajor>().unwrap().into_vec(), [2, 3]);
}

#[test]
fn casts_agree_with_the_scalar_cast() {
    use crate::Scalar;
    let floats = [0.0, -1.5, 2.5, 300.7, f32::NAN, f32::INFINITY];
    let source = Tensor::vector(floats);
    let source = DynView::from(&source).with_name("x").flip(0).unwrap();
    for &dtype in DType::SCALARS {
        let there = source.cast(dtype).unwrap();
        let back = there.cast(DType::F64).unwrap();
        let expected =
            dispatch!(dtype, T: Scalar => floats.map(|value| value.cast::<T>().cast::<f64>()));
        let found: Vec<f64> = values(&back.view().flip(0).unwrap());
        assert_eq!(format!("{found:?}"), format!("{:?}", expected.unwrap()), "{dtype}");
        assert_eq!((there.dtype(), back.name()), (dtype, Some("x")));
    }
    let mask = DynView::from_bytes(Mask::DTYPE, &[1], &[255]).unwrap();
    assert_eq!(values::<f32>(&mask.cast(DType::F32).unwrap()), [1.0]);
    assert_eq!(
        message(mask.cast(<[u8; 2]>::DTYPE)),
        "cast: the element type [u8; 2] is not a number or a mask"
    );
}

#[test]
fn assign_broadcasts_and_writes_only_its_view() {
    let mut tensor = counting(&[2, 3]);
    let mut part = tensor.view_mut().slice(1, 1..).unwrap();
    part.assign(&Tensor::matrix([[8], [9]])).unwrap();
    assert!(message(part.assign(&Tensor::vector([0f32]))).contains("type i32, found f32"));
    assert!(message(part.assign(&counting(&[3]))).contains("[3] and [2, 2]"));
    part.index_axis(0, 0).unwrap().assign_cast(&Tensor::vector([6.5f32, 7.5])).unwrap();
    assert_eq!(tensor.to_string(), "[[0 6 7]\n [3 9 9]]");
}

#[test]
fn a_set_holds_its_tensors_to_one_first_extent() {
    let mut set = TensorSet::new(3);
    set.insert(counting(&[3, 2]).with_name("a")).unwrap();
    set.insert(counting(&[3, 9]).with_name("b")).unwrap();
    assert_eq!(set.insert(counting(&[3]).with_name("b")).unwrap().unwrap().shape(), [3, 9]);
    assert_eq!(
        message(set.insert(counting(&[3]))),
        "insert: the tensor has no name; call `with_name` first"
    );
    let refused = set.insert(counting(&[4]).with_name("a")).unwrap_err();
    assert_eq!(refused.to_string(), "insert: \"a\" has shape [4], but the set has 3 rows");
    assert_eq!(values::<i32>(&refused.value), [0, 1, 2, 3]);
    assert!(set.insert(counting(&[]).with_name("c")).is_err());

    let chosen = set.gather(&Tensor::vector([2u8, 0])).unwrap();
    assert_eq!((chosen.rows(), values::<i32>(chosen.get("a").unwrap())), (2, vec![4, 5, 0, 1]));
    assert!(message(set.gather(&Tensor::vector([3i64]))).contains("index 3 is out of range"));
    assert_eq!(
        message(set.gather(&Tensor::vector([0f32]))),
        "gather: the element type f32 is not an integer"
    );

    let tail = set.slice_rows(1..3).unwrap();
    assert!(set.slice_rows(1..4).is_err());
    set.remove("b").unwrap();
    assert_eq!(message(set.get("b")), "get: there is no tensor named \"b\"");
    assert_eq!(
        format!("{tail:?}"),
        r#"{"a": i32 [2, 2] in host memory, "b": i32 [2] in host memory}"#
    );
    assert_eq!(values::<i32>(tail.get("b").unwrap()), [1, 2]);
}

#[test]
fn a_set_keeps_its_order_through_inserts_and_removals() {
    let (mut set, mut model) = (TensorSet::new(1), Vec::new());
    let (one, mut random) = (counting(&[1]).share(), fastrand::Rng::with_seed(5));
    for _ in 0..3000 {
        let name = random.u8(..24).to_string();
        let known = model.iter().position(|it| *it == name);
        if random.bool() {
            let old = set.insert(one.clone().with_name(&name)).unwrap();
            assert_eq!(old.is_some(), known.is_some());
            model.extend(known.is_none().then_some(name));
        } else {
            let taken = set.remove(&name).ok();
            assert_eq!(
                taken.as_ref().and_then(|it| it.name()),
                known.map(|at| model.remove(at)).as_deref()
            );
        }
        for set in [&set, &set.clone()] {
            assert!(set.tensors().iter().map(|it| it.name().unwrap()).eq(&model));
            assert!(model.iter().all(|name| set.get(name).unwrap().name() == Some(name)));
        }
    }
}

#[test]
fn a_large_set_serves_as_a_queue() {
    let (mut set, one, count) = (TensorSet::new(1), counting(&[1]).share(), 1 << 15);
    for number in 0..2 * count {
        if number >= count {
            set.remove(&(number - count).to_string()).unwrap();
        }
        assert!(set.insert(one.clone().with_name(&number.to_string())).unwrap().is_none());
    }
    assert_eq!((set.tensors().len(), set.tensors()[0].name()), (count, Some("32768")));
}
