use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::*;

#[test]
fn a_refused_request_leaves_the_batch_as_it_was() {
    let mut batch = BatchBuilder::new(counting(&[3, 2]).with_name("input")).unwrap();
    assert_eq!(batch.push(&Tensor::matrix([[7, 8]])).unwrap(), 0..1);
    assert_eq!(
        message(batch.push(&counting(&[3, 2]))),
        "push: 3 more rows do not fit; 1 of 3 are taken"
    );
    assert!(message(batch.push(&Tensor::matrix([[0f32; 2]]))).contains("type i32, found f32"));
    for shape in [&[][..], &[2], &[1, 1], &[1, 2, 1]] {
        assert!(message(batch.push(&counting(shape))).contains("do not match"));
    }
    assert!(batch.push_with::<Error>(usize::MAX, |_| Ok(())).is_err());
    assert_eq!((batch.view().name(), values::<i32>(&batch.view())), (Some("input"), vec![7, 8]));
    assert_eq!(values::<i32>(&batch.finish().unwrap()), [7, 8, 0, 0, 0, 0]);

    assert!(BatchBuilder::new(counting(&[])).is_err());
    assert!(BatchBuilder::new(counting(&[2, 2]).view_mut().flip(0).unwrap()).is_err());
}

#[test]
fn no_request_sees_the_data_of_another() {
    let (mut random, mut storage) = (fastrand::Rng::with_seed(9), [99; 8 * 3]);
    let storage = DynViewMut::from_bytes(DType::U8, &[8, 3], &mut storage).unwrap();
    let (mut batch, mut model) = (BatchBuilder::new(storage).unwrap(), Vec::<Vec<u8>>::new());
    for _ in 0..2000 {
        let (rows, mark) = (random.usize(..=batch.capacity() - batch.rows()), random.u8(1..));
        let request = vec![mark; rows * 3];
        let write = |mut target: DynViewMut| {
            assert!(target.as_bytes()?.iter().all(|&byte| byte == 0));
            target.fill(mark)
        };
        match random.u8(..7) {
            0 => {
                batch.push(DynView::from_bytes(DType::U8, &[rows, 3], &request).unwrap()).unwrap();
                model.push(request);
            }
            1 => {
                batch.push_with(rows, write).unwrap();
                model.push(request);
            }
            2 => drop(
                batch
                    .push_with(rows, |it| write(it).and(Err(Error::Unnamed { op: "" })))
                    .unwrap_err(),
            ),
            3 => {
                let panics = |it: DynViewMut| write(it).map(|()| resume_unwind(Box::new(mark)));
                let payload =
                    catch_unwind(AssertUnwindSafe(|| batch.push_with(rows, panics))).unwrap_err();
                assert!(payload.is::<u8>(), "the rows were not zero");
            }
            4 => {
                assert_eq!(batch.undo().map(|rows| rows.len() * 3), model.pop().map(|it| it.len()))
            }
            5 => {
                let mut padded = model.concat();
                padded.resize(8 * 3, 0);
                assert_eq!(batch.padded().unwrap().as_bytes().unwrap(), padded);
            }
            _ => {
                batch.clear();
                model.clear();
            }
        }
        assert_eq!(batch.view().as_bytes().unwrap(), model.concat());
        assert!(batch.requests().map(|rows| rows.len() * 3).eq(model.iter().map(Vec::len)));
    }
}

#[test]
fn borrowed_storage_shows_no_old_data_once_the_builder_is_gone() {
    let after = |last_step: fn(&mut BatchBuilder<Mut>)| {
        let mut bytes = [99; 4];
        let storage = DynViewMut::from_bytes(DType::U8, &[4], &mut bytes).unwrap();
        let mut batch = BatchBuilder::new(storage).unwrap();
        batch.push(&Tensor::vector([1u8])).unwrap();
        batch.push(&Tensor::vector([2u8])).unwrap();
        _ = catch_unwind(AssertUnwindSafe(|| last_step(&mut batch)));
        bytes
    };
    assert_eq!(after(|_| ()), [1, 2, 0, 0]);
    assert_eq!(after(|batch| _ = batch.undo()), [1, 0, 0, 0]);
    assert_eq!(after(|batch| batch.clear()), [0; 4]);
    let fails = |batch: &mut BatchBuilder<Mut>| {
        _ = batch.push_with(2, |mut it| it.fill(3u8).and(Err(Error::Unnamed { op: "" })));
    };
    let panics = |batch: &mut BatchBuilder<Mut>| {
        _ = batch.push_with(2, |mut it| it.fill(3u8).map(|()| resume_unwind(Box::new(()))));
    };
    assert_eq!([after(fails), after(panics)], [[1, 2, 0, 0]; 2]);
}
