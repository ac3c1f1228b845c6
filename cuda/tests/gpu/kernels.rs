//! Launches of C++ kernels.

use tenspan_cuda::kernel::{Grid, In, Kernel, Out, Ptr, Size, Source};
use tenspan_cuda::prelude::*;
use tenspan_cuda::{CudaError, Device, Flag, Gpu};

pub const SOURCE: &str = include_str!("cpp/kernels.cu");

pub type Line = shape![_];
pub type Axpy<T, S, L = RowMajor> = Kernel<(T, In<T, S, L>, Out<T, S>)>;
pub type SlowCopy = Kernel<(Ptr<In<f32, Line>>, Ptr<Out<f32, Line>>, Size<i32>, i64)>;
/// About 20 ms.
pub const SLOW: i64 = 40_000_000;

pub fn values<T: Element, S: Shape, L: Layout>(tensor: &Tensor<T, S, Device, L>) -> Vec<T> {
    tensor.download().unwrap().into_vec()
}

pub fn line<T: Element>(gpu: &Gpu, values: &[T]) -> Tensor<T, Line, Device> {
    gpu.upload(values).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn one_template_serves_each_type_and_shape() {
    fn check<T: Element + PartialEq + std::fmt::Debug, S: Shape>(shape: S, from: fn(u8) -> T) {
        let gpu = Gpu::open(0).unwrap();
        let count = shape.extents().iter().product();
        let ramp = |times| (0..count).map(|at| from((at % 20) as u8 * times)).collect::<Vec<_>>();
        let x = gpu.upload(View::new(&ramp(1)[..], shape).unwrap()).unwrap();
        let mut y = gpu.zeros(shape).unwrap();
        let axpy = Axpy::<T, S>::compile(&gpu, SOURCE, "axpy").unwrap();
        drop(gpu);
        for _ in 0..3 {
            // SAFETY: the shapes are equal, and each index goes to one thread.
            unsafe { axpy.launch((from(2), &x, y.view_mut())) }.unwrap();
        }
        assert_eq!(values(&y), ramp(6));
    }
    check((100_003usize,), f32::from);
    check((0usize, 3usize), f32::from);
    check((), f64::from);
    check(extents![3, 5, 7], f16::from);
    check((9usize, Const::<33>), bf16::from);
    check(extents![300], u8::from);
}

#[test]
#[ignore = "needs a GPU"]
fn halves_round_as_on_the_host() {
    fn convert<A: Element, B: Element>(gpu: &Gpu, from: &[A]) -> Vec<B> {
        let kernel = Kernel::<(In<A, Line>, Out<B, Line>)>::compile(gpu, SOURCE, "convert");
        let mut to = gpu.zeros((from.len(),)).unwrap();
        // SAFETY: the lines are equally long.
        unsafe { kernel.unwrap().launch((&line(gpu, from), &mut to)) }.unwrap();
        values(&to)
    }
    let (gpu, mut random) = (Gpu::open(0).unwrap(), fastrand::Rng::with_seed(1));
    let floats = (0..100_000).map(|_| f32::from_bits(random.u32(..))).filter(|it| !it.is_nan());
    let floats: Vec<_> = floats.collect();
    let halves: Vec<_> = floats.iter().map(|&it| f16::from_f32(it)).collect();
    let brains: Vec<_> = floats.iter().map(|&it| bf16::from_f32(it)).collect();
    assert!(convert::<f32, f16>(&gpu, &floats) == halves);
    assert!(convert::<f32, bf16>(&gpu, &floats) == brains);
    assert!(convert::<f16, f32>(&gpu, &halves).into_iter().eq(halves.iter().map(|it| it.to_f32())));
    assert!(
        convert::<bf16, f32>(&gpu, &brains).into_iter().eq(brains.iter().map(|it| it.to_f32()))
    );
    let texts = |values: Vec<f32>| format!("{values:?}");
    let e4m3 = Vec::from_iter((0..=255).map(tenspan::f8e4m3fn::from_bits));
    assert_eq!(texts(convert(&gpu, &e4m3)), texts(e4m3.iter().map(|it| it.to_f32()).collect()));
    let e5m2 = Vec::from_iter((0..=255).map(tenspan::f8e5m2::from_bits));
    assert_eq!(texts(convert(&gpu, &e5m2)), texts(e5m2.iter().map(|it| it.to_f32()).collect()));
    // Just above a tie, which rounding through `f32` would lose.
    let above = 1.0 + 2f64.powi(-8) + 2f64.powi(-40);
    assert_eq!(convert::<f64, bf16>(&gpu, &[above]), [bf16::from_bits(0x3f81)]);
}

#[test]
#[ignore = "needs a GPU"]
fn tiles_rows_and_windows() {
    type Transpose = Kernel<(In<i32, shape![_, _], Pitched>, Out<i32, shape![_, _]>)>;
    let gpu = Gpu::open(0).unwrap();
    let host = Tensor::from_fn((12usize, 40usize), |[y, x]| (y * 100 + x) as i32).unwrap();
    let (image, mut out) = (gpu.upload_pitched(&host).unwrap(), gpu.zeros((40, 12)).unwrap());
    let source = Source::new(SOURCE).option("-DTENSPAN_CHECK_BOUNDS");
    let transpose = Transpose::compile(&gpu, source, "transpose").unwrap();
    // SAFETY: the grid has one block for each whole tile.
    unsafe { transpose.launch_on(Grid::covering([40, 12], [8, 4]), (&image, &mut out)) }.unwrap();
    assert!(values(&out).iter().eq(host.view().transpose()));
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_up_to_the_limit_and_errors_beyond_each_limit() {
    let gpu = Gpu::open(0).unwrap();
    let reverse = Kernel::<(Out<i32, Line>,)>::compile(&gpu, SOURCE, "reverse").unwrap();
    let most = reverse.max_shared();
    assert!(most > 48 << 10);
    let ramp: Vec<_> = (0..most as i32 / 4).collect();
    let mut data = line(&gpu, &ramp);
    // SAFETY: the one grid that is launched is a single block with room for the line.
    let mut launch = |grid| unsafe { reverse.launch_on(grid, (&mut data,)) };
    for (grid, limit) in [
        (Grid::new([1], [128]).shared(most + 1), most),
        (Grid::new([1], [129]), 128),
        (Grid::new([1], [0]), 1024),
        (Grid::new([1], [1, 1, 65]), 64),
        (Grid::new([1, 65_536], [1]), 65_535),
        (Grid::new([1 << 32], [1]), i32::MAX as usize),
    ] {
        let error = launch(grid).unwrap_err();
        assert!(matches!(error, tenspan::Error::Grid { most, .. } if most == limit), "{error}");
    }
    launch(Grid::new([0], [128])).unwrap();
    launch(Grid::new([1], [128]).shared(most)).unwrap();
    assert!(values(&data).iter().eq(ramp.iter().rev()));
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_that_knows_only_pointers_and_pitches() {
    type Rows = In<u16, shape![_, _], Pitched>;
    type Sum = Kernel<(Ptr<Rows>, Size<u64>, Size<i16>, Ptr<Out<u32, Line>>)>;
    let source = "__global__ void sum(const char* rows, size_t pitch, short width, unsigned* out) {
        for (int x = 0; x < width; ++x) out[threadIdx.x] += ((const short*)(rows + threadIdx.x * pitch))[x];
    }";
    let gpu = Gpu::open(0).unwrap();
    let sum = Sum::compile(&gpu, source, "sum").unwrap();
    let host = Tensor::from_fn((3usize, 5usize), |[y, x]| (y * x) as u16).unwrap();
    let (rows, mut out) = (gpu.upload_pitched(&host).unwrap(), gpu.zeros((3,)).unwrap());
    // SAFETY: there is a thread for each row, and the one width that is launched is the true one.
    let mut launch = |width| unsafe {
        sum.launch_on(Grid::new([1], [3]), (&rows, rows.pitch(), width, &mut out))
    };
    let message = launch(40_000).unwrap_err().to_string();
    assert_eq!(message, "launch: argument 3 is 40000, which does not fit in i16");
    launch(5).unwrap();
    assert_eq!(values(&out), [0, 10, 20]);
}

#[test]
#[ignore = "needs a GPU"]
fn plain_pointers_are_ordered_across_streams() {
    let (gpu, other) = (Gpu::open(0).unwrap(), Gpu::open(0).unwrap());
    let copy = SlowCopy::compile(&gpu, SOURCE, "slow_copy").unwrap();
    let (mut first, nines) = (line(&gpu, &[1.0; 500]), line(&gpu, &[9.0; 500]));
    let (mut second, mut third) = (other.zeros((500,)).unwrap(), gpu.zeros((500,)).unwrap());
    // SAFETY: each line has 500 elements.
    unsafe {
        copy.launch((&first, &mut second, 500, SLOW)).unwrap();
        copy.launch((&nines, &mut first, 500, 0)).unwrap();
        copy.launch((&second, &mut third, 500, 0)).unwrap();
    }
    assert_eq!(values(&third), [1.0; 500]);
}

#[test]
#[ignore = "needs a GPU"]
fn slow_a_running_kernel_and_the_host_share_flags() {
    let gpu = Gpu::open(0).unwrap();
    let answer = Kernel::<(Flag, Flag)>::compile(&gpu, SOURCE, "answer").unwrap();
    let (question, reply) = (gpu.flag(0).unwrap(), gpu.flag(0).unwrap());
    // SAFETY: the kernel touches only the flags.
    unsafe { answer.launch_on(Grid::new([1], [1]), (&question, &reply)) }.unwrap();
    while reply.load() == 0 && !gpu.stream().is_idle().unwrap() {}
    question.store(41);
    gpu.stream().synchronize().unwrap();
    assert_eq!(reply.load(), 42);
}

#[test]
#[ignore = "needs a GPU"]
fn fault_a_checked_index_traps() {
    if std::env::var_os("TENSPAN_TEST_CHILD").is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--ignored", "--nocapture", "fault_a_checked_index_traps"]);
        let output = child.env("TENSPAN_TEST_CHILD", "1").output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
    let gpu = Gpu::open(0).unwrap();
    let source = format!("#define TENSPAN_CHECK_BOUNDS\n{SOURCE}");
    let axpy = Axpy::<f32, Line>::compile(&gpu, source, "axpy").unwrap();
    let (short, mut long) = (line(&gpu, &[1.0; 3]), line(&gpu, &[1.0; 4]));
    // SAFETY: the kernel stops at the index that `short` lacks.
    unsafe { axpy.launch((1.0, &short, &mut long)) }.unwrap();
    let error = gpu.synchronize().unwrap_err();
    assert!(matches!(CudaError::of(&error), Some(CudaError::Fault { .. })), "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_allocates_nothing() {
    let gpu = Gpu::open(0).unwrap();
    let axpy = Axpy::<f32, Line>::compile(&gpu, SOURCE, "axpy").unwrap();
    let (x, mut y) = (line(&gpu, &[1.0; 9]), line(&gpu, &[0.0; 9]));
    let heap = allocation_counter::measure(|| {
        for _ in 0..100 {
            // SAFETY: the lines are equally long.
            unsafe { axpy.launch((1.0, &x, &mut y)) }.unwrap();
        }
    });
    assert_eq!(heap.count_total, 0);
    assert_eq!(values(&y), [100.0; 9]);
}
