//! Products of tiles, and over a whole inner axis.

use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan::{NamedLayout, Result};
use tenspan_test_kernels::tiles::probes::{standing_operands, three_products, whole_product};

use super::{expect, instances, noise};

instances! { of_tiles:
    from_registers<f16, 128, 64, 64> from_shared_memory<bf16, 64, 64, 128> two_groups<f16, 256, 32, 32>
    small<f16, 32, 16, 32> least<bf16, 16, 32, 8> too_small<f16, 4, 8, 64> floats<f32, 64, 16, 32>
}
instances! { of_views:
    both_turned<f16, ColMajor, RowMajor, 128, 128> left_turned<bf16, ColMajor, ColMajor, 64, 128>
    strided<f16, Strided, Strided, 256, 64> small<f16, ColMajor, RowMajor, 32, 32>
    floats<f32, RowMajor, ColMajor, 64, 64> flat<f32, ColMajor, RowMajor, 2, 128>
}
crate::on_both!(a_product_leaves_its_operands_as_they_are);

type Plane = shape![_, _];

/// Operands of these extents, and their product.
pub fn operands<T: Float>(
    [m, k, n]: [usize; 3],
) -> Result<(Tensor<T, Plane>, Tensor<T, Plane>, Tensor<f32, Plane>)> {
    let (a, b) = (noise::<T, _>((m, k), 1)?, noise::<T, _>((k, n), 2)?);
    let product = a.cast::<f32>().matmul(b.cast::<f32>())?;
    Ok((a, b, product))
}

/// Calls `f` with a copy of a matrix that has the layout `L`.
pub fn laid_out<T: Scalar, L: NamedLayout, M: Space>(
    on: &impl Machine<M>,
    x: &Tensor<T, Plane>,
    f: impl FnOnce(View<T, Plane, L, M>) -> Result<()>,
) -> Result<()> {
    let (plain, turned) = (on.upload(x)?, on.upload(x.view().transpose())?);
    f(plain.view().try_into_layout().or_else(|_| turned.view().transpose().try_into_layout())?)
}

fn of_tiles<T: Float, const R: usize, const K: usize, const C: usize, M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    for [m, k, n] in [[R, K, C], [R + 8, 3 * K + 8, C + 8], [R - 1, 2 * K + 1, C + 3]] {
        let (a, b, expected) = operands::<T>([m, k, n])?;
        let (a, turned, b) = (on.upload(&a)?, on.upload(b.view().transpose())?, on.upload(&b)?);
        let [mut x, mut y, mut z] = [on.zeros((m, n))?, on.zeros((m, n))?, on.zeros((m, n))?];
        three_products::<T, R, K, C>::launch(
            a.view(),
            b.view(),
            b.view(),
            turned.view(),
            x.view_mut(),
            y.view_mut(),
            z.view_mut(),
        )?;
        for (name, out) in [("tiles", x), ("staged", y), ("transposed", z)] {
            expect(&format!("{name} over {k}"), &out, 0.0, |at| expected[at].into())?;
        }
    }
    Ok(())
}

fn a_product_leaves_its_operands_as_they_are<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let (shape, slices) = ((128usize, 64usize), 3);
    let (a, addend) = (noise::<f16, _>(shape, 1)?, noise::<f32, _>(shape, 2)?);
    let (b, mut out) = (noise::<f16, _>((64 * slices, shape.1), 3)?, on.zeros(shape)?);
    let inputs = (on.upload(&a)?, on.upload(&addend)?, on.upload(&b)?);
    standing_operands::launch(inputs.0.view(), inputs.1.view(), inputs.2.view(), out.view_mut())?;
    let mut expected = Tensor::<f32, _>::zeros(shape)?;
    for at in 0..slices {
        let b = b.view().slice(Axis::<0>, 64 * at..64 * (at + 1))?.cast::<f32>();
        let term = (&a.cast::<f32>().matmul(b)? + &addend).signum().matmul(b)?;
        expected.update(|sum| sum + &term)?;
    }
    expect("the sum", &out, 0.0, |at| expected[at].into())
}

fn of_views<
    T: Float,
    A: NamedLayout,
    B: NamedLayout,
    const R: usize,
    const C: usize,
    M: Launch + Space,
>(
    on: &impl Machine<M>,
) -> Result<()> {
    for [m, k, n] in [[R, 64, C], [R + 8, 392, C + 8], [R - 1, 131, C + 3], [3, 0, 5]] {
        let (a, b, expected) = operands::<T>([m, k, n])?;
        let mut out = on.upload(&Tensor::full((m, n), 9.0)?)?;
        laid_out(on, &a, |a| {
            laid_out(on, &b, |b| whole_product::<T, A, B, R, C>::launch(a, b, out.view_mut()))
        })?;
        expect(&format!("over {k}"), &out, 0.0, |at| expected[at].into())?;
    }
    Ok(())
}
