//! Attention's products on permuted heads beside heads packed by hand, and long products.

use anyhow::{Result, ensure};
use serde_json::json;
use tenspan_cuda::prelude::*;

use crate::timing::time;

const HEADS: usize = 12;
const WIDTH: usize = 64;

fn attention(gpu: &Gpu, batch: usize, seq: usize, json: bool) -> Result<()> {
    let shape = (batch, seq, HEADS, WIDTH);
    let x = gpu.upload(&(Host::arange::<i32, _>(shape) % 7 % 3 - 1).cast::<f16>().eval()?)?;
    let heads = x.view().permute(axes![0, 2, 1, 3]);
    // The keys and the values come packed, as from a cache.
    let (cache, mut ours, mut by_hand) = (heads.eval()?, gpu.zeros(shape)?, gpu.zeros(shape)?);
    let keys = cache.view().transpose();
    let seconds = time(gpu, || {
        heads.matmul(keys)?.matmul_into(&cache, ours.view_mut().permute(axes![0, 2, 1, 3]))
    })?;
    let packed = time(gpu, || {
        let result = heads.eval()?.matmul(keys)?.matmul(&cache)?;
        by_hand.view_mut().permute(axes![0, 2, 1, 3]).assign(&result)
    })?;
    let name = format!("heads of batch {batch}, sequence {seq}");
    ensure!(ours.download()?.as_slice() == by_hand.download()?.as_slice(), "{name} differ");
    match json {
        true => println!("{}", json!({"name": name, "seconds": seconds, "packed_seconds": packed})),
        false => println!(
            "{name:<36} {:>9.1} us  {:.2} times packed by hand",
            seconds * 1e6,
            seconds / packed
        ),
    }
    Ok(())
}

fn long(gpu: &Gpu, [m, k, n]: [usize; 3], json: bool) -> Result<()> {
    let (mut a, mut b, mut out) = (gpu.zeros((m, k))?, gpu.zeros((k, n))?, gpu.zeros((m, n))?);
    a.fill(0.1f32).and(b.fill(1.0))?;
    let seconds = time(gpu, || a.matmul_into(&b, &mut out))?;
    let error = (f64::from(out.max(..)?.item()?) / (f64::from(0.1f32) * k as f64) - 1.0).abs();
    let (name, speed) = (format!("f32 {m}x{k}x{n}"), 2e-12 * (m * k * n) as f64 / seconds);
    match json {
        true => println!("{}", json!({"name": name, "seconds": seconds, "error": error})),
        false => {
            println!("{name:<36} {:>9.1} us  {speed:.2} TFLOP/s  error {error:.1e}", seconds * 1e6)
        }
    }
    Ok(())
}

pub fn run(gpu: &Gpu, json: bool) -> Result<()> {
    for (batch, seq) in [(2, 512), (3, 128), (8, 1024), (32, 128), (256, 16), (128, 1024)] {
        attention(gpu, batch, seq, json)?;
    }
    for extents in
        [[1, 1 << 24, 1], [1, 16_384, 4096], [16, 1 << 20, 16], [4096; 3], [4096, 8192, 4096]]
    {
        long(gpu, extents, json)?;
    }
    Ok(())
}
