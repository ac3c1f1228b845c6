//! Every row of the table of functions against its exact value, with one kernel for each type.

use tenspan::backend::{Function, Region, for_each_dtype};
use tenspan::{Element, Mask, Scalar};
use tenspan_exact::{Arguments, assert_all_hold};

use crate::emulation::{self, Model};
use crate::ops::call::Call;
use crate::ops::formula::{Step, Type};
use crate::storage::Handle;
use crate::{Gpu, Transfer};

/// A call whose formula has every function of `T`, and gives the one that its constants choose.
fn choosing<T: Scalar>(chosen: Function, inputs: &[Region<Handle>; 3]) -> Call {
    let mut call = Call::new();
    let [a, b, count] = inputs.each_ref().map(|input| call.region(input, input.strides));
    let mut result = a;
    for function in Arguments::<T>::functions() {
        let args = [a, if function.row().takes_count { count } else { b }];
        let value = call.formula().apply(function, &args[..function.row().arguments]);
        let is_chosen = call.constant(Mask::DTYPE, &[u8::from(function == chosen)]);
        let args = [is_chosen, call.cast(value, T::DTYPE), result];
        result = call.formula().push(Step::Select, Type::Scalar(T::DTYPE), &args);
    }
    call
}

fn check<T: Scalar>(gpu: Gpu) {
    let arguments = Arguments::<T>::default();
    let [a, b] = [&arguments.a, &arguments.b].map(|values| gpu.upload(values).unwrap());
    let counts = gpu.upload(&arguments.counts).unwrap();
    assert_all_hold(Arguments::<T>::functions().map(|function| {
        let mut call = choosing::<T>(function, &[a.region(), b.region(), counts.region()]);
        let results = gpu.zeros::<T, _>(a.shape()).unwrap();
        // SAFETY: all four are equally long, the formula gives `T`, and nothing else holds `results`.
        unsafe { call.run("test", &results.extents(), &results.region()) }.unwrap();
        arguments.worst(function, &results.download().unwrap().into_vec())
    }));
}

mod are_within_their_bounds {
    use super::*;

    macro_rules! test {
        ($variant:ident, $T:ty, $accumulator:ty) => {
            gpu_tests! { $variant => check::<$T>(Gpu::open(0).unwrap()); }
        };
    }
    for_each_dtype!(Scalar => test);
}

/// The C library's functions stand in for CUDA's, so this tests the templates' own code. It leaves
/// out `f64`, where glibc's `cos` and `tan` miss the bounds on the hardest angle.
#[test]
#[ignore = "needs g++ and NVRTC"]
fn are_within_their_bounds_when_emulated() {
    emulation::scope(None, || {
        for check in [check::<Mask>, check::<i8>, check::<u64>, check::<f32>] {
            check(emulation::open(Model::HOPPER));
        }
    });
}
