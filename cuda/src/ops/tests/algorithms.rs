//! Scans, sorts and indexing, along the middle of three axes of any layout.

use fastrand::Rng;
use tenspan::prelude::*;
use tenspan::reduce::{Max, Mean, Min, Prod, Sum, Var};
use tenspan::{Margin, Order, Pad, Scan, Side};

use super::cases::{cases, over};
use super::operands::{AnyBits, Ids, Indices, Input, Output, Stretched};
use super::shapes::{Block, Drawn, Grid, Picked, PickedGrid, Picks, Single, any_scale};

const MIDDLE: Axis<1> = Axis;

/// A [`Block`] of about `count` elements, and the picks that `picks` draws for its length.
fn block(random: &mut Rng, count: usize, picks: fn(&mut Rng, usize) -> usize) -> Drawn {
    let mut len = any_scale(random, 1, count);
    let rest = any_scale(random, 1, count / len);
    let inner = [1, 1, any_scale(random, 1, rest), rest][random.usize(..4)];
    let is_round = random.bool();
    let inner = if is_round { inner.next_power_of_two() } else { inner };
    len = if is_round { len.next_multiple_of(8) } else { len };
    let extents = [random.usize(1..4), rest.div_ceil(inner), len, inner, picks(random, len)];
    extents.into_iter().zip([true, false].into_iter().cycle()).collect()
}

fn rows(random: &mut Rng) -> Drawn {
    block(random, 60_000, |random, len| any_scale(random, 1, len))
}

fn tables(random: &mut Rng) -> Drawn {
    block(random, 12_000, |random, len| any_scale(random, 1, 4 * len))
}

fn one_index(random: &mut Rng) -> Drawn {
    block(random, 12_000, |_, _| 1)
}

/// Only the indexed axis has steps for sure.
fn sparse(random: &mut Rng) -> Drawn {
    let extent = |axis| if axis == 2 { random.usize(1..3) } else { random.usize(..3) };
    (0..5).map(extent).zip([true, false].into_iter().cycle()).collect()
}

cases! {
    running_sums: over(rows).compiling(12)
        .reaching(&[
            "RAGGED true, ONLY_TOTALS true", "ALONG true, TEAM 32, VECTOR 4, ALIGNED true",
            "ALIGNED false, RAGGED true", "ALONG true, TEAM 1",
            "scan.cuh, ALONG false, TEAM 1, VECTOR 4", "ALONG false, !ACROSS 1, CARRIED true",
        ])
        => |x: Input<f32, Block>, out: Output<f32, Block>| x.scan_into(Sum, MIDDLE, Scan::Inclusive, out);
    sums_of_later_bytes: over(rows).reaching(&["RAGGED true", "ALONG false, CARRIED true"])
        => |x: Input<u8, Block>, out: Output<u64, Block>| {
            x.scan_into(Sum, MIDDLE, Scan::ExclusiveBackward, out)
        };
    sums_of_earlier_doubles: over(rows).reaching(&["OF_TOTALS true"])
        => |x: Input<f64, Block>, out: Output<f64, Block>| x.scan_into(Sum, MIDDLE, Scan::Exclusive, out);
    running_products: over(rows).compiling(8).reaching(&["scan.cuh"])
        => |x: Input<i16, Block>, out: Output<i64, Block>| {
            (x | 1).scan_into(Prod, MIDDLE, Scan::Inclusive, out)
        };
    later_minima: over(rows).within(0.0, 0.0).reaching(&["scan.cuh, VECTOR 8"])
        => |x: AnyBits<f16, Block>, out: Output<f16, Block>| {
            x.scan_into(Min, MIDDLE, Scan::InclusiveBackward, out)
        };
}

cases! {
    sorts: over(rows).reaching(&["sort.cuh, TEAM 1", "sort.cuh, TEAM 128", "radix.cuh, THREADS 256", "radix.cuh, THREADS 512"])
        => |x: AnyBits<f32, Block>, out: Output<f32, Block>| x.sort_into(MIDDLE, Order::Ascending, out);
    places_of_ties: over(rows).reaching(&["sort.cuh, ENTRY_BYTES 4", "radix.cuh"])
        => |x: Input<bf16, Block>, out: Output<i64, Block>| x.argsort_into(MIDDLE, Order::Descending, out);
    places_of_wide_integers: over(tables).reaching(&["sort.cuh, TEAM 64", "radix.cuh"])
        => |x: AnyBits<i64, Block>, out: Output<i64, Block>| x.argsort_into(MIDDLE, Order::Ascending, out);
    places_of_byte_floats: over(tables).compiling(3)
        => |x: AnyBits<tenspan::f8e4m3fn, Block>, out: Output<i64, Block>| x.argsort_into(MIDDLE, Order::Descending, out);
    greatest_values: over(rows).reaching(&["OF_ENTRIES true", "top.cuh, THREADS 32", "top.cuh, HELD 8", "sort.cuh", "radix.cuh"])
        => |x: AnyBits<f16, Block>, values: Output<f16, Picked>, places: Output<i64, Picked>| {
            x.top_k_into(MIDDLE, values, places)
        };
    greatest_ties: over(rows).reaching(&["top.cuh"])
        => |x: Stretched<f64, Block>, values: Output<f64, Picked>, places: Output<i64, Picked>| {
            x.top_k_into(MIDDLE, values, places)
        };
    searches: over(tables).compiling(10).reaching(&["search.cuh"])
        => |x: Input<f32, Block>, values: Input<f32, Picked>, out: Output<i64, Picked>| {
            (x.cummax(MIDDLE)).and_then(|x| x.search_sorted_along_into(MIDDLE, values, Side::Right, out))
        };
    histograms: over(tables).reaching(&["IN_SHARED true", "IN_SHARED false"])
        => |x: Indices<i32, Picked>, out: Output<i64, Block>| x.histogram_along_into(MIDDLE, out);
    distinct_values: over(tables).compiling(14).reaching(&["segments.cuh"])
        => |x: Input<i8, Block>, values: Output<i8, Picks>, counts: Output<i64, Picks>, number: Output<i64, Single>| {
            x.unique_into(values, counts, number)
        };
}

cases! {
    takes: over(tables).reaching(&["take.cuh, Word<16>", "take.cuh, UNROLL 4"])
        => |x: Input<i16, Block>, at: Indices<u16, Grid>, out: Output<i16, PickedGrid>| x.take_into(MIDDLE, at, out);
    takes_of_structs: over(tables)
        => |x: Input<[u8; 3], Block>, at: Indices<i64, Picked>, out: Output<[u8; 3], Picked>| {
            x.take_along_into(MIDDLE, at, out)
        };
    last_writes: over(tables).reaching(&["KeepLast, Word<16>"])
        => |out: Output<u32, Block>, at: Indices<i32, Grid>, x: Input<u32, PickedGrid>| out.scatter(MIDDLE, at, x);
    writes_at_one_index: over(one_index).reaching(&["WRITES true, Word<16>", "WRITES true, Word<2>"])
        => |out: Output<i16, Block>, at: Indices<i32, Picks>, x: Stretched<i16, Picked>| out.scatter(MIDDLE, at, x);
    last_writes_of_structs: over(tables).reaching(&["KeepLast"])
        => |out: Output<[u16; 3], Block>, at: Indices<u64, Picked>, x: Input<[u16; 3], Picked>| {
            out.scatter_along(MIDDLE, at, x)
        };
    added_rows: over(tables).reaching(&["OfTotals, VECTOR 4", "OfTotals, VECTOR 1"])
        => |out: Output<f32, Block>, at: Indices<i64, Picks>, x: Input<f32, Picked>| out.scatter_add(MIDDLE, at, x);
    greatest_elements: over(tables).reaching(&["OfTotals"])
        => |out: Output<i8, Block>, at: Indices<i32, Picked>, x: Stretched<i8, Picked>| {
            out.scatter_max_along(MIDDLE, at, x)
        };
    variances_of_segments: over(tables).within(1e-6, 0.0).compiling(14).reaching(&["OfTotals"])
        => |x: Input<f16, Block>, at: Indices<i32, Picks>, out: Output<f32, Picked>| {
            (at.sort(Last, Order::Ascending))
                .and_then(|at| x.reduce_segments_into(Var, MIDDLE, &at, out.slice(MIDDLE, 1..)?))
        };
    means_of_runs: over(tables).within(1e-15, 0.0).reaching(&["OfTotals"])
        => |x: Input<f64, Block>, ids: Ids<i8>, out: Output<f64, Picked>, count: Output<i64, Single>| {
            x.reduce_runs_into(Mean, MIDDLE, ids, out, count)
        };
    chosen_values: over(rows).compiling(10).reaching(&["compress.cuh, HAS_VALUES true"])
        => |x: Input<[u16; 3], Block>, y: Input<i8, Block>, out: Output<[u16; 3], Picks>, count: Output<i64, Single>| {
            x.compress_into(y.greater(20), out, count)
        };
    true_places: over(rows).reaching(&["compress.cuh, COUNTS false"])
        => |x: Input<Mask, Block>, out: Output<i64, Picks>, count: Output<i64, Single>| x.nonzero_into(out, count);
}

cases! {
    empty_operands: over(sparse).compiling(40)
        => |x: Input<i32, Block>, at: Indices<i32, Picks>, ids: Ids<u8>, sums: Output<i64, Block>, sorted: Output<i32, Block>,
            taken: Output<i32, Picked>, count: Output<i64, Single>| {
            (x.scan_into(Sum, MIDDLE, Scan::Exclusive, &mut sums))
                .and(x.sort_into(MIDDLE, Order::Descending, &mut sorted))
                .and(x.take_into(MIDDLE, at, &mut taken))
                .and(sorted.scatter_min(MIDDLE, at, &taken))
                .and(x.reduce_runs_into(Max, MIDDLE, ids, taken, count))
        };
    moved_values: over(sparse).compiling(8)
        => |x: Input<u8, Block>| {
            (x.pad(Margin(MIDDLE, 3, 4), Pad::Reflect))
                .and_then(|x| x.roll(MIDDLE, -2)?.repeat(Last, 2)?.to_host())
                .map(Tensor::into_vec)
        };
    padded_rows: over(tables).compiling(8).reaching(&["BORDER Edge, RANK 2", "BORDER Reflect, RANK 3", "BORDER Wrap"])
        => |x: Input<i16, Block>| {
            let mode = [Pad::Edge, Pad::Reflect, Pad::Wrap][x.len() % 3];
            (x.pad((Margin(MIDDLE, 2, 0), Margin(Last, 1, 3)), mode))
                .and_then(|x| x.to_host())
                .map(Tensor::into_vec)
        };
}
