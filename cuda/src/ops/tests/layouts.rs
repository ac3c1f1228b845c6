//! Random layouts of any rank, with guard bytes around each output.
//!
//! These go through [`Space`] itself, so that the rank and the strides need not be in a type.

use std::marker::PhantomData;

use fastrand::Rng;
use tenspan::backend::{AxisMap, BinaryOp, Input, Lowering, Node, Region, Step, bytes_of, span};
use tenspan::reduce::{All, ArgMin, Max, Min, Sum};
use tenspan::{
    DType, Element, Extents, Host, MAX_RANK, Mask, Memory, Number, Reducer, Result, Scalar, Space,
    bf16, f16,
};

use crate::storage::{Allocation, Device, Gpu, Handle, Queue};
use crate::transfer;

const OP: &str = "test";
const GUARD: usize = 64;

/// The same bytes on the host and on the device, and one view of both.
struct Twin {
    host: Vec<u64>,
    device: Allocation,
    view: Region<()>,
    offset: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    /// An input that may be stretched.
    Second,
    Output,
}

/// Extents of which some are short, odd or round, with about `count` elements.
fn random_extents(random: &mut Rng, count: usize) -> Vec<usize> {
    let (rank, mut extents) = ([1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8][random.usize(..12)], vec![]);
    let (round, mut rest) = (random.u8(..3) == 0, count);
    for left in (1..=rank).rev() {
        let even = (rest as f64).powf(1.0 / f64::from(left));
        let extent = match random.u8(..3) {
            _ if left == 1 => rest,
            0 => random.usize(1..=[4, 16][random.clone().usize(..2)]).min(rest),
            _ => (even.powf(0.5 + random.f64()) as usize).clamp(1, rest),
        };
        extents.push(if round && extent > 16 { extent / 16 * 16 } else { extent });
        rest = rest.div_ceil(extents[extents.len() - 1]);
    }
    random.shuffle(&mut extents);
    extents
}

impl Twin {
    /// A packed tensor, perhaps permuted, cropped, flipped, stepped or misaligned.
    fn new<T: Element>(
        gpu: &Gpu,
        random: &mut Rng,
        extents: &[usize],
        role: Role,
        mut value: impl FnMut(&mut Rng) -> T,
    ) -> Self {
        let (size, rank) = (size_of::<T>(), extents.len());
        let odds = if role == Role::Output { 6 } else { 2 };
        let [permuted, cropped, flipped] =
            [odds, odds + 1, odds + 1].map(|it| random.u8(..it) == 0);
        let mut order: Vec<_> = (0..rank).rev().collect();
        if permuted {
            random.shuffle(&mut order);
        }
        let (mut strides, mut stride) = ([0; MAX_RANK], size as isize);
        for axis in order {
            if role == Role::Second && random.u8(..3) == 0 {
                continue;
            }
            stride *= if cropped && random.u8(..8) == 0 { 2 } else { 1 };
            strides[axis] = if flipped && random.bool() { -stride } else { stride };
            stride *= (extents[axis] + if cropped && random.bool() { random.usize(..4) } else { 0 })
                as isize;
        }
        let span = span(extents, &strides, size).unwrap();
        let first = GUARD + if cropped { random.usize(..32) * align_of::<T>() } else { 0 };
        let mut bytes = vec![0xa5; first];
        while bytes.len() < first + span.len() {
            bytes.extend_from_slice(bytes_of(&value(random)));
        }
        bytes.resize((bytes.len() + GUARD).next_multiple_of(8), 0xa5);
        let host = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect();
        // SAFETY: the queue is used only here.
        let device = unsafe { Queue::of(gpu) }.scratch(OP, bytes.len()).unwrap();
        let (address, extents) = (std::ptr::null_mut(), Extents::new(extents).unwrap());
        let view = Region { address, dtype: T::DTYPE, extents, strides, handle: () };
        let mut twin = Self { host, device, view, offset: first + span.start.unsigned_abs() };
        twin.view.address = twin.host.as_mut_ptr().cast::<u8>().wrapping_add(twin.offset);
        let (device, host) = twin.whole(twin.host.as_ptr().cast_mut());
        // SAFETY: both are all of their allocations.
        unsafe { transfer::copy(OP, &device, &host) }.unwrap();
        twin
    }

    /// All words of the device's copy, and as many at `host`.
    fn whole(&self, host: *mut u64) -> (Region<Handle>, Region<Handle>) {
        let (extents, strides) =
            (Extents::new(&[self.host.len()]).unwrap(), [8, 0, 0, 0, 0, 0, 0, 0]);
        let (address, handle) = (self.device.address().as_ptr(), self.device.handle());
        let device = Region { address, dtype: DType::U64, extents, strides, handle };
        (device, Region { address: host.cast(), handle: Handle::UNTRACKED, ..device })
    }

    fn on_device(&self) -> Region<Handle> {
        let address = self.device.address().as_ptr().wrapping_add(self.offset);
        Region { address, handle: self.device.handle(), ..transfer::on_host(&self.view) }
    }

    #[track_caller]
    fn assert_equal(&self, inputs: &[&Self]) {
        let mut actual = vec![0; self.host.len()];
        let (device, host) = self.whole(actual.as_mut_ptr());
        // SAFETY: both are all of their allocations.
        unsafe { transfer::copy(OP, &host, &device) }.unwrap();
        if let Some(at) = actual.iter().zip(&self.host).position(|(a, b)| a != b) {
            let views: Vec<_> =
                [self].iter().chain(inputs).map(|it| (it.view, it.offset)).collect();
            panic!(
                "at byte {}: {:016x}, not {:016x}\n{views:?}",
                8 * at,
                actual[at],
                self.host[at]
            );
        }
    }
}

/// A tensor of `T` cast to `U`, less a tensor of `U` if `N` is 2.
struct Map<T, U, M: Memory, const N: usize>([Region<M::Handle>; N], PhantomData<(T, U)>);

impl<T, U, M: Memory, const N: usize> Clone for Map<T, U, M, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, U, M: Memory, const N: usize> Copy for Map<T, U, M, N> {}

// SAFETY: the tests give it regions of those types and of one shape, which outlive it.
unsafe impl<T: Scalar, U: Scalar, M: Memory, const N: usize> Node for Map<T, U, M, N> {
    type Element = U;
    type Memory = M;
    const INPUTS: usize = N;

    fn extents(&self) -> Result<Extents> {
        Ok(self.0[0].extents)
    }

    fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<M::Handle>) {
        let steps = [Step::Cast(U::DTYPE), Step::Binary(BinaryOp::Sub)];
        for (Region { address, dtype, extents, strides, handle }, step) in
            self.0.into_iter().zip(steps)
        {
            to.input(Input { address, dtype, strides: axes.spread(&extents, &strides), handle });
            to.step(step);
        }
    }

    #[inline(always)]
    unsafe fn get(&self, runs: &[*const u8], at: usize) -> U {
        // SAFETY: the caller's promise.
        unsafe {
            let first = runs[0].cast::<T>().add(at).read().cast::<U>();
            if N == 1 {
                first
            } else {
                first.binary(BinaryOp::Sub, runs[1].cast::<U>().add(at).read())
            }
        }
    }
}

/// Runs `case` with extents that are mostly large enough for the fast paths.
fn for_cases(cases: u64, seed: u64, case: impl Fn(&Gpu, &mut Rng, &[usize])) {
    let gpu = Gpu::open(0).unwrap();
    for seed in 1000 * seed..1000 * seed + cases {
        let mut random = Rng::with_seed(seed);
        let (small, large) = (random.usize(1..3000), random.usize(70_000..200_000));
        let extents = match seed % 8 {
            0 => random_extents(&mut random, small),
            // Long on both axes, or long over short rows, as the paths of long reductions need.
            1 | 2 => vec![random.usize(260..400), random.usize(260..700)],
            3 => vec![random.usize(4..7), random.usize(2000..3000), random.usize(9..40)],
            // A middle axis that a tile holds, between axes that are often permuted.
            4 => vec![random.usize(64..80), random.usize(24..70), random.usize(64..80)],
            _ => random_extents(&mut random, large),
        };
        case(&gpu, &mut random, &extents);
    }
}

/// Whole numbers, so that sums are exact in any order and extremes tie.
fn whole<T: Scalar>(random: &mut Rng) -> T {
    (random.i32(..) % 61).cast()
}

fn copies<T: Element>(seed: u64, value: fn(&mut Rng) -> T) {
    for_cases(60, seed, |gpu, random, extents| {
        let source = Twin::new(gpu, random, extents, Role::Input, value);
        let target = Twin::new(gpu, random, extents, Role::Output, value);
        // SAFETY: the views have one type and shape, and lie in different allocations.
        unsafe {
            Host::copy(OP, &target.view, &source.view).unwrap();
            Device::copy(OP, &target.on_device(), &source.on_device()).unwrap();
        }
        target.assert_equal(&[&source]);
    });
}

fn maps<T: Number, U: Number, const N: usize>(seed: u64) {
    for_cases(40, seed, |gpu, random, extents| {
        let first = Twin::new(gpu, random, extents, Role::Input, whole::<T>);
        let second = Twin::new(gpu, random, extents, Role::Second, whole::<U>);
        let target = Twin::new(gpu, random, extents, Role::Output, whole::<U>);
        let inputs = [&first, if random.u8(..4) == 0 { &target } else { &second }];
        // The host's result in place needs a node that says so, so it reads a copy.
        let before = target.host.clone();
        let address = before.as_ptr().cast::<u8>().wrapping_add(target.offset).cast_mut();
        let unchanged = |twin: &Twin| match std::ptr::eq(twin, &target) {
            true => Region { address, ..twin.view },
            false => twin.view,
        };
        let host = Map::<T, U, _, N>(std::array::from_fn(|at| unchanged(inputs[at])), PhantomData);
        let device =
            Map::<T, U, _, N>(std::array::from_fn(|at| inputs[at].on_device()), PhantomData);
        // SAFETY: the views have these types and one shape, and overlap only at the same index.
        unsafe {
            Host::assign(OP, &target.view, &host).unwrap();
            Device::assign(OP, &target.on_device(), &device).unwrap();
        }
        target.assert_equal(&inputs);
    });
}

fn reductions<T: Scalar, R: Reducer<T>, const N: usize>(seed: u64) {
    for_cases(40, seed, |gpu, random, extents| {
        let inputs =
            [Role::Input, Role::Second].map(|it| Twin::new(gpu, random, extents, it, whole::<T>));
        let (one, several) = (random.usize(..extents.len()), random.u8(..3) == 0);
        let mut reduced = |axis| axis == one || (several && random.bool());
        let kept =
            Extents::from_fn(extents.len(), |axis| if reduced(axis) { 1 } else { extents[axis] });
        let target = Twin::new(gpu, random, &kept, Role::Output, whole::<R::Output>);
        let host = Map::<T, T, _, N>(std::array::from_fn(|at| inputs[at].view), PhantomData);
        let device =
            Map::<T, T, _, N>(std::array::from_fn(|at| inputs[at].on_device()), PhantomData);
        let extents = &inputs[0].view.extents;
        // SAFETY: the target has the inputs' extents but for some of 1, in its own allocation.
        unsafe {
            Host::reduce::<_, R>(OP, &target.view, extents, &host).unwrap();
            Device::reduce::<_, R>(OP, &target.on_device(), extents, &device).unwrap();
        }
        target.assert_equal(&inputs.each_ref());
    });
}

gpu_tests! {
    copies_of_1_byte => copies(1, |random| random.u8(..));
    copies_of_2_bytes => copies(2, |random| random.u16(..));
    copies_of_4_bytes => copies(3, |random| random.u32(..));
    copies_of_8_bytes => copies(4, |random| random.u64(..));
    copies_of_3_bytes => copies(5, |random| [(); 3].map(|()| random.u8(..)));
    copies_of_12_bytes => copies(6, |random| [(); 3].map(|()| random.u32(..)));
    casts_of_u8_to_f16 => maps::<u8, f16, 1>(7);
    casts_of_f64_to_i8 => maps::<f64, i8, 1>(8);
    casts_of_f32_to_bf16 => maps::<f32, bf16, 1>(9);
    differences_of_u8_and_f32 => maps::<u8, f32, 2>(10);
    differences_of_i16_and_u8 => maps::<i16, u8, 2>(11);
    sums_of_u8 => reductions::<u8, Sum, 1>(12);
    sums_of_f16 => reductions::<f16, Sum, 1>(13);
    sums_of_differences => reductions::<f32, Sum, 2>(14);
    maxima_of_u8 => reductions::<u8, Max, 1>(15);
    minima_of_u8 => reductions::<u8, Min, 1>(20);
    maxima_of_bf16 => reductions::<bf16, Max, 1>(16);
    maxima_of_f64 => reductions::<f64, Max, 1>(17);
    places_of_minima => reductions::<i16, ArgMin, 1>(18);
    conjunctions => reductions::<Mask, All, 1>(19);
}
