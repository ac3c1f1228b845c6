//! Blocks, and small tensors as elements.

use tenspan::prelude::*;
use tenspan::small::{Matrix, Vector};

use crate::{close, random, theirs};

#[test]
fn blocks_agree_with_nalgebra() {
    let rng = &mut fastrand::Rng::with_seed(4);
    let (mut a, patch) = (random::<4, 5>(rng), random::<2, 3>(rng));
    let mut expected = theirs(a);
    close(a.block(extents![2, 1], extents![2, 3]), expected.fixed_view::<2, 3>(2, 1).into(), 0.0);
    for [row, column] in (3, 3).indices() {
        close(
            a.block((row, column), extents![2, 3]),
            expected.fixed_view::<2, 3>(row, column).into(),
            0.0,
        );
        a.set_block((row, column), patch);
        expected.fixed_view_mut::<2, 3>(row, column).copy_from(&theirs(patch));
        close(a, expected, 0.0);
    }
}

#[test]
fn blocks_rows_and_columns_of_any_rank() {
    let mut cube =
        Inline::<u32, shape![2, 3, 4]>::from_fn(|[i, j, k]| (100 * i + 10 * j + k) as u32);
    cube.set_block(extents![1, 2, 3], Inline::<u32, shape![1, 1, 1]>::full(7));
    assert_eq!(
        cube.block(extents![1, 1, 2], extents![1, 2, 2]).into_array(),
        [[[112, 113], [122, 7]]]
    );
    assert_eq!(Inline::<u8, ()>::from_fn(|[]| 3).into_array(), 3);

    let mut a = Matrix::<u32, 3, 4>::from(cube.at(0));
    a.set_row(Const::<0>, a.row(2));
    a.set_column(3, a.column(0) * 2);
    assert_eq!(a.into_array(), [[20, 21, 22, 40], [10, 11, 12, 20], [20, 21, 22, 40]]);
    assert_eq!(a.row(1).block(extents![1], extents![2]).into_array(), [11, 12]);
}

#[test]
#[should_panic = "a block of [2, 2] at [0, 3] does not fit in the shape [4, 4]"]
fn a_block_past_the_edge_panics() {
    Matrix::<f32, 4, 4>::zeros().block((0, 3), extents![2, 2]);
}

#[test]
fn a_small_tensor_is_an_element_and_a_field() {
    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Body {
        turn: Matrix<f32, 2, 2>,
        at: Vector<f32, 2>,
    }
    assert_eq!(Matrix::<u8, 2, 3>::DTYPE, <[[u8; 3]; 2]>::DTYPE);

    let quarter = Inline::matrix([[0.0, -1.0], [1.0, 0.0]]);
    let bodies =
        Inline::vector([1.0, 2.0].map(|x| Body { turn: quarter, at: Inline::vector([x, 0.0]) }));
    let moved = bodies.map(|body| body.turn.product(body.at)).eval_inline().unwrap();
    assert_eq!(moved.view().unpack::<f32, 2>(), Inline::matrix([[0.0, 1.0], [0.0, 2.0]]));
    assert_eq!(bodies.view().field(Body::AT)[1], Inline::vector([2.0, 0.0]));
    assert_eq!(quarter.view().pack::<Vector<f32, 2>>()[1], quarter.row(1));
}
