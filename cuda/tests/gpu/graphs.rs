//! Capture and replay.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tenspan::{MemoryKind, Result};
use tenspan_cuda::alloc::Pool;
use tenspan_cuda::prelude::*;
use tenspan_cuda::{CudaError, Graph};

use crate::kernels::{Axpy, Line, SLOW, SOURCE, SlowCopy, line, values};

macro_rules! assert_refused {
    ($result:expr, $variant:ident) => {
        let error = tenspan::Error::from($result.unwrap_err());
        assert!(matches!(CudaError::of(&error), Some(CudaError::$variant { .. })), "{error}");
    };
}

#[test]
#[ignore = "needs a GPU"]
fn a_recorder_does_on_a_gpu_what_it_does_on_the_host() -> Result<()> {
    fn doubled<M: Space>(on: &impl Recorder<M>) -> Result<[i32; 2]> {
        let mut step = on.record(on.zeros::<i32, _>(())?, |x| x.update(|x| x * 2 + 1))?;
        let before = step.tensors().item()?;
        step.tensors_mut().fill(5)?;
        step.replay().and(step.replay())?;
        Ok([before, step.tensors().item()?])
    }
    assert_eq!([doubled(&Host)?, doubled(&Gpu::open(0)?)?], [[0, 23]; 2]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn transfers_expressions_and_launches_replay_on_new_input() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let axpy = Axpy::<f32, Line>::compile(&gpu, SOURCE, "axpy")?;
    let bias = line(&gpu, &[1.0; 100_000]);
    let (input, result) = (gpu.zeros_pinned::<f32, _>((100_000,))?, gpu.zeros_pinned((100_000,))?);
    let mut graph = Graph::capture(&gpu, (input, result, &bias), |(input, result, bias)| {
        let x = gpu.upload(&*input)?;
        // Each replay clears this again.
        let mut y = gpu.zeros(x.shape())?;
        // SAFETY: the shapes are equal.
        unsafe { axpy.launch((2.0, &x, &mut y)) }?;
        let z = (&y + *bias).eval()?;
        result.copy_from(&z)?;
        z.sum(..)
    })?;
    drop(axpy);
    assert!(graph.output().is_none());
    assert!(graph.tensors().1.host()?.iter().all(|&it| it == 0.0), "a capture runs nothing");
    for step in [1.0, 5.0, 3.0] {
        (&mut graph.tensors_mut().0).host_mut()?.as_mut_slice().fill(step);
        let total = values(graph.replay()?);
        assert_eq!(total, [(2.0 * step + 1.0) * 1e5]);
        assert!(graph.tensors().1.host()?.iter().all(|&it| it == 2.0 * step + 1.0));
    }
    assert_eq!(values(&graph.into_parts().1.unwrap()), [7e5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_is_ordered_with_other_streams_and_with_frees() -> Result<()> {
    let (gpu, other) = (Gpu::open(0)?, Gpu::open(0)?);
    let copy = SlowCopy::compile(&gpu, SOURCE, "slow_copy")?;
    let (sevens, mut to) = (line(&other, &[7.0; 64]), other.zeros((64,))?);
    // SAFETY: every line in this test has 64 elements.
    let slowly = |from: &_, to: &mut _| unsafe { copy.launch((from, to, 64, SLOW)) };
    let slowly: &dyn Fn(&DeviceTensor<f32, Line>, &mut DeviceTensor<f32, Line>) -> _ = &slowly;
    let mut graph = Graph::capture(&gpu, (other.zeros((64,))?, &mut to), |(from, to)| {
        let mut between = gpu.zeros((64,))?;
        slowly(from, &mut between)?;
        slowly(&between, to)
    })?;
    slowly(&sevens, &mut graph.tensors_mut().0)?;
    gpu.new_stream()?.scope(|| graph.replay().map(drop))?;
    graph.tensors_mut().0.fill(1.0)?;
    drop(graph);
    let _reusing: Vec<_> = (0..4).map(|_| line(&gpu, &[2.0f32; 64])).collect();
    assert_eq!(values(&to), [7.0; 64]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn what_cannot_be_replayed_is_refused() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mut x, pinned) = (line(&gpu, &[1f32; 4]), gpu.zeros_pinned::<f32, _>((4,))?);
    let (outside, mut inner) = (gpu.new_stream()?, Graph::capture(&gpu, (), |()| Ok(()))?);
    let mut capture = |work: &mut dyn FnMut(&mut DeviceTensor<f32, Line>) -> Result<()>| {
        Graph::capture(&gpu, (&mut x, &pinned), |(x, _)| x.fill(9.0).and_then(|()| work(x)))
            .map(drop)
            .map_err(tenspan::Error::from)
    };
    assert_refused!(capture(&mut |x| x.copy_from(&[2.0; 4])), Capturing);
    assert_refused!(capture(&mut |x| x.download().map(drop)), Capturing);
    assert_refused!(capture(&mut |_| pinned.host().map(drop)), Capturing);
    assert_refused!(capture(&mut |_| gpu.flag(1).map(drop)), Capturing);
    assert_refused!(capture(&mut |_| gpu.synchronize()), Capturing);
    assert_refused!(capture(&mut |_| gpu.stream().synchronize()), Capturing);
    assert_refused!(capture(&mut |_| outside.record().map(drop)), Capturing);
    assert_refused!(capture(&mut |_| inner.replay().map(drop)), Capturing);
    assert_refused!(
        capture(&mut |_| Ok(Graph::capture(&gpu, (), |()| Ok(())).map(drop)?)),
        Capturing
    );
    assert_refused!(capture(&mut |x| outside.scope(|| x.fill(3.0))), OtherStream);
    assert!(catch_unwind(AssertUnwindSafe(|| capture(&mut |_| panic!("on purpose")))).is_err());

    gpu.synchronize()?;
    inner.replay()?;
    assert_eq!(values(&(&x + 1.0).eval()?), [2.0; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn every_tensor_in_a_graph_is_held_by_it() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (mut x, behind) = (line(&gpu, &[1f32; 4]), RefCell::new(line(&gpu, &[5f32; 4])));
    assert_refused!(Graph::capture(&gpu, &mut x, |x| x.assign(&*behind.borrow())), NotHeld);
    assert_refused!(Graph::capture(&gpu, &x, |x| behind.borrow_mut().assign(*x)), NotHeld);

    let mut escaped = None;
    let escape = Graph::capture(&gpu, &x, |x| (*x * 2.0).eval().map(|made| escaped = Some(made)));
    assert_refused!(escape, NotHeld);
    assert_eq!(values(&escaped.unwrap()), [0.0; 4], "never uninitialised");
    let replace =
        Graph::capture(&gpu, line(&gpu, &[1f32; 4]), |x| (&*x * 2.0).eval().map(|y| *x = y));
    assert_refused!(replace, Replaced);

    let mut graph = Graph::capture(&gpu, x, |x| x.fill(3.0))?;
    let mut taken = std::mem::replace(graph.tensors_mut(), behind.into_inner());
    assert_refused!(graph.replay(), Replaced);
    std::mem::swap(graph.tensors_mut(), &mut taken);
    graph.replay()?;
    assert_eq!((values(graph.tensors()), values(&taken)), (vec![3.0; 4], vec![5.0; 4]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn thousands_of_temporaries_replay_on_another_thread() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut graph = Graph::capture(&gpu, line(&gpu, &[0i32; 3]), |x| {
        let last = (0..2000).try_fold(x.deep_copy()?, |y, _| (&y + 1).eval())?;
        x.assign(&last)
    })?;
    drop(gpu);
    let replays = move || (0..3).try_for_each(|_| graph.replay().map(drop)).map(|()| graph);
    let graph = std::thread::spawn(replays).join().unwrap()?;
    assert_eq!(values(graph.tensors()), [6000; 3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn other_work_goes_on_during_a_capture() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut busy = gpu.zeros_pinned::<f32, _>((4,))?;
    busy.copy_from(&line(&gpu, &[1f32; 4]))?;
    let mut graph = Graph::capture(&gpu, line(&gpu, &[1f32; 4]), |x| {
        x.update(|x| x * 3.0)?;
        drop(busy);
        let beside = || values(&(&line(&gpu, &[5f32; 4]) + 1.0).eval().unwrap());
        assert_eq!(std::thread::scope(|scope| scope.spawn(beside).join()).unwrap(), [6.0; 4]);
        x.update(|x| x + 1.0)
    })?;
    graph.replay()?;
    graph.replay()?;
    assert_eq!(values(graph.tensors()), [13.0; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_matrix_product_replays_and_a_result_of_unknown_length_is_refused() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let square = gpu.zeros::<f32, _>((256, 256))?;
    let mut graph = Graph::capture(&gpu, square, |square| square.matmul(&*square))?;
    for value in [1.0, 3.0] {
        graph.tensors_mut().fill(value)?;
        assert!(values(graph.replay()?).iter().all(|&it| it == 256.0 * value * value));
    }
    let tensors = (graph.into_parts().0, line(&gpu, &[0i32; 256]));
    assert_refused!(Graph::capture(&gpu, tensors, |(rows, ids)| rows.max_runs(&*ids)), Capturing);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn each_replay_clears_the_mapped_and_pinned_zeros_that_it_makes() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut graph = Graph::capture(&gpu, (), |()| {
        let mut mapped = gpu.zeros_mapped::<f32, _>((4,))?;
        let mut pinned = gpu.zeros_pinned::<f32, _>((4,))?;
        let step = (&gpu.upload(&pinned)? + 1.0).eval()?;
        mapped.device_mut().update(|sum| sum + &step)?;
        pinned.copy_from(&step)?;
        Ok(mapped)
    })?;
    for _ in 0..3 {
        assert_eq!(graph.replay()?.host()?.as_slice(), [1.0; 4]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_that_fails_gives_its_tensors_back() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let tensors = (line(&gpu, &[1f32; 4]), vec![line(&gpu, &[2f32; 4])]);
    let failed = Graph::capture(&gpu, tensors, |(x, _)| x.fill(9.0).and(x.download().map(drop)));
    let rejected = failed.unwrap_err();
    assert!(matches!(CudaError::of(&rejected.error), Some(CudaError::Capturing { .. })));
    let mut graph = Graph::capture(&gpu, rejected.value, |(x, list)| (&*x + &list[0]).eval())?;
    assert_eq!(values(graph.replay()?), [3.0; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn temporaries_and_workspaces_share_memory_and_inputs_do_not() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let gpu = gpu.with_allocator(Arc::new(Pool::new(&gpu)?))?;
    let filled = |value: f32| gpu.upload(&Tensor::from_fn((2, 2), |_| value)?);
    let (halves, x) = (filled(0.5)?, filled(1.0)?);
    // The closure drops it, but each replay reads what it held before the capture.
    let step = x.deep_copy()?;
    let mut graph = Graph::capture(&gpu, (x, &halves), move |(x, halves)| {
        let first = (&*x + &step).eval()?;
        drop(step);
        (0..200).try_fold(first, |y, _| (&y.matmul(*halves)? + 1.0).eval())
    })?;
    let in_use = gpu.allocator(MemoryKind::Device).unwrap().stats().in_use;
    assert!((1 << 20..(1 << 20) + 256).contains(&in_use), "{in_use}");
    for _ in 0..2 {
        assert_eq!(values(graph.replay()?), [202.0; 4]);
    }
    Ok(())
}

#[derive(Tensors)]
struct Layer<M: Space> {
    scales: [Tensor<f32, Line, M>; 2],
    bias: Option<Tensor<f32, Line, M>>,
}

#[derive(Tensors)]
struct Network<'a> {
    layers: &'a Vec<Layer<Device>>,
    state: DeviceTensor<f32, Line>,
    #[tensors(skip)]
    hidden: Option<&'a DeviceTensor<f32, Line>>,
}

impl Network<'_> {
    fn step(&mut self) -> Result<Layer<Device>> {
        for Layer { scales: [a, b], bias } in self.layers {
            self.state.update(|x| x * a * b)?;
            for bias in bias.iter().chain(self.hidden) {
                self.state.update(|x| x + bias)?;
            }
        }
        Ok(Layer { scales: [self.state.eval()?, (-&self.state).eval()?], bias: None })
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_holds_and_returns_derived_structs() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let full = |value| line(&gpu, &[value; 3]);
    let layers = vec![
        Layer { scales: [full(2.0), full(1.0)], bias: Some(full(1.0)) },
        Layer { scales: [full(1.0), full(3.0)], bias: None },
    ];
    let network = Network { layers: &layers, state: full(1.0), hidden: None };
    let mut graph = Graph::capture(&gpu, network, Network::step)?;
    assert_eq!(values(&graph.replay()?.scales[0]), [9.0; 3]);
    assert_eq!(values(&graph.replay()?.scales[1]), [-57.0; 3]);
    graph.tensors_mut().state = full(0.0);
    assert_refused!(graph.replay().map(drop), Replaced);

    let stray = full(1.0);
    let network = Network { layers: &layers, state: full(1.0), hidden: Some(&stray) };
    let refused = Graph::capture(&gpu, network, Network::step).map(drop);
    assert_refused!(refused.map_err(tenspan::Error::from), NotHeld);
    Ok(())
}
