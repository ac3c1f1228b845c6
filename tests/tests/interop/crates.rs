//! ndarray, image and num-complex.

use image::{GrayImage, ImageBuffer, Luma, Rgb, RgbImage, RgbaImage};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewD, ArrayViewMut2, ShapeBuilder, arr0, s};
use num_complex::Complex;
use tenspan::Result;
use tenspan::prelude::*;

use crate::fails;

fn numbers() -> Array2<i32> {
    Array2::from_shape_vec((3, 4), (0..12).collect()).unwrap()
}

#[test]
fn ndarray_views_of_any_strides_go_both_ways_in_place() -> Result<()> {
    let (array, row) = (numbers(), ndarray::arr1(&[1, 2]));
    let cases = [
        array.view(),
        array.t(),
        array.slice(s![..;-1, 1..;2]),
        array.slice(s![1..2, ..;-3]),
        array.slice(s![..0, ..;-1]),
        array.slice(s![.., ..0]),
        row.broadcast((3, 2)).unwrap(),
    ];
    for theirs in cases {
        let ours: View<i32, shape![_, _], Strided> = theirs.try_into()?;
        assert!(ours.iter().eq(theirs.iter()) && *ours.extents() == *theirs.shape());
        let back: ArrayView2<i32> = ours.try_into()?;
        assert_eq!((back, back.as_ptr()), (theirs, theirs.as_ptr()));
        assert_eq!(ArrayViewD::try_from(ours)?, theirs.into_dyn());
    }
    assert_eq!(View::<i32, ()>::try_from(arr0(7).view())?.as_slice(), [7]);
    Ok(())
}

#[test]
fn writes_reach_the_other_side() -> Result<()> {
    let mut array = numbers();
    let mut ours: ViewMut<i32, shape![3, 2], Strided> =
        array.slice_mut(s![..;-1, ..;2]).try_into()?;
    ours[[0, 1]] = -1;
    ArrayViewMut2::try_from(ours.transpose())?[[0, 2]] = -2;
    assert_eq!((array[[2, 2]], array[[0, 0]]), (-1, -2));
    for shape in [(0, 3), (3usize, 0usize)] {
        let mut empty = Tensor::<i32, _>::zeros(shape)?;
        assert_eq!(ArrayViewMut2::try_from(empty.view_mut())?.dim(), shape);
    }
    Ok(())
}

#[test]
fn owners_keep_their_allocation() -> Result<()> {
    let array = numbers();
    let first = array.as_ptr();
    let tensor = Tensor::<i32, shape![3, _]>::try_from(array)?;
    assert_eq!(tensor.as_ptr(), first);
    let array = Array2::from(tensor);
    assert_eq!((array.as_ptr(), &array), (first, &numbers()));

    let part =
        Tensor::<i32, shape![2, 4], Host, Strided>::try_from(array.slice_move(s![1.., ..;-1]))?;
    assert_eq!((part.as_ptr(), part[[1, 0]]), (first.wrapping_add(7), 11));
    let rejected = Tensor::<i32, shape![2, 3]>::try_from(Array2::zeros((2, 3).f())).unwrap_err();
    fails(Err::<(), _>(&rejected), "is not row-major");
    Tensor::<i32, shape![2, 3], Host, ColMajor>::try_from(rejected.value)?;
    Ok(())
}

#[test]
fn what_does_not_fit_ndarray_is_refused() {
    fails(View::<i32, shape![3, 5]>::try_from(numbers().view()), "[3, 4] and [3, 5]");
    fails(
        View::<i32, shape![_]>::try_from(numbers().view().into_dyn()),
        "expected 1 axes, found 2",
    );
    let pixels = View::pitched(&[0u8; 8][..], extents![2, 3], 4).unwrap().pack::<[u8; 3]>();
    fails(ArrayView1::try_from(pixels), "whole elements");
}

#[test]
fn images_go_both_ways_in_place() -> Result<()> {
    let mut image = RgbImage::from_fn(4, 2, |x, y| Rgb([x as u8, y as u8, 9]));
    let first = image.as_ptr();
    let view: View<u8, shape![2, 4, 3]> = (&image).try_into()?;
    assert_eq!((view.as_ptr(), view.at(1).at(3).as_slice()), (first, &[3, 1, 9][..]));
    assert_eq!(ImageBuffer::<Rgb<u8>, _>::try_from(view)?[(3, 1)], Rgb([3, 1, 9]));

    let mut view: ViewMut<u8, shape![_, _, 3]> = (&mut image).try_into()?;
    view[[0, 2, 2]] = 50;
    ImageBuffer::<Rgb<u8>, _>::try_from(view)?[(2, 0)][1] = 40;
    let rejected = Tensor::<u8, shape![_, _, 4]>::try_from(image).unwrap_err();
    fails(Err::<(), _>(&rejected), "expected shape [_, _, 4], found [2, 4, 3]");
    let tensor = Tensor::<u8, shape![_, _, 3]>::try_from(rejected.value)?;
    let rejected = RgbaImage::try_from(tensor).unwrap_err();
    let image = RgbImage::try_from(rejected.value)?;
    assert_eq!((image.as_ptr(), image[(2, 0)]), (first, Rgb([2, 40, 50])));

    // A container may be longer than its image.
    let grey =
        Tensor::<u8, shape![1, 2]>::try_from(GrayImage::from_raw(2, 1, vec![1, 2, 3]).unwrap())?;
    assert_eq!(GrayImage::try_from(grey)?[(1, 0)], Luma([2]));
    fails(GrayImage::try_from(Tensor::<u8, _>::zeros((0usize, 1usize << 32))?), "below 2^32");
    Ok(())
}

#[test]
fn complex_numbers_are_elements() -> Result<()> {
    let z = Tensor::vector([Complex::new(1.0f32, 2.0), Complex::new(3.0, 4.0)]);
    assert_eq!(z.view().unpack::<f32, 2>().as_slice(), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(z.view().map(|it| it * it).eval()?[0], Complex::new(-3.0, 4.0));
    Ok(())
}
