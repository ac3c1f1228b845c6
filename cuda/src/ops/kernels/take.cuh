// Reads at indices. A thread moves a few words of the result, and a bad index gives zeros.
// With `WRITES` the words move the other way, which is a scatter at one index. A bad one moves nothing.
#include "walk.cuh"

typedef Either<WIDE, u64, u32> Index;

struct Take {
    Indices<Item> indices;
    Walk parts;   // over the result, the source at index 0, and the indices
    Nest words;   // of one part
    u64 count;
    i64 step;     // the bytes that an index counts
};

constexpr int RESULT = 0, SOURCE = 1, INDICES = 2, FIRST_INDEX = 3;

KERNEL run(PARAMETERS(Take, take)) {
    const Index first = Index(blockIdx.x) * (UNROLL * THREADS) + threadIdx.x;
    i64 to[UNROLL], from[UNROLL];
    u64 indices[UNROLL];
    // A thread past the end repeats the last word's loads, so that none waits for a test.
    UNROLLED for (int u = 0; u < UNROLL; ++u) {
        Index part = min(first + u * THREADS, Index(take.count - 1));
        const i64 within = take.words.take(0, part) * sizeof(Value);
        const auto offsets = take.parts.offsets<3>(part);
        to[u] = offsets.at[RESULT] + within;
        from[u] = offsets.at[SOURCE] + within;
        indices[u] = load<Item>(pointers.at[INDICES] + offsets.at[INDICES]);
    }
    const auto in_result = [&](int u) { return pointers.at[RESULT] + to[u]; };
    const auto in_source = [&](int u) { return pointers.at[SOURCE] + (from[u] + i64(indices[u]) * take.step); };
    bool has_seen_bad = false;
    Value values[UNROLL] = {};
    UNROLLED for (int u = 0; u < UNROLL; ++u) {
        if (indices[u] >= take.indices.limit) has_seen_bad = true;
        else values[u] = load<Value>(WRITES ? in_result(u) : in_source(u));
    }
    UNROLLED for (int u = 0; u < UNROLL; ++u) {
        if (first + u * THREADS >= take.count || (WRITES && has_seen_bad)) continue;
        *reinterpret_cast<Value*>(WRITES ? in_source(u) : in_result(u)) = values[u];
    }
    take.indices.report(has_seen_bad, pointers.at[FIRST_INDEX], constants);
}
