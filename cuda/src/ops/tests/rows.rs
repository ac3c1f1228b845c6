//! Reductions inside expressions, over layouts of any rank.
//!
//! A tolerance would hide one element that a long row has lost, so each mode has an exact case.

use tenspan::prelude::*;

use super::cases::{cases, over};
use super::operands::{Input, Output, Stretched, Weight};
use super::shapes::{Kept, degenerate, reduced, rows};

/// Each way in which threads share a row.
const MODES: &[&str] = &[
    // In registers: one thread, a block or a cluster to a row.
    "rows.cuh, ALONG true, HOLDS true, STAGED false, VECTOR 1",
    "rows.cuh, ALONG true, HOLDS true, STAGED false, !VECTOR 1, TEAM 256",
    "rows.cuh, ALONG true, HOLDS true, STAGED false, !CLUSTER 1",
    "rows.cuh, HOLDS true, !NESTED 0",
    // Misaligned, with an output that is aligned as the input is, or otherwise.
    "rows.cuh, HOLDS true, !EDGES 0, !EDGES 1, !Shifted",
    "rows.cuh, HOLDS true, EDGES 1, Shifted",
    // Short rows, and those too long for registers, through shared memory.
    "rows.cuh, ALONG true, HOLDS true, STAGED true, TEAM 1",
    "rows.cuh, ALONG true, HOLDS true, STAGED true, !TEAM 1, OUTPUT Staged",
    "rows.cuh, HOLDS false, STAGED true, EDGES 0",
    "rows.cuh, HOLDS false, STAGED true, EDGES 1, !CLUSTER 1",
    "rows.cuh, STAGED true, sm_75",
    // Read again for each round.
    "rows.cuh, ALONG true, HOLDS false, STAGED false",
    "rows.cuh, ALONG false, HOLDS false, STAGED false",
    // Columns.
    "rows.cuh, ALONG false, HOLDS true, !ACROSS 1, !VECTOR 1",
    "rows.cuh, ALONG false, HOLDS true, !ACROSS 1, !CLUSTER 1",
    "rows.cuh, ALONG false, STAGED true",
    // Too few and too long to be fused.
    "reduce.cuh",
];

cases! {
    rows_less_their_sums: over(rows).compiling(16).reaching(MODES)
        => |x: Input<f32>, out: Output<f32>| out.assign(x - x.over(reduced!()).sum());
    two_rounds_in_place: over(rows)
        .reaching(&["rows.cuh, OUTPUT Staged", "rows.cuh, !CLUSTER 1", "rows.cuh, HOLDS false"])
        => |out: Output<i16>| out.update(|x| {
            let centred = x - x.over(reduced!()).max();
            centred + centred.over(reduced!()).sum().cast::<i16>()
        });
    one_value_for_each_row: over(rows)
        .reaching(&["rows.cuh, ALONG false, !VECTOR 1", "rows.cuh, !CLUSTER 1"])
        => |x: Input<u8>, out: Output<u64, Kept>| {
            let above = x - x.over(reduced!()).min();
            above.reduce_into(tenspan::reduce::Sum, reduced!(), out)
        };
    many_inputs: over(rows).reaching(&["rows.cuh, Same", "rows.cuh, Staged, Scattered"])
        => |a: Input<i8>, b: Stretched<i16>, c: Input<i64>, d: Weight<i32>, e: Stretched<u8>,
            out: Output<i64>| {
            let (ab, de) = (a.cast::<i64>() * b.cast::<i64>(), d.cast::<i64>() + e.cast::<i64>());
            out.assign((ab - c) * (ab + de).over(reduced!()).sum() + c.over(reduced!()).max() - de)
        };
    different_axes: over(rows).compiling(16).reaching(&["rows.cuh", "reduce.cuh"])
        => |x: Input<i32>, out: Output<i32>| {
            let centred = x - x.over(axes![0, 2, 4, 6]).max();
            out.assign(x.over(..).min() + centred - centred.over(reduced!()).min())
        };
    degenerate_rows: over(degenerate).within(1e-6, 0.0).reaching(&["rows.cuh"])
        => |x: Input<f32>, out: Output<f32>, spreads: Output<f32, Kept>| {
            (out.assign(x - x.over(reduced!()).sum()))
                .and(x.reduce_into(tenspan::reduce::Var, reduced!(), spreads))
        };
}

cases! {
    // Scaled, so that no element outweighs its row.
    softmaxes: over(rows).within(4e-6, 0.0)
        .reaching(&["rows.cuh, !CLUSTER 1", "rows.cuh, STAGED true", "rows.cuh, ALONG false"])
        => |x: Input<f32>, out: Output<f32>| out.assign((x * 0.031_25).softmax(reduced!()));
    softmaxes_in_place: over(rows).within(1e-3, 6e-8).reaching(&["rows.cuh, VECTOR 8"])
        => |out: Output<f16>| {
            out.update(|x| (x.cast::<f32>() * 0.031_25).softmax(reduced!()).cast())
        };
    layer_norms: over(rows).within(8e-3, 1e-3)
        .reaching(&["rows.cuh, VECTOR 8, Shifted", "rows.cuh, !CLUSTER 1", "rows.cuh, STAGED true"])
        => |x: Input<bf16>, weight: Weight<f32>, bias: Weight<f32>, out: Output<bf16>| {
            let x = x.cast::<f32>();
            let (mean, variance) = (x.over(reduced!()).mean(), x.over(reduced!()).var());
            out.assign(((x - mean) / (variance + 1e-5).sqrt() * weight + bias).cast())
        };
    variances: over(rows).within(1e-6, 0.0).reaching(&["reduce.cuh", "Finishing", "rows.cuh"])
        => |x: Input<f32>, out: Output<f32, Kept>| {
            (x + 1e6).reduce_into(tenspan::reduce::Var, reduced!(), out)
        };
    scaled_by_their_spread: over(rows).within(1e-13, 0.0).reaching(&["rows.cuh, ALONG false"])
        => |x: Input<f64>, out: Output<f64>| out.assign(x * x.over(reduced!()).std());
}
