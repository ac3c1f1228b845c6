// Folds each run of entries with one key into that key's row of the target. An entry is a row of values.
//
// A thread takes a chunk of entries for one vector of columns, so the work is even however long the
// runs are. It finishes the runs inside its chunk. Its first and its last may go on in other chunks,
// so it leaves those as two entries for a further launch, until one chunk holds all. The order of
// additions depends only on the extents and the keys.
#include "walk.cuh"

enum Task {
    Fill,      // writes the fold of nothing to every row
    KeepLast,  // moves the last entry of each run, with a thread for each entry
    OfValues,  // the first launch of a fold
    OfTotals,  // the others
};

struct Segments {
    Walk entries;  // over the values' rows
    Walk rows;     // over the target's
    Walk columns;  // over the vectors of a row of each
    u64 count, chunk;
    u64 first_key;  // keys past the rows that start with this one have no destination
};

constexpr int VALUES = 0, TARGET = 1, KEYS = 2, ORDER = 3, TOTALS = 4, LENGTHS = 5, TO_KEYS = 6, TO_TOTALS = 7, TO_LENGTHS = 8;
constexpr int UNROLL = TASK == OfValues ? 8 : 4;
typedef Either<WIDE, u64, u32> Index;

struct Column {
    const Segments& segments;
    const Pointers& pointers;
    u64 number, width;
    Values<i64, 2> offsets;

    template <class T> DEVICE T* array(int i) const { return reinterpret_cast<T*>(pointers.at[i]); }

    // With `IS_SORTED`, entries are in the order of their keys and the values are not.
    DEVICE const char* value(u64 entry) const {
        const Index row = IS_SORTED ? array<u32>(ORDER)[entry] : entry;
        return pointers.at[VALUES] + (offsets.at[VALUES] + segments.entries.offsets<1>(row).at[0]);
    }

    DEVICE char* destination(u64 key) const {
        const u64 row = key - segments.first_key;
        if (row >= segments.rows.nest.count) return nullptr;
        return pointers.at[TARGET] + (offsets.at[TARGET] + segments.rows.offsets<1>(Index(row)).at[0]);
    }
};

#if FOLDS
typedef Values<Fold::Total, VECTOR> Totals;

struct Run {
    Destination key;
    u64 length = 0;
    Totals totals = repeat<VECTOR>(Fold::widen(Fold::identity()));

    DEVICE void add(const Totals& more, u64 entries) {
        UNROLLED for (int k = 0; k < VECTOR; ++k) totals.at[k] = Fold::merge(totals.at[k], more.at[k]);
        length += entries;
    }

    template <class T> DEVICE void add(const Values<T, VECTOR>& items) {
        UNROLLED for (int k = 0; k < VECTOR; ++k) totals.at[k] = Fold::merge(totals.at[k], Fold::widen(Fold::lift(items.at[k], 0)));
        ++length;
    }

    // With `JOINS`, the target's old values count too.
    DEVICE void finish(const Column& column) {
        char* const to = column.destination(key);
        if (!to) return;
        if constexpr (JOINS) add(load_vector<Input, VECTOR>(to));
        Values<Output, VECTOR> results;
        UNROLLED for (int k = 0; k < VECTOR; ++k) results.at[k] = Fold::finish(totals.at[k], length);
        store(to, results);
    }

    DEVICE void leave(const Column& column, u64 entry) const {
        column.array<Totals>(TO_TOTALS)[entry * column.width + column.number] = totals;
        if (column.number > 0) return;
        column.array<Destination>(TO_KEYS)[entry] = key;
        column.array<u64>(TO_LENGTHS)[entry] = length;
    }
};

DEVICE void fold(const Column& column, u64 chunk) {
    const Segments& segments = column.segments;
    const u64 begin = chunk * segments.chunk, end = min(begin + segments.chunk, segments.count);
    const bool is_alone = segments.count <= segments.chunk;
    bool is_first = !is_alone;
    Run run = {column.array<Destination>(KEYS)[begin]};
    ROLLED for (u64 base = begin; base < end; base += UNROLL) {
        Destination keys[UNROLL];
        Values<Input, VECTOR> items[UNROLL];
        Totals totals[UNROLL];
        u64 lengths[UNROLL];
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            const u64 entry = min(base + u, end - 1);
            keys[u] = column.array<Destination>(KEYS)[entry];
            if (TASK == OfValues) items[u] = load_vector<Input, VECTOR>(column.value(entry));
            if (TASK == OfTotals) totals[u] = column.array<Totals>(TOTALS)[entry * column.width + column.number];
            if (TASK == OfTotals) lengths[u] = column.array<u64>(LENGTHS)[entry];
        }
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            if (keys[u] != run.key) {
                if (is_first) run.leave(column, 2 * chunk);
                else run.finish(column);
                is_first = false;
                run = {keys[u]};
            }
            if (base + u >= end) continue;
            if (TASK == OfValues) run.add(items[u]);
            else run.add(totals[u], lengths[u]);
        }
    }
    if (is_alone) return run.finish(column);
    if (is_first) Run{run.key}.leave(column, 2 * chunk);
    run.leave(column, 2 * chunk + 1);
}
#endif

KERNEL run(PARAMETERS(Segments, segments)) {
    const u64 width = segments.columns.nest.count, chunk = thread_number() / width, number = thread_number() % width;
    if (chunk * segments.chunk >= segments.count) return;
    const Column column = {segments, pointers, number, width, segments.columns.offsets<2>(Index(number))};
#if FOLDS
    if (TASK == Fill) Run{Destination(segments.first_key + chunk)}.finish(column);
    else fold(column, chunk);
#else
    const Destination* const keys = column.array<Destination>(KEYS);
    char* const to = column.destination(keys[chunk]);
    if (!to || (chunk + 1 < segments.count && keys[chunk + 1] == keys[chunk])) return;
    ROLLED for (int word = 0; word < ELEMENT_WORDS; ++word) reinterpret_cast<Input*>(to)[word] = reinterpret_cast<const Input*>(column.value(chunk))[word];
#endif
}
