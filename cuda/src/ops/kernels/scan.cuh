// Scans of packed `[outer, len, inner]` along `len`, with no barrier and no wait between blocks.
//
// A unit of work is a chunk of steps for a group of lanes in one warp: `TEAM` along the scan, for each
// of `ACROSS` columns. With `ALONG` a vector lies along the scan, and otherwise across columns.
//
// Where rows are too few to fill the GPU, a first pass leaves each chunk's total. Those are scanned,
// and the last pass starts each chunk from its result. That reads the input twice, but the order of
// additions is fixed. Running values are totals, so a long sum of `f32` is kept in `f64`.
#include "walk.cuh"

struct Scan {
    u64 units, len, inner;
    u64 groups;  // of columns
    u64 chunks, chunk;
};

constexpr int ITEMS = 0, RESULTS = 1, CARRIES = 2, LANES = ACROSS * TEAM, TOTALS = ALONG ? 1 : VECTOR;
typedef Fold::Total Total;
// With `OF_TOTALS` the items and the results are totals.
typedef Either<OF_TOTALS, Total, Input> Item;
typedef Either<OF_TOTALS, Total, Output> Result;

// The fold is a parameter of these two, so that the compiler leaves the other branch unchecked.
template <class F = Fold, class T> DEVICE Total lifted(T item) {
    if constexpr (OF_TOTALS && sizeof(F)) return item;
    else return F::widen(F::lift(item, 0));
}

template <class F = Fold, class T> DEVICE Result finished(T total) {
    if constexpr (OF_TOTALS && sizeof(F)) return total;
    else return F::finish(total, 1);
}

// Removes the lowest digit of a number. Most radices here are 1.
DEVICE u64 take_digit(u64& number, u64 radix) {
    if (radix == 1) return 0;
    const u64 digit = number % radix;
    number /= radix;
    return digit;
}

KERNEL run(PARAMETERS(Scan, scan)) {
    const Total none = Fold::widen(Fold::identity());
    const u32 member = threadIdx.x / ACROSS % TEAM;
    u64 outer = thread_number() / LANES;
    const bool has_unit = outer < scan.units;
    const u64 column = (take_digit(outer, scan.groups) * ACROSS + threadIdx.x % ACROSS) * TOTALS;
    const u64 chunk = take_digit(outer, scan.chunks), steps = ALONG ? (scan.len + VECTOR - 1) / VECTOR : scan.len;
    const u64 first = chunk * scan.chunk, end = has_unit && column < scan.inner ? min(first + scan.chunk, steps) : 0;
    const u64 start = outer * scan.len * scan.inner + column, pitch = ALONG ? VECTOR : scan.inner;
    Total* const carries = reinterpret_cast<Total*>(pointers.at[CARRIES]) + (outer * scan.chunks + chunk) * scan.inner + column;

    Values<Total, TOTALS> carry = repeat<TOTALS>(none);
    if (CARRIED && end > 0) UNROLLED for (int k = 0; k < TOTALS; ++k) carry.at[k] = carries[k];

    ROLLED for (u64 base = first; base < first + scan.chunk; base += UNROLL * TEAM) {
        Values<Item, VECTOR> items[UNROLL];
        // Of each vector, the first element and the number that exist.
        u64 places[UNROLL];
        u32 counts[UNROLL];
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            const u64 turn = base + u * TEAM + member, step = BACKWARD ? steps - 1 - turn : turn;
            places[u] = start + step * pitch;
            counts[u] = turn >= end ? 0 : RAGGED && step + 1 == steps ? scan.len % VECTOR : VECTOR;
            const char* const from = pointers.at[ITEMS] + places[u] * sizeof(Item);
            items[u] = {};
            if constexpr (ALIGNED) {
                // All of an aligned vector may be read, even if it is ragged.
                if (counts[u] > 0) items[u] = load_vector<Item, VECTOR>(from);
            } else {
                UNROLLED for (int k = 0; k < VECTOR; ++k) if (k < counts[u]) items[u].at[k] = load<Item>(from + k * sizeof(Item));
            }
        }
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            // In the order of the scan, and along it each with those before it in the vector.
            Values<Total, VECTOR> own;
            const auto place = [](int k) { return ALONG && BACKWARD ? VECTOR - 1 - k : k; };
            UNROLLED for (int k = 0; k < VECTOR; ++k) {
                own.at[k] = (RAGGED ? place(k) : 0) < counts[u] ? lifted(items[u].at[place(k)]) : none;
                if (ALONG && k > 0) own.at[k] = Fold::merge(own.at[k - (k > 0)], own.at[k]);
            }
            Values<Total, TOTALS> before;
            UNROLLED for (int k = 0; k < TOTALS; ++k) {
                Total through = own.at[ALONG ? VECTOR - 1 : k];
                before.at[k] = carry.at[k];
                if constexpr (TEAM > 1 && !ONLY_TOTALS) {
                    UNROLLED for (int by = 1; by < TEAM; by *= 2) {
                        const Total earlier = from_below(through, by * ACROSS);
                        if (member >= by) through = Fold::merge(earlier, through);
                    }
                    const Total earlier = from_below(through, ACROSS);
                    if (member > 0) before.at[k] = Fold::merge(carry.at[k], earlier);
                    through = from_lane(through, threadIdx.x % 32 + (TEAM - 1 - member) * ACROSS);
                }
                carry.at[k] = Fold::merge(carry.at[k], through);
            }
            if constexpr (!ONLY_TOTALS) {
                Values<Result, VECTOR> results;
                UNROLLED for (int k = 0; k < VECTOR; ++k) {
                    const int last = !EXCLUSIVE ? k : ALONG ? k - 1 : -1;
                    const Total earlier = before.at[k % TOTALS];
                    results.at[place(k)] = finished(last < 0 ? earlier : Fold::merge(earlier, own.at[last < 0 ? 0 : last]));
                }
                Result* const to = reinterpret_cast<Result*>(pointers.at[RESULTS]) + places[u];
                const bool is_whole = ALIGNED && counts[u] == VECTOR;
                if constexpr (ALIGNED) if (is_whole) store(reinterpret_cast<char*>(to), results);
                if ((RAGGED || !ALIGNED) && !is_whole) UNROLLED for (int k = 0; k < VECTOR; ++k) if (k < counts[u]) to[k] = results.at[k];
            }
        }
    }

    if constexpr (ONLY_TOTALS) UNROLLED for (int k = 0; k < TOTALS; ++k) {
        UNROLLED for (int by = 1; by < TEAM; by *= 2) carry.at[k] = Fold::merge(carry.at[k], from_partner(carry.at[k], by * ACROSS));
        if (member == 0 && end > 0) carries[k] = carry.at[k];
    }
}
