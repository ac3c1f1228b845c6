//! Copies between each two memories, against the same copy done element by element on the host.

use tenspan::dynamic::{DynTensor, Dynamic, Window};
use tenspan::{DType, Error, Memory, Result};
use tenspan_cuda::AnyMemory;
use tenspan_cuda::prelude::*;

/// A view of a row-major tensor: a range with a step on each axis, and then an order of the axes.
#[derive(Clone, Debug)]
struct Cut {
    whole: Vec<usize>,
    /// The start, the length before stepping, and the step.
    ranges: Vec<(usize, usize, isize)>,
    order: Vec<usize>,
}

impl Cut {
    /// A view of this shape, in which `axis(i)` gives the margin and the step of axis `i`.
    fn new(
        shape: &[usize],
        order: &[usize],
        mut axis: impl FnMut(usize) -> (usize, isize),
    ) -> Self {
        let (mut whole, mut ranges) = (vec![0; shape.len()], vec![(0, 0, 1); shape.len()]);
        for (at, &stored) in order.iter().enumerate() {
            let (margin, step) = axis(at);
            let len = (shape[at] * step.unsigned_abs()).saturating_sub(step.unsigned_abs() - 1);
            (whole[stored], ranges[stored]) = (len + 2 * margin, (margin, len, step));
        }
        Self { whole, ranges, order: order.to_vec() }
    }

    fn packed(shape: &[usize]) -> Self {
        Self::new(shape, &Vec::from_iter(0..shape.len()), |_| (0, 1))
    }

    fn apply<A: Window, M: Memory>(&self, mut view: Dynamic<A, M>) -> Result<Dynamic<A, M>> {
        for (axis, &(start, len, step)) in self.ranges.iter().enumerate() {
            view = view.slice(axis, start..start + len)?.step_by(axis, step)?;
        }
        view.permute(&self.order)
    }

    /// Where each element of the view lies in the whole, in row-major order.
    fn positions(&self) -> Vec<usize> {
        self.order.iter().fold(vec![0], |outer, &axis| {
            let (start, len, step) = self.ranges[axis];
            let stride: usize = self.whole[axis + 1..].iter().product();
            let mut line: Vec<_> = (start..start + len).step_by(step.unsigned_abs()).collect();
            if step < 0 {
                line.reverse();
            }
            outer.iter().flat_map(|base| line.iter().map(move |at| base + at * stride)).collect()
        })
    }
}

/// A memory that a test can put a host tensor in.
trait Home: AnyMemory {
    fn put(gpu: &Gpu, tensor: &DynTensor) -> Result<DynTensor<Self>>;
}

impl Home for Host {
    fn put(_: &Gpu, tensor: &DynTensor) -> Result<DynTensor> {
        tensor.deep_copy()
    }
}

macro_rules! homes {
    ($($memory:ty),*) => {$(
        impl Home for $memory {
            fn put(gpu: &Gpu, tensor: &DynTensor) -> Result<DynTensor<Self>> {
                gpu.copy_to::<Self, _>(tensor)
            }
        }
    )*};
}
homes!(Device, Pinned, Mapped);

/// A source, a target, and all the bytes that the target's tensor must hold after the copy.
struct Case {
    cuts: [Cut; 2],
    tensors: [DynTensor; 2],
    expected: Vec<u8>,
}

impl Case {
    fn new(dtype: DType, source: Cut, target: Cut) -> Self {
        let (size, mut random) = (dtype.size(), fastrand::Rng::with_seed(3));
        let [from, mut expected] = [&source, &target].map(|cut| {
            let mut bytes = vec![0; cut.whole.iter().product::<usize>() * size];
            random.fill(&mut bytes);
            bytes
        });
        let tensors = [(&source, &from), (&target, &expected)]
            .map(|(cut, bytes)| DynTensor::from_bytes(dtype, &cut.whole, bytes).unwrap());
        for (to, at) in target.positions().into_iter().zip(source.positions()) {
            expected[to * size..][..size].copy_from_slice(&from[at * size..][..size]);
        }
        Self { cuts: [source, target], tensors, expected }
    }

    fn run<From: Home, To: Home>(&self, gpus: [&Gpu; 2]) -> Result<()> {
        let source = From::put(gpus[0], &self.tensors[0])?;
        let mut target = To::put(gpus[1], &self.tensors[1])?;
        self.cuts[1].apply(target.view_mut())?.copy_from(self.cuts[0].apply(source.view())?)?;
        let right = target.download()?.as_bytes()? == self.expected;
        assert!(right, "{} to {}, {}: {:?}", From::NAME, To::NAME, source.dtype(), self.cuts);
        Ok(())
    }

    fn run_from<From: Home>(&self, gpus: [&Gpu; 2]) -> Result<()> {
        self.run::<From, Host>(gpus)?;
        self.run::<From, Device>(gpus)?;
        self.run::<From, Pinned>(gpus)?;
        self.run::<From, Mapped>(gpus)
    }

    fn run_everywhere(&self, gpus: [&Gpu; 2]) -> Result<()> {
        self.run_from::<Host>(gpus)?;
        self.run_from::<Device>(gpus)?;
        self.run_from::<Pinned>(gpus)?;
        self.run_from::<Mapped>(gpus)
    }
}

const RGB: DType = <[u8; 3]>::DTYPE;

/// The last GPU is another one if the machine has several, and else only another stream.
fn first_and_last() -> Result<[Gpu; 2]> {
    Ok([Gpu::open(0)?, Gpu::open(Gpu::count()? - 1)?])
}

#[test]
#[ignore = "needs a GPU"]
fn random_layouts_copy_between_all_memories_and_touch_no_other_byte() -> Result<()> {
    let ([a, b], mut random) = (first_and_last()?, fastrand::Rng::with_seed(11));
    for round in 0..48 {
        let shape: Vec<_> =
            (0..round % 4).map(|_| [0, 1, 3, 3, 17, 17, 40][random.usize(..7)]).collect();
        let mut cut = || {
            let mut order = Vec::from_iter(0..shape.len());
            if random.bool() {
                random.shuffle(&mut order);
            }
            Cut::new(&shape, &order, |_| {
                (random.usize(..2), [1, 1, 1, 1, -1, 2][random.usize(..6)])
            })
        };
        let case = Case::new([DType::U8, RGB, DType::F32][round % 3], cut(), cut());
        case.run_everywhere([&a, &b])?;
        case.run::<Device, Device>([&a, &a])?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn large_copies_go_through_the_ring_in_each_layout() -> Result<()> {
    let (gpu, shape) = (Gpu::open(0)?, [1331, 1201]);
    let packed = Cut::packed(&shape);
    let region = Cut::new(&shape, &[0, 1], |_| (1, 1));
    let transposed = Cut::new(&shape, &[1, 0], |_| (0, 1));
    for (host, device) in
        [(&packed, &packed), (&region, &region), (&transposed, &packed), (&region, &transposed)]
    {
        Case::new(DType::F64, host.clone(), device.clone()).run::<Host, Device>([&gpu; 2])?;
        Case::new(DType::F64, device.clone(), host.clone()).run::<Device, Host>([&gpu; 2])?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn more_rows_than_a_grid_has_are_copied() -> Result<()> {
    let gpu = Gpu::open(0)?;
    for (dtype, shape) in [(<[u64; 8]>::DTYPE, [70_000, 1]), (DType::U8, [70_000, 3])] {
        let region = Cut::new(&shape, &[0, 1], |_| (1, 1));
        Case::new(dtype, region.clone(), region).run_everywhere([&gpu; 2])?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn threads_share_the_ring() -> Result<()> {
    let gpu = &Gpu::open(0)?;
    let round_trip = |seed: u32| -> Result<()> {
        let (gpu, mut data) = (gpu.with_stream(&gpu.new_stream()?)?, vec![0u8; (32 << 20) + 5]);
        fastrand::Rng::with_seed(seed.into()).fill(&mut data);
        assert!(gpu.upload(&data)?.download()?.as_slice() == data);
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..6).map(|seed| scope.spawn(move || round_trip(seed))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn slow_a_copy_of_more_than_4_gib_arrives_whole() -> Result<()> {
    let (gpu, len) = (Gpu::open(0)?, (1 << 32) + 5);
    let (mut data, marks) = (vec![0u8; len], [0, 1 << 31, 1 << 32, len - 1]);
    marks.iter().for_each(|&at| data[at] = 7);
    let on_device = gpu.upload(&data)?;
    for at in marks {
        assert_eq!(on_device.view().slice(Last, at..=at)?.download()?.as_slice(), [7]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_broadcast_source_is_spelled_out() -> Result<()> {
    let (gpu, row) = (Gpu::open(0)?, Tensor::vector([1u16, 2, 3]));
    let expected = [1, 2, 3, 1, 2, 3];
    assert_eq!(gpu.upload(row.view().broadcast(extents![2, 3]))?.download()?.as_slice(), expected);
    assert_eq!(gpu.upload(&row)?.view().broadcast(extents![2, 3]).download()?.as_slice(), expected);
    let vast = row.view().try_broadcast((1usize << 50, 3usize))?;
    assert!(matches!(gpu.upload(vast), Err(Error::OutOfMemory { op: "upload", .. })));
    Ok(())
}

#[test]
fn a_copy_of_another_shape_or_type_is_refused_and_writes_nothing() -> Result<()> {
    let mut target = [1, 2, 3];
    let error = target.copy_from(&vec![4, 5]).unwrap_err();
    assert_eq!(error.to_string(), "copy_from: shapes [3] and [2] do not match");
    assert_eq!(target, [1, 2, 3]);
    let mut target = DynTensor::zeros(DType::I32, &[2])?;
    assert!(matches!(target.copy_from([1.0f32; 2]), Err(Error::DTypeMismatch { .. })));
    target.copy_from([4i32, 5])?;
    assert_eq!(target.get_flat::<i32>(1)?, 5);
    Ok(())
}
