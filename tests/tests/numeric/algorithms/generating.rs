use tenspan::Result;
use tenspan::prelude::*;

#[test]
fn patterns_follow_the_last_two_axes() -> Result<()> {
    assert_eq!(Host::identity::<u8, _>((2, 2, 3)).eval()?.as_slice(), [1, 0, 0, 0, 1, 0].repeat(2));
    assert_eq!(
        Host::lower_triangle(extents![3, 2], -1).cast::<u8>().eval_inline()?.into_array(),
        [[0, 0], [1, 0], [1, 1]]
    );
    assert_eq!(Host::upper_triangle((2, 3), 1).cast::<u8>().eval()?.as_slice(), [0, 1, 1, 0, 0, 1]);
    Ok(())
}

#[test]
fn evenly_spaced_values_have_exact_ends() -> Result<()> {
    assert!(
        Host::linspace(0.0, 10.0, 11).eval()?.into_vec().into_iter().eq((0..11).map(f64::from))
    );
    let tenths = Host::linspace(0.1f64, 0.7, 50).eval()?;
    assert_eq!((tenths[0], tenths[49]), (0.1, 0.7));
    assert_eq!(Host::linspace(f64::MIN, f64::MAX, 3).eval()?.as_slice(), [f64::MIN, 0.0, f64::MAX]);
    assert_eq!(Host::linspace(2.0f32, 3.0, 1).eval()?.as_slice(), [2.0]);
    for (start, end) in [(1.0, f64::INFINITY), (5e-324, 1.5e-323), (-0.0, 1.0)] {
        assert_eq!(Host::linspace(start, end, 3).eval()?[0].to_bits(), f64::to_bits(start));
    }
    assert!(Host::linspace(2.0f32, 3.0, 0).eval()?.is_empty());
    Ok(())
}

#[test]
fn a_uniform_value_is_the_top_of_philox_s_first_two_words() -> Result<()> {
    // The published vector for a counter and a key of zero starts with these.
    let bits = 0xe169_c58d_6627_e8d5u64;
    assert_eq!(
        Host::uniform::<f64, _, _>((), 0).item()?,
        (bits >> 11) as f64 / (1u64 << 53) as f64
    );
    assert_eq!(Host::uniform::<f32, _, _>((), 0).item()?, (bits >> 40) as f32 / (1 << 24) as f32);
    assert_eq!(Host::uniform::<bf16, _, _>((), 0).item()?.to_f32(), f32::from(0xe1u8) / 256.0);
    Ok(())
}

#[test]
fn values_depend_on_the_seed_and_the_position_alone() -> Result<()> {
    let flat = Host::uniform::<f32, _, _>((600,), 5).eval()?;
    let mut turned = Tensor::<f32, _>::zeros((30, 20))?;
    let mut seed = Tensor::<u64, _>::zeros(())?;
    seed.fill(5)?;
    turned.view_mut().transpose().assign(Host::uniform((20, 30), &seed))?;
    assert_eq!(turned.view().transpose().to_vec(), flat.as_slice());
    assert_eq!(flat.equal(Host::uniform((600,), &seed + 1)).count_nonzero(..)?.item()?, 0);
    Ok(())
}

#[test]
fn the_distributions_have_their_shapes() -> Result<()> {
    let count = 40_000;
    let uniform = Host::uniform::<f16, _, _>((count,), 1).cast::<f32>();
    let tenths = (uniform * 10.0).cast::<u8>().histogram(10)?;
    assert!(tenths.as_slice().iter().all(|&it| (3750..4250).contains(&it)), "{tenths}");
    let normal = Host::normal::<f32, _, _>((count,), 2).eval()?;
    for (power, moment) in [(1, 0.0), (2, 1.0), (3, 0.0), (4, 3.0)] {
        let found = normal.powi(power).mean(..)?.item()?;
        assert!((found - moment).abs() < 0.03 * power as f32, "{found} for {moment}");
    }
    Ok(())
}
