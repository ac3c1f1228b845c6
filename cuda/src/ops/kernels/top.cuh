// The first few entries of a sort of a long row. A block takes a chunk of the row.
//
// The chunk is dealt into `SLOTS` piles. The `k`th best of the piles' best entries bounds the `k` best of
// all, and few more than `k` entries are within that bound. So a second reading collects them, and a small
// network sorts them. If they are too many, those that were collected give a tighter bound for another reading.
//
// Unless the chunk is the whole row, it leaves its entries for a further launch `OF_ENTRIES`.
#include "order.cuh"

struct Top {
    u64 len, k;
    u64 count;  // the items or entries of a row in this launch
    u64 chunks, chunk;
};

constexpr int ITEMS = 0, VALUES = 1, POSITIONS = 2, EARLIER = 3, LATER = 4, SLOTS = HELD * THREADS;
typedef Ranked<sizeof(Item), ENTRY_BYTES> Entry;

// Visits a thread's entries, each with its pile. Several loads are under way before the first is used.
template <class Read, class Visit> DEVICE void for_each(u32 count, Read entry, Visit visit) {
    u32 at = threadIdx.x;
    ROLLED for (; at + 7 * THREADS < count; at += 8 * THREADS) {
        Entry some[8];
        UNROLLED for (int u = 0; u < 8; ++u) some[u] = entry(at + u * THREADS);
        UNROLLED for (int u = 0; u < 8; ++u) visit(some[u], u % HELD);
    }
    ROLLED for (; at < count; at += SLOTS) {
        UNROLLED for (int j = 0; j < HELD; ++j) if (j == 0 || at + j * THREADS < count) visit(entry(at + j * THREADS), j);
    }
}

KERNEL run(PARAMETERS(Top, top)) {
    const u64 row = blockIdx.x / u32(top.chunks);
    const u32 first = blockIdx.x % u32(top.chunks) * top.chunk, count = min(top.chunk, top.count - first), k = top.k;
    const Item* const items = reinterpret_cast<const Item*>(pointers.at[ITEMS]) + row * top.len;
    const Entry* const earlier = reinterpret_cast<const Entry*>(pointers.at[EARLIER]) + row * top.count;
    const auto entry = [&](u32 at) {
        if constexpr (OF_ENTRIES) return (earlier + first)[at];
        else return Entry::of(sort_key<DESCENDING>((items + first)[at]), first + at);
    };

    // After the network's room come the candidates, the bound and the number of candidates.
    Entry* const candidates = reinterpret_cast<Entry*>(shared) + SLOTS;
    Entry& shared_bound = candidates[SLOTS];
    u32& found = *reinterpret_cast<u32*>(candidates + SLOTS + 1);
    Network<HELD, THREADS, Entry> network;
    Entry* const mine = network.entries;
    UNROLLED for (int j = 0; j < HELD; ++j) mine[j] = Entry::none();
    for_each(count, entry, [&](Entry it, int j) { mine[j] = pick(it < mine[j], it, mine[j]); });
    Entry best = mine[0];
    UNROLLED for (int j = 1; j < HELD; ++j) best = pick(mine[j] < best, mine[j], best);

    ROLLED for (bool is_complete = false;;) {
        network.sort();
        if (is_complete) break;
        UNROLLED for (int j = 0; j < HELD; ++j) if (threadIdx.x * HELD + j == k - 1) shared_bound = mine[j];
        if (threadIdx.x == 0) found = 0;
        __syncthreads();
        const Entry bound = shared_bound;
        if (!(bound < best)) for_each(count, entry, [&](Entry it, int) {
            if (bound < it || (OF_ENTRIES && !(it < Entry::none()))) return;
            const u32 slot = atomicAdd(&found, 1);
            if (slot < SLOTS) candidates[slot] = it;
        });
        __syncthreads();
        UNROLLED for (int j = 0; j < HELD; ++j) {
            const u32 slot = j * THREADS + threadIdx.x;
            mine[j] = slot < found ? candidates[slot] : Entry::none();
        }
        is_complete = found <= SLOTS;
        __syncthreads();
    }

    UNROLLED for (int j = 0; j < HELD; ++j) {
        const u32 rank = threadIdx.x * HELD + j;
        if (rank >= k) return;
        const u64 to = u64(blockIdx.x) * k + rank;
        if (!HAS_VALUES && !HAS_POSITIONS) reinterpret_cast<Entry*>(pointers.at[LATER])[to] = mine[j];
        if (HAS_VALUES) reinterpret_cast<Item*>(pointers.at[VALUES])[to] = items[mine[j].position()];
        if (HAS_POSITIONS) reinterpret_cast<Position*>(pointers.at[POSITIONS])[to] = mine[j].position();
    }
}
