// Pads short rows in one pass, where a copy for each margin would touch most sectors a second time.
// A thread moves a few elements. No margin is as wide as its axis, so one fold leads back inside.
#include "walk.cuh"

enum Border { Edge, Reflect, Wrap };

struct Pad {
    Walk walk;  // over the result and the source
    i64 before[MAX_RANK], len[MAX_RANK];
};

constexpr int RESULT = 0, SOURCE = 1;

DEVICE i32 inside(i32 at, i32 len) {
    if (BORDER == Edge) return at < 0 ? 0 : at < len ? at : len - 1;
    if (BORDER == Reflect) return at < 0 ? -at : at < len ? at : len - 2 - (at - len);
    return at < 0 ? at + len : at < len ? at : at - len;
}

KERNEL run(PARAMETERS(Pad, pad)) {
    const Nest& nest = pad.walk.nest;
    const u32 first = blockIdx.x * (UNROLL * THREADS) + threadIdx.x;
    i64 to[UNROLL] = {};
    Value values[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; ++u) {
        u32 position = min(first + u * THREADS, u32(nest.count - 1));
        i64 from = 0;
        UNROLLED for (int axis = 0; axis < RANK; ++axis) {
            const i32 digit = axis + 1 < RANK ? nest.take(axis, position) : position;
            to[u] += digit * pad.walk.strides[RESULT][axis];
            from += inside(digit - i32(pad.before[axis]), pad.len[axis]) * pad.walk.strides[SOURCE][axis];
        }
        values[u] = load<Value>(pointers.at[SOURCE] + from);
    }
    UNROLLED for (int u = 0; u < UNROLL; ++u) {
        if (first + u * THREADS < nest.count) *reinterpret_cast<Value*>(pointers.at[RESULT] + to[u]) = values[u];
    }
}
