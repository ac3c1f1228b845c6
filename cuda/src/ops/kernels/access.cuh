// Index arithmetic, and moving up to 16 bytes of elements with one instruction.
#pragma once
#include "element.cuh"

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
// The blocks that the registers of a multiprocessor must hold, or 0 to leave that to the compiler.
#ifndef RESIDENT
#define RESIDENT 0
#endif
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
// Lets a kernel take the address of a parameter without copying it.
#define PARAMETER const __grid_constant__

constexpr int MAX_RANK = 8;

extern __shared__ __align__(128) char shared[];

// How a thread reads its elements of one input. `Access` in `plan/launch.rs` describes each.
enum Access { Packed, Reversed, Shifted, Interleaved, Same, Scattered, Swizzled, Staged, Counter };

// Where each operand starts: the inputs, then the output. All else in a launch is cached.
struct Pointers { char* at[POINTER_COUNT]; };

// Divides numbers below 2^31 with a multiplication.
struct Divisor {
    u32 value, magic, shift;

    DEVICE u32 divide(u32 number) const { return (__umulhi(number, magic) + number) >> shift; }

    // Removes the lowest digit of a mixed-radix number, and returns it.
    DEVICE u32 take(u32& number) const {
        const u32 whole = number;
        number = divide(whole);
        return whole - number * value;
    }
};

// Loops of any length, innermost first. The divisors serve indices of 32 bits.
struct Nest {
    u64 count;
    u64 extents[MAX_RANK];
    Divisor divisors[MAX_RANK];
    u64 rank;

    template <class Index> DEVICE Index take(u32 axis, Index& number) const {
        const Index whole = number;
        number = sizeof(Index) == 8 ? whole / extents[axis] : divisors[axis].divide(whole);
        return whole - number * Index(extents[axis]);
    }
};

// One thread's elements.
template <class T, int N> struct Values { T at[N]; };

// The same as they lie in memory. Fewer than four bytes take the low end of one word.
template <int BYTES> struct Chunk {
    static constexpr int WORDS = (BYTES + 3) / 4;
    u32 words[WORDS];

    static DEVICE Chunk load(const char* from) {
        const Word<BYTES> word = *reinterpret_cast<const Word<BYTES>*>(from);
        if constexpr (BYTES < 4) return {{word}};
        else return bit_cast<Chunk>(word);
    }

    // Stores the first `SOME` bytes.
    template <int SOME = BYTES> DEVICE void store(char* to) const {
        Word<SOME>& word = *reinterpret_cast<Word<SOME>*>(to);
        if constexpr (SOME <= 4) word = words[0];
        else if constexpr (SOME == 8) word = u64(words[1]) << 32 | words[0];
        else word = uint4{words[0], words[1], words[2], words[3]};
    }

    // The bytes that start `skip` bytes into this chunk and go on in `next`.
    DEVICE Chunk joined(const Chunk& next, u32 skip) const {
        u32 both[2 * WORDS];
        UNROLLED for (int w = 0; w < WORDS; ++w) {
            both[w] = words[w];
            both[WORDS + w] = next.words[w];
        }
        UNROLLED for (int by = WORDS / 2; by > 0; by /= 2) {
            UNROLLED for (int w = 0; w < WORDS + by; ++w) {
                both[w] = skip & 4 * by ? both[w + by] : both[w];
            }
        }
        Chunk result;
        UNROLLED for (int w = 0; w < WORDS; ++w) {
            result.words[w] = __funnelshift_r(both[w], both[w + 1], 8 * skip);
        }
        return result;
    }

    // The same elements of `SIZE` bytes, last first.
    template <int SIZE> DEVICE Chunk reversed() const {
        constexpr u32 ORDER = BYTES == 2 ? 0x01 : SIZE == 1 ? 0x0123 : SIZE == 2 ? 0x1032 : 0x3210;
        Chunk result;
        UNROLLED for (int w = 0; w < WORDS; ++w) {
            result.words[w] = __byte_perm(words[(WORDS - 1 - w) ^ (SIZE == 8)], 0, ORDER);
        }
        return result;
    }

    // With `SPREAD`, each byte gets a register of its own in one instruction, where shifts take two.
    template <class T, bool SPREAD = false> DEVICE auto unpack() const {
        constexpr int SIZE = sizeof(T), N = BYTES / SIZE;
        Values<T, N> values;
        UNROLLED for (int k = 0; k < N; ++k) {
            const int w = k * SIZE / 4;
            if constexpr (SIZE == 8) {
                values.at[k] = bit_cast<T>(u64(words[w + 1]) << 32 | words[w]);
            } else if constexpr (SPREAD && SAME_TYPE<T, u8>) {
                const u32 byte = __byte_perm(words[w], 0, 0x4440 + k % 4);
                __builtin_assume(byte < 256);
                values.at[k] = byte;
            } else {
                values.at[k] = bit_cast<T>(Word<SIZE>(words[w] >> k * SIZE % 4 * 8));
            }
        }
        return values;
    }
};

template <class T, int N> DEVICE Chunk<N * sizeof(T)> pack(const Values<T, N>& values) {
    constexpr int SIZE = sizeof(T);
    const auto bits = [&](int k) { return bit_cast<Word<SIZE>>(values.at[k % N]); };
    Chunk<N * SIZE> chunk;
    UNROLLED for (int w = 0; w < chunk.WORDS; ++w) {
        if constexpr (SIZE == 1) {
            const u32 low = __byte_perm(bits(4 * w), bits(4 * w + 1), 0x40);
            const u32 high = __byte_perm(bits(4 * w + 2), bits(4 * w + 3), 0x40);
            chunk.words[w] = __byte_perm(low, high, 0x5410);
        } else if constexpr (SIZE == 2) {
            chunk.words[w] = __byte_perm(bits(2 * w), bits(2 * w + 1), 0x5410);
        } else {
            chunk.words[w] = u32(bits(w * 4 / SIZE) >> w * 4 % SIZE * 8);
        }
    }
    return chunk;
}

template <class T, int N> DEVICE void store(char* to, const Values<T, N>& values) {
    if constexpr (N == 1) *reinterpret_cast<T*>(to) = values.at[0];
    else pack(values).store(to);
}

template <int N, class T> DEVICE Values<T, N> repeat(T value) {
    Values<T, N> values;
    UNROLLED for (int k = 0; k < N; ++k) values.at[k] = value;
    return values;
}
