//! Kernels that report what a thread sees.

use tenspan::kernel::{Atomics, DynShared, Item, Math, Shared, Slot, Thread};
use tenspan::{
    ColMajor, Element, Number, Scalar, Strided, View, ViewMut, bf16, f16, kernel, shape,
};

use crate::safe::Rgb;

/// An element that is more aligned than a kernel's parameter can be.
#[derive(Element, Clone, Copy)]
#[repr(C, align(32))]
pub struct Wide(pub [f64; 4]);

/// Adds each element's own index to it, so that a second visit shows.
#[kernel]
pub fn add_index(mut out: Slot<[u32; 5], shape![_, 2, _, _, _], Strided>) {
    let index = out.index();
    out.iter_mut().zip(index).for_each(|(sum, at)| *sum += at as u32 + 1);
}

/// Adds one to each element.
#[kernel]
pub fn increment(mut out: Slot<u8, shape![_, _, _]>) {
    *out += 1;
}

/// Copies out arguments of many sizes and alignments.
#[kernel]
pub fn arguments(
    byte: i8,
    pixel: Rgb,
    half: f16,
    Wide([_, _, _, last]): Wide,
    matrix: View<i16, shape![2, _], ColMajor>,
    mut out: Slot<[f64; 5], shape![]>,
) {
    *out = [byte.cast(), pixel.b.cast(), half.cast(), last, matrix[[1, 2]].cast()];
}

/// Reads `table` at each index, which traps if one is out of range.
#[kernel]
pub fn look_up(
    table: View<f32, shape![_]>,
    index: Item<u32, shape![_]>,
    mut out: Slot<f32, shape![_]>,
) {
    *out = table[*index as usize];
}

/// Rounds to both half floats, and widens them again.
#[kernel]
pub fn halves(
    value: Item<f32, shape![_]>,
    mut narrow: Slot<[u16; 2], shape![_]>,
    mut wide: Slot<[f32; 2], shape![_]>,
) {
    let (half, brain) = (value.cast::<f16>(), value.cast::<bf16>());
    (*narrow, *wide) = ([half.to_bits(), brain.to_bits()], [half.cast(), brain.cast()]);
}

/// Writes constants of each class of number.
#[kernel]
pub fn constants(mut out: Slot<[f32; 4], shape![_]>) {
    *out = [f16::of(0.5).cast(), bf16::of(-3.0).cast(), f32::of(0.1), i8::of(-128.0).cast()];
}

/// Narrows values that must fit.
#[kernel]
pub fn checked(value: Item<f64, shape![_]>, mut out: Slot<f16, shape![_]>) {
    *out = f16::of(*value);
}

/// Applies the functions of [`Math`] that `std` has too.
#[kernel]
pub fn math(x: Item<f32, shape![_]>, mut out: Slot<[f32; 13], shape![_]>) {
    let x = *x;
    *out = [
        Math::sqrt(x),
        Math::floor(x),
        Math::ceil(x),
        Math::trunc(x),
        Math::mul_add(x, 3.0, 0.5),
        Math::round(x),
        Math::exp(x),
        Math::ln(x),
        Math::sin(x),
        Math::cos(x),
        Math::tanh(x),
        Math::powf(x, 1.5),
        Math::atan2(x, 2.0),
    ];
}

/// Takes the sum, the minimum and the maximum in three types, and the sum again through `update`.
#[kernel]
pub fn extremes(
    value: Item<i32, shape![_]>,
    integers: Atomics<i32, shape![4]>,
    singles: Atomics<f32, shape![4]>,
    doubles: Atomics<f64, shape![4]>,
) {
    fn note<T: tenspan::kernel::AtomicNumber>(into: Atomics<T, shape![4]>, value: T) {
        into.at(0).add(value);
        into.at(1).min(value);
        into.at(2).max(value);
        into.at(3).update(|sum| sum + value);
    }
    note(integers, *value);
    note(singles, value.cast());
    note(doubles, value.cast());
}

/// Writes what each kind of shuffle gives for a pixel that holds the thread's number.
///
/// # Safety
///
/// There is one block, of whole warps.
#[kernel]
pub unsafe fn shuffles(thread: Thread, mut out: ViewMut<[Rgb; 4], shape![_]>) {
    let number = thread.number() as u8;
    let own = Rgb { r: number, g: 7, b: !number };
    // SAFETY: all lanes make each call.
    out[thread.number()] = unsafe {
        [
            thread.shuffle(own, 5),
            thread.shuffle_up(own, 3),
            thread.shuffle_down(own, 3),
            thread.shuffle_xor(own, 9),
        ]
    };
}

/// Each block reverses its row of `pixels` in shared memory, and counts its threads there.
///
/// # Safety
///
/// The grid and the blocks have one axis.
#[kernel]
pub unsafe fn reverse(
    thread: Thread,
    count: Shared<u32, shape![]>,
    staged: DynShared<Rgb, shape![_]>,
    mut pixels: ViewMut<Rgb, shape![_, _]>,
    mut counts: ViewMut<u32, shape![_]>,
) {
    let (row, (width,)) = (thread.block()[0], staged.shape());
    let own = (thread.number()..width).step_by(thread.threads()[0]);
    // SAFETY: all threads come to each barrier, and between two an element has one user, or is only
    // updated atomically.
    unsafe {
        if thread.number() == 0 {
            count.write([], 0);
        }
        thread.barrier();
        count.atomic([]).add(1);
        own.clone().for_each(|at| staged.write(at, pixels[[row, at]]));
        thread.barrier();
        own.for_each(|at| pixels[[row, at]] = staged.read(width - 1 - at));
        if thread.number() == 0 {
            counts[row] = count.read([]);
        }
    }
}
