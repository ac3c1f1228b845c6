// What the algorithms' kernels share: their parameters, strided operands, and bad indices.
#pragma once
#include "warp.cuh"

// Loops over up to three operands.
struct Walk {
    Nest nest;
    i64 strides[3][MAX_RANK];

    // The offsets of the first `N` operands, at a position that is below the count.
    template <int N, class Index> DEVICE Values<i64, N> offsets(Index position) const {
        Values<i64, N> offsets = {};
        const u32 last = u32(nest.rank) - 1;
        ROLLED for (u32 axis = 0; axis < last; ++axis) {
            const Index digit = nest.take(axis, position);
            UNROLLED for (int i = 0; i < N; ++i) offsets.at[i] += digit * strides[i][axis];
        }
        UNROLLED for (int i = 0; i < N; ++i) offsets.at[i] += position * strides[i][last];
        return offsets;
    }
};

template <class T, int N> DEVICE Values<T, N> load_vector(const char* from) {
    if constexpr (N == 1) return {load<T>(from)};
    else return Chunk<N * sizeof(T)>::load(from).template unpack<T>();
}

// What the host knows of an operation with indices, which only it reads.
struct Site { u64 words[16]; };

// The first bad index on a stream. `Alarm` in `alarm.rs` has the same layout.
struct Alarm {
    u64 is_raised, index;
    Site site;
};

struct Constants {
    Alarm* alarm;
    Site site;
};

// Indices in row-major order, which must be below a limit and perhaps may not fall.
template <class T, bool RISE = false> struct Indices {
    Walk walk;
    u64 limit;

    // A negative one becomes 2^63 or more.
    DEVICE u64 at(const char* first, u64 position) const { return load<T>(first + walk.offsets<1>(position).at[0]); }

    DEVICE bool is_bad(const char* first, u64 position) const {
        if (position >= walk.nest.count) return false;
        return at(first, position) >= limit || (RISE && position > 0 && at(first, position) < at(first, position - 1));
    }

    // All threads of a block call this. The first block that has seen a bad index looks for the
    // first of them all, so the error is the same from run to run.
    DEVICE void report(bool has_seen, const char* first, const Constants& constants) const {
        if (!__syncthreads_or(has_seen)) return;
        Alarm& alarm = *constants.alarm;
        if (!__syncthreads_or(threadIdx.x == 0 && atomicExch(&alarm.is_raised, 1) == 0)) return;
        u64 position = 0;
        while (position < walk.nest.count && !__syncthreads_or(is_bad(first, position + threadIdx.x))) position += THREADS;
        if (threadIdx.x != 0) return;
        while (position + 1 < walk.nest.count && !is_bad(first, position)) ++position;
        alarm.index = at(first, position);
        alarm.site = constants.site;
    }
};

struct NoRecords {};

#define PARAMETERS(Header, name) PARAMETER Header name, PARAMETER NoRecords, PARAMETER Pointers pointers, PARAMETER Constants constants

DEVICE u64 thread_number() { return u64(blockIdx.x) * THREADS + threadIdx.x; }

// The number of places that are before a point, by bisection.
template <class IsBefore> DEVICE u64 partition_point(u64 len, IsBefore is_before) {
    u64 low = 0;
    while (len > 0) {
        const u64 half = len / 2;
        const bool goes_on = is_before(low + half);
        low += goes_on ? half + 1 : 0;
        len = goes_on ? len - half - 1 : half;
    }
    return low;
}
