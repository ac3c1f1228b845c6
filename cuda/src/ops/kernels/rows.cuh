// Expressions with reductions in them, such as softmax and layer norm, with each input read once.
//
// A team of threads takes a row, and each of its members some vectors of it. With `ALONG` a vector
// lies along one row. Otherwise it is one element of each of several rows, and `ACROSS` neighbouring
// threads take neighbouring rows. `STAGES` crosses the row once for each round of folds, and once
// for the result. After a round the team joins its totals: by shuffles in a warp, by a table in
// shared memory in a block, and by each other's tables in a cluster of blocks.
//
// With `HOLDS`, a member's `HELD` vectors are all that it has, so the row waits in registers and
// every value is computed once. If not, each crossing loops over the row and reads it again.
//
// A `Staged` operand goes through shared memory as one flat stretch for the whole block. That keeps
// a long row on the chip, and moves short rows in aligned 16-byte chunks.
//
// Misaligned rows are peeled: the vectors start where operand `PEELED` is aligned, and the few
// elements before and after them are `EDGES` further slots of each member, of one element each.
//
// Half floats leave time for about 25 instructions an element, and tests of bounds would take ten.
// So every member has its first `SURE` vectors, and a team with no row repeats another's unwritten.
#include "stage.cuh"
#include "warp.cuh"

typedef Either<WIDE, u64, u32> Index;
typedef Either<WIDE, i64, i32> Offset;

// The rows that a thread works on at once, and the teams in a block.
constexpr int TOTALS = ALONG ? 1 : VECTOR, TEAMS = THREADS / TEAM;
// A team's members in one warp, and its warps.
constexpr int LANES = TEAM < 32 / ACROSS ? TEAM : 32 / ACROSS, WARPS = TEAM / LANES;

struct Loops {
    Nest kept;     // one step for each team's rows
    Nest reduced;  // one step for each vector of a row
    u64 count;     // the elements in a row
    u64 segment;   // the steps along a row that one block of a cluster takes
    u64 per_block; // the steps of `kept` that a block takes, a team's worth at a time
};

struct Operand {
    i64 step;  // between the elements of a vector
    i64 kept[MAX_RANK], reduced[MAX_RANK];
    u64 home;  // of its stretch in shared memory
};

// The inputs, then the output.
constexpr int OUT = INPUT_COUNT;
struct Operands { Operand at[OUT + 1]; };

// A thread's place, and its rows.
struct Member {
    const Loops& loops;
    const Operands& operands;
    const Pointers& pointers;
    u32 team, member, rank;  // in the block, in the team, and the block's in its cluster
    bool has_row;
    Index steps;             // the vectors of the row
    Index first, length;     // those that are this block's
    u32 head, edges;         // the elements before the first vector, and outside all vectors
    Offset starts[OUT + 1];  // of the row's first vector
    Offset shifts[OUT + 1];  // from there to a staged operand's part of the row in shared memory

    DEVICE void locate(Index step) {
        UNROLLED for (int i = 0; i <= OUT; ++i) starts[i] = 0;
        ROLLED for (u32 axis = 0; axis < u32(loops.kept.rank); ++axis) {
            const Offset digit = loops.kept.take(axis, step);
            UNROLLED for (int i = 0; i <= OUT; ++i) starts[i] += digit * Offset(operands.at[i].kept[axis]);
        }
        steps = loops.reduced.count;
        if constexpr (EDGES > 0) {
            head = -u32(u64(pointers.at[PEELED] + starts[PEELED]) / PEELED_SIZE) % VECTOR;
            steps = (Index(loops.count) - head) / VECTOR;
            edges = rank == 0 ? u32(loops.count) - u32(steps) * VECTOR : 0;
            UNROLLED for (int i = 0; i <= OUT; ++i) starts[i] += Offset(head) * Offset(operands.at[i].step);
        }
        length = CLUSTER > 1 ? min(Index(loops.segment), steps - first) : steps;
    }

    // Slot `h` of the pass that starts at `base`.
    DEVICE bool has(Index base, int h) const {
        return h < HELD ? base + member + h * TEAM < length : member + (h - HELD) * TEAM < edges;
    }

    template <class T, Access ACCESS> DEVICE char* address(int i, Index base, int h) const {
        if (h >= HELD) {
            const Offset edge = Offset(member + (h - HELD) * TEAM) - Offset(head);
            return pointers.at[i] + (starts[i] + (edge < 0 ? edge : edge + Offset(steps) * VECTOR) * Offset(operands.at[i].step));
        }
        Index step = (ACCESS == Staged ? 0 : first) + base + member;
        char* const row = ACCESS == Staged ? shared + (starts[i] + shifts[i]) : pointers.at[i] + starts[i];
        if constexpr (NESTED) {
            Offset offset = 0;
            step += h * TEAM;
            UNROLLED for (int axis = 0; axis <= NESTED; ++axis) {
                offset += Offset(axis < NESTED ? loops.reduced.take(axis, step) : step) * Offset(operands.at[i].reduced[axis]);
            }
            return row + offset;
        } else {
            // A stride that is a constant becomes part of each instruction.
            constexpr bool ADJACENT = ALONG && (ACCESS == Packed || ACCESS == Shifted || ACCESS == Staged);
            const Offset stride = ADJACENT ? VECTOR * sizeof(T) : operands.at[i].reduced[0];
            return row + i64(step) * stride + i64(h * TEAM) * stride;
        }
    }

    template <class T, Access ACCESS, int N> DEVICE Values<T, N> fetch(int i, const char* from) const {
        Values<T, N> values;
        if constexpr ((ACCESS == Packed || ACCESS == Shifted || ACCESS == Staged) && N > 1) {
            constexpr int BYTES = N * sizeof(T) < 16 ? N * sizeof(T) : 16, PIECE = BYTES / sizeof(T);
            const u32 skip = ACCESS == Shifted ? u64(from) % BYTES : 0;
            UNROLLED for (int at = 0; at < N; at += PIECE) {
                const char* const place = from - skip + at * sizeof(T);
                auto chunk = Chunk<BYTES>::load(place);
                if constexpr (ACCESS == Shifted) chunk = chunk.joined(chunk.load(skip ? place + BYTES : place), skip);
                UNROLLED for (int k = 0; k < PIECE; ++k) values.at[at + k] = chunk.template unpack<T>().at[k];
            }
        } else {
            UNROLLED for (int k = 0; k < N; ++k) {
                const char* place = from + (ACCESS == Same ? 0 : k * Offset(operands.at[i].step));
                if constexpr (ACCESS == Counter) values.at[k] = u64(place);
                else values.at[k] = load<T>(place);
            }
        }
        return values;
    }

    template <class T, Access ACCESS> DEVICE Values<T, VECTOR> read(int i, Index base, int h) const {
        const char* const from = address<T, ACCESS>(i, base, h);
        return h < HELD ? fetch<T, ACCESS, VECTOR>(i, from) : repeat<VECTOR>(fetch<T, ACCESS, 1>(i, from).at[0]);
    }

    // An input with one value for each row.
    template <class T, Access ACCESS> DEVICE Values<T, TOTALS> read_rows(int i) const {
        return fetch<T, ACCESS, TOTALS>(i, pointers.at[i] + starts[i]);
    }

    template <int N> DEVICE void put(char* to, const Values<Output, N>& values) const {
        if constexpr (OUTPUT == Scattered) {
            UNROLLED for (int k = 0; k < N; ++k) *reinterpret_cast<Output*>(to + k * Offset(operands.at[OUT].step)) = values.at[k];
        } else {
            store(to, values);
        }
    }

    DEVICE void write(Index base, int h, const Values<Output, VECTOR>& values) const {
        char* const to = address<Output, OUTPUT>(OUT, base, h);
        if (has_row && h < HELD) put(to, values);
        if (has_row && h >= HELD) put(to, repeat<1>(values.at[0]));
    }

    DEVICE void write_rows(const Values<Output, TOTALS>& values) const {
        if (member == 0 && rank == 0 && has_row) put(pointers.at[OUT] + starts[OUT], values);
    }
};

// One fold of a thread's rows. Its tables start `TABLE` bytes into shared memory.
template <class Fold, int TABLE> struct Tally {
    typedef typename Fold::Part Part;
    typedef typename Fold::Total Total;
    static constexpr int ITEMS = HELD * VECTOR / TOTALS;
    // So few additions in `f32` keep to the error bound of a sum.
    static constexpr int SPAN = SAME_TYPE<Part, Total> ? ITEMS : 16;
    Values<Part, TOTALS> parts;
    Values<Total, TOTALS> totals = repeat<TOTALS>(Fold::widen(Fold::identity()));

    // The number of a slot's first item among those of its row.
    static DEVICE int number(int h) { return ALONG ? h * VECTOR : h; }

    // Adds the parts, which end with this many items, to the totals.
    DEVICE void close(int items = ITEMS) {
        UNROLLED for (int k = 0; k < TOTALS; ++k) {
            const Total part = Fold::widen(parts.at[k]);
            totals.at[k] = HOLDS && items <= SPAN ? part : Fold::merge(totals.at[k], part);
        }
    }

    // Comes before each slot, whether the thread has it or not.
    DEVICE void open(int h) {
        if (h >= HELD || number(h) % SPAN != 0) return;
        if (h > 0) close(number(h));
        parts = repeat<TOTALS>(Fold::identity());
    }

    // A thread that has a vector has all earlier ones, but one that has an edge may have none.
    template <class T> DEVICE void add(T item, int h, int k) {
        Part& part = parts.at[k % TOTALS];
        if (h >= HELD) part = Fold::combine(part, Fold::lift(item, 0));
        else if (number(h) % SPAN == 0 && k < TOTALS) part = Fold::lift(item, 0);
        else part = Fold::push(part, item, 0);
    }

    // Joins the totals of each `COUNT` neighbouring members.
    template <int COUNT> DEVICE void join() {
        UNROLLED for (int by = COUNT / 2; by > 0; by /= 2) {
            UNROLLED for (Total& total : totals.at) total = Fold::merge(total, from_partner(total, by * ACROSS));
        }
    }

    // A team's cell for one of its warps, or after those for one block of the cluster.
    static DEVICE Total* cell(const Member& me, u32 entry, int k) {
        const u32 line = (me.team / ACROSS * TOTALS + k) * (WARPS + CLUSTER) + entry;
        return reinterpret_cast<Total*>(shared + TABLE) + line * ACROSS + me.team % ACROSS;
    }

    template <int COUNT> DEVICE void collect(const Member& me, u32 first) {
        constexpr int READERS = COUNT < LANES ? COUNT : LANES;
        UNROLLED for (int k = 0; k < TOTALS; ++k) {
            totals.at[k] = *cell(me, first + me.member % READERS, k);
            UNROLLED for (int entry = READERS; entry < COUNT; entry += READERS) {
                totals.at[k] = Fold::merge(totals.at[k], *cell(me, first + entry + me.member % READERS, k));
            }
        }
        join<READERS>();
    }

    // The three steps of joining a team's totals, with `meet_block` and `meet_cluster` between them.
    DEVICE void tell_block(const Member& me) {
        join<LANES>();
        if (WARPS == 1 || me.member % LANES != 0) return;
        UNROLLED for (int k = 0; k < TOTALS; ++k) *cell(me, me.member / LANES, k) = totals.at[k];
    }

    DEVICE void tell_cluster(const Member& me) {
        if constexpr (WARPS > 1) collect<WARPS>(me, 0);
#if CLUSTER > 1
        // Every block must get the same bits.
        if constexpr (!Fold::COMMUTES) UNROLLED for (Total& total : totals.at) total = from_lane(total, threadIdx.x % ACROSS);
        if (me.member >= CLUSTER) return;
        UNROLLED for (int k = 0; k < TOTALS; ++k) *in_block(cell(me, WARPS + me.rank, k), me.member) = totals.at[k];
#endif
    }

    template <class T> DEVICE Values<T, TOTALS> finish(const Member& me) {
        if constexpr (CLUSTER > 1) collect<CLUSTER>(me, WARPS);
        Values<T, TOTALS> results;
        UNROLLED for (int k = 0; k < TOTALS; ++k) {
            results.at[k] = Fold::finish(totals.at[k], me.loops.count);
            if (!Fold::COMMUTES && LANES > 1) results.at[k] = from_lane(results.at[k], threadIdx.x % 32 - me.member % LANES * ACROSS);
        }
        return results;
    }
};

#if CLUSTER > 1
#define IN_CLUSTERS __cluster_dims__(CLUSTER, 1, 1)
#else
#define IN_CLUSTERS
DEVICE void skip() {}
#define cluster_arrive skip
#define cluster_wait skip
#endif

// The first round makes sure of two things: that a block which is written to has started, and that
// a repeated row has been read before its copy in shared memory is overwritten.
DEVICE void meet_block(bool is_first) {
    if (WARPS > 1 || (is_first && OUTPUT == Staged)) __syncthreads();
    if (is_first) cluster_wait();
}

DEVICE void meet_cluster() {
    cluster_arrive();
    cluster_wait();
}

// Starts to copy the chunks that cover a stretch. It keeps its place in the first of them.
DEVICE void stage_in(u32 home, const char* from, u32 bytes) {
    const u32 skip = u64(from) % 16;
    ROLLED for (u32 at = 16 * threadIdx.x; at < skip + bytes; at += 16 * THREADS) start_copy(shared + home + at, from - skip + at);
}

// The other way, and with no byte outside the stretch.
DEVICE void stage_out(u32 home, char* to, u32 bytes) {
    const u32 skip = u64(to) % 16, head = min(-skip % 16, bytes), tail = (bytes - head) % 16;
    const char* from = shared + home + skip;
    _Pragma("unroll 4") for (u32 at = head + 16 * threadIdx.x; at < bytes - tail; at += 16 * THREADS) Chunk<16>::load(from + at).store(to + at);
    const u32 edge = threadIdx.x * sizeof(Output), at = edge < head ? edge : bytes - tail + (edge - head);
    if (edge < head + tail) *reinterpret_cast<Output*>(to + at) = load<Output>(from + at);
}

// The passes that every member fills, and then one with tests and edges.
#define EACH_PASS(...) {                                                              \
    Index base = 0;                                                                   \
    if constexpr (!HOLDS) ROLLED for (; base + HELD * TEAM <= me.length; base += HELD * TEAM) { \
        constexpr int UNTESTED = HELD, SLOTS = HELD;                                  \
        __VA_ARGS__                                                                   \
    }                                                                                 \
    constexpr int UNTESTED = SURE, SLOTS = HELD + EDGES;                              \
    __VA_ARGS__                                                                       \
}
#define EACH_SLOT UNROLLED for (int h = 0; h < SLOTS; ++h)
#define IF_PRESENT if (h < UNTESTED || me.has(base, h))
#define EACH_ELEMENT UNROLLED for (int k = 0; k < VECTOR; ++k) if (h < HELD || k == 0)
#define EACH_ROW UNROLLED for (int k = 0; k < TOTALS; ++k)

KERNEL IN_CLUSTERS run(
    PARAMETER Loops loops, PARAMETER Operands operands, PARAMETER Pointers pointers, PARAMETER Constants constants
) {
    cluster_arrive();
    Member me = {loops, operands, pointers};
    me.team = threadIdx.x / (TEAM * ACROSS) * ACROSS + threadIdx.x % ACROSS;
    me.member = threadIdx.x / ACROSS % TEAM;
    me.rank = blockIdx.x % CLUSTER;
    me.first = me.rank * Index(loops.segment);
    const Index per_block = STAGED ? loops.per_block : TEAMS, first_step = blockIdx.x / CLUSTER * per_block;
    const u32 steps = min(per_block, Index(loops.kept.count) - first_step);

    // Where the block's stretch starts, and its length.
    Offset corners[OUT + 1] = {};
    u32 elements = 0;
    if constexpr (STAGED) {
        me.locate(first_step);
        elements = steps * u32(me.length) * VECTOR;
#define PLACE(I, T, ACCESS)                                                                  \
    if (ACCESS == Staged) {                                                                  \
        corners[I] = me.starts[I] + Offset(me.first) * Offset(operands.at[I].reduced[0]);    \
        me.shifts[I] = operands.at[I].home + u64(pointers.at[I] + corners[I]) % 16 - me.starts[I]; \
        if (I != OUT) stage_in(operands.at[I].home, pointers.at[I] + corners[I], elements * sizeof(T)); \
    }
        INPUTS(PLACE)
        PLACE(OUT, Output, OUTPUT)
        finish_copies();
    }

    ROLLED for (u32 turn = 0; STAGED ? turn < steps : turn == 0; turn += TEAMS) {
        if (WARPS > 1 && turn > 0) __syncthreads();
        me.has_row = TEAMS == 1 || turn + me.team < steps;
        me.locate(first_step + (me.has_row ? turn + me.team : steps - 1));
        STAGES
    }

    if constexpr (OUTPUT == Staged) {
        __syncthreads();
        stage_out(operands.at[OUT].home, pointers.at[OUT] + corners[OUT], elements * sizeof(Output));
    }
}
