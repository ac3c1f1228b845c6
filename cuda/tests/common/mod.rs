//! What the test programs share.
#![allow(dead_code, reason = "each program uses a part")]

pub mod driver;

use std::process::Command;
use std::time::Duration;

use tenspan_cuda::Stream;

/// Runs the calling test in a process of its own, unless this is that process.
pub fn ran_in_child() -> bool {
    ran_in_child_with(|_| {})
}

/// As [`ran_in_child`], in an environment that `prepare` sets.
pub fn ran_in_child_with(prepare: impl FnOnce(&mut Command)) -> bool {
    if is_child() {
        return false;
    }
    let (mut child, test) =
        (Command::new(std::env::current_exe().unwrap()), std::thread::current());
    child.args(["--include-ignored", "--nocapture", "--exact", test.name().unwrap()]);
    prepare(child.env("TENSPAN_TEST_CHILD", "1"));
    let output = child.output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{}: {report}", output.status);
    true
}

pub fn is_child() -> bool {
    std::env::var_os("TENSPAN_TEST_CHILD").is_some()
}

/// Delays what is queued on `stream` after this, as a slow kernel would.
pub fn stall(stream: &Stream, micros: usize) {
    extern "system" fn sleep(micros: usize) {
        std::thread::sleep(Duration::from_micros(micros as u64));
    }
    // SAFETY: the stream is alive, and the function calls no driver.
    assert_eq!(unsafe { driver::cuLaunchHostFunc(stream.as_raw(), sleep, micros) }, 0);
}
