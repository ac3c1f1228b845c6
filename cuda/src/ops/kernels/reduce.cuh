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
// several before it uses the first.
#include "access.cuh"

typedef Either<WIDE, u64, u32> Index;
typedef Either<WIDE, i64, i32> Offset;
typedef Reducer::Total Total;
constexpr int TOTALS = ALONG ? 1 : VECTOR;

struct Loops {
    Nest kept;     // one step for each group
    Nest reduced;  // one step for each line of vectors that a group's threads read side by side
    u64 share;     // the steps that one split takes
    u64 count;     // the values behind one output
    // The elements in the innermost stretch, and how many one step on either axis 0 passes.
    u64 length;
    u32 kept_advance, reduced_advance;
    u64 split_stride;
    Divisor across, down;
    Divisor width;  // a group's outputs
    u32 groups;     // in a block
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

    DEVICE Values<T, VECTOR> values() const {
        if constexpr (!CHUNKED) return raw;
        else if constexpr (ACCESS == Packed) return raw.at[0].template unpack<T>();
        else return raw.at[0].joined(raw.at[1], skip).template unpack<T>();
    }
};

// Folds the thread's share of the reduced steps. `stretch` elements lie at or after its first one.
DEVICE Values<Total, TOTALS> accumulate(
    const Loops& loops, const Operands& operands, const Pointers& pointers, const Constants& constants,
    const Offset (&starts)[OUT + 1], const Offset (&places)[OUT][VECTOR], Offset stretch, u32 down
) {
    auto totals = repeat<TOTALS>(Reducer::total(Reducer::none()));
    const Index begin = blockIdx.y * Index(loops.share);
    const Index end = min(begin + Index(loops.share), Index(loops.reduced.count));
    ROLLED for (Index first = begin + down; first < end; first += UNROLL * loops.down.value) {
        Index rest[UNROLL];
        Offset offsets[UNROLL][OUT];
        i32 valid[UNROLL];
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            const Index step = rest[u] = first + u * loops.down.value;
            const Offset digit = NESTED ? loops.reduced.take(0, rest[u]) : step;
            valid[u] = step < end ? min(stretch - digit * Offset(loops.reduced_advance), Offset(VECTOR)) : 0;
            UNROLLED for (int i = 0; i < OUT; ++i) offsets[u][i] = starts[i] + digit * Offset(operands.at[i].reduced[0]);
        }
        ROLLED for (u32 axis = 1; NESTED && axis < u32(loops.reduced.rank); ++axis) {
            UNROLLED for (int u = 0; u < UNROLL; ++u) {
                const Offset digit = loops.reduced.take(axis, rest[u]);
                UNROLLED for (int i = 0; i < OUT; ++i) offsets[u][i] += digit * Offset(operands.at[i].reduced[axis]);
            }
        }

        // A step with no element reads the input's first, so that no load sits behind a branch.
#define SEND(I, T, ACCESS)                                                                          \
    Request<T, ACCESS> requests##I[UNROLL];                                                         \
    UNROLLED for (int u = 0; u < UNROLL; ++u) {                                                     \
        requests##I[u].send(pointers.at[I] + (valid[u] > 0 ? offsets[u][I] : 0), places[I], valid[u]); \
    }
        INPUTS(SEND)

        auto parts = repeat<TOTALS>(Reducer::none());
        const auto add = [&](bool masked) {
            UNROLLED for (int u = 0; u < UNROLL; ++u) {
#define RECEIVE(I, T, ACCESS) const auto x##I = requests##I[u].values();
                INPUTS(RECEIVE)
                auto line = Reducer::none();
                UNROLLED for (int k = 0; k < VECTOR; ++k) {
                    const i64 position = i64(pointers.at[POSITION]) + (offsets[u][POSITION] + places[POSITION][k]);
                    const auto part = Reducer::part(COMPUTE(k), position);
                    auto& into = ALONG ? line : parts.at[k % TOTALS];
                    if (ALONG && k == 0 && !masked) into = part;
                    else if (!masked || k < valid[u]) into = Reducer::combine(into, part);
                }
                if (ALONG) parts.at[0] = Reducer::combine(parts.at[0], line);
            }
        };
        i32 fewest = VECTOR;
        UNROLLED for (int u = 0; u < UNROLL; ++u) fewest = min(fewest, valid[u]);
        if (__all_sync(__activemask(), fewest == VECTOR)) add(false);
        else add(true);
        UNROLLED for (int k = 0; k < TOTALS; ++k) totals.at[k] = Reducer::combine(totals.at[k], Reducer::total(parts.at[k]));
    }
    return totals;
}

KERNEL run(PARAMETER Loops loops, PARAMETER Operands operands, PARAMETER Pointers pointers, PARAMETER Constants constants) {
    __shared__ Values<Total, TOTALS> lines[THREADS];
    u32 slot = threadIdx.x;
    const u32 across = loops.across.take(slot), down = loops.down.take(slot);
    const u32 members = loops.across.value * loops.down.value, member = threadIdx.x - slot * members;
    Index group = blockIdx.x * Index(loops.groups) + slot;
    const bool active = slot < loops.groups && group < loops.kept.count;

    Offset starts[OUT + 1] = {}, stretch = loops.length;
    ROLLED for (u32 axis = 0; axis < u32(loops.kept.rank); ++axis) {
        const Offset digit = loops.kept.take(axis, group);
        if (axis == 0) stretch -= digit * loops.kept_advance;
        UNROLLED for (int i = 0; i <= OUT; ++i) starts[i] += digit * Offset(operands.at[i].kept[axis]);
    }
    Offset places[OUT][VECTOR];
    UNROLLED for (int k = 0; k < VECTOR; ++k) {
        u32 row = ALONG ? k : across * VECTOR + k;
        const u32 column = ALONG ? 0 : loops.width.take(row);
        UNROLLED for (int i = 0; i < OUT; ++i) places[i][k] = row * Offset(operands.at[i].row) + column * Offset(operands.at[i].column);
    }
    UNROLLED for (int i = 0; i < OUT; ++i) {
        starts[i] += places[i][0];
        UNROLLED for (int k = VECTOR - 1; k >= 0; --k) places[i][k] -= places[i][0];
    }
    if (active) {
        lines[threadIdx.x] = accumulate(loops, operands, pointers, constants, starts, places, stretch - Offset(across * VECTOR), down);
    }

    // A group's totals form a table with a column for each output. Halve it until one row is left.
    Total* table = reinterpret_cast<Total*>(lines) + (threadIdx.x - member) * TOTALS;
    const u32 width = loops.width.value;
    for (u32 rows = loops.width.divide(members * TOTALS); rows > 1; rows = (rows + 1) / 2) {
        __syncthreads();
        const u32 folded = active ? rows / 2 * width : 0, gap = (rows + 1) / 2 * width;
        ROLLED for (u32 cell = member; cell < folded; cell += members) table[cell] = Reducer::combine(table[cell], table[cell + gap]);
    }
    __syncthreads();

    const Operand& target = operands.at[OUT];
    const u32 outputs = !active ? 0 : loops.kept_advance ? min(Offset(width), stretch) : width;
    ROLLED for (u32 cell = member; cell < outputs; cell += members) {
        char* to = pointers.at[OUT] + (starts[OUT] + Offset(cell) * Offset(target.column));
        if (gridDim.y == 1) *reinterpret_cast<Output*>(to) = Reducer::finish(table[cell], loops.count);
        else *reinterpret_cast<Total*>(to + blockIdx.y * loops.split_stride) = table[cell];
    }
}
