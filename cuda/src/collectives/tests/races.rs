//! A collective between a writer and a reader on another stream.

use tenspan::reduce::{Max, Sum};

use super::*;
use crate::stream::WAITS_OFF;
use crate::tensor::races::stall;

/// Whether any rank got a wrong sum.
fn goes_wrong(world: &Communicator, waits: bool) -> Result<bool> {
    let (gpu, other) = (world.gpu(), world.gpu().new_stream()?);
    let (ones, mut x, mut y) = (gpu.upload([1u32; 64])?, gpu.zeros((64,))?, gpu.zeros((64,))?);
    world.all_reduce(&mut x, Sum)?;
    gpu.synchronize()?;
    WAITS_OFF.set(!waits);
    (0..5).for_each(|_| stall(&other));
    other.scope(|| x.copy_from(&ones))?;
    world.all_reduce(&mut x, Sum)?;
    other.scope(|| y.copy_from(&x))?;
    WAITS_OFF.set(false);
    gpu.synchronize()?;
    let mut is_wrong = gpu.upload([u8::from(values(&y) != [2; 64])])?;
    world.all_reduce(&mut is_wrong, Max)?;
    Ok(values(&is_wrong) == [1])
}

#[test]
#[ignore = "needs a GPU"]
fn fault_a_collective_goes_right_only_with_the_waits() -> Result<()> {
    on_ranks(2, |world| {
        assert!(!goes_wrong(&world, true)?);
        // Two streams may share a hardware queue, which hides a race.
        assert!((0..20).any(|_| goes_wrong(&world, false).unwrap()));
        Ok(())
    })
}
