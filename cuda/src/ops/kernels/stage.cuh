// Brings one input's part of a tile into shared memory.
//
// The part is a set of equal segments, each a stretch of global memory with no large gap. They are
// fetched as the aligned 16-byte chunks that cover them, whatever the element and its alignment.
// Strides in shared memory equal the global ones modulo 16, so every element keeps its place in its
// chunk, and its address there is still a linear function of its indices.
#pragma once
#include "access.cuh"

constexpr int TILE_AXES = 4;

// Global offsets count from the input's lowest chunk, and wrap where a tile hangs over its edge.
struct Staging {
    u32 end;     // of the input's span; no chunk outside it is read
    u32 corner;  // the lowest byte of the first tile
    u32 home;    // where a tile's lowest chunk goes
    u32 swizzle;
    u32 length;  // bytes in a segment
    u32 chunks;  // in all segments
    Divisor per_segment;
    Divisor extents[TILE_AXES];
    u32 global_strides[TILE_AXES], shared_strides[TILE_AXES];
};

// Permutes the chunks of each 128-byte line, so that a stride of many lines meets all banks.
template <Access ACCESS> DEVICE char* locate(const Staging& staging, u32 offset) {
    return shared + (ACCESS == Swizzled ? offset ^ (offset >> staging.swizzle & 0x70) : offset);
}

// Asynchronous copies pass through no register, so a whole tile is in flight at once.
DEVICE void start_copy(char* to, const char* from) {
#if __CUDA_ARCH__ >= 800
    copy_async(to, from);
#else
    Chunk<16>::load(from).store(to);
#endif
}

DEVICE void finish_copies() {
#if __CUDA_ARCH__ >= 800
    wait_for_copies();
#endif
    __syncthreads();
}

// Starts to fetch the tile that lies `offset` bytes after the first, and returns where its lowest
// byte will be. `RANK` axes tell its segments apart.
template <Access ACCESS, int RANK> DEVICE u32 stage(const Staging& staging, const char* base, u32 offset) {
    const u32 corner = staging.corner + offset, home = staging.home + corner % 16;
    ROLLED for (u32 index = threadIdx.x; index < staging.chunks; index += blockDim.x) {
        u32 rest = index, from = corner, to = home;
        const u32 along = 16 * (RANK ? staging.per_segment.take(rest) : rest);
        UNROLLED for (int axis = 0; axis < RANK; ++axis) {
            const u32 digit = axis + 1 == RANK ? rest : staging.extents[axis].take(rest);
            from += digit * staging.global_strides[axis];
            to += digit * staging.shared_strides[axis];
        }
        const u32 chunk = (from & ~15u) + along;
        if (along < from % 16 + staging.length && chunk < staging.end) {
            start_copy(locate<ACCESS>(staging, (to & ~15u) + along), base + chunk);
        }
    }
    return home;
}
