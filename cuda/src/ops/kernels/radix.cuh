// One byte of a radix sort of long rows, lowest byte first. A block takes a tile of a row.
//
// With `COUNTS` it counts each digit in its tile. A scan of those counts, by digit and then by tile,
// tells each tile where its digits go. The second launch ranks the tile's items among their equals,
// puts them in order in shared memory, and writes each digit's as one stretch.
#include "order.cuh"

struct Radix { u64 len, k, tiles, shift; };

constexpr int ITEMS = 0, PLACES = 1, TO_ITEMS = 2, POSITIONS = 3, TO_POSITIONS = 4;
constexpr u32 DIGITS = 256, WARPS = THREADS / 32, TILE = THREADS * HELD;

// The lanes that have the same digit. The instruction for this is slow when many differ.
DEVICE u32 lanes_with(u32 digit) {
    u32 lanes = ~0u;
    UNROLLED for (u32 bit = 1; bit < DIGITS; bit *= 2) {
        const bool is_set = digit & bit;
        lanes &= __ballot_sync(~0u, is_set) ^ (is_set ? 0 : ~0u);
    }
    return lanes;
}

KERNEL run(PARAMETERS(Radix, radix)) {
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, tile = blockIdx.x % u32(radix.tiles);
    const u64 row = blockIdx.x / u32(radix.tiles), start = row * radix.len + u64(tile) * TILE;
    const u32 count = min(u64(TILE), radix.len - u64(tile) * TILE), own = warp * 32 * HELD + lane;
    const auto digit_of = [&](Item item) { return u32(sort_key<DESCENDING>(item) >> u32(radix.shift)) % DIGITS; };
    u32* const place = reinterpret_cast<u32*>(pointers.at[PLACES]) + (row * DIGITS + threadIdx.x % DIGITS) * radix.tiles + tile;
    // For each warp and digit, then for each digit, then for each warp.
    u32* const counters = reinterpret_cast<u32*>(shared);
    u32 *const shifts = counters + WARPS * DIGITS, *const sums = shifts + DIGITS;

    // The last tile is filled with items that come last.
    Item items[HELD];
    const Item* const from = reinterpret_cast<const Item*>(pointers.at[ITEMS]) + start + own;
    if (count == TILE) {
        UNROLLED for (int j = 0; j < HELD; ++j) items[j] = from[32 * j];
    } else {
        UNROLLED for (int j = 0; j < HELD; ++j) items[j] = own + 32 * j < count ? from[32 * j] : Item{};
    }
    const u32 existing = count > own ? (count - own + 31) / 32 : 0;

    if constexpr (COUNTS) {
        if (threadIdx.x < DIGITS) counters[threadIdx.x] = 0;
        __syncthreads();
        UNROLLED for (int j = 0; j < HELD; ++j) if (j < existing) atomicAdd(&counters[digit_of(items[j])], 1);
        __syncthreads();
        if (threadIdx.x < DIGITS) *place = counters[threadIdx.x];
        return;
    }

    const u32 destination = threadIdx.x < DIGITS ? *place : 0;
    u32* const mine = counters + warp * DIGITS;
    UNROLLED for (u32 digit = 0; digit < DIGITS; digit += 32) mine[digit + lane] = 0;
    __syncwarp();
    // An item's digit, and above that its rank among the warp's items with that digit.
    u32 slots[HELD];
    UNROLLED for (int j = 0; j < HELD; ++j) {
        const u32 digit = j < existing ? digit_of(items[j]) : DIGITS - 1, equals = lanes_with(digit);
        const u32 before = __popc(equals & lanes_before()), last = 31 - __clz(equals);
        u32 earlier = 0;
        if (lane == last) earlier = atomicAdd(&mine[digit], before + 1);
        slots[j] = (__shfl_sync(~0u, earlier, last) + before) * DIGITS + digit;
    }
    __syncthreads();

    u32 total = 0, through = 0;
    if (threadIdx.x < DIGITS) {
        UNROLLED for (u32 other = 0; other < WARPS; ++other) total += counters[other * DIGITS + threadIdx.x];
        through = total;
        UNROLLED for (u32 by = 1; by < 32; by *= 2) {
            const u32 below = __shfl_up_sync(~0u, through, by);
            if (lane >= by) through += below;
        }
        if (lane == 31) sums[warp] = through;
    }
    __syncthreads();
    if (threadIdx.x < DIGITS) {
        u32 next = through - total;
        UNROLLED for (u32 other = 0; other < DIGITS / 32; ++other) next += other < warp ? sums[other] : 0;
        shifts[threadIdx.x] = destination - next;
        UNROLLED for (u32 other = 0; other < WARPS; ++other) {
            u32& counter = counters[other * DIGITS + threadIdx.x];
            const u32 counted = counter;
            counter = next;
            next += counted;
        }
    }
    __syncthreads();

    Item* const ordered = reinterpret_cast<Item*>(sums + DIGITS / 32);
    UNROLLED for (int j = 0; j < HELD; ++j) {
        slots[j] = mine[slots[j] % DIGITS] + slots[j] / DIGITS;
        ordered[slots[j]] = items[j];
    }
    // The first pass makes up the positions.
    u32 positions[HELD], places[HELD];
    if constexpr (HAS_POSITIONS) UNROLLED for (int j = 0; j < HELD; ++j) {
        const u32* const earlier = reinterpret_cast<const u32*>(pointers.at[POSITIONS]) + start + own;
        positions[j] = radix.shift > 0 && j < existing ? earlier[32 * j] : tile * TILE + own + 32 * j;
    }
    __syncthreads();
    Item* const to_items = reinterpret_cast<Item*>(pointers.at[TO_ITEMS]) + row * radix.k;
    UNROLLED for (int j = 0; j < HELD; ++j) {
        const u32 at = j * THREADS + threadIdx.x;
        const Item item = ordered[at];
        places[j] = at < count ? shifts[digit_of(item)] + at : ~0u;
        if (HAS_VALUES && places[j] < u32(radix.k)) to_items[places[j]] = item;
    }
    if constexpr (HAS_POSITIONS) {
        u32* const room = reinterpret_cast<u32*>(ordered);
        Position* const to = reinterpret_cast<Position*>(pointers.at[TO_POSITIONS]) + row * radix.k;
        __syncthreads();
        UNROLLED for (int j = 0; j < HELD; ++j) room[slots[j]] = positions[j];
        __syncthreads();
        UNROLLED for (int j = 0; j < HELD; ++j) if (places[j] < u32(radix.k)) to[places[j]] = room[j * THREADS + threadIdx.x];
    }
}
