// Chooses by a packed mask. A warp takes a tile of it.
//
// With `COUNTS` it counts the tile's true values. A scan of those counts tells each tile where its
// results start, and the second launch writes them: elements of `words` each, or else positions.
#include "walk.cuh"

struct Compress { u64 len, room, words; };

constexpr int MASK = 0, TALLIES = 1, VALUES = 2, RESULTS = 3, HELD = 16, TILE = 32 * HELD;

KERNEL run(PARAMETERS(Compress, compress)) {
    const u64 tile = thread_number() / 32, first = tile * TILE;
    if (first >= compress.len) return;
    const u32 lane = threadIdx.x % 32, count = min(u64(TILE), compress.len - first);
    const char* const mask = pointers.at[MASK] + first;

    if constexpr (COUNTS) {
        u32 chosen = 0;
        if (count == TILE && u64(mask) % HELD == 0) {
            for (const u8 byte : load_vector<u8, HELD>(mask + lane * HELD).at) chosen += byte != 0;
        } else {
            UNROLLED for (int j = 0; j < HELD; ++j) chosen += 32 * j + lane < count && mask[32 * j + lane];
        }
        UNROLLED for (int by = 1; by < 32; by *= 2) chosen += from_partner(chosen, by);
        if (lane == 0) reinterpret_cast<u32*>(pointers.at[TALLIES])[tile] = chosen;
        return;
    }

    const u64 start = tile == 0 ? 0 : reinterpret_cast<const u64*>(pointers.at[TALLIES])[tile - 1];
    if (start >= compress.room) return;
    const u32 room = min(u64(TILE), compress.room - start);
    u8 bytes[HELD];
    UNROLLED for (int j = 0; j < HELD; ++j) bytes[j] = 32 * j + lane < count ? mask[32 * j + lane] : 0;
    u32 slots[HELD], next = 0;
    UNROLLED for (int j = 0; j < HELD; ++j) {
        const u32 chosen = __ballot_sync(~0u, bytes[j]);
        slots[j] = bytes[j] ? next + __popc(chosen & lanes_before()) : room;
        next += __popc(chosen);
    }
    const u64 words = ONE_WORD ? 1 : compress.words;
    ROLLED for (u64 word = 0; word < words; ++word) {
        const Value* const from = reinterpret_cast<const Value*>(pointers.at[VALUES]) + (first + lane) * words + word;
        Value* const to = reinterpret_cast<Value*>(pointers.at[RESULTS]) + start * words + word;
        Value values[HELD];
        UNROLLED for (int j = 0; j < HELD; ++j) if (slots[j] < room) values[j] = HAS_VALUES ? from[32 * j * words] : Value(first + 32 * j + lane);
        UNROLLED for (int j = 0; j < HELD; ++j) if (slots[j] < room) to[slots[j] * words] = values[j];
    }
}
