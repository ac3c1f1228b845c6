//! Sizes, auto traits and variance, which the compiler holds.

use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any};
use tenspan::prelude::*;

dim!(Batch);

type Fixed = shape![4, 6];

assert_eq_size!(View<f32, Fixed>, *const f32);
assert_eq_size!(ViewMut<f32, Fixed, ColMajor>, *const f32);
assert_eq_size!(Option<View<f32, Fixed>>, *const f32);
assert_eq_size!(View<f32, shape![_, 6]>, [usize; 2]);
assert_eq_size!(View<f32, shape![Batch, _, Unit]>, [usize; 3]);
assert_eq_size!(View<f32, Fixed, Pitched>, [usize; 2]);
assert_eq_size!(View<f32, shape![_, _], Pitched>, [usize; 4]);
assert_eq_size!(View<f32, shape![_, 6], Strided>, [usize; 4]);
assert_eq_size!(Inline<f32, Fixed>, [f32; 24]);

assert_impl_all!(View<f32, Fixed>: Send, Sync, Copy, Unpin);
assert_impl_all!(ViewMut<f32, shape![Batch], Strided>: Send, Sync);
assert_impl_all!(Tensor<f32, Fixed>: Send, Sync, Clone);
assert_impl_all!(Inline<f32, Fixed>: Send, Sync, Copy);
assert_impl_all!(tenspan::iter::Iter<&mut f32>: Send, Sync);
assert_impl_all!(tenspan::Error: Send, Sync, std::error::Error);
assert_not_impl_any!(ViewMut<f32, Fixed>: Clone);
assert_not_impl_any!(tenspan::iter::Iter<&mut f32>: Clone);

// Derived layouts have no name, and `transmute` holds the sizes of values equal.
#[expect(dead_code, reason = "it only has to compile")]
fn derived_layouts(x: View<f32, Fixed>, rows: View<f32, shape![_, 6]>) {
    use static_assertions::assert_eq_size_val;
    assert_eq_size_val!(x.permute(axes![1, 0]), 0usize);
    assert_eq_size_val!(x.broadcast(extents![3, 4, 6]), 0usize);
    assert_eq_size_val!(x.tile(extents![2, 3], [1, 1]), 0usize);
    assert_eq_size_val!(rows.transpose(), [0usize; 2]);
    assert_eq_size_val!(x.step_by(Last, 2).unwrap(), [0usize; 3]);
}

#[expect(dead_code, reason = "it only has to compile")]
fn covariant<'short, 'long: 'short, T, S: Shape, L: Layout, M: Space>(
    views: (View<'long, T, S, L, M>, ViewMut<'long, T, S, L, M>),
) -> (View<'short, T, S, L, M>, ViewMut<'short, T, S, L, M>) {
    views
}

#[test]
fn shape_arithmetic_is_const() {
    use tenspan::shape::{Product, Sum};
    const EXTENT: Option<usize> = <Sum<Product<Const<1080>, Const<1920>>, Const<1>>>::STATIC;
    const AT: Option<usize> = Fixed::OUTLINE.flat_index(&[3, 5]);
    const STRIDES: Option<[isize; 2]> = tenspan::const_strides::<f32, Fixed, ColMajor, 2>();
    assert_eq!((EXTENT, AT, STRIDES), (Some(2_073_601), Some(23), Some([4, 16])));
}
