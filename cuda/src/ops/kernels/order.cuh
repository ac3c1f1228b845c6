// The order of a sort, and a sorting network for a team of threads.
#pragma once
#include "walk.cuh"

template <class T> using Key = Either<sizeof(T) == 8, u64, u32>;

// An unsigned number of the value's own width that rises along a sort. NaN has the greatest, and both
// zeros have the same.
template <bool IS_DESCENDING, class T> DEVICE Key<T> sort_key(T value) {
    typedef decltype(widen(value)) Wide;
    constexpr Key<T> HALF = Key<T>(1) << (8 * sizeof(T) - 1), ALL = HALF - 1 + HALF;
    const Key<T> bits = SAME_TYPE<T, Mask> ? Key<T>(widen(value) != 0) : bit_cast<Word<sizeof(T)>>(value);
    if constexpr (IS_FLOAT<Wide>) {
        const Key<T> size = bits & (HALF - 1);
        return widen(value) != widen(value) ? ALL : (bits >= HALF) != IS_DESCENDING ? HALF - size : HALF + size;
    } else {
        return bits ^ (!SAME_TYPE<T, Mask> && IS_SIGNED<Wide> ? HALF : 0) ^ (IS_DESCENDING ? ALL : 0);
    }
}

// A key with a position below it, in `BYTES` in all. No two are equal, so any sort of them is stable.
template <int KEY_BYTES, int BYTES> struct Ranked {
    static constexpr int SHIFT = BYTES == 4 ? 32 - 8 * KEY_BYTES : 32;
    Word<BYTES> bits;

    static DEVICE Ranked of(u32 key, u32 position) { return {Word<BYTES>(key) << SHIFT | position}; }
    // It comes after all others.
    static DEVICE Ranked none() { return {~Word<BYTES>(0)}; }
    DEVICE u32 position() const { return u32(bits) & u32((1ull << SHIFT) - 1); }
    DEVICE bool operator<(Ranked other) const { return bits < other.bits; }
};

template <> struct Ranked<8, 12> {
    u32 low, high, place;

    static DEVICE Ranked of(u64 key, u32 position) { return {u32(key), u32(key >> 32), position}; }
    static DEVICE Ranked none() { return {~0u, ~0u, ~0u}; }
    DEVICE u32 position() const { return place; }
    DEVICE u64 key() const { return u64(high) << 32 | low; }
    DEVICE bool operator<(Ranked other) const { return key() < other.key() || (key() == other.key() && place < other.place); }
};

// Batcher's bitonic sort, in the form whose comparisons all rise. Each of `MEMBERS` neighbouring
// threads ends with `COUNT` neighbours of the sorted entries. Past a warp it needs room for them all.
template <int COUNT, int MEMBERS, class Entry> struct Network {
    Entry entries[COUNT];

    // Orders each pair of this thread's entries whose numbers differ in these bits.
    DEVICE void within(int bits) {
        UNROLLED for (int j = 0; j < COUNT; ++j) {
            if ((j ^ bits) < j) continue;
            const Entry a = entries[j], b = entries[j ^ bits];
            entries[j] = pick(b < a, b, a);
            entries[j ^ bits] = pick(b < a, a, b);
        }
    }

    // The same with the thread whose number differs in these bits, of which `highest` is one.
    template <bool MIRRORS> DEVICE void between(u32 bits, u32 highest) {
        Entry others[COUNT];
        if (MEMBERS > 32 && bits >= 32) {
            Entry* const room = reinterpret_cast<Entry*>(shared);
            UNROLLED for (int j = 0; j < COUNT; ++j) room[j * THREADS + threadIdx.x] = entries[j];
            __syncthreads();
            UNROLLED for (int j = 0; j < COUNT; ++j) others[j] = room[j * THREADS + (threadIdx.x ^ bits)];
            __syncthreads();
        } else {
            UNROLLED for (int j = 0; j < COUNT; ++j) others[j] = from_partner(entries[j], bits);
        }
        const bool is_lower = (threadIdx.x & highest) == 0;
        UNROLLED for (int j = 0; j < COUNT; ++j) {
            const Entry other = others[MIRRORS ? COUNT - 1 - j : j];
            entries[j] = pick((other < entries[j]) == is_lower, other, entries[j]);
        }
    }

    DEVICE void sort() {
        UNROLLED for (int size = 2; size <= COUNT; size *= 2) {
            within(size - 1);
            UNROLLED for (int by = COUNT / 4; by > 0; by /= 2) if (by <= size / 4) within(by);
        }
        ROLLED for (u32 size = 2; size <= MEMBERS; size *= 2) {
            between<true>(size - 1, size / 2);
            ROLLED for (u32 by = size / 4; by > 0; by /= 2) between<false>(by, by);
            UNROLLED for (int by = COUNT / 2; by > 0; by /= 2) within(by);
        }
    }
};
