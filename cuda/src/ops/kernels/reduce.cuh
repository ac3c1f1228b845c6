// Reductions over any axes, straight from global memory.
//
// Vectors follow the inner axis of the largest input. If that axis is reduced (`ALONG`), a thread
// folds its vectors into one total; if it is kept, into one total for each element. A kept axis too
// short to fill a warp is read on into the following rows, as many as make whole vectors, so that
// each element of a thread's vector still stays in one column.
//
// A block is some groups of `across` x `down` threads. A group owns a few outputs, its threads share
// the reduced axes, and a tree in shared memory joins them. If the outputs are too few to fill the
// GPU, the grid's y axis splits the work, and a second launch joins the totals. Nothing is atomic,
// so a result repeats bit for bit.
//
// It is fast because all loads are aligned vectors, wherever rows start, and a thread asks for
// several before it uses the first. Where all of a thread's vectors of input `PEELED` are misaligned
// alike, the thread starts that much early and leaves out what is not its own.
#include "access.cuh"

typedef Either<WIDE, u64, u32> Index;
typedef Either<WIDE, i64, i32> Offset;
typedef Fold::Part Part;
typedef Fold::Total Total;
constexpr int TOTALS = ALONG ? 1 : VECTOR;

struct Loops {
    Nest kept;     // one step for each group
    Nest reduced;  // one step for each line of vectors that a group's threads read side by side
    u64 count;     // the values behind one output
    // The elements in the innermost stretch, and how many one step on either axis 0 passes.
    u64 length;
    u32 kept_advance, reduced_advance;
    u64 split_stride;
    Divisor across, down;
    Divisor beside;  // groups whose threads take turns, so that a warp reads neighbouring lines
    Divisor width;   // a group's outputs
    u32 groups;      // in a block
    u32 cells;       // in a group's table
};

struct Operand {
    i64 column, row;  // strides within a line
    i64 kept[MAX_RANK], reduced[MAX_RANK];
};

// The inputs, then the position among the reduced elements, which is a counter, then the output.
constexpr int POSITION = INPUT_COUNT, OUT = INPUT_COUNT + 1;
struct Operands { Operand at[INPUT_COUNT + 2]; };

// A vector that has been asked for. Only its first `valid` elements, at least one, may be read.
template <class T, Access ACCESS> struct Request {
    static constexpr int SIZE = sizeof(T), BYTES = VECTOR * SIZE;
    static constexpr bool CHUNKED = (ACCESS == Packed || ACCESS == Shifted) && VECTOR > 1;
    Either<CHUNKED, Values<Chunk<BYTES>, 2>, Values<T, VECTOR>> raw;
    u32 skip;

    DEVICE void send(const char* first, const Offset* places, i32 valid) {
        if constexpr (CHUNKED) {
            skip = ACCESS == Shifted ? u32(u64(first)) & (BYTES - SIZE) : 0;
            raw.at[0] = Chunk<BYTES>::load(first - skip);
            const bool straddles = i32(skip) + valid * SIZE > BYTES;
            if (ACCESS == Shifted) raw.at[1] = Chunk<BYTES>::load(first - skip + (straddles ? BYTES : 0));
        } else {
            UNROLLED for (int k = 0; k < VECTOR; ++k) {
                if constexpr (ACCESS == Counter) raw.at[k] = u64(first + places[k]);
                else raw.at[k] = load<T>(first + (ACCESS != Same && k > 0 && k < valid ? places[k] : 0));
            }
        }
    }

    DEVICE auto chunk() const { return ACCESS == Packed ? raw.at[0] : raw.at[0].joined(raw.at[1], skip); }

    DEVICE Values<T, VECTOR> values() const {
        if constexpr (CHUNKED) return chunk().template unpack<T, true>();
        else return raw;
    }
};

// Where a thread's vector of step 0 lies.
struct Thread {
    Offset starts[OUT + 1];
    Offset places[OUT][VECTOR];  // of its elements
    Offset stretch;              // the elements at or after its first one
    i32 early;                   // how many of them come before the data
};

// Folds `UNROLL` vectors, from step `first` on.
DEVICE Values<Part, TOTALS> fold_round(
    const Loops& loops, const Operands& operands, const Pointers& pointers, const Constants& constants,
    const Thread& thread, Index first
) {
    Index rest[UNROLL];
    Offset offsets[UNROLL][OUT];
    i32 valid[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; ++u) {
        const Index step = rest[u] = first + u * loops.down.value;
        const Offset digit = NESTED ? loops.reduced.take(0, rest[u]) : step;
        const Offset left = thread.stretch - digit * Offset(loops.reduced_advance);
        valid[u] = step < Index(loops.reduced.count) ? min(left, Offset(VECTOR)) : 0;
        UNROLLED for (int i = 0; i < OUT; ++i) {
            offsets[u][i] = thread.starts[i] + digit * Offset(operands.at[i].reduced[0]);
        }
    }
    ROLLED for (u32 axis = 1; NESTED && axis < u32(loops.reduced.rank); ++axis) {
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            const Offset digit = loops.reduced.take(axis, rest[u]);
            UNROLLED for (int i = 0; i < OUT; ++i) offsets[u][i] += digit * Offset(operands.at[i].reduced[axis]);
        }
    }

    // A step with no element reads the input's first vector, so that no load sits behind a branch.
#define SEND(I, T, ACCESS)                                                                          \
    const Offset spare##I = I == PEELED ? -Offset(u64(pointers.at[I]) % (VECTOR * sizeof(T))) : 0;  \
    Request<T, ACCESS> requests##I[UNROLL];                                                         \
    UNROLLED for (int u = 0; u < UNROLL; ++u) {                                                     \
        const char* from = pointers.at[I] + (valid[u] > 0 ? offsets[u][I] : spare##I);              \
        requests##I[u].send(from, thread.places[I], valid[u]);                                      \
    }
    INPUTS(SEND)

    const i32 before = first == 0 ? thread.early : 0;
    auto parts = repeat<TOTALS>(Fold::identity());
    const auto add = [&](bool masked) {
#if PLAIN_BYTES
        if (!masked) {
            UNROLLED for (int k = 0; k < VECTOR; ++k) {
                u32 words[UNROLL];
                UNROLLED for (int u = 0; u < UNROLL; ++u) words[u] = requests0[u].chunk().words[k / 4];
                const Part part = Fold::bytes(words, k % 4);
                parts.at[k % TOTALS] = k < TOTALS ? part : Fold::combine(parts.at[0], part);
            }
            return;
        }
#endif
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
#define RECEIVE(I, T, ACCESS) const auto x##I = requests##I[u].values();
            INPUTS(RECEIVE)
            auto line = Fold::identity();
            UNROLLED for (int k = 0; k < VECTOR; ++k) {
                const Offset position = offsets[u][POSITION] + thread.places[POSITION][k];
                const i64 place = i64(pointers.at[POSITION]) + position;
                const Value item = COMPUTE(k);
                auto& into = ALONG ? line : parts.at[k % TOTALS];
                if (!masked) into = (ALONG ? k : u) == 0 ? Fold::lift(item, place) : Fold::push(into, item, place);
                else if (k < valid[u] && (u > 0 || k >= before)) into = Fold::combine(into, Fold::lift(item, place));
            }
            if (ALONG) parts.at[0] = Fold::combine(parts.at[0], line);
        }
    };
    // Columns past the end of a kept axis need no mask, because no output takes their totals.
    i32 fewest = before ? 0 : VECTOR;
    UNROLLED for (int u = 0; u < UNROLL; ++u) fewest = min(fewest, valid[u]);
    if (VECTOR > 1 && __all_sync(__activemask(), fewest >= (loops.kept_advance ? 1 : VECTOR))) add(false);
    else add(true);
    return parts;
}

// A cell of the block's tables. A gap after every 16 spreads the threads' cells over the banks.
DEVICE Total& cell(u32 index) { return reinterpret_cast<Total*>(shared)[index + index / 16]; }

KERNEL run(
    PARAMETER Loops loops, PARAMETER Operands operands, PARAMETER Pointers pointers, PARAMETER Constants constants
) {
    u32 slot = threadIdx.x;
    const u32 across = loops.across.take(slot), beside = loops.beside.take(slot), down = loops.down.take(slot);
    const u32 members = loops.across.value * loops.down.value, member = down * loops.across.value + across;
    slot = slot * loops.beside.value + beside;
    Index group = blockIdx.x * Index(loops.groups) + slot;
    const bool active = slot < loops.groups && group < loops.kept.count;

    Thread thread = {};
    Offset stretch = loops.length;
    ROLLED for (u32 axis = 0; axis < u32(loops.kept.rank); ++axis) {
        const Offset digit = loops.kept.take(axis, group);
        if (axis == 0) stretch -= digit * loops.kept_advance;
        UNROLLED for (int i = 0; i <= OUT; ++i) thread.starts[i] += digit * Offset(operands.at[i].kept[axis]);
    }
    UNROLLED for (int k = 0; k < VECTOR; ++k) {
        const u32 index = ALONG ? k : across * VECTOR + k;
        const u32 row = ALONG ? index : loops.kept_advance ? 0 : loops.width.divide(index);
        const u32 column = ALONG ? 0 : index - row * loops.width.value;
        UNROLLED for (int i = 0; i < OUT; ++i) {
            thread.places[i][k] = row * Offset(operands.at[i].row) + column * Offset(operands.at[i].column);
        }
    }
    UNROLLED for (int i = 0; i < OUT; ++i) {
        thread.starts[i] += thread.places[i][0];
        UNROLLED for (int k = VECTOR - 1; k >= 0; --k) thread.places[i][k] -= thread.places[i][0];
    }
    i32 place = across * VECTOR;
    if constexpr (PEELED >= 0) {
        const u32 address = u64(pointers.at[PEELED]) + thread.starts[PEELED] + down * operands.at[PEELED].reduced[0];
        const i32 early = address / PEELED_SIZE % VECTOR;
        thread.starts[PEELED] -= early * PEELED_SIZE;
        place -= early;
        // An element before a line ends the line before, unless it is in another group's column.
        thread.early = loops.kept_advance ? 0 : max(-place, 0);
    }
    thread.stretch = stretch - place;

    // A group's totals form a table with a column for each output. Splits take turns, round by
    // round, so that the whole grid moves through memory together.
    const u32 table = slot * loops.cells, line = ALONG ? 1 : loops.kept_advance + loops.reduced_advance;
    const Index round = UNROLL * loops.down.value, end = thread.stretch > 0 ? loops.reduced.count : 0;
    Index first = blockIdx.y * round + down;
    ROLLED for (bool fresh = true; active && (fresh || first < end); fresh = false) {
        auto parts = repeat<TOTALS>(Fold::identity());
        ROLLED for (int count = 0; count < Fold::BATCH && first < end; ++count, first += gridDim.y * round) {
            const auto more = fold_round(loops, operands, pointers, constants, thread, first);
            UNROLLED for (int k = 0; k < TOTALS; ++k) parts.at[k] = Fold::combine(parts.at[k], more.at[k]);
        }
        // Hides that `place` is constant: the cells' addresses would be kept in registers throughout.
        hide(place);
        UNROLLED for (int k = 0; k < TOTALS; ++k) {
            const u32 column = ALONG ? 0 : place + k + (k < thread.early ? line : 0);
            if (PEELED >= 0 && column >= line) continue;
            Total& total = cell(table + down * line + column);
            total = fresh ? Fold::widen(parts.at[k]) : Fold::merge(total, Fold::widen(parts.at[k]));
        }
    }

    // Halve the table until one row is left.
    const u32 width = loops.width.value;
    ROLLED for (u32 rows = loops.width.divide(loops.cells); rows > 1; rows = (rows + 1) / 2) {
        __syncthreads();
        const u32 folded = active ? table + rows / 2 * width : 0, gap = (rows + 1) / 2 * width;
        ROLLED for (u32 at = table + member; at < folded; at += members) {
            cell(at) = Fold::merge(cell(at), cell(at + gap));
        }
    }
    __syncthreads();

    const u32 outputs = !active ? 0 : loops.kept_advance ? min(Offset(width), stretch) : width;
    ROLLED for (u32 at = member; at < outputs; at += members) {
        char* to = pointers.at[OUT] + (thread.starts[OUT] + Offset(at) * Offset(operands.at[OUT].column));
        if (gridDim.y == 1) *reinterpret_cast<Output*>(to) = Fold::finish(cell(table + at), loops.count);
        else *reinterpret_cast<Total*>(to + blockIdx.y * loops.split_stride) = cell(table + at);
    }
}
