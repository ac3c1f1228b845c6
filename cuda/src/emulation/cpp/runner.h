// What the runner's parts share.
#pragma once
#include <cstddef>

#include "machine.h"

struct Launch {
    const machine::Entry* entry;
    dim3 blocks, threads;
    // The dynamic bytes of a block's shared memory, and the most that it can have in all.
    size_t shared, most_shared;
    // Decides what a GPU leaves open: the order of threads, and undefined bytes.
    size_t seed;
    const char* parameters[machine::MOST_PARAMETERS];
};

// Runs every block, in the order of their indices.
void run_grid(const Launch& launch);

// Ends the process with a message.
[[noreturn]] void fail(const char* format, ...) __attribute__((format(printf, 1, 2)));
