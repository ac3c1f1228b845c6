//! What the emulation catches: each test plants a fault in a header, and expects a case to fail by it.

use std::panic::catch_unwind;

use super::algorithms::*;
use super::backend::Backend;
use super::layouts::*;
use super::rows::*;
use crate::emulation::{Edit, scope};
use crate::ops::plan::HEADERS;

fn assert_caught(fault: Edit, test: fn(Backend), sign: &str) {
    let panic = catch_unwind(|| scope(Some(fault), || test(Backend::Emulation)));
    let report = panic.expect_err("no case has noticed the fault").downcast::<String>().unwrap();
    assert!(report.contains(sign), "the case has failed, but not with `{sign}`");
}

/// Each entry is `name: header, text => faulty text, the test that runs it, part of the report;`.
macro_rules! faults {
    ($($name:ident: $header:literal, $old:literal => $new:literal, $test:ident, $sign:literal;)*) => {
        const FAULTS: &[Edit] = &[$(Edit { header: $header, old: $old, new: $new }),*];

        mod emulated {
            use super::*;
            $(
                #[test]
                #[ignore = "needs g++ and NVRTC"]
                fn $name() {
                    assert_caught(Edit { header: $header, old: $old, new: $new }, $test::run, $sign);
                }
            )*
        }
    };
}

faults! {
    direct_mixes_up_channels: "direct.cuh", "k * CHANNELS + channel" => "channel * N + k",
        casts_of_images, "wrong result";
    direct_loads_a_misaligned_vector: "direct.cuh", "first - (N - 1) * SIZE" => "first - N * SIZE",
        casts_of_images, "misaligned address";
    direct_writes_one_element_too_many: "direct.cuh", "first < loops.tail" => "first <= loops.tail",
        fills, "use-after-poison";

    stage_reads_past_an_input: "stage.cuh", "chunk < staging.end" => "chunk <= staging.end + 15",
        copies_of_4_bytes, "use-after-poison";
    stage_does_not_wait_for_its_copies: "stage.cuh", "wait_for_copies();" => "",
        copies_of_4_bytes, "wrong result";
    tile_takes_the_wrong_column: "tile.cuh", "starts[i] += digit *" => "starts[i] += digit / 2 *",
        copies_of_4_bytes, "wrong result";

    reduce_reads_past_an_input: "reduce.cuh", "(straddles ? BYTES : 0)" => "BYTES",
        sums_of_differences, "use-after-poison";
    reduce_overruns_shared_memory: "reduce.cuh", "index + index / 16" => "index + index / 8",
        sums_of_f16, "use-after-poison";
    reduce_skips_a_line: "reduce.cuh", "step < Index(" => "step + 1 < Index(",
        sums_of_f16, "wrong result";
    reduce_lacks_a_barrier: "reduce.cuh", "__syncthreads();\n        const u32 folded"
        => "const u32 folded",
        sums_of_f16, "wrong result";
    reduce_has_a_divergent_barrier: "reduce.cuh", "__syncthreads();\n\n    const u32 outputs"
        => "if (member > 0) __syncthreads();\n\n    const u32 outputs",
        sums_of_f16, "divergent barrier";

    rows_takes_a_vector_too_few: "rows.cuh", "h * TEAM < length" => "h * TEAM + 1 < length",
        rows_less_their_sums, "wrong result";
    rows_lacks_a_barrier: "rows.cuh", "if (WARPS > 1 || (is_first" => "if ((is_first",
        rows_less_their_sums, "wrong result";
    rows_writes_to_the_wrong_block: "rows.cuh", "k), me.member)" => "k), me.member / 2)",
        two_rounds_in_place, "wrong result";

    scan_forgets_a_lane: "scan.cuh", "member >= by" => "member > by", running_sums, "wrong result";
    sort_reads_past_a_row: "sort.cuh", "member < len) loaded" => "member < len + 9) loaded",
        sorts, "use-after-poison";
    top_takes_too_tight_a_bound: "top.cuh", "j == k - 1" => "j == k / 2",
        greatest_ties, "SEGV";
    radix_lacks_a_barrier: "radix.cuh", "__syncthreads();\n    Item* const to_items" => "Item* const to_items",
        sorts, "wrong result";
    pad_repeats_the_edge: "pad.cuh", "at < 0 ? -at" => "at < 0 ? -at - 1", padded_rows, "wrong result";
    search_stays_in_the_first_row: "search.cuh", "at / search.per_row" => "0", searches, "wrong result";
    histogram_counts_one_of_many_lanes: "histogram.cuh", "__popc(equals)" => "1",
        histograms, "wrong result";
    compress_overruns_its_room: "compress.cuh", "compress.room - start" => "compress.room - start + 16",
        true_places, "use-after-poison";
    take_repeats_a_word: "take.cuh", "offsets.at[SOURCE] + within" => "offsets.at[SOURCE]",
        takes, "wrong result";
    keys_miss_a_start: "keys.cuh", "id(at) != id(at - 1)" => "id(at) > id(at - 1)", means_of_runs, "wrong result";
    segments_lose_a_chunk_s_first_run: "segments.cuh", "if (is_first) run.leave" => "if (is_first) Run{run.key}.leave",
        added_rows, "wrong result";
}

#[test]
fn each_template_has_a_fault_that_still_fits_it() {
    for &(name, text) in HEADERS {
        let faults = FAULTS.iter().filter(|fault| fault.header == name);
        let planted: Vec<_> = faults.map(|fault| fault.apply(text)).collect();
        assert!(!planted.is_empty() || !text.contains("\nKERNEL "), "plant a fault in {name}");
    }
}
