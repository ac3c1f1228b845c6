//! Counts that do not fit in 32 bits.

#![cfg(target_pointer_width = "64")]

use tenspan::prelude::*;

#[test]
#[ignore = "needs 8 GiB of memory and an optimised build"]
fn more_than_2_to_the_32_elements_are_all_cast_and_reduced() -> tenspan::Result<()> {
    const COUNT: usize = (1 << 32) + 5;
    let mut x = Tensor::full((COUNT,), 255u8)?;
    x[COUNT - 2] = 9;
    let y = x.cast::<i8>().eval()?;
    assert_eq!(y.as_slice().iter().filter(|&&value| value == -1).count(), COUNT - 1);
    assert_eq!(y.sum(..)?.item()?, 10 - COUNT as i64);
    assert_eq!(y.argmax(..)?.item()?, COUNT as i64 - 2);
    Ok(())
}
