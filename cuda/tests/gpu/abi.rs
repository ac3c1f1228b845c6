//! A view means the same in Rust and in C++.

use tenspan::backend::Region;
use tenspan_cuda::kernel::{Grid, In, Kernel, Out};
use tenspan_cuda::prelude::*;
use tenspan_cuda::{Device, Gpu};

use crate::kernels::values;

const SOURCE: &str = include_str!("cpp/abi.cu");
/// The elements that the views lie in.
const ROOM: usize = 2048;

dim!(Batch);

/// Three bytes, so that a pitch is no multiple of it.
type Pixel = [u8; 3];

/// Moves `host`, which lies in `data`, to the GPU, and has a kernel report all that it sees.
fn agree<T: Element, S: Shape, L: Layout>(gpu: &Gpu, data: &[T], host: View<'_, T, S, L>) {
    let room = gpu.zeros::<T, _>((data.len(),)).unwrap();
    let shift = room.as_ptr().addr().wrapping_sub(data.as_ptr().addr());
    let moved = |element: *const T| element.addr().wrapping_add(shift) as i64;

    let Region { address, dtype, extents, strides, .. } = host.region();
    let (address, handle) = (address.wrapping_add(shift), room.view().region().handle);
    // SAFETY: `room` is as large as `data`, so the same steps stay inside it.
    let view = unsafe { View::from_region(Region { address, dtype, extents, strides, handle }) };
    let view: View<'_, T, S, L, Device> = view;

    let mut expected = vec![size_of_val(&host) as i64, align_of_val(&host) as i64];
    // SAFETY: a view is made of whole words, with no padding.
    let words =
        unsafe { std::slice::from_raw_parts((&raw const view).cast(), size_of_val(&host) / 8) };
    expected.extend::<&[i64]>(words);
    expected.extend((0..S::RANK).flat_map(|axis| [extents[axis] as i64, strides[axis] as i64]));
    expected.extend(host.iter().flat_map(|element| [moved(element); 3]));

    let kernel = Kernel::<(In<T, S, L>, Out<i64, shape![_]>)>::compile(gpu, SOURCE, "report");
    let mut seen = gpu.zeros((expected.len(),)).unwrap();
    // SAFETY: one thread writes `seen` with checked indices, and reads no element.
    unsafe { kernel.unwrap().launch_on(Grid::new([1], [1]), (view, &mut seen)) }.unwrap();
    assert_eq!(values(&seen), expected, "{}", std::any::type_name_of_val(&host));
}

/// Runs `$body` with `$shape` as each mix of constant and run-time extents up to rank 3, and more.
macro_rules! each_shape {
    ($shape:ident => $body:expr) => {
        each_shape!($shape => $body;
            [] [{Const::<5>}] [5]
            [{Const::<3>}, {Const::<5>}] [{Const::<3>}, 5] [3, {Const::<5>}] [3, 5]
            [{Const::<2>}, {Const::<3>}, {Const::<5>}] [{Const::<2>}, {Const::<3>}, 5]
            [{Const::<2>}, 3, {Const::<5>}] [{Const::<2>}, 3, 5] [2, {Const::<3>}, {Const::<5>}]
            [2, {Const::<3>}, 5] [2, 3, {Const::<5>}] [2, 3, 5] [3, 0]
            [{Batch(2)}, {Unit}, 2, {Const::<2>}, 1, {Const::<1>}, 3, {Const::<2>}])
    };
    ($shape:ident => $body:expr; $([$($extent:tt),*])*) => {$({
        let $shape = ($(each_shape!(@ $extent),)*);
        $body;
    })*};
    (@ {$extent:expr}) => { $extent };
    (@ $extent:literal) => { $extent as usize };
}

fn count(shape: impl Shape) -> usize {
    shape.extents().iter().product()
}

#[test]
#[ignore = "needs a GPU"]
fn row_major() {
    let (gpu, data) = (Gpu::open(0).unwrap(), [0f32; ROOM]);
    each_shape!(shape => agree(&gpu, &data, View::new(&data[1..][..count(shape)], shape).unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn column_major() {
    let (gpu, data) = (Gpu::open(0).unwrap(), [0u16; ROOM]);
    each_shape!(shape => agree(&gpu, &data, View::col_major(&data[..count(shape)], shape).unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn pitched() {
    let (gpu, data) = (Gpu::open(0).unwrap(), [Pixel::default(); ROOM]);
    each_shape!(shape => agree(&gpu, &data, View::pitched(&data[..], shape, 128).unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn strided() {
    fn strides<S: Shape>(_: S) -> S::Strides {
        let mut strides = S::Strides::default();
        strides.as_mut().copy_from_slice(&[-7, 0, 40, 1, -3, 2, 100, 5][..S::RANK]);
        strides
    }
    let (gpu, data) = (Gpu::open(0).unwrap(), [0f64; ROOM]);
    each_shape!(shape => agree(&gpu, &data, View::with_element_strides(&data[..], shape, strides(shape)).unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn derived_layouts() {
    let (gpu, data) = (Gpu::open(0).unwrap(), [0u8; ROOM]);
    let fixed = View::new(&data[..24], extents![4, 6]).unwrap();
    let mixed = View::new(&data[..24], (Const::<2>, 3usize, Const::<4>)).unwrap();
    agree(&gpu, &data, fixed.transpose());
    agree(&gpu, &data, fixed.flip(Last));
    agree(&gpu, &data, fixed.tiles(extents![2, 3]));
    agree(&gpu, &data, fixed.broadcast(extents![3, 4, 6]));
    agree(&gpu, &data, mixed.permute(axes![2, 0, 1]));
    agree(&gpu, &data, mixed.flip(Axis::<0>));
    agree(&gpu, &data, mixed.index_axis(Last, 1usize));
    agree(&gpu, &data, mixed.index_axis(Last, 1usize).index_axis(Last, 2usize));
}

#[test]
#[ignore = "needs a GPU"]
fn the_fields_of_a_struct() {
    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Pair(u8, i8);

    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(16))]
    struct Hit {
        time: f64,
        pairs: [Pair; 2],
        energy: f16,
        seen: [Mask; 2],
    }

    let source = "using namespace tenspan;
        __global__ void k(u8 first, Hit hit, Out<Hit, Shape<>> out) {
            out() = Hit{hit.time * 2, {{hit.pairs[1], {first, -3}}}, hit.energy + 1, {{!hit.seen[0], true}}};
        }";
    let gpu = Gpu::open(0).unwrap();
    let kernel = Kernel::<(u8, Hit, Out<Hit, ()>)>::compile(&gpu, source, "k").unwrap();
    let hit = |time, pairs, energy, seen: [bool; 2]| Hit {
        time,
        pairs,
        energy: f16::from_f32(energy),
        seen: seen.map(Mask::from),
    };
    let mut out = gpu.zeros(()).unwrap();
    let given = hit(1.5, [Pair(1, 2), Pair(3, -4)], 0.5, [true, false]);
    // SAFETY: the one thread writes the one element.
    unsafe { kernel.launch_on(Grid::new([1], [1]), (9, given, &mut out)) }.unwrap();
    assert_eq!(values(&out), [hit(3.0, [Pair(3, -4), Pair(9, -3)], 1.5, [false, true])]);
}
