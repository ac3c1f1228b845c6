//! Kernels that use the toolkit's headers, or choose their own architecture.

use tenspan::Result;
use tenspan_cuda::kernel::{Grid, Kernel, Out, Source};
use tenspan_cuda::prelude::*;

type Fill = Kernel<(Out<f32, shape![256]>,)>;

/// Each element becomes 16 * 2 * 3, plus the number of threads.
const WITH_HEADERS: &str = r#"
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#include <tenspan.cuh>
using namespace tenspan;
using namespace nvcuda::wmma;

__global__ void fill(Out<float, Shape<256>> out) {
    fragment<matrix_a, 16, 16, 16, __half, row_major> a;
    fragment<matrix_b, 16, 16, 16, __half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(a, __float2half(2));
    fill_fragment(b, __float2half(3));
    fill_fragment(c, float(cooperative_groups::this_thread_block().size()));
    mma_sync(c, a, b, c);
    store_matrix_sync(out.data(), c, 16, mem_row_major);
}"#;

#[test]
fn the_toolkits_headers_are_found() -> Result<()> {
    Fill::check(WITH_HEADERS, "fill", 75)?;
    let mdspan = "#include <cuda/std/mdspan>
        __global__ void fill(tenspan::Out<float, tenspan::Shape<256>> out) { to_mdspan(out)[0] = 1; }";
    Fill::check(mdspan, "fill", 75)?;
    let narrow = "#include <cuda_fp8.h>
        __global__ void fill(tenspan::Out<__nv_fp8_e4m3, tenspan::Shape<256>> out) { out(0) = __nv_fp8_e4m3(1.5f); }";
    Kernel::<(Out<tenspan::f8e4m3fn, shape![256]>,)>::check(narrow, "fill", 75)?;
    let missing = Fill::check("#include <cuda_fp17.h>", "fill", 75).unwrap_err();
    assert!(missing.to_string().contains("cuda_fp17.h"), "{missing}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_runs_with_the_toolkits_headers_and_its_own_architecture() -> Result<()> {
    let gpu = Gpu::open_checked(0)?;
    let (major, minor) = gpu.compute_capability();
    let own =
        format!("-arch=sm_{major}{minor}{}", if (9..=12).contains(&major) { "a" } else { "" });
    let source = Source::new(WITH_HEADERS);
    for source in [source.clone().option(own), source.clone().option("-arch=sm_75"), source] {
        let mut out = gpu.zeros(extents![256])?;
        // SAFETY: one warp stores one tile of 256 elements.
        unsafe {
            Fill::compile(&gpu, source, "fill")?.launch_on(Grid::new([1], [32]), (&mut out,))
        }?;
        assert_eq!(out.download()?.as_slice(), [128.0; 256]);
    }
    Ok(())
}
