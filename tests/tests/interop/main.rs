//! Each interop feature against the real other side. The files come from, and go to, the Python
//! packages: `PYTHON` names an interpreter that has them, and the default is `python3`.

mod crates;
mod dlpack;
mod npy;
mod npz;
mod releases;
mod safetensors;
mod saving;
mod serde;
mod shards;
mod structs;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tenspan::Element;

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Point {
    x: f32,
    y: f32,
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Hit {
    at: Point,
    größe: u16,
    colour: [[u8; 3]; 2],
}

fn hit(n: u8) -> Hit {
    let at = Point { x: n.into(), y: -f32::from(n) - 0.5 };
    Hit { at, größe: 300 + u16::from(n), colour: [[n, 2, 3], [4, 5, 6]] }
}

/// Calls a function of `files.py` on a folder.
fn python(function: &str, folder: &Path) {
    let interpreter = std::env::var_os("PYTHON").unwrap_or("python3".into());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/files.py");
    let output = Command::new(interpreter).args([script, function]).arg(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A file that Python wrote.
fn theirs(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("interop");
        std::fs::create_dir_all(&folder).unwrap();
        python("write", &folder);
        folder
    });
    FOLDER.join(name)
}

#[track_caller]
fn fails<T, E: ToString>(result: Result<T, E>, text: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(text), "{message:?} lacks {text:?}");
}
