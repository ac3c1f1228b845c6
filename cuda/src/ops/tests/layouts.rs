//! Copies, expressions and reductions, over layouts of any rank.

use tenspan::prelude::*;
use tenspan::reduce::{All, Any, ArgMax, ArgMin, Max, Mean, Min, Sum};

use super::cases::{cases, over};
use super::operands::{Ids, Indices, Input, Output, Stretched};
use super::shapes::{Kept, Table, any, images, reduced, table};

cases! {
    copies_of_1_byte: over(any)
        .reaching(&["tile.cuh, Shifted", "tile.cuh, Reversed", "tile.cuh, Swizzled"])
        => |x: Input<u8>, out: Output<u8>| out.assign(x);
    copies_of_2_bytes: over(any).reaching(&["tile.cuh, LEVELS 2", "tile.cuh, COLUMNS 2"])
        => |x: Input<u16>, out: Output<u16>| out.assign(x);
    copies_of_4_bytes: over(any).reaching(&["tile.cuh, RAGGED true", "tile.cuh, RAGGED false", "tile.cuh, sm_75"])
        => |x: Input<u32>, out: Output<u32>| out.assign(x);
    copies_of_8_bytes: over(any) => |x: Input<u64>, out: Output<u64>| out.assign(x);
    copies_of_3_bytes: over(any) => |x: Input<[u8; 3]>, out: Output<[u8; 3]>| out.assign(x);
    copies_of_12_bytes: over(any) => |x: Input<[u32; 3]>, out: Output<[u32; 3]>| out.assign(x);
    fills: over(any).reaching(&["direct.cuh, VECTOR 8", "tile.cuh"])
        => |out: Output<i16>| out.fill(-2);

    casts_of_u8_to_f16: over(any) => |x: Input<u8>, out: Output<f16>| out.assign(x.cast());
    casts_of_images: over(images).reaching(&["direct.cuh, Interleaved", "direct.cuh, Reversed"])
        => |x: Input<u8>, out: Output<f16>| out.assign(x.cast());
    casts_of_f64_to_i8: over(any) => |x: Input<f64>, out: Output<i8>| out.assign((x * 1.5).cast());
    casts_of_f32_to_bf16: over(any)
        => |x: Input<f32>, out: Output<bf16>| out.assign((x / 7.0).cast());
    differences_of_u8_and_f32: over(any)
        => |x: Input<u8>, y: Stretched<f32>, out: Output<f32>| out.assign(x.cast::<f32>() - y);
    differences_of_images: over(images).reaching(&["direct.cuh, Same", "tile.cuh, Same"])
        => |x: Input<i16>, y: Stretched<i16>, out: Output<i16>| out.assign(x - y);
    differences_in_place: over(any)
        => |x: Stretched<i16>, out: Output<u8>| out.update(|old| x.cast::<u8>() - old);
}

cases! {
    sums_of_u8: over(any).reaching(&["PLAIN_BYTES 1", "PACKED_FOLD 1", "Finishing"])
        => |x: Input<u8>, out: Output<u64, Kept>| x.reduce_into(Sum, reduced!(), out);
    sums_of_f16: over(any).reaching(&["PEELED 0, ALONG true", "PEELED 0, ALONG false"])
        => |x: Input<f16>, out: Output<f32, Kept>| x.reduce_into(Sum, reduced!(), out);
    sums_of_differences: over(any)
        .reaching(&["reduce.cuh, Shifted", "reduce.cuh, Same", "NESTED true"])
        => |x: Input<f32>, y: Stretched<f32>, out: Output<f32, Kept>| {
            (x - y).reduce_into(Sum, reduced!(), out)
        };
    means_of_f64: over(any).within(1e-15, 0.0)
        => |x: Input<f64>, out: Output<f64, Kept>| x.reduce_into(Mean, reduced!(), out);
    maxima_of_u8: over(any).reaching(&["PLAIN_BYTES 1"])
        => |x: Input<u8>, out: Output<u8, Kept>| x.reduce_into(Max, reduced!(), out);
    minima_of_u8: over(any).reaching(&["PLAIN_BYTES 1"])
        => |x: Input<u8>, out: Output<u8, Kept>| x.reduce_into(Min, reduced!(), out);
    maxima_of_bf16: over(any)
        => |x: Input<bf16>, out: Output<bf16, Kept>| x.reduce_into(Max, reduced!(), out);
    places_of_minima: over(any).reaching(&["tile.cuh, FOLD 1"])
        => |x: Input<i16>, out: Output<i64, Kept>| x.reduce_into(ArgMin, reduced!(), out);
    places_of_maxima: over(any)
        => |x: Input<f64>, out: Output<i64, Kept>| x.reduce_into(ArgMax, reduced!(), out);
    conjunctions: over(any)
        => |x: Input<Mask>, out: Output<Mask, Kept>| x.reduce_into(All, reduced!(), out);
    disjunctions: over(any)
        => |x: Input<Mask>, out: Output<Mask, Kept>| (!x).reduce_into(Any, reduced!(), out);
}

cases! {
    gathers: over(table).reaching(&["take.cuh"])
        => |x: Input<i16, Table>, rows: Indices<i32>, out: Output<i16, Table>| {
            x.gather_into(rows, out)
        };
    maxima_of_runs: over(table).reaching(&["segments.cuh"])
        => |x: Input<f32, Table>, ids: Ids<u16>, out: Output<f32, Table>| x.max_runs_into(ids, out);
}
