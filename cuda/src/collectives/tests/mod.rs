//! Each rank of a test is a process. They share the first GPU, and talk over loopback.

mod failures;
mod graphs;
mod mismatches;
mod operations;
mod races;

use std::fmt::Debug;
use std::fs::{self, File};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use tenspan::Result;

use super::{CollectiveError, Communicator, Id};
use crate::prelude::*;

const LIMIT: Duration = Duration::from_secs(120);

/// A process that ends with this value.
struct Rank(Child);

impl Drop for Rank {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Runs the calling test in `size` processes, unless this is one of them. The first `passing` must
/// pass, and the others are then killed.
fn ran_in_ranks(size: usize, passing: usize, variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("TENSPAN_TEST_RANK").is_some() {
        return false;
    }
    let (folder, test) = (tempfile::tempdir().unwrap(), std::thread::current());
    let log = |rank: usize| folder.path().join(format!("log-{rank}"));
    let start = |rank: usize| {
        let (output, number) = (File::create(log(rank)).unwrap(), rank.to_string());
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--include-ignored", "--nocapture", "--exact", test.name().unwrap()]);
        command.envs([("TENSPAN_TEST_RANK", "1"), ("RANK", &number), ("LOCAL_RANK", "0")]);
        command
            .env("WORLD_SIZE", size.to_string())
            .env("TENSPAN_ID_FILE", folder.path().join("id"));
        // NCCL takes two ranks on one GPU only if they seem to be on two machines.
        command.env("NCCL_HOSTID", format!("rank-{rank}")).env_remove("NCCL_COMM_ID");
        command.envs([
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_IB_DISABLE", "1"),
            ("NCCL_RAS_ENABLE", "0"),
        ]);
        command.envs(variables.iter().copied());
        Rank(command.stderr(output.try_clone().unwrap()).stdout(output).spawn().unwrap())
    };
    let (mut ranks, begun) = (Vec::from_iter((0..size).map(start)), Instant::now());
    while begun.elapsed() < 2 * LIMIT {
        let ends = Vec::from_iter(ranks.iter_mut().map(|it| it.0.try_wait().unwrap()));
        // Only one that need not pass may die of a signal.
        let has_failed = |(rank, end): (usize, &Option<ExitStatus>)| {
            end.is_some_and(|end| !end.success() && (rank < passing || end.code().is_some()))
        };
        if ends[..passing].iter().all(Option::is_some) || ends.iter().enumerate().any(has_failed) {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let report = |(rank, process): (usize, &mut Rank)| {
        let (end, log) = (process.0.try_wait().unwrap(), fs::read_to_string(log(rank)).unwrap());
        let has_passed = end.is_some_and(|end| end.success()) && log.contains(" 1 passed");
        (has_passed, format!("rank {rank}, {end:?}: {log}"))
    };
    let (passed, logs): (Vec<_>, String) = ranks.iter_mut().enumerate().map(report).unzip();
    assert!(!passed[..passing].contains(&false), "{logs}");
    true
}

fn on_ranks(size: usize, test: impl FnOnce(Communicator) -> Result<()>) -> Result<()> {
    if ran_in_ranks(size, size, &[]) { Ok(()) } else { test(Communicator::from_env(LIMIT)?) }
}

/// A communicator with no peers.
fn alone(gpu: &Gpu) -> Result<Communicator> {
    Communicator::new(gpu, 0, 1, &Id::new()?, LIMIT)
}

fn values<T: Element, S: Shape>(tensor: &DeviceTensor<T, S>) -> Vec<T> {
    tensor.download().unwrap().as_slice().to_vec()
}

#[track_caller]
fn message<T: Debug, E: Into<tenspan::Error>>(outcome: Result<T, E>) -> String {
    match outcome {
        Ok(value) => panic!("no error, but {value:?}"),
        Err(error) => error.into().to_string(),
    }
}

#[test]
fn a_missing_library_is_named() {
    if !ran_in_ranks(1, 1, &[("TENSPAN_NCCL", "/no/such/libnccl.so.2")]) {
        let error = Id::new().unwrap_err();
        assert!(matches!(CollectiveError::of(&error), Some(CollectiveError::NoNccl { .. })));
        let text = error.to_string();
        assert!(text.starts_with("Id::new: collectives need NCCL") && text.contains("/no/such/"));
    }
}
