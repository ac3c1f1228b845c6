//! Atomic additions near zero.

use tenspan::Result;
use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan_test_kernels::tiny::{add_all, add_each};

pub fn atomic_additions_keep_subnormals<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    // Each side of the least normal number, and of powers around the one where the GPU's own
    // instruction takes over.
    let powers = [1u32, 2, 23, 24, 25, 26, 27, 28, 127].map(|exponent| exponent << 23);
    let sizes = powers.iter().flat_map(|bits| [bits - 1, *bits, bits + 1]).chain([0, 1, 77]);
    let numbers: Vec<_> = sizes.map(f32::from_bits).flat_map(|x| [x, -x]).collect();
    let pairs = numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| (a, b)));
    let (starts, values): (Vec<_>, Vec<_>) = pairs.unzip();

    let (mut sums, mut blind) = (on.upload(&starts[..])?, on.upload(&starts[..])?);
    let (input, mut old) = (on.upload(&values[..])?, on.zeros((starts.len(),))?);
    add_each::launch(input.view(), sums.view_mut(), blind.view_mut(), old.view_mut())?;
    let (sums, blind, old) = (sums.to_host()?, blind.to_host()?, old.to_host()?);
    for (at, (a, b)) in starts.into_iter().zip(values).enumerate() {
        let found = [sums[at], blind[at], old[at]];
        assert_eq!(found.map(f32::to_bits), [a + b, a + b, a].map(f32::to_bits), "{a:e} + {b:e}");
    }

    let values =
        on.upload(&Tensor::from_fn((3000usize,), |[at]| f32::from_bits(at as u32 % 3))?)?;
    let (mut single, mut double) = (on.zeros(())?, on.zeros(())?);
    add_all::launch(values.view(), single.view_mut(), double.view_mut())?;
    assert_eq!((single.to_host()?[[]].to_bits(), double.to_host()?[[]].to_bits()), (3000, 3000));
    Ok(())
}

#[cfg(feature = "ptx")]
#[test]
fn an_addition_whose_old_value_is_unused_is_a_reduction() {
    let code = crate::ptx::entry("add_all");
    assert!(code.contains("red.add.f32") && code.contains("red.add.f64"), "{code}");
    assert!(!code.contains("atom.add") && !code.contains(".ftz"), "{code}");
}
