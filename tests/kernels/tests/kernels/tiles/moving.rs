//! Loads, stores and transposes.

use tenspan::Result;
use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan_test_kernels::tiles::probes::{
    add_columns, add_shifted, look_up_on_the_stack, transpose,
};

use super::{expect, instances, noise};

instances! { any_layout_and_edge:
    bytes_in_a_row<u8, 1, 4096> tall_bytes<u8, 128, 32> halves_in_rows<f16, 2, 1024> few_halves<f16, 16, 16>
    tall_halves<f16, 64, 64> floats_in_a_row<f32, 1, 2048> tall_floats<f32, 32, 64> narrow_floats<f32, 256, 2>
    doubles_in_rows<f64, 8, 64> tall_doubles<f64, 16, 32>
}
instances!(transposes: bytes<u8, 64, 32> halves<f16, 4, 256> floats<f32, 32, 32> doubles<f64, 16, 8>);
crate::on_both!(blocks_add_their_tiles a_view_may_be_on_the_stack);

fn any_layout_and_edge<T: Number, const R: usize, const C: usize, M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    // The rows are aligned, and a margin around the output must stay as it is.
    let whole = (2 * R + 2, (2 * C + 32).next_multiple_of(16));
    let (from, before) = (noise::<T, _>(whole, 1)?, noise::<T, _>(whole, 2)?);
    let (source, turned) = (on.upload(&from)?, on.upload(from.view().transpose())?);
    for (left, (rows, columns), [down, right], is_turned) in [
        (0, (2 * R, 2 * C), [0, 0], false),
        (16, (R + 1, C + 8), [1, 16], false),
        (16, (R + 1, C + 3), [-1, -8], false),
        (1, (2 * R - 1, 2 * C - 1), [3, -1], false),
        (0, (R, C + 1), [0, 40], true),
        (0, (0, C), [0, 0], false),
    ] {
        let mut out = on.upload(&before)?;
        let part = out.view_mut().slice(Axis::<0>, 1..=rows)?.slice(Last, left..left + columns)?;
        let view = if is_turned {
            turned.view().transpose().into_strided()
        } else {
            source.view().into_strided()
        };
        add_shifted::<T, R, C>::launch(view, [down, right], part.into_strided())?;
        expect(&format!("{rows} x {columns} at {left}"), &out, 0.0, |[y, x]| {
            let (inner_y, inner_x) = (y.wrapping_sub(1), x.wrapping_sub(left));
            let at = [
                inner_y.wrapping_add_signed(down as isize),
                inner_x.wrapping_add_signed(right as isize),
            ];
            let added = from.get(at).map_or(7.0, |value| value.cast());
            let sum = before[[y, x]].cast::<f64>()
                + if inner_y < rows && inner_x < columns { added } else { 0.0 };
            // Bytes wrap.
            (sum as i64).cast::<T>().cast()
        })?;
    }
    Ok(())
}

fn transposes<T: Scalar, const R: usize, const C: usize, M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    for (rows, columns) in [(2 * R, C), (17 * R + 3, 2 * C - 1)] {
        let (from, mut out) = (noise::<T, _>((columns, rows), 1)?, on.zeros((rows, columns))?);
        transpose::<T, R, C>::launch(on.upload(&from)?.view(), out.view_mut())?;
        expect("transpose", &out, 0.0, |[y, x]| from[[x, y]].cast())?;
    }
    Ok(())
}

fn blocks_add_their_tiles<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (x, mut totals, mut count) =
        (noise::<i32, _>((100usize, 45usize), 1)?, on.zeros((45usize,))?, on.zeros(())?);
    add_columns::launch(on.upload(&x)?.view(), totals.view_mut(), count.view_mut())?;
    assert_eq!(count.item()?, 4500);
    expect("totals", &totals, 0.0, |[column]| (0..100).map(|row| f64::from(x[[row, column]])).sum())
}

fn a_view_may_be_on_the_stack<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (table, extra) = ([10.0, 20.0, 30.0], std::array::from_fn(|at| at as f32));
    let (at, mut out) = (noise::<i32, _>((100usize,), 1)?, on.zeros((100usize,))?);
    look_up_on_the_stack::launch(
        on.upload(&table[..])?.view(),
        on.upload(&at)?.view(),
        extra,
        out.view_mut(),
    )?;
    expect("look_up", &out, 0.0, |[i]| {
        (table.get(at[i] as usize).unwrap_or(&-1.0) + extra.get(i).unwrap_or(&0.0)).into()
    })
}
