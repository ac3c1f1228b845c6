//! Safe Rust kernels beside a copy, cuBLAS and C++. `tiles.py` times PyTorch on the cases with no peer here.

mod bilateral;
mod layers;
mod sums;

use anyhow::Result;
use serde_json::json;
use tenspan_cuda::Gpu;

use crate::timing::time;

/// One kernel's result.
struct Timed {
    seconds: f64,
    /// The time of what it is held against.
    peer: Option<f64>,
    correct: bool,
}

/// The times of two calls, taken in turn, since a GPU slows down as it grows hot.
fn side_by_side(
    gpu: &Gpu,
    mut ours: impl FnMut() -> tenspan::Result<()>,
    mut theirs: impl FnMut() -> tenspan::Result<()>,
) -> Result<(f64, f64)> {
    let first = (time(gpu, &mut ours)?, time(gpu, &mut theirs)?);
    let (peer, own) = (time(gpu, &mut theirs)?, time(gpu, &mut ours)?);
    Ok(((first.0 + own) / 2.0, (first.1 + peer) / 2.0))
}

pub fn run(gpu: &Gpu, json: bool) -> Result<()> {
    let report = |name: &str, Timed { seconds, peer, correct }| {
        let share = peer.map(|peer| peer / seconds);
        if json {
            return println!(
                "{}",
                json!({"name": name, "seconds": seconds, "share": share, "correct": correct})
            );
        }
        let share = share.map_or(String::new(), |share| format!("  share {share:.2}"));
        println!(
            "{name:<44} {:>9.1} us{share}{}",
            seconds * 1e6,
            if correct { "" } else { "  WRONG" }
        );
    };
    layers::run(gpu, &report)?;
    report("sums", sums::run(gpu)?);
    report("bilateral", bilateral::run(gpu)?);
    Ok(())
}
