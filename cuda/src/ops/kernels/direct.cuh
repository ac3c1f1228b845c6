// Elementwise work straight from and to global memory.
//
// It serves operands that all run along the output's inner axis (forwards, backwards or stretched)
// in aligned vectors: copies, casts, flips, broadcasts and permutes of outer axes. With `CHANNELS`
// it also splits a few interleaved channels into planes: a thread takes all channels of its pixels
// and regroups them in registers. With one element to a vector it serves any strides and any
// element, which is what small operations get.
//
// It is fast because a warp reads and writes whole lines, 16 bytes a thread on the widest operand,
// and a thread asks for all of its vectors before it uses the first.
#include "access.cuh"

typedef Either<WIDE, i64, i32> Offset;

// Axes are listed innermost first. Axis 0 is counted in vectors.
struct Loops {
    u32 vectors;
    u32 tail;  // elements after the last whole vector, only if the rank is 1
    u32 rank;
    Divisor extents[MAX_RANK];
};

struct Operand {
    Offset step;  // between the elements of a vector
    Offset channel;
    Offset strides[MAX_RANK];
};

// The inputs, then the output.
constexpr int OUT = INPUT_COUNT;
struct Operands { Operand at[OUT + 1]; };

template <class T, Access ACCESS, int N>
DEVICE Values<T, N> read(const Operand& input, const char* pixel, int channel) {
    constexpr int SIZE = sizeof(T);
    const char* first = pixel + channel * input.channel;
    Values<T, N> values;
    if constexpr (ACCESS == Same) {
        values = repeat<N>(load<T>(first));
    } else if constexpr (ACCESS == Packed && N > 1) {
        values = Chunk<N * SIZE>::load(first).template unpack<T>();
    } else if constexpr (ACCESS == Reversed && N > 1) {
        const auto chunk = Chunk<N * SIZE>::load(first - (N - 1) * SIZE);
        values = chunk.template reversed<SIZE>().template unpack<T>();
    } else if constexpr (ACCESS == Interleaved && N > 1) {
        // Each channel names the same chunks, and the compiler loads them once.
        UNROLLED for (int k = 0; k < N; ++k) {
            const int at = k * CHANNELS + channel;
            values.at[k] = Chunk<N * SIZE>::load(pixel + at / N * N * SIZE).template unpack<T>().at[at % N];
        }
    } else {
        UNROLLED for (int k = 0; k < N; ++k) {
            if constexpr (ACCESS == Counter) values.at[k] = u64(first + k * input.step);
            else values.at[k] = load<T>(first + k * input.step);
        }
    }
    return values;
}

template <int N> struct Pixels {
    Values<Value, N> planes[CHANNELS];

    DEVICE void compute(
        const Operands& operands, const Pointers& pointers, const Constants& constants, const Offset* offsets
    ) {
        UNROLLED for (int c = 0; c < CHANNELS; ++c) {
#define READ(I, T, ACCESS) const auto x##I = read<T, ACCESS, N>(operands.at[I], pointers.at[I] + offsets[I], c);
            INPUTS(READ)
            UNROLLED for (int k = 0; k < N; ++k) planes[c].at[k] = COMPUTE(k);
        }
    }

    DEVICE void write(const Operand& output, char* pixel) const {
        UNROLLED for (int c = 0; c < CHANNELS; ++c) store(pixel + c * output.channel, planes[c]);
    }
};

KERNEL run(
    PARAMETER Loops loops, PARAMETER Operands operands, PARAMETER Pointers pointers, PARAMETER Constants constants
) {
    const u32 first = blockIdx.x * (THREADS * UNROLL) + threadIdx.x;

    // A thread past the end reads the last vector again, so that no load sits behind a branch.
    u32 rest[UNROLL];
    Offset offsets[UNROLL][OUT + 1] = {};
    UNROLLED for (int u = 0; u < UNROLL; ++u) rest[u] = min(first + u * THREADS, loops.vectors - 1);
    ROLLED for (u32 axis = 0; axis < loops.rank; ++axis) {
        UNROLLED for (int u = 0; u < UNROLL; ++u) {
            const i32 digit = loops.extents[axis].take(rest[u]);
            UNROLLED for (int i = 0; i <= OUT; ++i) offsets[u][i] += digit * operands.at[i].strides[axis];
        }
    }

    Pixels<VECTOR> pixels[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; ++u) pixels[u].compute(operands, pointers, constants, offsets[u]);
    UNROLLED for (int u = 0; u < UNROLL; ++u) {
        if (first + u * THREADS < loops.vectors) pixels[u].write(operands.at[OUT], pointers.at[OUT] + offsets[u][OUT]);
    }

    if (VECTOR > 1 && first < loops.tail) {
        Offset last[OUT + 1];
        UNROLLED for (int i = 0; i <= OUT; ++i) last[i] = i32(loops.vectors * VECTOR + first) * operands.at[i].step;
        Pixels<1> pixel;
        pixel.compute(operands, pointers, constants, last);
        pixel.write(operands.at[OUT], pointers.at[OUT] + last[OUT]);
    }
}
