// Binary search in packed rows, with a thread for each value.
#include "order.cuh"

struct Search { u64 len, per_row, count; };

constexpr int SORTED = 0, VALUES = 1, RESULTS = 2;

KERNEL run(PARAMETERS(Search, search)) {
    const u64 at = thread_number();
    if (at >= search.count) return;
    const Item* const sorted = reinterpret_cast<const Item*>(pointers.at[SORTED]) + at / search.per_row * search.len;
    const auto value = sort_key<false>(reinterpret_cast<const Item*>(pointers.at[VALUES])[at]);
    reinterpret_cast<i64*>(pointers.at[RESULTS])[at] = partition_point(search.len, [&](u64 place) {
        return AFTER ? sort_key<false>(sorted[place]) <= value : sort_key<false>(sorted[place]) < value;
    });
}
