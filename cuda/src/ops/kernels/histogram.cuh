// Counts integers in packed rows, into bins that start at zero. The order of additions cannot show.
//
// With `IN_SHARED` a block counts a chunk of one row in shared memory first. Otherwise it takes a
// chunk of all values, and the lanes that meet in a bin add to it once.
#include "walk.cuh"

struct Histogram {
    Indices<Item> values;
    u64 len, chunks, chunk;
};

constexpr int VALUES = 0, BINS = 1, UNROLL = 8;

KERNEL run(PARAMETERS(Histogram, histogram)) {
    const u64 bins = histogram.values.limit, row = blockIdx.x / u32(histogram.chunks);
    const u64 first = row * histogram.len + blockIdx.x % u32(histogram.chunks) * histogram.chunk;
    const u64 end = min(first + histogram.chunk, IN_SHARED ? (row + 1) * histogram.len : histogram.values.walk.nest.count);
    u64* const counts = reinterpret_cast<u64*>(pointers.at[BINS]);
    u32* const own = reinterpret_cast<u32*>(shared);
    if constexpr (IN_SHARED) {
        for (u32 bin = threadIdx.x; bin < bins; bin += THREADS) own[bin] = 0;
        __syncthreads();
    }
    bool has_seen_bad = false;
    ROLLED for (u64 base = first; base < end; base += UNROLL * THREADS) {
        u64 values[UNROLL];
        const auto place = [&](int u) { return base + u * THREADS + threadIdx.x; };
        UNROLLED for (int u = 0; u < UNROLL; ++u) values[u] = place(u) < end ? u64(load<Item>(pointers.at[VALUES] + place(u) * sizeof(Item))) : ~0ull;
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            const bool counts_it = values[u] < bins;
            has_seen_bad |= !counts_it && place(u) < end;
            if constexpr (IN_SHARED) {
                if (counts_it) atomicAdd(&own[values[u]], 1);
            } else {
                const u64 bin = counts_it ? place(u) / histogram.len * bins + values[u] : ~0ull;
                const u32 equals = __match_any_sync(~0u, bin);
                if (counts_it && (equals & lanes_before()) == 0) atomicAdd(&counts[bin], __popc(equals));
            }
        }
    }
    if constexpr (IN_SHARED) {
        __syncthreads();
        for (u32 bin = threadIdx.x; bin < bins; bin += THREADS) if (own[bin] > 0) atomicAdd(&counts[row * bins + bin], own[bin]);
    }
    histogram.values.report(has_seen_bad, pointers.at[VALUES], constants);
}
