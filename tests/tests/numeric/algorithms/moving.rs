use tenspan::prelude::*;
use tenspan::{Margin, Pad, Result};

use super::{assert_fails, rows, shape_and_axis};
use crate::sample::{Sample, any, seeds};

/// The index in a row of `len` that stands at `at`, which may lie outside it.
fn source(mode: Pad<u16>, at: isize, len: isize) -> Option<usize> {
    let period = (2 * len - 2).max(1);
    match mode {
        Pad::Constant(_) => (0..len).contains(&at).then_some(at),
        Pad::Edge => Some(at.clamp(0, len - 1)),
        Pad::Wrap => Some(at.rem_euclid(len)),
        Pad::Reflect => Some(at.rem_euclid(period).min(period - at.rem_euclid(period))),
    }
    .map(|at| at as usize)
}

#[test]
fn margins_of_any_width_follow_their_mode() {
    seeds(200, |random| {
        let shape = (random.usize(1..6), 2, random.usize(1..6));
        let (x, [top, bottom, left, right]) =
            (Sample::new(random, shape, any::<u16>), [(); 4].map(|()| random.usize(..14)));
        let mode = random.choice([Pad::Constant(7), Pad::Edge, Pad::Reflect, Pad::Wrap]).unwrap();
        let padded = (top + shape.0 + bottom, 2, left + shape.2 + right);
        let mut out = Sample::new(random, padded, any::<u16>);
        x.view().pad_into(
            (Margin(Axis::<0>, top, bottom), Margin(Last, left, right)),
            mode,
            out.view_mut(),
        )?;
        for (at, &value) in out.view().iter().enumerate() {
            let row = source(mode, (at / padded.2 / 2) as isize - top as isize, shape.0 as isize);
            let column = source(mode, (at % padded.2) as isize - left as isize, shape.2 as isize);
            assert_eq!(
                value,
                row.zip(column)
                    .map_or(7, |(row, column)| x.view()[[row, at / padded.2 % 2, column]])
            );
        }
        Ok(())
    });
}

#[test]
fn results_have_their_shapes_in_their_types() -> Result<()> {
    dim!(Time);
    let x = Tensor::<u8, _>::zeros(extents![Time(0), 4])?;
    let margins = (Margin(Time, 1, 0), Margin(Last, Const::<1>, Const::<2>));
    let padded: Tensor<u8, shape![Time, 7]> = (&x + 1).pad(margins, Pad::Constant(9))?.into_shape();
    assert_eq!(padded.as_slice(), [9; 7]);
    let _: Tensor<u8, shape![Time, 12]> = x.repeat(Last, Const::<3>)?.into_shape();
    assert_fails(x.pad(margins, Pad::Edge), "pad: the extent on axis 0 of shape [0, 4] is zero");
    let error = padded.pad(Margin(Last, usize::MAX, 1), Pad::Wrap).unwrap_err();
    assert!(matches!(error, tenspan::Error::Overflow { op: "pad", .. }), "{error}");
    Ok(())
}

#[test]
fn rows_roll_and_repeat() {
    seeds(60, |random| {
        let (shape, axis) = shape_and_axis(random);
        let (x, shift, times) =
            (Sample::new(random, shape, any::<[u8; 3]>), random.isize(-99..99), random.usize(..4));
        let (rolled, repeated) = (x.view().roll(axis, shift)?, x.view().repeat(axis, times)?);
        let results = rows(rolled.view(), axis).into_iter().zip(rows(repeated.view(), axis));
        for (mut row, (rolled, repeated)) in rows(x.view(), axis).into_iter().zip(results) {
            assert!(row.iter().flat_map(|&it| vec![it; times]).eq(repeated));
            let len = row.len() as isize;
            row.rotate_right(shift.checked_rem_euclid(len).unwrap_or(0) as usize);
            assert_eq!(row, rolled);
        }
        Ok(())
    });
    let deep =
        Host::arange::<u8, _>(extents![1, 1, 1, 1, 1, 1, 2, 2]).repeat(Axis::<6>, 2).unwrap();
    assert_eq!(deep.as_slice(), [0, 1, 0, 1, 2, 3, 2, 3]);
}
