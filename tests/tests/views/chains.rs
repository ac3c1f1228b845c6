//! Random chains of view operations, with ndarray as the oracle.

use fastrand::Rng;
use ndarray::{Array, ArrayView3, ArrayViewMut3, Axis as Nd, Dimension, Slice};
use tenspan::prelude::*;
use tenspan::shape::{DynAxis, Permutation};

type Dyn3 = shape![_, _, _];
type Ours<'a> = View<'a, u32, Dyn3, Strided>;

#[track_caller]
fn agree<S: Shape, D: Dimension>(
    ours: View<u32, S, impl Layout>,
    theirs: ndarray::ArrayView<u32, D>,
) {
    assert_eq!(*ours.extents(), *theirs.shape());
    let expected: Vec<u32> = theirs.iter().copied().collect();
    assert!(ours.iter().eq(&expected), "`next` on {ours:?}");
    assert_eq!(ours.to_vec(), expected, "`fold`");
    assert!(ours.shape().indices().map(|index| ours[index]).eq(expected), "indexing {ours:?}");
    assert_eq!(ours.is_contiguous(), theirs.is_standard_layout(), "{ours:?}");
}

/// Mostly small extents, with 0 and 1 among them.
fn extent(rng: &mut Rng) -> usize {
    [0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12][rng.usize(..12)]
}

fn axis(rng: &mut Rng) -> (DynAxis<3>, Nd) {
    let number = rng.usize(..3);
    (DynAxis::new(number).unwrap(), Nd(number))
}

/// One operation that keeps rank 3 and works on shared and mutable views alike.
macro_rules! step {
    ($rng:ident, $ours:ident, $theirs:ident) => {{
        let (axis, nd) = axis($rng);
        let len = $theirs.len_of(nd);
        match $rng.usize(..5) {
            0 => {
                let (start, end) = ($rng.usize(..=len / 2), $rng.usize(len / 2..=len));
                $theirs.slice_axis_inplace(nd, Slice::from(start..end));
                $ours = $ours.slice(axis, start..end).unwrap();
            }
            1 => {
                let step = [-3, -2, -1, 1, 2, 20][$rng.usize(..6)];
                $theirs.slice_axis_inplace(nd, Slice::new(0, None, step));
                $ours = $ours.step_by(axis, step).unwrap();
            }
            2 => {
                $theirs.invert_axis(nd);
                $ours = $ours.flip(axis);
            }
            3 => {
                let mut order = [0, 1, 2];
                $rng.shuffle(&mut order);
                $theirs = $theirs.permuted_axes(order);
                $ours = $ours.permute(Permutation::new(order).unwrap());
            }
            _ => {
                let mid = $rng.usize(..=len);
                let (a, b) = ($ours.try_split_at(axis, mid).unwrap(), $theirs.split_at(nd, mid));
                ($ours, $theirs) = if mid > len / 2 { (a.0, b.0) } else { (a.1, b.1) };
            }
        }
    }};
}

/// The operations that change the rank, each applied to the end of a chain.
fn finish(rng: &mut Rng, ours: Ours, theirs: ArrayView3<u32>) {
    let (axis, nd) = axis(rng);
    let len = theirs.len_of(nd);

    assert_eq!(ours.axis_iter(axis).len(), len);
    for (index, slice) in ours.axis_iter(axis).enumerate() {
        agree(slice, theirs.index_axis(nd, index));
        agree(ours.index_axis(axis, index), theirs.index_axis(nd, index));
    }
    assert!(ours.try_index_axis(axis, len).is_err());

    assert_eq!(ours.lanes(axis).len(), theirs.lanes(nd).into_iter().len());
    ours.lanes(axis).zip(theirs.lanes(nd)).for_each(|(a, b)| agree(a, b));

    for (matrix, expected) in ours.diagonal().axis_iter(Axis::<0>).zip(theirs.outer_iter()) {
        agree(matrix, expected.diag());
    }

    let at = rng.usize(..4);
    let (wide, expected) =
        (ours.insert_axis(DynAxis::new(at).unwrap()), theirs.insert_axis(Nd(at)));
    agree(wide, expected);
    agree(wide.try_remove_axis(DynAxis::new(at).unwrap()).unwrap(), theirs);
    let target: [usize; 4] = std::array::from_fn(|axis| match expected.shape()[axis] {
        1 => extent(rng).min(3),
        other => other,
    });
    let stretched = wide.try_broadcast(<shape![_, _, _, _]>::new(&target).unwrap()).unwrap();
    agree(stretched, expected.broadcast(target).unwrap());

    let (size, step) = (rng.usize(1..4), rng.usize(1..3));
    let outer = DynAxis::new(nd.index()).unwrap();
    match ours.try_windows(axis, size, step) {
        Ok(windows) => {
            assert_eq!(windows.extent(outer), (0..=len - size).step_by(step).count());
            for (index, window) in windows.axis_iter(outer).enumerate() {
                agree(
                    window,
                    theirs.slice_axis(nd, Slice::from(index * step..index * step + size)),
                );
            }
        }
        Err(_) => assert!(size > len),
    }

    let (whole, rest) = ours.try_chunks(axis, size).unwrap();
    assert_eq!(whole.extent(outer), len / size);
    whole.axis_iter(outer).zip(theirs.axis_chunks_iter(nd, size)).for_each(|(a, b)| agree(a, b));
    agree(rest, theirs.slice_axis(nd, Slice::from(len - len % size..)));

    let tile = (rng.usize(1..3), rng.usize(1..3), rng.usize(1..4));
    let grid = (ours.extents()[0] / tile.0, ours.extents()[1] / tile.1, ours.extents()[2] / tile.2);
    let tiles = ours.try_tiles(tile);
    assert_eq!(
        tiles.is_ok(),
        ours.extents() == [grid.0 * tile.0, grid.1 * tile.1, grid.2 * tile.2]
    );
    for index @ [i, j, k] in grid.indices() {
        let (from, size) = ([i * tile.0, j * tile.1, k * tile.2], tile.extents());
        let expected = theirs
            .slice_each_axis(|a| Slice::from(from[a.axis.0]..from[a.axis.0] + size[a.axis.0]));
        agree(ours.tile(tile, index), expected);
        if let Ok(tiles) = tiles {
            agree(tiles.at(i).at(j).at(k), expected);
        }
    }

    // ndarray reshapes without a copy exactly when the elements are evenly spaced.
    let (rows, columns) = (theirs.shape()[0], theirs.shape()[1] * theirs.shape()[2]);
    let expected = theirs.to_shape((rows, columns)).unwrap();
    let merged = ours.try_flatten_axes(Axis::<1>, Last);
    assert_eq!(merged.is_ok(), expected.is_view(), "{ours:?}");
    if let Ok(merged) = merged {
        agree(merged, expected.view());
        agree(merged.try_unflatten(Last, (theirs.shape()[1], theirs.shape()[2])).unwrap(), theirs);
    }

    agree(ours.eval().unwrap().view(), theirs.as_standard_layout().view());
    let joined = ndarray::concatenate(nd, &[theirs, theirs]).unwrap();
    agree(ours.concat(axis, ours).unwrap().view(), joined.as_standard_layout().view());
    let stacked = ndarray::stack(Nd(at), &[theirs, theirs]).unwrap();
    let ours = tenspan::stack(DynAxis::new(at).unwrap(), [ours, ours]).unwrap();
    agree(ours.view(), stacked.as_standard_layout().view());
}

#[test]
fn shared_chains_match_ndarray() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let shape = (extent(rng), extent(rng), extent(rng));
        let data: Vec<u32> = (0..).take(shape.0 * shape.1 * shape.2).collect();
        let mut ours = View::new(&data, shape).unwrap().into_strided();
        let mut theirs = ArrayView3::from_shape(shape, &data).unwrap();
        for _ in 0..rng.usize(..6) {
            step!(rng, ours, theirs);
            agree(ours, theirs);
        }
        finish(rng, ours, theirs);
    }
}

#[test]
fn mutable_chains_write_the_same_elements_as_ndarray() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let shape = (extent(rng), extent(rng), extent(rng));
        let (mut tensor, mut array) =
            (Tensor::<u32, _>::zeros(shape).unwrap(), Array::zeros(shape));
        let mut ours = tensor.view_mut().into_strided();
        let mut theirs: ArrayViewMut3<u32> = array.view_mut();
        for _ in 0..rng.usize(..6) {
            step!(rng, ours, theirs);
        }
        ours.iter_mut().zip(1..).for_each(|(slot, value)| *slot = value);
        ours.update(|x| x * 3).unwrap();
        theirs.iter_mut().zip(1..).for_each(|(slot, value)| *slot = value * 3);
        agree(tensor.view(), array.view());
    }
}
