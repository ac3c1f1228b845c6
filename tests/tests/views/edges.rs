//! Inputs that other tensor libraries got wrong, and the text of each run-time error.

use std::panic::{self, Location};
use std::sync::Mutex;

use tenspan::Error;
use tenspan::prelude::*;
use tenspan::shape::{DynAxis, Permutation};

#[track_caller]
fn says<T, E: ToString>(result: Result<T, E>, text: &str) {
    assert_eq!(result.err().expect("an error").to_string(), text);
}

#[test]
fn a_size_that_overflows_is_an_error() {
    let huge = (1 << 32, 1 << 32);
    says(
        Tensor::<u8, _>::zeros(huge),
        "Tensor::zeros: the size of shape [4294967296, 4294967296] with 1-byte elements overflows",
    );
    let one = Inline::vector([0u8]);
    let none: View<u8, _> = View::new(&[], (0,)).unwrap();
    assert!(matches!(View::<u8, _>::new(&[], huge), Err(Error::Overflow { .. })));
    assert!(matches!(one.view().try_broadcast(huge), Err(Error::Overflow { .. })));
    assert!(matches!(one.broadcast(huge).eval(), Err(Error::Overflow { .. })));
    assert!(none.try_reshape((0, huge.0, huge.1)).is_err());
    assert!(none.try_unflatten(Last, (0, 1 << 63)).is_err());
    assert!(matches!(
        View::with_element_strides(&[0u32], (2,), [isize::MAX]),
        Err(Error::Overflow { .. })
    ));
    assert!(matches!(View::pitched(&[0u8], (2, 1), usize::MAX), Err(Error::Overflow { .. })));
    assert!(matches!(Tensor::<u8, _>::zeros((1 << 62,)), Err(Error::OutOfMemory { .. })));
}

#[test]
fn a_copy_with_no_room_panics_with_its_size() {
    let message =
        |copy: fn()| *panic::catch_unwind(copy).unwrap_err().downcast::<String>().unwrap();
    assert_eq!(
        message(
            || _ = Inline::vector([0f32]).view().try_broadcast((1usize << 58,)).unwrap().to_vec()
        ),
        "to_vec: out of host memory for 1152921504606846976 bytes"
    );
    assert_eq!(
        message(|| _ = Tensor::from_iter(std::iter::repeat_n(0u8, 1 << 60))),
        "collect: out of host memory for 1152921504606846976 bytes"
    );
    assert_eq!(Tensor::from_iter((0..100).filter(|it| it % 9 == 0)).len(), 12);
}

#[test]
fn a_shape_is_held_against_its_storage() {
    says(View::new(&[1], extents![10]), "View::new: shape [10] needs 10 elements, but there are 1");
    assert_eq!(Tensor::from_vec(vec![1], extents![10]).unwrap_err().value, [1]);
    assert!(View::pitched(&[0u8; 10], (2, 3), 8).is_err());
    assert!(View::pitched(&[0u8; 11], (2, 3), 8).is_ok());
    assert!(View::pitched(&[0u8; 11], (2, 3), 2).is_err());
    assert!(matches!(View::pitched(&[0f32; 9], (2, 3), 14), Err(Error::Misaligned { .. })));
}

#[test]
fn negative_strides_start_further_in() -> tenspan::Result<()> {
    let data: Vec<i32> = (0..12).collect();
    let x = View::with_element_strides(&data, extents![2, 3, 2], [-1, 4, 2])?;
    assert_eq!(x.to_vec(), [1, 3, 5, 7, 9, 11, 0, 2, 4, 6, 8, 10]);
    assert!(View::with_element_strides(&data[..11], x.shape(), [-1, 4, 2]).is_err());
    Ok(())
}

#[test]
fn a_pitch_is_at_least_a_row() -> tenspan::Result<()> {
    let data = [0u8; 16];
    let rows = |stride| View::with_element_strides(&data, (3, 4), [stride, 1]);
    for stride in [-4, 0, 3] {
        assert!(matches!(rows(stride)?.try_into_layout::<Pitched>(), Err(Error::Layout { .. })));
    }
    for stride in [4, 6] {
        assert_eq!(rows(stride)?.try_into_layout::<Pitched>()?.pitch(), stride as usize);
    }
    Ok(())
}

#[test]
fn the_stride_of_an_extent_of_one_does_not_count() -> tenspan::Result<()> {
    let data = [0u8; 77];
    for unused in [1, 0, -5, isize::MAX, isize::MIN] {
        let x = View::with_element_strides(&data, extents![1, 77], [unused, 1])?;
        assert!(x.is_contiguous());
        assert_eq!(x.flip(Axis::<0>).step_by(Axis::<0>, isize::MIN)?.eval()?.len(), 77);
        assert_eq!(x.try_into_layout::<RowMajor>()?.as_slice().len(), 77);
        assert!(x.try_into_layout::<Pitched>()?.pitch() >= 77);
    }
    Ok(())
}

#[test]
fn compacting_keeps_the_offset() -> tenspan::Result<()> {
    let x = Host::arange::<u8, _>(extents![4, 5]).eval()?;
    let part = x.view().slice(Axis::<0>, 2..)?.slice(Last, 1..3)?.transpose();
    assert_eq!(part.eval()?.as_slice(), [11, 16, 12, 17]);
    Ok(())
}

#[test]
fn span_and_logical_bytes_differ() -> tenspan::Result<()> {
    let x = View::with_element_strides(&[0f32; 99], extents![19, 5], [1, 20])?;
    assert_eq!((x.len(), x.logical_bytes(), x.span_bytes()), (95, 380, 396));
    assert_eq!((x.byte_strides(), x.element_strides()?), ([4, 80], [1, 20]));
    Ok(())
}

#[test]
fn empty_tensors_are_ordinary() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![2, 1, 1, 0])?;
    assert_eq!(x.less(&x).eval()?.extents(), [2, 1, 1, 0]);
    assert_eq!(x.at(1).flip(Last).span_bytes(), 0);
    // SAFETY: no element is reached.
    let null = unsafe { View::<f32, _, _>::from_raw_parts(std::ptr::null(), (0,), [4]) }?;
    assert!(null.try_into_layout::<RowMajor>()?.as_slice().is_empty());
    assert!(View::<u8, _>::new(&[], extents![0, 8])?.try_pack::<u64>()?.as_slice().is_empty());
    Ok(())
}

#[test]
fn a_mutable_view_cannot_overlap_itself() {
    let mut data = [0; 8];
    assert!(View::with_element_strides(&data, (3, 3), [1, 1]).is_ok());
    says(
        ViewMut::with_element_strides(&mut data, (3, 3), [1, 1]),
        "View::with_element_strides: shape [3, 3] with byte strides [4, 4] is not free of overlap, as a mutable \
         view must be",
    );
    assert!(ViewMut::with_element_strides(&mut data, (2,), [0]).is_err());
}

#[test]
fn packing_checks_alignment_and_contiguity() -> tenspan::Result<()> {
    let words = Inline::vector([0u32; 3]);
    let bytes = words.view().bytes().flatten();
    assert!(bytes.try_narrow(Last, 4, Const::<4>)?.try_pack::<u32>().is_ok());
    assert!(matches!(bytes.slice(Last, 1..5)?.try_pack::<u32>(), Err(Error::Misaligned { .. })));
    assert!(matches!(bytes.step_by(Last, 3)?.try_pack::<u32>(), Err(Error::Layout { .. })));
    assert!(matches!(bytes.try_pack::<u32>(), Err(Error::Pack { .. })));
    Ok(())
}

#[test]
fn errors_name_the_operation_and_the_shapes() -> tenspan::Result<()> {
    let (a, b) = (Tensor::<f32, _>::zeros((3, 4))?, Tensor::<f32, _>::zeros((3, 5))?);
    let x = a.view();
    says((&a + &b).exp().eval(), "add: shapes [3, 4] and [3, 5] do not match");
    says((&a * &b).sum(Last), "mul: shapes [3, 4] and [3, 5] do not match");
    says(b.clone().assign(&a), "assign: shapes [3, 4] and [3, 5] do not match");
    says(a.concat(Axis::<0>, &b), "concat: shapes [3, 4] and [3, 5] do not match");
    says(tenspan::stack(Last, [&a, &b]), "stack: shapes [3, 4] and [3, 5] do not match");
    says(x.try_broadcast((2, 4)), "broadcast: shapes [3, 4] and [2, 4] do not match");
    says(x.try_into_shape::<shape![_, 5]>(), "into_shape: shapes [3, 4] and [3, 5] do not match");
    says(
        x.try_reshape((5, 2)),
        "reshape: shapes [3, 4] and [5, 2] do not hold the same number of elements",
    );
    says(
        x.try_reshape(extents![5, _]),
        "reshape: shape [3, 4] cannot be cut into pieces of [5, 1]",
    );
    says(x.try_tiles((2, 2)), "tiles: shape [3, 4] cannot be cut into pieces of [2, 2]");
    says(x.slice(Last, 2..=4), "slice: 2..5 is out of range for axis 1 of shape [3, 4]");
    says(x.step_by(Last, 0), "step_by: the step on axis 1 of shape [3, 4] is zero");
    says(x.try_at(3), "at: index 3 is out of range for axis 0 of shape [3, 4]");
    says(x.try_remove_axis(Last), "remove_axis: axis 1 of shape [3, 4] does not have extent 1");
    says(
        x.transpose().try_into_layout::<RowMajor>(),
        "try_into_layout: shape [4, 3] with byte strides [4, 16] is not row-major",
    );
    says(DynAxis::<2>::new(2), "DynAxis::new: there is no axis 2 at rank 2");
    says(Permutation::new([0, 0]), "Permutation::new: [0, 0] is not an order of 2 axes");
    Ok(())
}

#[test]
fn a_panic_names_the_values_and_the_callers_line() {
    static SEEN: Mutex<Vec<(String, u32)>> = Mutex::new(Vec::new());
    let others = panic::take_hook();
    let this_thread = std::thread::current().id();
    panic::set_hook(Box::new(move |info| match (info.location(), info.payload_as_str()) {
        (Some(at), Some(text))
            if std::thread::current().id() == this_thread && at.file() == file!() =>
        {
            SEEN.lock().unwrap().push((text.into(), at.line()));
        }
        _ => others(info),
    }));
    let x = Inline::<u8, shape![2, 3]>::zeros();
    let line = Location::caller().line();
    let _ = panic::catch_unwind(|| x[[1, 3]]);
    let _ = panic::catch_unwind(|| x.at(2).len());
    let _ = panic::catch_unwind(|| i32::of(0.5));
    let seen = std::mem::take(&mut *SEEN.lock().unwrap());
    drop(panic::take_hook());
    assert_eq!(
        seen,
        [
            ("index [1, 3] is out of range for shape [2, 3]".into(), line + 1),
            ("at: index 2 is out of range for axis 0 of shape [2, 3]".into(), line + 2),
            ("of: the constant 0.5 does not fit in i32".into(), line + 3),
        ]
    );
    assert_eq!((x.get([1, 3]), x.get([1, 2])), (None, Some(&0)));
}
