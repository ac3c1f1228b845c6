// The maximum over each run of rows with equal ids, in three launches.
//
// `COUNT` and `MARK` give each warp a stretch of ids. The first counts the runs that start in it,
// and the second writes the row at which each of them starts. `FOLD` gives each output some lanes,
// as many as suit the mean run, with neighbouring threads on neighbouring columns.
#include "access.cuh"

enum Pass { COUNT, MARK, FOLD };

struct Runs {
    Nest columns;
    u64 rows, runs;
    u64 stretch;  // ids for each warp
    u64 lanes;    // a power of two
};

// The stride of the rows, and of each column axis.
struct Operand { i64 row, columns[MAX_RANK]; };

constexpr int IDS = 0, COUNTS = 1, STARTS = 2, VALUES = 3, OUT = 4;
struct Operands { Operand at[OUT + 1]; };

DEVICE void scan(const Runs& runs, const Operands& operands, const Pointers& pointers, bool mark) {
    u64* const counts = reinterpret_cast<u64*>(pointers.at[COUNTS]);
    u64 run = 0;
    for (u32 warp = 0; mark && warp < blockIdx.x; ++warp) run += counts[warp];

    const auto id = [&](u64 row) { return load<Id>(pointers.at[IDS] + i64(row) * operands.at[IDS].row); };
    const u64 begin = blockIdx.x * runs.stretch, end = min(begin + runs.stretch, runs.rows);
    for (u64 first = begin; first < end; first += 32) {
        const u64 row = first + threadIdx.x;
        const bool starts = row < end && (row == 0 || id(row) != id(row - 1));
        const u32 all = __ballot_sync(~0u, starts);
        const u64 mine = run + __popc(all & ((1u << threadIdx.x) - 1));
        if (mark && starts) reinterpret_cast<u64*>(pointers.at[STARTS])[mine] = row;
        run += __popc(all);
    }
    if (!mark && threadIdx.x == 0) counts[blockIdx.x] = run;
}

DEVICE void fold(const Runs& runs, const Operands& operands, const Pointers& pointers) {
    typedef Extreme<Value, true> Max;
    __shared__ Max::Part parts[THREADS];
    const u32 cells = THREADS / u32(runs.lanes), lane = threadIdx.x / cells;
    u64 run = u64(blockIdx.x) * cells + threadIdx.x % cells;
    const char* from = pointers.at[VALUES];
    char* to = pointers.at[OUT];
    for (u32 axis = 0; axis < runs.columns.rank; ++axis) {
        const i64 digit = runs.columns.take(axis, run);
        from += digit * operands.at[VALUES].columns[axis];
        to += digit * operands.at[OUT].columns[axis];
    }

    auto best = Max::identity();
    if (run < runs.runs) {
        const u64* const starts = reinterpret_cast<const u64*>(pointers.at[STARTS]);
        const i64 end = run + 1 < runs.runs ? starts[run + 1] : runs.rows;
        _Pragma("unroll 4") for (i64 row = starts[run] + lane; row < end; row += runs.lanes) {
            best = Max::combine(best, Max::lift(load<Value>(from + row * operands.at[VALUES].row), 0));
        }
    }
    for (u32 half = THREADS / 2; half >= cells; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) parts[threadIdx.x] = best;
        __syncthreads();
        if (threadIdx.x < half) best = Max::combine(best, parts[threadIdx.x + half]);
    }
    if (run < runs.runs && lane == 0) {
        *reinterpret_cast<Value*>(to + i64(run) * operands.at[OUT].row) = Max::finish(best, 0);
    }
}

KERNEL run(PARAMETER Runs runs, PARAMETER Operands operands, PARAMETER Pointers pointers, PARAMETER Constants) {
    if constexpr (PASS == FOLD) fold(runs, operands, pointers);
    else scan(runs, operands, pointers, PASS == MARK);
}
