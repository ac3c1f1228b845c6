use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;

type Line = DeviceTensor<f32, shape![_]>;

fn read_what_it_writes(gpu: &Gpu, mut x: Line) -> tenspan::Result<()> {
    let mut graph = Graph::capture(gpu, &mut x, |x| x.fill(1.0))?;
    x.download()?;
    graph.replay().map(drop)
}

fn free_what_it_reads(gpu: &Gpu, x: Line) -> tenspan::Result<()> {
    let mut graph = Graph::capture(gpu, &x, |x| x.sum(..))?;
    drop(x);
    graph.replay().map(drop)
}

fn replay_under_a_host_view(gpu: &Gpu, x: Tensor<f32, (), Mapped>) -> tenspan::Result<f32> {
    let mut graph = Graph::capture(gpu, x, |x| x.device_mut().fill(1.0))?;
    let view = graph.tensors().host()?;
    graph.replay()?;
    Ok(view[[]])
}

fn main() {}
