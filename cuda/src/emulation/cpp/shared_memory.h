// One block's shared memory. All of it is poisoned but the dynamic bytes that the launch asked for
// and each `__shared__` variable, and those too before the block starts and after it ends.
#pragma once
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstring>

#include "runner.h"

class SharedMemory {
public:
    // The dynamic bytes come first, and the variables start at `VARIABLES`.
    static constexpr size_t VARIABLES = 512 << 10, SIZE = 2 * VARIABLES;
    char* const base = reserve();

    SharedMemory() {
        mprotect(base, SIZE, PROT_READ | PROT_WRITE);
        __asan_poison_memory_region(base, SIZE);
    }

    // Makes some bytes usable, with junk in them, unless they already are.
    char* open(size_t offset, size_t size) {
        if (__asan_address_is_poisoned(base + offset)) {
            __asan_unpoison_memory_region(base + offset, size);
            memset(base + offset, static_cast<unsigned char>(machine::junk), size);
        }
        return base + offset;
    }

    void close(size_t offset, size_t size) { __asan_poison_memory_region(base + offset, (size + 7) / 8 * 8); }

    bool holds(const void* address) const { return size_t(address) - size_t(base) < SIZE; }

private:
    // No 32-bit offset leads from here to other memory.
    static char* reserve() {
        constexpr size_t MOAT = size_t(1) << 32;
        void* all = mmap(nullptr, SIZE + 2 * MOAT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (all == MAP_FAILED) fail("no room for a block's shared memory: %m");
        return static_cast<char*>(all) + MOAT;
    }
};
