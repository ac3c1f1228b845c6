//! What the compiled kernels look like. These need `ptxas`, and no GPU.

use std::process::Command;

use tenspan_test_kernels::safe::saxpy;

pub const PTX: &str = saxpy::PTX.expect("the build script makes it");
const HOPPER_PTX: &str = include_str!(concat!(env!("TENSPAN_PTX"), ".hopper"));

/// The code of one kernel.
pub fn entry(name: &str) -> &'static str {
    let entry = PTX.split(".entry ").find(|entry| entry.starts_with(&format!("{name}_"))).unwrap();
    entry.split("\n}\n").next().unwrap()
}

/// What `ptxas -v` says about the kernels whose symbols it `takes`, which it must accept.
pub fn assemble(arch: &str, options: &[&str], takes: impl Fn(&str) -> bool) -> String {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let name = format!("kernels-{}-{:?}", std::process::id(), std::thread::current().id());
    let [source, binary] = ["ptx", "cubin"].map(|it| folder.join(&name).with_extension(it));
    let ptx = if arch == "sm_90a" { HOPPER_PTX } else { PTX };
    std::fs::write(&source, ptx).unwrap();
    let symbols = ptx.split(".entry ").skip(1).filter_map(|entry| entry.split('(').next());
    let symbols = symbols.filter(|symbol| takes(symbol)).collect::<Vec<_>>().join(",");
    let mut ptxas = Command::new("ptxas");
    ptxas.args(options).args(["-v", "--warning-as-error", "-arch", arch, "-e", &symbols, "-o"]);
    let output = ptxas.args([&binary, &source]).output().expect("ptxas is on the PATH");
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{arch}: {log}");
    [source, binary].iter().for_each(|file| std::fs::remove_file(file).unwrap());
    log
}

#[test]
fn ptxas_gives_no_kernel_a_stack_frame() {
    for arch in ["sm_80", "sm_90", "sm_90a"] {
        let options = ["--warn-on-spills", "--warn-on-local-memory-usage"];
        let log = assemble(arch, &options, |symbol| !needs_a_stack(symbol));
        assert!(!log.contains("serialized"), "{log}");
    }
}

/// One kernel prints, and one takes the address of an array.
fn needs_a_stack(symbol: &str) -> bool {
    ["report_", "look_up_on_the_stack_"].iter().any(|name| symbol.starts_with(name))
}

#[test]
fn products_of_half_floats_use_the_tensor_cores() {
    for name in ["matmul", "linear_gelu", "attention"] {
        assert!(entry(name).contains("mma.sync") && entry(name).contains("cp.async"), "{name}");
        let hopper = HOPPER_PTX.split(".entry ").find(|entry| entry.starts_with(name)).unwrap();
        assert!(hopper.contains("wgmma.mma_async") && !hopper.contains("mma.sync"), "{name}");
    }
}

#[test]
fn views_cost_no_call_no_stack_and_no_generic_access() {
    for name in
        ["saxpy", "stencil", "transpose_tiles", "resize", "normalise_rows", "place", "solve"]
    {
        let code = entry(name);
        assert!(code.contains("ld.global") && code.contains("st.global"), "{code}");
        for costly in ["call", ".local", "ld.b", "st.b"] {
            assert!(!code.contains(costly), "{name} has `{costly}`:\n{code}");
        }
    }
}

#[test]
fn the_hardware_converts_and_traps() {
    for instruction in ["cvt.rn.f16.f32", "cvt.f32.f16", "cvt.rn.bf16.f32"] {
        assert!(entry("halves").contains(instruction), "{instruction}");
    }
    assert!(entry("look_up").contains("trap;"));
    assert!(entry("math").contains("sqrt.rn.f32"));
}

#[test]
fn only_a_constant_that_may_not_fit_is_checked() {
    let (constants, checked) = (entry("constants"), entry("checked"));
    assert!(!constants.contains("trap;") && !constants.contains("call"), "{constants}");
    assert!(checked.contains("trap;") && !checked.contains("call"), "{checked}");
}

#[test]
fn functions_and_loops_over_small_arrays_need_no_stack() {
    let functions = ["table_f16", "table_f32", "table_f64", "approximate"];
    let loops = ["triangle", "iterators", "arrays", "median", "window", "bilateral"];
    for name in functions.into_iter().chain(loops) {
        assert!(!entry(name).contains(".local") && !entry(name).contains("call"), "{name}");
    }
    assert_eq!(entry("bilateral").matches("ex2.approx").count(), 49);
}

#[test]
fn the_commonest_functions_are_a_few_instructions() {
    let code = entry("short");
    let single = ["max.NaN", "min.NaN", "copysign", "sqrt.rn", "ex2.approx.ftz"];
    let roundings = ["cvt.rmi.f32", "cvt.rpi.f32", "cvt.rzi.f32", "cvt.rni.f32"];
    for instruction in single.into_iter().chain(roundings) {
        assert!(code.contains(&format!("{instruction}.f32")), "{instruction}:\n{code}");
    }
    // `abs` is exact for a NaN too.
    assert!(code.contains("0x7FFFFFFF;"), "{code}");
    // Eight other functions have one each, and the rest are those of `exp`.
    assert!(code.lines().filter(|line| line.contains(".f32")).count() <= 17, "{code}");
    // Before them, the launch sends all threads but one away.
    assert!(!code[code.find(".f32").unwrap()..].contains("bra"), "{code}");
    assert!(!entry("approximate").contains("div."));
}
