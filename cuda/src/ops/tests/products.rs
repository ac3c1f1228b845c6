//! Products that take several steps. The emulation has no cuBLAS, so it multiplies integers.

use tenspan::Result;

use crate::emulation::{self, Model};
use crate::prelude::*;

/// Attention's two products, where the keys and the result are permuted heads.
fn attention<T: Number>(gpu: &Gpu, [batch, heads]: [usize; 2]) -> Result<()> {
    let (seq, d) = (5, 8);
    let ramp =
        |by| (Host::arange::<i32, _>((batch, seq, heads, d)) * by % 5 - 2).cast::<T>().eval();
    let (q, kv, mut expected) = (ramp(2)?, ramp(3)?, ramp(0)?);
    let (on_gpu, mut out) = ([gpu.upload(&q)?, gpu.upload(&kv)?], gpu.upload(&expected)?);
    macro_rules! attend {
        ($q:expr, $kv:expr, $out:expr) => {
            let [q, kv] = [$q.view(), $kv.view()].map(|it| it.permute(axes![0, 2, 1, 3]));
            let scores = q.matmul(kv.flip(Axis::<0>).transpose())?;
            scores.matmul_into(kv, $out.view_mut().permute(axes![0, 2, 1, 3]))?;
        };
    }
    attend!(q, kv, expected);
    attend!(on_gpu[0], on_gpu[1], out);
    assert_eq!(out.download()?.as_slice(), expected.as_slice());
    Ok(())
}

/// Each way that `einsum!` takes: a copy, a sum, a fused product, and matrix products with packing.
fn einsums<T: Number>(gpu: &Gpu) -> Result<()> {
    fn all<T: Number, M: Space>(x: View<T, shape![3, 5, 3], RowMajor, M>) -> Result<Vec<Vec<T>>> {
        Ok(vec![
            einsum!("iji->ji", x)?.to_host()?.into_vec(),
            einsum!("ijk,kjl->jil", x, x)?.to_host()?.into_vec(),
            einsum!("ijk,kji->j", x, x)?.to_host()?.into_vec(),
            einsum!("ijk,ljl,i->lk", x, x, M::arange::<T, _>((3,)))?.to_host()?.into_vec(),
        ])
    }
    let x = (Host::arange::<i32, _>(extents![3, 5, 3]) * 7 % 5 - 2).cast::<T>().eval()?;
    assert_eq!(all(gpu.upload(&x)?.view())?, all(x.view())?);
    Ok(())
}

/// The first batch is packed, and the second takes a call for each head.
fn permuted_heads<T: Number>(gpu: &Gpu) {
    attention::<T>(gpu, [4, 5]).unwrap();
    attention::<T>(gpu, [3, 2]).unwrap();
}

/// Batches that are one tall product, and one that is not.
fn shared_matrix<T: Number>(gpu: &Gpu) -> Result<()> {
    fn all<T: Number, M: Space>(x: View<T, shape![4, 3, 3], RowMajor, M>) -> Result<Vec<Vec<T>>> {
        let of_rows = |rows| Ok(x.slice(Axis::<1>, ..rows)?.matmul(x.at(1))?.to_host()?.into_vec());
        (1..=3).map(of_rows).collect()
    }
    let x = (Host::arange::<i32, _>(extents![4, 3, 3]) * 7 % 5 - 2).cast::<T>().eval()?;
    assert_eq!(all(gpu.upload(&x)?.view())?, all(x.view())?);
    Ok(())
}

gpu_tests! {
    with_a_shared_f16_matrix => shared_matrix::<f16>(&Gpu::open(0).unwrap()).unwrap();
    of_f16_letters => einsums::<f16>(&Gpu::open(0).unwrap()).unwrap();
    of_f32_letters => einsums::<f32>(&Gpu::open(0).unwrap()).unwrap();
    of_permuted_f16_heads => permuted_heads::<f16>(&Gpu::open(0).unwrap());
    of_permuted_f32_heads => permuted_heads::<f32>(&Gpu::open(0).unwrap());
}

#[test]
#[ignore = "needs g++ and NVRTC"]
fn of_permuted_heads_emulated() {
    emulation::scope(None, || permuted_heads::<i32>(&emulation::open(Model::HOPPER)));
}

#[test]
#[ignore = "needs g++ and NVRTC"]
fn with_a_shared_matrix_emulated() {
    emulation::scope(None, || shared_matrix::<i32>(&emulation::open(Model::HOPPER)).unwrap());
}

#[test]
#[ignore = "needs g++ and NVRTC"]
fn of_letters_emulated() {
    emulation::scope(None, || einsums::<i32>(&emulation::open(Model::HOPPER)).unwrap());
}
