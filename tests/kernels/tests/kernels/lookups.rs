//! `get` and `get_mut` with indices that miss.

use tenspan::Result;
use tenspan::kernel::{Grid, Launch};
use tenspan::prelude::*;
use tenspan_test_kernels::lookups::{self, Voxel};

const HEIGHT: usize = 24;
const WIDTH: usize = 33;

fn depth() -> Result<Tensor<u16, shape![_, _]>> {
    let mut random = fastrand::Rng::with_seed(7);
    Tensor::from_fn((HEIGHT, WIDTH), |_| if random.u8(..9) == 0 { 0 } else { random.u16(..1500) })
}

pub fn a_lookup_that_misses_reads_nothing<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (pixels, shape) = (depth()?, (40usize, 70usize));
    let at = |y, x| (y < HEIGHT && x < WIDTH).then(|| u32::from(pixels[[y, x]]));
    let depth = on.upload_pitched(&pixels)?;
    let depth = depth.view();
    let check = |name: &str,
                 launch: &dyn Fn(ViewMut<u32, shape![_, _], RowMajor, M>) -> Result<()>,
                 expected: &dyn Fn(usize, usize) -> u32| {
        let mut out = on.zeros(shape)?;
        launch(out.view_mut())?;
        let expected = Tensor::from_fn(shape, |[y, x]| expected(y, x))?;
        assert!(out.to_host()?.into_vec() == expected.into_vec(), "{name}");
        Result::<()>::Ok(())
    };
    check("or_default", &|out| lookups::or_default::launch(depth, out), &|y, x| {
        let around = |at: usize| [at.wrapping_sub(1), at, at + 1];
        around(y).iter().flat_map(|&y| around(x).map(|x| at(y, x).unwrap_or(7))).sum()
    })?;
    check("chained", &|out| lookups::chained::launch(depth, out), &|y, x| {
        let both = at(y, x).zip(at(x, y));
        both.and_then(|(y, x)| at(y as usize % 32, x as usize % 64)).unwrap_or(7)
    })?;
    check("matched", &|out| lookups::matched::launch(depth, out), &|y, x| {
        let Some((own, below)) = at(y, x).zip(at(y + 1, x)) else { return 7 };
        at(y, x + 1).map_or(own + below, |right| if own == 0 { 7 } else { own + right + below })
    })?;
    check("deferred", &|out| lookups::deferred::launch(depth, 5, out), &|y, x| {
        (0..5).fold(0, |sum, round| sum / 3 + at(y, x).or(at(x, y)).unwrap_or(round))
    })?;
    let grid = Grid::covering([100, 50], [32, 8]);
    // SAFETY: the grid has two axes.
    let overlap = |out: ViewMut<_, _, _, M>| unsafe { lookups::overlap::launch(grid, depth, out) };
    check("overlap", &overlap, &|y, x| at(y, x).unwrap_or(0))
}

pub fn voxels_outside_the_image_stay_as_they_are<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    fn fused<M: Launch + Space>(on: &impl Machine<M>) -> Result<Vec<Voxel>> {
        let depth = on.upload_pitched(&depth()?)?;
        let mut voxels = on.zeros((32usize, 32usize, 32usize))?;
        for focal in [20.0, 23.0] {
            lookups::integrate::launch(depth.view(), focal, voxels.view_mut())?;
        }
        Ok(voxels.to_host()?.into_vec())
    }
    let voxels = fused(on)?;
    assert!(voxels == fused(&Host)?);
    // The last voxel lies beyond the image's last pixel.
    assert_eq!(voxels.last(), Some(&Voxel::zeroed()));
    assert!(voxels.iter().filter(|voxel| voxel.weight == 2).count() > 500);
    Ok(())
}

/// None of these kernels compares 64-bit numbers for equality, so any such test is one for null.
/// `deferred` has one, since its own `or` merges two options.
#[cfg(feature = "ptx")]
#[test]
fn no_address_is_tested_for_null() {
    let names = "integrate or_default chained matched overlap transpose_tiles";
    for code in names.split(' ').map(crate::ptx::entry) {
        for line in code.lines().map(str::trim) {
            let is_test = line.starts_with("setp.eq.b64") || line.starts_with("setp.ne.b64");
            let is_null = line.starts_with("mov.b64") && line.ends_with(", 0;");
            assert!(!is_test && !is_null, "`{line}` in {code}");
        }
    }
}
