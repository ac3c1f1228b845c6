//! The emulation against what CUDA's manual says of each intrinsic. A GPU runs the same checks.

use std::ffi::c_void;

use super::{Model, open, reseed, scope};
use crate::error::During;
use crate::kernel::{Module, Source};
use crate::prelude::*;
use crate::storage::{Queue, Use};

/// Each thread of a 2 x 3 x 2 grid of 8 x 4 x 2 blocks sets a bit in `words[0]` for a failed check.
const CHECKS: &str = r#"
struct Odd { short a, b, c; };
extern __shared__ unsigned dynamic[];

extern "C" __global__ void __launch_bounds__(64) checks(char tiny, unsigned* words, Odd odd, double half) {
    const unsigned me = threadIdx.x + 8 * (threadIdx.y + 4 * threadIdx.z), lane = me % 32;
    const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    __shared__ unsigned long long counts[2];
    if (me < 2) counts[me] = 0;
    dynamic[me] = me;
    __syncthreads();
    atomicAdd(&counts[0], 1ull * me);
    atomicMax(&counts[1], 1ull * me);
    const bool checks[] = {
        tiny == 7 && odd.c == 3 && half == 0.5 && blockDim.z == 2,
        dynamic[63 - me] == 63 - me,
        __shfl_sync(~0u, me, 3, 8) == me / 8 * 8 + 3,
        __shfl_up_sync(~0u, me, 2, 16) == (me % 16 < 2 ? me : me - 2),
        __shfl_down_sync(~0u, 1.0 * me, 5) == (lane < 27 ? me + 5 : me),
        __shfl_xor_sync(~0u, me, 9) == (me ^ 9),
        __ballot_sync(~0u, lane % 4 == 1) == 0x22222222,
        __match_any_sync(~0u, lane / 8) == 0xffu << lane / 8 * 8,
        __any_sync(~0u, me == 40) == (me >= 32),
        __all_sync(~0u, me != 40) == (me < 32),
        lane >= 4 || __ballot_sync(0xf, true) == 0xf,
        __syncthreads_or(me == 50) != 0,
        __syncthreads_or(0) == 0,
        __syncthreads_and(me != 50) == 0,
        __syncthreads_count(me % 2) == 32,
        counts[0] == 63 * 32 && counts[1] == 63,
        __popc(me | 63) == 6 && __clz(0) == 32 && __clz(5) == 29 && __ffs(0) == 0 && __ffs(12) == 3,
        __byte_perm(0x33221100, 0x77665544, 0x7250) == 0x77225500,
    };
    for (unsigned at = 0; at < sizeof checks; ++at) atomicOr(words, unsigned(!checks[at]) << at);
    __syncwarp();

    // Each block waits for the one before it, as a scan does.
    if (me > 0) return;
    while (atomicCAS(words + 1, block, block) != block) __nanosleep(20);
    *(volatile unsigned*)(words + 2 + block) = atomicAdd(words + 14, block);
    __threadfence();
    atomicExch(words + 1, block + 1);
}"#;

fn check_intrinsics(gpu: &Gpu) {
    let words = gpu.zeros::<u32, _>((15,)).unwrap();
    let module = Module::build(gpu, &Source::new(CHECKS), &[]).unwrap();
    let (function, region) = (module.function("checks").unwrap(), words.region());
    let (tiny, odd, half) = (7u8, [1i16, 2, 3], 0.5f64);
    let parameters: [*const c_void; 4] = [
        (&raw const tiny).cast(),
        (&raw const region.address).cast(),
        (&raw const odd).cast(),
        (&raw const half).cast(),
    ];
    // SAFETY: these are the kernel's parameters and its grid, on which it touches only the words.
    let launched = unsafe {
        Queue::of(gpu).submit("test", &[Use::write(region.handle)], |stream| {
            function.launch_raw(stream, [2, 3, 2], [8, 4, 2], 256, &parameters).during("test")
        })
    };
    launched.unwrap();
    let expected = [0, 12, 0, 0, 1, 3, 6, 10, 15, 21, 28, 36, 45, 55, 66];
    assert_eq!(words.download().unwrap().as_slice(), expected);
}

#[test]
#[ignore = "needs g++ and NVRTC"]
fn emulated_intrinsics_follow_the_manual() {
    scope(None, || {
        let gpu = open(Model::HOPPER);
        for seed in 0..8 {
            reseed(seed);
            check_intrinsics(&gpu);
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn real_intrinsics_follow_the_manual() {
    check_intrinsics(&Gpu::open(0).unwrap());
}
