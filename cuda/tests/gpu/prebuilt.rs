//! Kernels that were compiled beforehand, and the header under nvcc.

use std::fs;
use std::process::Command;

use tenspan_cuda::Gpu;
use tenspan_cuda::kernel::{Grid, HEADER, In, Kernel, Out, Ptr, Signature};
use tenspan_cuda::prelude::*;

use crate::kernels::values;

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Rgb {
    r: u8,
    g: u8,
    b: u8,
}

type Plane = shape![_, _];
type Grey = Kernel<(In<Rgb, Plane, Pitched>, Out<f16, shape![_, 5]>)>;
type Gather = Kernel<(In<f16, Plane, Strided>, In<bf16, Plane, ColMajor>, Out<f32, Plane>)>;

const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64
    .visible .entry set(.param .u64 to, .param .u32 value) {
        .reg .u64 address;
        .reg .u32 word;
        ld.param.u64 address, [to];
        ld.param.u32 word, [value];
        st.u32 [address], word;
        ret;
    }";

/// What nvcc makes of `prebuilt.cu`. `kind` is `ptx`, `cubin`, `fatbin` or `compile`.
fn nvcc(kind: &str, (major, minor): (u32, u32)) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("tenspan.cuh", HEADER);
    write("elements.cuh", &Grey::declarations());
    write("k.cu", include_str!("cpp/prebuilt.cu"));
    let output = Command::new("nvcc")
        .args([format!("--{kind}"), format!("-arch=sm_{major}{minor}")])
        .args(["-std=c++17", "-Werror=all-warnings", "-I.", "-o", "out", "k.cu"])
        .current_dir(&folder)
        .output()
        .expect("nvcc is on the path");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read(folder.path().join("out")).unwrap()
}

#[test]
#[ignore = "needs nvcc"]
fn nvcc_compiles_the_header_for_host_and_device() {
    assert!(nvcc("compile", (7, 5)).windows(6).any(|name| name == b"corner"));
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn slow_each_format_from_nvcc_runs() {
    let gpu = Gpu::open(0).unwrap();
    let pixel = |[y, x]: [usize; 2]| Rgb { r: y as u8 * 10, g: 99, b: x as u8 };
    let image = gpu.upload_pitched(&Tensor::from_fn((3usize, 5usize), pixel).unwrap()).unwrap();
    let columns = Tensor::from_fn((3usize, 5usize), |[_, x]| bf16::from(x as u8 * 32)).unwrap();
    let columns = gpu.upload(&columns).unwrap();
    let columns = columns.view().transpose().try_into_layout().unwrap();
    for kind in ["ptx", "cubin", "fatbin"] {
        let code = nvcc(kind, gpu.compute_capability());
        let (mut levels, mut sums) = (gpu.zeros((3, Const)).unwrap(), gpu.zeros((5, 3)).unwrap());
        // SAFETY: nvcc made the code, and each kernel's views have equal extents.
        unsafe {
            Grey::load(&gpu, &code, "grey").unwrap().launch((&image, &mut levels)).unwrap();
            let turned = levels.view().into_dyn().transpose().into_strided();
            Gather::load(&gpu, &code, "gather")
                .unwrap()
                .launch((turned, columns, &mut sums))
                .unwrap();
            assert!(Grey::load(&gpu, &code[..code.len() / 2], "grey").is_err(), "{kind}");
        }
        let expected = (0..15).map(|at| (at % 3 * 10 + at / 3 * 33) as f32);
        assert_eq!(values(&sums), expected.collect::<Vec<_>>(), "{kind}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn fault_ptx_is_held_to_the_count_and_sizes_of_its_parameters() {
    fn load<P: Signature>(gpu: &Gpu, ptx: &str, symbol: &str) -> Result<Kernel<P>, String> {
        // SAFETY: it is text.
        unsafe { Kernel::load(gpu, ptx, symbol) }.map_err(|error| error.to_string())
    }
    type Word = Ptr<Out<u32, ()>>;
    let gpu = Gpu::open(0).unwrap();
    assert_eq!(
        load::<(Word,)>(&gpu, PTX, "set").unwrap_err(),
        "kernel set has 2 parameters, but its Rust signature has 1"
    );
    assert_eq!(
        load::<(Word, u64)>(&gpu, PTX, "set").unwrap_err(),
        "kernel set: parameter 2 has 4 bytes, but `u64` in the Rust signature has 8"
    );
    assert!(load::<()>(&gpu, PTX, "get").unwrap_err().contains("no kernel \"get\""));
    assert!(
        load::<()>(&gpu, &PTX.replace("ret;", "oops;"), "set").unwrap_err().contains("line 10")
    );

    let from_windows = format!("\u{feff}{}", PTX.replace('\n', "\r\n"));
    let set = load::<(Word, u32)>(&gpu, &from_windows, "set").unwrap();
    let mut word = gpu.zeros(()).unwrap();
    // SAFETY: one thread writes the one element.
    unsafe { set.launch_on(Grid::new([1], [1]), (&mut word, 7)) }.unwrap();
    assert_eq!(values(&word), [7]);
}
