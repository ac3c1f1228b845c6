//! Safe kernels that sum over all their threads.

#![forbid(unsafe_code)]

use tenspan::kernel;
use tenspan::kernel::{Item, Total};
use tenspan::prelude::*;
use tenspan::small::{Matrix, Vector};

/// Counts the elements, and sums their first two powers.
#[kernel(S = [shape![], shape![_], shape![_, _], shape![_, _, _]])]
pub fn moments<S: Shape>(
    x: Item<f32, S>,
    mut count: Total<u64, shape![]>,
    mut powers: Total<f32, shape![2], Strided>,
) {
    count.add(1);
    powers.add([*x, *x * *x]);
}

/// A vertex or a normal of a depth frame.
#[derive(Element, Clone, Copy)]
#[repr(C)]
pub struct Sample {
    /// The point or the direction.
    pub value: Vector<f32, 3>,
    /// Zero where the frame has no depth.
    pub is_valid: u32,
}

type Frame = shape![_, _];

/// The normal equations of one step of point-to-plane ICP: the upper triangle of `[J r]ᵀ [J r]`, without its
/// last element. `camera` is the focal lengths and then the centre.
#[kernel]
pub fn normal_equations(
    vertex: Item<Sample, Frame>,
    normal: Item<Sample, Frame>,
    old_vertices: View<Sample, Frame>,
    old_normals: View<Sample, Frame>,
    pose: Matrix<f32, 3, 4>,
    camera: [f32; 4],
    mut sums: Total<f32, shape![27]>,
) {
    let turn = pose.block(extents![0, 0], extents![3, 3]);
    let point = turn.product(vertex.value) + pose.column(3);
    let [x, y] = [0, 1].map(|axis| point[axis] / point[2] * camera[axis] + camera[axis + 2] + 0.5);
    // With `||`, each load would wait for the test before it.
    if (normal.is_valid == 0) | !((point[2] > 0.0) & (x >= 0.0) & (y >= 0.0)) {
        return;
    }
    let at = [y as u32 as usize, x as u32 as usize];
    let (Some(&old), Some(&plane)) = (old_vertices.get(at), old_normals.get(at)) else { return };
    let (gap, facing) = (old.value - point, turn.product(normal.value).dot(plane.value));
    if (plane.is_valid == 0) | (gap.dot(gap) > 0.01) | (facing < 0.8) {
        return;
    }
    let ([a, b, c], [d, e, f]) = (point.cross(plane.value).into_array(), plane.value.into_array());
    let (row, mut products, mut next) = ([a, b, c, d, e, f, plane.value.dot(gap)], [0.0; 27], 0);
    for i in 0..6 {
        for j in i..7 {
            (products[next], next) = (row[i] * row[j], next + 1);
        }
    }
    sums.add(products);
}
