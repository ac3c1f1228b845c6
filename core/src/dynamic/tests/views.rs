use super::*;

#[test]
fn a_bad_axis_or_index_is_an_error() {
    let tensor = counting(&[2, 3]);
    let view = tensor.view();
    assert_eq!(message(view.slice(2, ..)), "slice: there is no axis 2 at rank 2");
    assert!(message(view.slice(1, 2..=3)).contains("2..4 is out of range"));
    assert!(message(view.index_axis(0, 2)).contains("index 2 is out of range"));
    assert!(message(view.step_by(0, 0)).contains("is zero"));
    assert!(view.flip(9).is_err() && view.insert_axis(3).is_err());
    assert!(counting(&[1; 8]).view().insert_axis(0).is_err());
    for order in [&[0][..], &[0, 0], &[0, 2], &[0, 1, 2], &[0; 9]] {
        assert!(view.permute(order).is_err(), "{order:?}");
    }
    assert!(message(view.reshape(&[4])).contains("same number of elements"));
    assert!(message(view.reshape(&[0, 1 << 62, 4])).contains("overflows"));
    assert!(view.broadcast(&[3]).is_err() && view.broadcast(&[usize::MAX, 2, 3]).is_err());
}

#[test]
fn reshape_never_keeps_the_old_strides() {
    let tensor = counting(&[4, 6]);
    let reshaped = tensor.view().reshape(&[3, 8]).unwrap();
    assert_eq!(reshaped.byte_strides(), [32, 4]);
    let transposed = tensor.view().permute(&[1, 0]).unwrap();
    assert!(message(transposed.reshape(&[24])).contains("evenly spaced"));
    assert_eq!(transposed.reshape(&[2, 3, 2, 2]).unwrap().byte_strides(), [12, 4, 48, 24]);
}

/// The model is the list of the values in row-major order, with the shape.
fn remap(
    model: &[i32],
    from: &[usize],
    to: &[usize],
    source: impl Fn(&mut Vec<usize>),
) -> Vec<i32> {
    let value = |mut flat: usize| {
        let mut index = vec![0; to.len()];
        for axis in (0..to.len()).rev() {
            (index[axis], flat) = (flat % to[axis], flat / to[axis]);
        }
        source(&mut index);
        model[index.iter().zip(from).fold(0, |flat, (at, extent)| flat * extent + at)]
    };
    (0..to.iter().product()).map(value).collect()
}

#[test]
fn chains_of_operations_match_a_model() {
    let (mut random, mut strided_reshapes) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..400 {
        let shape: Vec<_> = (0..random.usize(1..=4)).map(|_| random.usize(1..=4)).collect();
        let mut tensor = counting(&shape).share();
        let mut model: Vec<i32> = values(&tensor);
        for _ in 0..6 {
            let (old, from) = (tensor.clone(), tensor.shape().to_vec());
            let Some(axis) = random.choice(0..from.len()) else { break };
            let at = random.usize(..from[axis].max(1));
            let mut order: Vec<_> = (0..from.len()).collect();
            random.shuffle(&mut order);
            type Source<'a> = &'a dyn Fn(&mut Vec<usize>);
            let (result, source): (_, Source) = match random.u8(..7) {
                0 => (old.slice(axis, at..), &|index| index[axis] += at),
                1 => (old.index_axis(axis, at), &|index| index.insert(axis, at)),
                2 => {
                    (old.step_by(axis, -2), &|index| index[axis] = from[axis] - 1 - 2 * index[axis])
                }
                3 => (old.insert_axis(axis), &|index| _ = index.remove(axis)),
                4 => (old.broadcast(&[&[2], &from[..]].concat()), &|index| _ = index.remove(0)),
                5 => (old.permute(&order), &|index| {
                    index.clone().into_iter().zip(&order).for_each(|(at, &axis)| index[axis] = at);
                }),
                _ => {
                    let mut shape: Vec<_> = order.iter().map(|&axis| from[axis]).collect();
                    if shape.len() > 1 && random.bool() {
                        shape[0] *= shape.pop().unwrap();
                    }
                    let Ok(reshaped) = old.reshape(&shape) else { continue };
                    strided_reshapes += usize::from(!reshaped.is_contiguous());
                    tensor = reshaped;
                    assert_eq!(values::<i32>(&tensor), model);
                    continue;
                }
            };
            let Ok(next) = result else {
                assert_eq!(from.len(), 8, "only a ninth axis is refused");
                continue;
            };
            model = remap(&model, &from, next.shape(), source);
            tensor = next;
            assert_eq!(values::<i32>(&tensor), model);
        }
        let packed = tensor.to_host().unwrap();
        assert!(packed.is_contiguous() && values::<i32>(&packed) == model);
    }
    assert!(strided_reshapes > 30, "{strided_reshapes}");
}
