//! The command line and the output.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use crate::{Case, read_cases};

/// The command line `CASES.jsonl [--json] [--cpu-time]`.
pub struct Arguments {
    /// The file's cases.
    pub cases: Vec<Case>,
    /// Whether to print JSON lines in place of a table.
    pub json: bool,
    /// Whether to time by the process's CPU time, which other work on the machine disturbs less.
    pub cpu_time: bool,
}

impl Arguments {
    /// Reads the program's arguments and the file that they name.
    pub fn read() -> Result<Self> {
        const USAGE: &str = "the arguments are: CASES.jsonl [--json] [--cpu-time]";
        let (mut path, mut json, mut cpu_time) = (None, false, false);
        for argument in std::env::args_os().skip(1) {
            match argument.to_str() {
                Some("--json") => json = true,
                Some("--cpu-time") => cpu_time = true,
                Some(flag) if flag.starts_with('-') => bail!("{USAGE}"),
                _ if path.is_some() => bail!("{USAGE}"),
                _ => path = Some(PathBuf::from(argument)),
            }
        }
        Ok(Self { cases: read_cases(&path.context(USAGE)?)?, json, cpu_time })
    }
}

/// The measurement of one case.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    /// The case's label.
    pub name: String,
    /// The median time.
    pub seconds: f64,
    /// Bytes per second, over those of a plain copy.
    pub share: f64,
    /// Whether the result agreed with the reference.
    pub correct: bool,
    /// The highest share among the peers that can do the case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_peer_share: Option<f64>,
    /// That peer's name.
    #[serde(skip)]
    pub best_peer: &'static str,
    /// The bytes that one run allocated on the host's heap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_bytes: Option<u64>,
}

impl Row {
    /// Prints a JSON object or a line of a table.
    pub fn print(&self, json: bool) {
        if json {
            return println!("{}", serde_json::to_string(self).expect("a row is plain data"));
        }
        let Self { name, seconds, share, correct, best_peer_share, best_peer, heap_bytes } = self;
        let peer = best_peer_share.map(|share| format!("  best peer {share:.2} ({best_peer})"));
        let heap = heap_bytes.map(|bytes| format!("  heap {bytes} B")).unwrap_or_default();
        let verdict = if *correct { "" } else { "  WRONG RESULT" };
        let (millis, peer) = (seconds * 1e3, peer.unwrap_or_default());
        println!("{name:<36} {millis:>9.3} ms  share {share:.2}{heap}{peer}{verdict}");
    }
}

/// The geometric mean and the lowest of the shares, as a line of text.
pub fn summary(rows: &[Row]) -> String {
    let mean = (rows.iter().map(|row| row.share.ln()).sum::<f64>() / rows.len() as f64).exp();
    let lowest = rows.iter().map(|row| row.share).fold(f64::NAN, f64::min);
    format!("geometric mean share {mean:.2}, lowest {lowest:.2}")
}

/// The middle of some timings.
pub fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}
