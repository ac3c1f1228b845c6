// Rows that fit in a block, sorted by a network. A team takes a row, with `HELD` entries in each member.
#include "order.cuh"

struct Sort { u64 rows, len, k; };

constexpr int ITEMS = 0, VALUES = 1, POSITIONS = 2;
typedef Ranked<sizeof(Item), ENTRY_BYTES> Entry;

KERNEL run(PARAMETERS(Sort, sort)) {
    const u32 member = threadIdx.x % TEAM;
    const u64 row = thread_number() / TEAM;
    const u32 len = row < sort.rows ? sort.len : 0, k = min(u32(sort.k), len);
    const Item* const items = reinterpret_cast<const Item*>(pointers.at[ITEMS]) + row * sort.len;

    Network<HELD, TEAM, Entry> network;
    Item loaded[HELD] = {};
    UNROLLED for (int j = 0; j < HELD; ++j) if (j * TEAM + member < len) loaded[j] = items[j * TEAM + member];
    UNROLLED for (int j = 0; j < HELD; ++j) {
        const u32 at = j * TEAM + member;
        network.entries[j] = pick(at < len, Entry::of(sort_key<DESCENDING>(loaded[j]), at), Entry::none());
    }
    network.sort();

    // Through shared memory, so that neighbouring threads write neighbouring results.
    u32* const room = reinterpret_cast<u32*>(shared) + (threadIdx.x - member) * (HELD + 1);
    UNROLLED for (int j = 0; j < HELD; ++j) room[member * (HELD + 1) + j] = network.entries[j].position();
    __syncthreads();
    _Pragma("unroll 4") for (u32 at = member; at < k; at += TEAM) {
        const u32 position = room[at + at / HELD];
        if (HAS_VALUES) reinterpret_cast<Item*>(pointers.at[VALUES])[row * sort.k + at] = items[position];
        if (HAS_POSITIONS) reinterpret_cast<Position*>(pointers.at[POSITIONS])[row * sort.k + at] = position;
    }
}
