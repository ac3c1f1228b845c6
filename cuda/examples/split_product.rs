//! Splits a matrix product across ranks in two ways, and holds both against the product of one.
//!
//! Start it with `torchrun --no-python`, or as `split_product [RANKS]`, which starts the ranks itself.
//! Those share GPUs where there are too few.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use tenspan::reduce::Sum;
use tenspan_cuda::collectives::Communicator;
use tenspan_cuda::prelude::*;

dim!(Rows, Inner, Columns);

/// Each rank's share of the inner axis, and of the columns.
const SHARE: usize = 128;

fn work(world: &Communicator) -> Result<()> {
    let (gpu, rank, size) = (world.gpu(), world.rank(), world.size());
    let (rows, inner, columns) = (Rows(64), Inner(size * SHARE), Columns(size * SHARE));
    // Small whole numbers, whose sums are exact in any order.
    let a = Tensor::from_fn(extents![rows, inner], |[y, x]| ((3 * y + x) % 7) as f32 - 3.0)?;
    let b = Tensor::from_fn(extents![inner, columns], |[y, x]| ((y * x) % 5) as f32 - 2.0)?;
    let own = rank * SHARE..(rank + 1) * SHARE;

    // Each rank holds some of the inner axis, and their products are summed.
    let left = gpu.upload(a.view().slice(Inner, own.clone())?)?;
    let mut summed = left.matmul(&gpu.upload(b.view().slice(Inner, own.clone())?)?)?;
    world.all_reduce(&mut summed, Sum)?;

    // Each rank holds some columns of `b`, and their products are laid side by side.
    let part = gpu.upload(&a)?.matmul(&gpu.upload(b.view().slice(Columns, own)?)?)?;
    let parts: DeviceTensor<f32, shape![_, Rows, Columns]> = world.all_gather(&part)?;
    let joined = parts.permute(axes![1, 0, 2]).download()?;

    let whole = gpu.upload(&a)?.matmul(&gpu.upload(&b)?)?.download()?;
    ensure!(summed.download()? == whole, "the summed product differs on rank {rank}");
    ensure!(joined.as_slice() == whole.as_slice(), "the joined product differs on rank {rank}");
    println!("rank {rank} of {size}: both products match the whole one");
    Ok(())
}

fn start(size: u32) -> Result<()> {
    let (gpus, folder) = (Gpu::count()?.max(1), tempfile::tempdir()?);
    let mut ranks = Vec::new();
    for rank in 0..size {
        let mut command = Command::new(std::env::current_exe()?);
        let numbers = [("RANK", rank), ("WORLD_SIZE", size), ("LOCAL_RANK", rank % gpus)];
        command.envs(numbers.map(|(name, number)| (name, number.to_string())));
        command.env("TENSPAN_ID_FILE", folder.path().join("id"));
        command.envs([
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_IB_DISABLE", "1"),
            ("NCCL_RAS_ENABLE", "0"),
        ]);
        if size > gpus {
            // NCCL takes two ranks on one GPU only if they seem to be on two machines.
            command.env("NCCL_HOSTID", format!("rank-{rank}"));
        }
        ranks.push(command.spawn()?);
    }
    let ends: Vec<_> = ranks.iter_mut().map(|rank| rank.wait()).collect::<Result<_, _>>()?;
    ensure!(ends.iter().all(|end| end.success()), "a rank has failed");
    Ok(())
}

fn main() -> Result<()> {
    if std::env::var_os("RANK").is_some() {
        return work(&Communicator::from_env(Duration::from_secs(60))?);
    }
    match Vec::from_iter(std::env::args().skip(1).map(|it| it.parse()))[..] {
        [] => start(2),
        [Ok(size @ 1..)] => start(size),
        _ => anyhow::bail!("the argument is the number of ranks, from 1 up"),
    }
}
