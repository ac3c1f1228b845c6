// Gives each entry of `segments.cuh` the number of its destination, and checks indices on the way.
#include "order.cuh"

enum Task {
    Check,    // writes nothing
    Scatter,  // from an index, and the entry's place on the other axes
    Offsets,  // the number of offsets that are not past the entry
    Starts,   // 1 where an id differs from the one before, for a scan to sum up
};

struct Keys {
    Indices<Item, TASK == Offsets> indices;  // the second strides count destinations
    u64 count;
    u64 step;  // the destinations that an index counts
    u64 none;  // the number for a bad index
};

constexpr int INDICES = 0, KEYS = 1;

template <class Keys> DEVICE void number(const Keys& keys, const Pointers& pointers, const Constants& constants) {
    const u64 at = thread_number();
    const char* const first = pointers.at[INDICES];
    const auto& indices = keys.indices;
    Destination* const key = reinterpret_cast<Destination*>(pointers.at[KEYS]) + at;
    if constexpr (TASK == Starts) {
        const auto id = [&](u64 at) { return sort_key<false>(load<Item>(first + indices.walk.template offsets<1>(at).at[0])); };
        if (at < keys.count) *key = at == 0 || id(at) != id(at - 1);
    } else {
        const bool is_bad = indices.is_bad(first, at);
        if (TASK == Scatter && at < keys.count) {
            *key = is_bad ? keys.none : indices.walk.template offsets<2>(at).at[1] + indices.at(first, at) * keys.step;
        }
        // Even among bad offsets the numbers never fall, so no destination has two runs.
        if (TASK == Offsets && at < keys.count) {
            *key = partition_point(indices.walk.nest.count, [&](u64 place) { return indices.at(first, place) <= at; });
        }
        indices.report(is_bad, first, constants);
    }
}

KERNEL run(PARAMETERS(Keys, keys)) { number(keys, pointers, constants); }
