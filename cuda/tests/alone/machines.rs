//! Other people's machines: drivers, toolkits and GPUs that `mock.c` stands in for. They need `cc`.

use std::path::Path;
use std::process::Command;

use tenspan::Result;
use tenspan_cuda::kernel::Kernel;
use tenspan_cuda::prelude::*;
use tenspan_cuda::{CudaError, Graph};

use crate::common::{is_child, ran_in_child_with};

/// Runs the calling test, unless this is that run, on a machine that has these files, each from its
/// version of CUDA, and these variables. All paths are in one folder, which is the library path.
fn ran_on(files: &[(&str, u32)], variables: &[(&str, &str)]) -> bool {
    if is_child() {
        return false;
    }
    let folder = tempfile::tempdir().unwrap();
    for (file, version) in files {
        let file = folder.path().join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        let mut build = Command::new("cc");
        build.args(["-shared", "-fPIC", "-DARCH=70", &format!("-DVERSION={version}"), "-o"]);
        build.arg(file).arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/alone/mock.c"));
        assert!(build.status().unwrap().success());
    }
    ran_in_child_with(|child| {
        for variable in ["TENSPAN_NVRTC", "TENSPAN_CUBLAS", "CUDA_PATH", "CUDA_HOME"] {
            child.env_remove(variable);
        }
        child.env("LD_LIBRARY_PATH", folder.path()).env("TENSPAN_CACHE_MIB", "0");
        child.envs(variables.iter().map(|(name, path)| (name, folder.path().join(path))));
    })
}

/// The mock compiler names its version when it refuses the GPU.
#[track_caller]
fn assert_compiler_is(version: &str) {
    let expected = format!(
        "the GPU is too old: it has compute capability 7.0, and NVRTC {version} needs 99.0 or later"
    );
    assert_eq!(Gpu::open_checked(0).unwrap_err().to_string(), expected);
}

fn multiply() -> Result<()> {
    let x = Gpu::open(0)?.zeros::<f32, _>((2, 2))?;
    x.matmul(&x).map(drop)
}

#[test]
fn the_newest_libraries_that_the_driver_supports_are_loaded() {
    let files = [("libcuda.so.1", 12040), ("libnvrtc.so.12", 12080), ("libnvrtc.so.13", 13000)];
    if !ran_on(&files, &[]) {
        assert_compiler_is("12.8");
    }
}

#[test]
fn a_newer_toolkit_is_found_through_either_variable() {
    let files = [
        ("libcuda.so.1", 20000),
        ("libnvrtc.so.13", 13000),
        ("cuda/lib64/libnvrtc.so.20", 20010),
        ("cuda/lib64/libcublas.so.20", 20010),
    ];
    if !["CUDA_PATH", "CUDA_HOME"].iter().all(|name| ran_on(&files, &[(name, "cuda")])) {
        assert_compiler_is("20.1");
        multiply().unwrap();
    }
}

#[test]
fn a_library_that_is_too_new_or_absent_is_named() {
    let files = [("libcuda.so.1", 12040), ("new.so", 13010)];
    if ran_on(&files, &[("TENSPAN_CUBLAS", "new.so"), ("TENSPAN_NVRTC", "absent.so")]) {
        return;
    }
    let message = multiply().unwrap_err().to_string();
    for part in ["needs cuBLAS", "driver supports CUDA 12.4", "new.so is from CUDA 13.1"] {
        assert!(message.contains(part), "{message}");
    }
    let message = Gpu::open_checked(0).unwrap_err().to_string();
    assert!(message.contains("needs NVRTC") && message.contains("absent.so"), "{message}");
}

#[test]
fn ptx_for_a_newer_gpu_says_so() -> Result<()> {
    if ran_on(&[("libcuda.so.1", 13000)], &[]) {
        return Ok(());
    }
    // SAFETY: PTX is text, which the driver checks.
    let loaded = unsafe { Kernel::<()>::load(&Gpu::open(0)?, ".version 8.0\n.target sm_80", "k") };
    let expected =
        "the GPU is too old: it has compute capability 7.0, and this PTX needs 8.0 or later";
    assert_eq!(loaded.unwrap_err().to_string(), expected);
    Ok(())
}

#[test]
fn a_copy_with_a_second_gpu_is_refused_at_capture() -> Result<()> {
    if ran_on(&[("libcuda.so.1", 13000)], &[]) {
        return Ok(());
    }
    let (first, second) = (Gpu::open(0)?, Gpu::open(1)?);
    let (mut here, mut there) = (first.zeros::<f32, _>((4,))?, second.zeros::<f32, _>((4,))?);
    let (near, mut far) = (first.zeros_pinned((4,))?, second.zeros_pinned((4,))?);
    here.copy_from(&there).and(here.copy_from(&far))?;
    Graph::capture(&first, (&mut here, &near), |(to, from)| to.copy_from(*from))?;
    let errors = [
        Graph::capture(&first, (&mut here, &there), |(to, from)| to.copy_from(*from))
            .unwrap_err()
            .error,
        Graph::capture(&first, (&mut there, &here), |(to, from)| to.copy_from(*from))
            .unwrap_err()
            .error,
        Graph::capture(&first, (&mut here, &far), |(to, from)| to.copy_from(*from))
            .unwrap_err()
            .error,
        Graph::capture(&first, (&mut far, &here), |(to, from)| to.copy_from(*from))
            .unwrap_err()
            .error,
    ];
    for error in errors {
        assert!(matches!(CudaError::of(&error), Some(CudaError::MixedGpus { .. })), "{error}");
    }
    Ok(())
}
