//! What a kernel prints, as a second process of this test shows it.

use std::ffi::c_void;
use std::process::Command;

use tenspan::Result;
use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan_test_kernels::printing::report;

const CHILD: &str = "TENSPAN_TEST_PRINTS";
const WIDE: f64 = 0.1;

unsafe extern "C" {
    fn fflush(stream: *mut c_void) -> i32;
}

/// The lines of the kernel in a run of the check, sorted.
fn printed(machine: &str, options: &[&str]) -> Vec<String> {
    let test = format!("{machine}::a_kernel_prints_whole_lines");
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.env(CHILD, "1").env_remove("RUST_TEST_NOCAPTURE");
    let output = child.args([&test, "--exact", "--include-ignored", "-q"]).args(options).output();
    let output = output.unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(log.contains("ok. 1 passed"), "{log}{}", String::from_utf8_lossy(&output.stderr));
    let mut lines: Vec<_> = log.lines().filter(|it| it.contains("line ")).map(Into::into).collect();
    lines.sort();
    lines
}

pub fn a_kernel_prints_whole_lines<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let mut values = vec![f32::NAN, f32::INFINITY, f32::MAX, f32::from_bits(1), -0.0];
    values.extend((0..65).map(|at| at as f32 / 7.0));
    if std::env::var_os(CHILD).is_some() {
        let values = on.upload(&values[..])?;
        report::launch(values.view(), WIDE)?;
        values.to_host()?;
        // SAFETY: null stands for all streams. A GPU's lines go through the C library's buffer.
        unsafe { fflush(std::ptr::null_mut()) };
        return Ok(());
    }
    let mut expected = vec![
        r#"line text: 100% %s %n {} \0 Some("é")"#.to_owned(),
        format!("line wide: {WIDE} {WIDE:.40} [[(0.1, 1)]]"),
        // 509 bytes would end in the middle of a character.
        format!("line long: x{}...", "é".repeat(248)),
    ];
    expected.extend((0i64..).zip(values).map(|(at, x)| {
        format!("line {at:>3}: {x} {x:.3} {x:e} {:?} {:#x} {}", [x, -x], at * 255, -at)
    }));
    expected.sort();
    let machine = if std::any::type_name::<M>().ends_with("Host") { "cpu" } else { "gpu" };
    assert_eq!(printed(machine, &["--nocapture"]), expected);
    Ok(())
}

#[test]
fn the_test_harness_captures_the_lines_of_the_cpu() {
    assert_eq!(printed("cpu", &[]), [""; 0]);
}

#[cfg(feature = "ptx")]
#[test]
fn ptxas_accepts_a_kernel_that_prints_and_no_other_pays_for_it() {
    let takes = |symbol: &str| symbol.starts_with("report_") || symbol.starts_with("saxpy_");
    let log = crate::ptx::assemble("sm_90", &[], takes);
    let saxpy =
        log.split("Compiling entry function ").find(|it| it.starts_with("'saxpy_")).unwrap();
    assert!(saxpy.contains(" 0 bytes stack frame"), "{log}");
    assert_eq!(saxpy.matches("Function properties").count(), 1, "{log}");
}
