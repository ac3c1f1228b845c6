//! What a small all-reduce costs with and without the check, beside NCCL's own call.
//!
//! Each rank is a process. Two that share a GPU take turns in time slices, which then set the time of
//! all that waits for a peer. One rank alone shows the library's own share.

use std::ffi::c_void;
use std::process::Command;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use libloading::Library;
use serde_json::json;
use tenspan::reduce::Max;
use tenspan_benches::median;
use tenspan_cuda::Graph;
use tenspan_cuda::collectives::Communicator;
use tenspan_cuda::prelude::*;

const COUNT: usize = 256;
/// Few enough that no queue fills.
const CALLS: usize = 10;
const NCCL_F32: i32 = 7;
const NCCL_MAX: i32 = 2;

type Pointer = *mut c_void;
type AllReduce = unsafe extern "C" fn(*mut f32, *mut f32, usize, i32, i32, Pointer, Pointer) -> i32;

unsafe extern "C" {
    fn cuStreamGetCtx(stream: Pointer, context: *mut Pointer) -> i32;
    fn cuCtxSetCurrent(context: Pointer) -> i32;
}

pub fn run(_: &Gpu, json: bool) -> Result<()> {
    if std::env::var_os("RANK").is_some() {
        return measure(&Communicator::from_env(Duration::from_secs(60))?, json);
    }
    let (gpus, folder) = (Gpu::count()?, tempfile::tempdir()?);
    for size in [1, 2] {
        let start = |rank: u32| {
            let mut command = Command::new(std::env::current_exe()?);
            let numbers = [("RANK", rank), ("WORLD_SIZE", size), ("LOCAL_RANK", rank % gpus)];
            command.envs(numbers.map(|(name, number)| (name, number.to_string())));
            command.env("TENSPAN_ID_FILE", folder.path().join("id"));
            command.envs([
                ("NCCL_SOCKET_IFNAME", "lo"),
                ("NCCL_IB_DISABLE", "1"),
                ("NCCL_RAS_ENABLE", "0"),
            ]);
            command.envs((size > gpus).then(|| ("NCCL_HOSTID", format!("rank-{rank}"))));
            command.args(std::env::args_os().skip(1)).spawn()
        };
        for mut rank in (0..size).map(start).collect::<Result<Vec<_>, _>>()? {
            ensure!(rank.wait()?.success(), "a rank has failed");
        }
    }
    Ok(())
}

fn measure(world: &Communicator, json: bool) -> Result<()> {
    let (gpu, size) = (world.gpu(), world.size());
    let own = || gpu.upload([1.0 + world.rank() as f32; COUNT]);
    let (mut for_raw, mut for_unchecked, mut for_checked) = (own()?, own()?, own()?);
    let all =
        |x: &mut DeviceTensor<f32, _>| (0..CALLS).try_for_each(|_| world.all_reduce(&mut *x, Max));
    let mut graph = Graph::capture(gpu, own()?, all).map_err(tenspan::Error::from)?;

    let file = std::env::var_os("TENSPAN_NCCL").unwrap_or("libnccl.so.2".into());
    // SAFETY: the library is loaded already, and this is the function's type in `nccl.h`.
    let all_reduce: AllReduce = unsafe { *Library::new(file)?.get(b"ncclAllReduce")? };
    let (data, stream, mut context) = (for_raw.as_mut_ptr(), gpu.stream().as_raw(), null_mut());
    // SAFETY: the stream is alive.
    ensure!(unsafe { cuStreamGetCtx(stream, &mut context) } == 0, "the stream has no context");
    let raw = || {
        // SAFETY: all ranks make this call while no other is under way, on the tensor's own stream.
        let status =
            unsafe { all_reduce(data, data, COUNT, NCCL_F32, NCCL_MAX, world.as_raw(), stream) };
        ensure!(status == 0, "ncclAllReduce failed with status {status}");
        Ok(())
    };

    let mut times = [const { [Vec::new(), Vec::new()] }; 4];
    let has_own_gpu = size <= Gpu::count()? as usize;
    for round in 0..if has_own_gpu { 300 } else { 20 } {
        let [on_raw, on_unchecked, on_checked, on_graph] = &mut times;
        // Only the raw call gets a current context. The others pay for binding their own.
        // SAFETY: the context lives as long as `gpu`, and this thread has no other.
        unsafe { cuCtxSetCurrent(context) };
        time(world, CALLS, on_raw, raw)?;
        // SAFETY: null unbinds it.
        unsafe { cuCtxSetCurrent(null_mut()) };
        // SAFETY: all ranks make these calls.
        let unchecked =
            || Ok(unsafe { world.unchecked(|| world.all_reduce(&mut for_unchecked, Max)) }?);
        time(world, CALLS, on_unchecked, unchecked)?;
        if round % 5 == 0 {
            time(world, CALLS, on_checked, || Ok(world.all_reduce(&mut for_checked, Max)?))?;
            time(world, 1, on_graph, || Ok(graph.replay().map(drop)?))?;
        }
    }
    for x in [&for_raw, &for_unchecked, &for_checked, graph.tensors()] {
        ensure!(x.download()?.as_slice() == [size as f32; COUNT], "a maximum is wrong");
    }
    if world.rank() != 0 {
        return Ok(());
    }

    let times = times.map(|both| both.map(median));
    let names = ["ncclAllReduce", "unchecked", "checked", "graph of 10, each"];
    for (name, [host, done]) in names.into_iter().zip(times) {
        let extra = host - times[0][0];
        if json {
            let row = json!({"name": name, "ranks": size, "seconds": host, "extra_seconds": extra, "seconds_until_done": done});
            println!("{row}");
        } else {
            let [host, extra, done] = [host, extra, done].map(|seconds| seconds * 1e6);
            println!(
                "{size} ranks, {name:<18} host {host:>8.2} us {extra:>+9.2} us, until done {done:>8.1} us"
            );
        }
    }
    Ok(())
}

/// Adds the host's time and the time until the end, for each all-reduce, if `calls` calls make
/// [`CALLS`] of them.
fn time(
    world: &Communicator,
    calls: usize,
    [host, done]: &mut [Vec<f64>; 2],
    mut call: impl FnMut() -> Result<()>,
) -> Result<()> {
    // One to warm up, so that none is charged for the switch from the way before.
    call()?;
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    host.push(start.elapsed().as_secs_f64() / CALLS as f64);
    world.gpu().stream().synchronize()?;
    done.push(start.elapsed().as_secs_f64() / CALLS as f64);
    Ok(())
}
