//! A long body of large tiles on the CPU, where a debug build keeps each on the stack.

use tenspan::kernel::OutTile;
use tenspan::prelude::*;
use tenspan::{Result, kernel};

macro_rules! ten_times {
    ($($body:tt)*) => {
        $($body)* $($body)* $($body)* $($body)* $($body)*
        $($body)* $($body)* $($body)* $($body)* $($body)*
    };
}

#[test]
fn two_hundred_operations_on_a_large_tile_fit() -> Result<()> {
    #[kernel]
    fn count(x: OutTile<f32, shape![_, _], shape![128, 256]>) {
        let mut tile = x.load(0.0);
        ten_times!(ten_times!(tile = tile * 1.0 + 1.0;););
        x.store(tile);
    }

    let mut x = Tensor::zeros((1, 2))?;
    count::launch(x.view_mut())?;
    assert_eq!(x.as_slice(), [100.0; 2]);
    Ok(())
}
