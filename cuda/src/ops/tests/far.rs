//! Tensors whose elements lie gigabytes apart, which no 32-bit offset reaches.
//!
//! The emulation pays only for the memory that is touched.

use tenspan::backend::Region;
use tenspan::{Element, Extents, Span, Strided};

use super::backend::missed;
use crate::emulation::{self, Model};
use crate::prelude::*;
use crate::storage::Queue;

const SHAPE: (usize, usize) = (3, 30_000);
const PITCH: usize = 5 << 29;

fn check_far_rows() -> tenspan::Result<()> {
    let gpu = emulation::open(Model::HOPPER);
    // SAFETY: the queue is used only here.
    let memory = unsafe { Queue::of(&gpu) }.scratch("test", SHAPE.0 * PITCH)?;
    let (address, handle) = (memory.address().as_ptr(), memory.handle());
    let (extents, strides) =
        (Extents::new(&[SHAPE.0, SHAPE.1]).unwrap(), [PITCH as _, 4, 0, 0, 0, 0, 0, 0]);
    let region = Region { address, dtype: i32::DTYPE, extents, strides, handle };
    // SAFETY: the rows lie apart in the new memory, and are written before they are read.
    let mut far: Span<&mut i32, (usize, usize), Strided, Device> =
        unsafe { Span::from_region(region) };

    let mut near = (Host::arange::<i32, _>(SHAPE) % 1009).eval()?;
    far.assign(&gpu.upload(&near)?)?;
    macro_rules! check {
        ($axis:expr) => {
            assert_eq!(far.view().sum($axis)?.download()?.as_slice(), near.sum($axis)?.as_slice());
            far.update(|x| x - x.over($axis).max())?;
            near.view_mut().update(|x| x - x.over($axis).max())?;
            assert_eq!((far.view() + 0).eval()?.download()?.as_slice(), near.as_slice());
        };
    }
    check!(Last);
    check!(Axis::<0>);
    Ok(())
}

#[test]
#[ignore = "needs g++ and NVRTC"]
fn emulated() {
    emulation::scope(None, || {
        check_far_rows().unwrap();
        let variants = [
            "reduce.cuh, WIDE true",
            "rows.cuh, WIDE true, ALONG true",
            "rows.cuh, WIDE true, ALONG false",
        ];
        assert_eq!(missed(&variants), [""; 0]);
    });
}
