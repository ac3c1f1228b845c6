// What a kernel and the runner know of each other.
#pragma once

#define EXPORTED __attribute__((visibility("default")))

struct dim3 { unsigned x, y, z; };

// The scheduler sets these whenever it moves to another thread.
extern EXPORTED dim3 threadIdx, blockIdx, blockDim, gridDim;

EXPORTED unsigned __byte_perm(unsigned low, unsigned high, unsigned order);

namespace machine {

typedef unsigned long long Bits;
typedef decltype(sizeof 0) Size;

constexpr int MOST_PARAMETERS = 32;

// The number of this thread in its block.
extern EXPORTED unsigned thread;

// Each kernel's library exports one, as `entry`.
struct Entry {
    void (*call)(const char* const* parameters);
    unsigned most_threads, cluster, parameters;
    Size sizes[MOST_PARAMETERS];
};

struct Site {
    const char* file;
    int line;
};

enum class WarpOp { Sync, Shuffle, Ballot, Match };

extern EXPORTED char* dynamic_shared;
// This block's copy of the `__shared__` variable that `key` stands for.
EXPORTED void* static_shared(const void* key, Size size, Size align);
EXPORTED void* in_block(const void* shared_address, unsigned rank);

// Bytes that stand for whatever a GPU leaves undefined.
extern EXPORTED Bits junk;

// Lets the threads run that are ready to.
EXPORTED void yield();
// Meets the block, and gives the number of threads that vote.
EXPORTED unsigned sync_block(bool vote, Site site);
EXPORTED void cluster_arrive();
EXPORTED void cluster_wait(Site site);
// Meets the lanes of `mask`, and gives the value of lane `source`, or the lanes whose value is not
// zero, or those whose value is this one.
EXPORTED Bits sync_warp(WarpOp op, unsigned mask, Bits value, unsigned source, Site site);
EXPORTED unsigned active_lanes(Site site);

// The bytes reach shared memory only when this thread next calls `land_copies`.
EXPORTED void delay_copy(void* to, const void* bytes, Size size);
EXPORTED void land_copies();

EXPORTED float from_half(unsigned short bits);
EXPORTED unsigned short to_half(float value);
EXPORTED float toward_zero(long double value);

}  // namespace machine
