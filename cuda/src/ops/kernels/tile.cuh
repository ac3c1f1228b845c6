// Elementwise work, and short reductions, through shared memory.
//
// It serves operands that disagree on their inner axis or on alignment: transposes of any rank,
// interleaved channels, batches of small matrices, crops, flips and steps. With `FOLD` it also
// reduces along one short axis, which a tile holds whole, and with `PACKED_FOLD` reads that axis a
// word at a time.
//
// A block takes one box of the index space, shaped so that every operand crosses it in long
// stretches. It stages the inputs, then writes the output as `runs`: stretches of output memory that
// may span several axes. The box's other axes, the `columns`, tell the runs apart.
//
// It is fast because global memory sees only aligned vectors, however odd the extents. Where a run
// goes on in the next tile, the two meet at an aligned address and not at an index, for which the
// box overlaps its neighbour a little (`RAGGED`). All disorder stays in shared memory, whose padding
// and swizzle the planner picks by counting bank conflicts.
#include "stage.cuh"

// A tile's extent, which is `last` if the tile is the last along the grid axis of `bit`.
struct Extent {
    u32 full, last, bit;
    DEVICE u32 of(u32 lasts) const { return lasts & bit ? last : full; }
};

struct Target {
    i32 step;
    i32 grid[MAX_RANK], columns[TILE_AXES];
};

// Axes are listed innermost first.
struct Tile {
    Target target;
    u32 grid_rank;
    Divisor grid[MAX_RANK];

    Extent run;     // in elements, overlap included
    u32 advance;    // elements from a run's start to the next tile's
    u32 seam_bit;   // the grid axis along which tiles share runs, if any
    u32 seam_mask;  // tiles meet where the address has none of these bits
    u32 slack[2];   // the most vectors that misalignment adds to a run, and to one that opens
    // Every `periods[l]` elements a run moves on along its axis `l + 1`.
    Divisor periods[TILE_AXES - 1];
    u32 patterns[TILE_AXES - 1];  // a bit at each multiple of the period

    Divisor lanes;  // neighbouring threads that stay in one run
    u32 column_count;
    Divisor columns[TILE_AXES];
    Extent column_extents[TILE_AXES];

    u32 fold;
    i32 first_position, position_step;
};

// All strides but `grid` are those of shared memory.
struct Source {
    Staging staging;
    i32 grid[MAX_RANK];
    u32 origin;  // a tile's first element, from its lowest byte
    i32 step, fold;
    i32 jumps[TILE_AXES - 1];  // what the end of each period adds to `step`
    i32 columns[TILE_AXES];
};

// C++ has no empty array, and a fill has no input.
constexpr int SOURCES = INPUT_COUNT ? INPUT_COUNT : 1;
struct Sources { Source at[SOURCES]; };

// A vector's place in its run.
struct Cursor {
    u32 position;
    u32 laps[LEVELS + 1];   // whole periods before it
    u32 wraps[LEVELS + 1];  // a bit for each of its elements, but the first, that starts a period
    u32 first_wrap;

    DEVICE Cursor(const Tile& tile, u32 at) : position(at), first_wrap(VECTOR) {
        UNROLLED for (int level = 0; level < LEVELS; ++level) {
            laps[level] = at;
            const u32 ahead = min(tile.periods[level].value - tile.periods[level].take(laps[level]), u32(VECTOR));
            wraps[level] = tile.patterns[level] << ahead;
            if (level == 0) first_wrap = ahead;
        }
    }

    // Where each element is, in a run that starts at `start`.
    DEVICE Values<u32, VECTOR> offsets(const Source& source, u32 start) const {
        u32 offset = start + position * source.step;
        UNROLLED for (int level = 0; level < LEVELS; ++level) offset += laps[level] * source.jumps[level];
        Values<u32, VECTOR> all;
        UNROLLED for (int k = 0; k < VECTOR; ++k) {
            UNROLLED for (int level = 0; level < LEVELS; ++level) {
                if (k > 0 && wraps[level] & 1u << k) offset += source.jumps[level];
            }
            all.at[k] = offset;
            offset += source.step;
        }
        return all;
    }

    // What the jumps add to the last element, if the vector wraps at most once.
    DEVICE i32 jump(const Source& source) const {
        i32 sum = 0;
        UNROLLED for (int level = 0; level < LEVELS; ++level) {
            if (wraps[level] & ((1u << VECTOR) - 1)) sum += source.jumps[level];
        }
        return sum;
    }
};

// A vector of adjacent elements, at any alignment.
template <class T, Access ACCESS> DEVICE auto read_adjacent(u32 first) {
    constexpr int SIZE = sizeof(T), BYTES = VECTOR * SIZE;
    const u32 low = ACCESS == Reversed ? first - (BYTES - SIZE) : first;
    const char* aligned = shared + (low & -BYTES);
    const auto chunk = Chunk<BYTES>::load(aligned).joined(Chunk<BYTES>::load(aligned + BYTES), low & -SIZE);
    if constexpr (ACCESS == Reversed) return chunk.template reversed<SIZE>();
    else return chunk;
}

template <class T, Access ACCESS>
DEVICE Values<T, VECTOR> read(const Source& source, const Cursor& cursor, u32 start) {
    const auto offsets = cursor.offsets(source, start);
    if constexpr (ACCESS == Same) {
        return repeat<VECTOR>(load<T>(shared + offsets.at[0]));
    } else if constexpr (ACCESS == Shifted || ACCESS == Reversed) {
        auto chunk = read_adjacent<T, ACCESS>(offsets.at[0]);
        if (const i32 jump = cursor.jump(source)) {
            const auto next = read_adjacent<T, ACCESS>(offsets.at[0] + jump);
            UNROLLED for (int w = 0; w < chunk.WORDS; ++w) {
                const i32 kept_bits = i32(cursor.first_wrap * sizeof(T) * 8) - 32 * w;
                const u32 taken = __funnelshift_lc(0, ~0u, max(kept_bits, 0));
                chunk.words[w] = (chunk.words[w] & ~taken) | (next.words[w] & taken);
            }
        }
        return chunk.template unpack<T, FOLD>();
    } else {
        Values<T, VECTOR> values;
        UNROLLED for (int k = 0; k < VECTOR; ++k) values.at[k] = load<T>(locate<ACCESS>(source.staging, offsets.at[k]));
        return values;
    }
}

DEVICE Values<Value, VECTOR> evaluate(
    const Sources& sources, const Constants& constants, const Cursor& cursor, const u32* starts, i32 fold
) {
#define READ(I, T, ACCESS) \
    const auto x##I = read<T, ACCESS>(sources.at[I], cursor, starts[I] + fold * sources.at[I].fold);
    INPUTS(READ)
    Values<Value, VECTOR> values;
    UNROLLED for (int k = 0; k < VECTOR; ++k) values.at[k] = COMPUTE(k);
    return values;
}

#if PACKED_FOLD
// Folds a packed row of the only input, from the aligned words that cover it.
template <class T, Access ACCESS>
DEVICE Output fold_row(const Tile& tile, const Staging& staging, const Constants& constants, u32 first) {
    constexpr int SIZE = sizeof(T), N = 4 / SIZE;
    const auto add = [&](Fold::Part part, i32 step, bool masked) {
        const auto x0 = Chunk<4>::load(locate<ACCESS>(staging, first + step * SIZE)).template unpack<T, true>();
        UNROLLED for (int k = 0; k < N; ++k) {
            const auto next = Fold::lift(COMPUTE(k), tile.first_position + (step + k) * tile.position_step);
            if (!masked || u32(step + k) < tile.fold) part = Fold::combine(part, next);
        }
        return part;
    };
    const i32 head = -i32(first % 4 / SIZE), tail = head + (tile.fold - head - 1) / N * N;
    auto total = Fold::widen(add(add(Fold::identity(), head, true), tail, true));
    ROLLED for (i32 batch = head + N; batch < tail; batch += N * Fold::BATCH) {
        auto part = Fold::identity();
        const i32 end = min(batch + N * Fold::BATCH, tail);
        _Pragma("unroll 4") for (i32 step = batch; step < end; step += N) part = add(part, step, false);
        total = Fold::merge(total, Fold::widen(part));
    }
    return Fold::finish(total, tile.fold);
}
#endif

DEVICE Values<Output, VECTOR> produce(
    const Tile& tile, const Sources& sources, const Constants& constants, const Cursor& cursor, const u32* starts
) {
#if PACKED_FOLD
    const auto firsts = cursor.offsets(sources.at[0], starts[0]);
    Values<Output, VECTOR> results;
#define ROW(I, T, ACCESS) results.at[k] = fold_row<T, ACCESS>(tile, sources.at[I].staging, constants, firsts.at[k]);
    UNROLLED for (int k = 0; k < VECTOR; ++k) { INPUTS(ROW) }
    return results;
#elif FOLD
    auto totals = repeat<VECTOR>(Fold::widen(Fold::identity()));
    ROLLED for (u32 batch = 0; batch < tile.fold; batch += Fold::BATCH) {
        auto parts = repeat<VECTOR>(Fold::identity());
        const i32 end = min(batch + Fold::BATCH, tile.fold);
        _Pragma("unroll 4") for (i32 step = batch; step < end; ++step) {
            const auto values = evaluate(sources, constants, cursor, starts, step);
            const i32 position = tile.first_position + step * tile.position_step;
            UNROLLED for (int k = 0; k < VECTOR; ++k) {
                parts.at[k] = Fold::combine(parts.at[k], Fold::lift(values.at[k], position));
            }
        }
        UNROLLED for (int k = 0; k < VECTOR; ++k) totals.at[k] = Fold::merge(totals.at[k], Fold::widen(parts.at[k]));
    }
    Values<Output, VECTOR> results;
    UNROLLED for (int k = 0; k < VECTOR; ++k) results.at[k] = Fold::finish(totals.at[k], tile.fold);
    return results;
#else
    return evaluate(sources, constants, cursor, starts, 0);
#endif
}

// Stores the first `bytes` of a chunk, in pieces that grow so as to end on a vector boundary.
template <int PIECE, int BYTES> DEVICE void store_head(char* to, Chunk<BYTES> chunk, u32 bytes) {
    if constexpr (PIECE < BYTES) {
        if (bytes & PIECE) {
            chunk.template store<PIECE>(to);
            chunk = chunk.joined({}, PIECE);
        }
        store_head<2 * PIECE>(to + (bytes & PIECE), chunk, bytes);
    }
}

// Stores the first `bytes` of a chunk, in pieces that shrink from a vector boundary on.
template <int SIZE, int PIECE, int BYTES> DEVICE void store_tail(char* to, Chunk<BYTES> chunk, u32 bytes) {
    if constexpr (PIECE >= SIZE) {
        if (bytes & PIECE) {
            chunk.template store<PIECE>(to);
            chunk = chunk.joined({}, PIECE);
        }
        store_tail<SIZE, PIECE / 2>(to + (bytes & PIECE), chunk, bytes);
    }
}

// Stores those of `values` that lie in the vector at `to`, which is `early` elements before them.
template <class T, int N> DEVICE void store_overlap(char* to, const Values<T, N>& values, i32 early) {
    constexpr int SIZE = sizeof(T);
    if (N == 1 || early == 0) return store(to, values);
    if constexpr (N > 1) {
        const auto chunk = pack(values);
        if (early > 0) return store_head<SIZE>(to + early * SIZE, chunk, (N - early) * SIZE);
        const u32 skip = -early * SIZE;
        store_tail<SIZE, N * SIZE / 2>(to, chunk.joined({}, skip), N * SIZE - skip);
    }
}

KERNEL run(
    PARAMETER Tile tile, PARAMETER Sources sources, PARAMETER Pointers pointers, PARAMETER Constants constants
) {
    constexpr int SIZE = sizeof(Output);
    const Target& target = tile.target;
    char* const output = pointers.at[INPUT_COUNT];
    u32 rest = blockIdx.x, laters = 0, lasts = 0, homes[SOURCES] = {};
    i32 corner = 0;
    ROLLED for (u32 axis = 0; axis < tile.grid_rank; ++axis) {
        const u32 digit = tile.grid[axis].take(rest);
        laters |= u32(digit != 0) << axis;
        lasts |= u32(digit + 1 == tile.grid[axis].value) << axis;
        corner += digit * target.grid[axis];
        UNROLLED for (int i = 0; i < INPUT_COUNT; ++i) homes[i] += digit * sources.at[i].grid[axis];
    }
#define STAGE(I, T, ACCESS) \
    homes[I] = stage<ACCESS, RANKS[I]>(sources.at[I].staging, pointers.at[I], homes[I]) + sources.at[I].origin;
    INPUTS(STAGE)

    const bool opens = !RAGGED || !(laters & tile.seam_bit), closes = !RAGGED || !(~lasts & tile.seam_bit);
    const i32 length = tile.run.of(lasts);
    const u32 vectors = ((closes ? length : tile.advance) + VECTOR - 1) / VECTOR + tile.slack[opens];
    const u32 lanes = COLUMNS ? tile.lanes.value : 1;
    const u32 items = COLUMNS ? tile.lanes.divide(vectors + lanes - 1) * lanes * tile.column_count : vectors;
    finish_copies();

    ROLLED for (u32 item = threadIdx.x; item < items; item += blockDim.x) {
        u32 group = item, starts[SOURCES];
        const u32 lane = COLUMNS ? tile.lanes.take(group) : 0;
        i32 run = corner;
        bool inside = true;
        UNROLLED for (int i = 0; i < INPUT_COUNT; ++i) starts[i] = homes[i];
        UNROLLED for (int axis = 0; axis < COLUMNS; ++axis) {
            const u32 digit = tile.columns[axis].take(group);
            inside &= digit < tile.column_extents[axis].of(lasts);
            run += digit * target.columns[axis];
            UNROLLED for (int i = 0; i < INPUT_COUNT; ++i) starts[i] += digit * sources.at[i].columns[axis];
        }

        // This tile's share of the run is from one seam to the next, or to the run's own ends.
        const u32 address = u32(u64(output)) + run;
        const i32 seam = RAGGED ? (-address & tile.seam_mask) / SIZE : 0;
        const i32 end = closes ? length : tile.advance + (-(address + tile.advance * SIZE) & tile.seam_mask) / SIZE;
        const i32 start = (opens ? -(-seam & (VECTOR - 1)) : seam) + (group * lanes + lane) * VECTOR;
        if (!inside || start >= end) continue;

        // A vector that hangs over an end computes the nearest whole one, and stores part of it.
        const i32 whole = RAGGED ? max(0, min(start, length - VECTOR)) : start;
        const auto values = produce(tile, sources, constants, Cursor(tile, whole), starts);
        store_overlap(output + (run + start * target.step), values, whole - start);
    }
}
