// Runs a grid, one cluster of blocks at a time, with a fiber for each thread.
//
// A thread runs until it must wait, and those that it wakes run next. So a warp gets as far ahead
// of the others as the barriers allow, and a missing barrier shows as a wrong result.
#include <algorithm>
#include <deque>
#include <vector>

#include "fiber.h"
#include "shared_memory.h"

using machine::Bits, machine::Site, machine::Size, machine::WarpOp;

dim3 threadIdx, blockIdx, blockDim, gridDim;
unsigned machine::thread;
char* machine::dynamic_shared;
Bits machine::junk;

namespace {

// The limits of compute capability 9.0.
constexpr unsigned WARP = 32, MOST_THREADS = 1024, MOST_CLUSTER = 8;
constexpr unsigned MOST_BLOCKS_X = (1u << 31) - 1, MOST_BLOCKS_Y = 65535;
// The poisoned bytes between two `__shared__` variables.
constexpr Size GAP = 1024;

enum class State { Ready, AtBlock, AtCluster, AtWarp, Converging, Exited };

struct Copy {
    void* to;
    Size size;
    char bytes[16];
};

struct Thread {
    Fiber fiber;
    unsigned rank, index;  // of its block in the cluster, and of itself in the block
    dim3 place;
    State state;
    Site site;
    unsigned arrivals, waits;  // at the cluster's barrier
    std::vector<Copy> copies;

    // What it brings to a meeting of its warp, and takes away.
    WarpOp op;
    unsigned mask, source;
    Bits value, result;
};

struct Warp {
    Thread* lanes;
    unsigned live, waiting;
};

struct Block {
    SharedMemory shared;
    std::vector<Thread> threads{MOST_THREADS};
    Warp warps[MOST_THREADS / WARP];
    // The votes at its barrier so far, and those of the last one that opened.
    unsigned live, waiting, votes, voted;
    Site barrier;
};

struct Variable {
    const void* key;
    Size offset, size;
};

const Launch* launch;
std::deque<Block> blocks;
std::vector<Variable> variables;
std::vector<Thread*> ready;
Thread* current;
unsigned block_size, cluster_size, first_block;
// The cluster's barrier: how often it has opened, and the live threads that it still waits for.
unsigned phase, awaited, cluster_live;
Bits random_state;

unsigned random_below(unsigned bound) {
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (random_state >> 33) % bound;
}

bool same(Site a, Site b) { return a.line == b.line && (a.file == b.file || !strcmp(a.file, b.file)); }
Block& own_block() { return blocks[current->rank]; }
Warp& own_warp() { return own_block().warps[current->index / WARP]; }
unsigned warp_count() { return (block_size + WARP - 1) / WARP; }

template <class Visit> void for_lanes(const Warp& warp, unsigned mask, Visit visit) {
    for (; mask; mask &= mask - 1) visit(warp.lanes[__builtin_ctz(mask)], mask & -mask);
}

void wait(State state, Site site) {
    current->state = state;
    current->site = site;
    current->fiber.pause();
}

void wake(Thread& thread) {
    thread.state = State::Ready;
    ready.push_back(&thread);
}

// Wakes those of the block's threads that are in `state`, from some warp on, forwards or backwards.
void wake_block(Block& block, State state) {
    const unsigned count = warp_count() * WARP, first = random_below(warp_count()) * WARP;
    const bool backwards = random_below(2);
    for (unsigned step = 0; step < count; ++step) {
        const unsigned index = (first + (backwards ? count - 1 - step : step)) % count;
        if (index < block_size && block.threads[index].state == state) wake(block.threads[index]);
    }
}

void wake_cluster(State state) {
    const unsigned first = random_below(cluster_size);
    for (unsigned step = 0; step < cluster_size; ++step) wake_block(blocks[(first + step) % cluster_size], state);
}

// Ends the meeting of the lanes of `mask`, if all that are alive have come to it.
void try_meeting(Warp& warp, WarpOp op, unsigned mask) {
    const unsigned present = mask & warp.live;
    if (present & ~warp.waiting) return;
    unsigned agreeing = 0, votes = 0;
    for_lanes(warp, present, [&](Thread& lane, unsigned bit) {
        agreeing |= lane.op == op && lane.mask == mask ? bit : 0;
        votes |= lane.value ? bit : 0;
    });
    if (agreeing != present) return;
    warp.waiting &= ~present;
    const Size first = ready.size();
    for_lanes(warp, present, [&](Thread& lane, unsigned) {
        const Bits read = present >> lane.source & 1 ? warp.lanes[lane.source].value : machine::junk;
        lane.result = op == WarpOp::Ballot ? votes : op == WarpOp::Shuffle ? read : 0;
        for_lanes(warp, op == WarpOp::Match ? present : 0, [&](Thread& other, unsigned bit) {
            lane.result |= other.value == lane.value ? bit : 0;
        });
        wake(lane);
    });
    if (random_below(2)) std::reverse(ready.begin() + first, ready.end());
}

void leave_cluster_barrier() {
    if (--awaited > 0) return;
    ++phase;
    awaited = cluster_live;
    wake_cluster(State::AtCluster);
}

void exit_thread() {
    Block& block = own_block();
    Warp& warp = own_warp();
    current->state = State::Exited;
    warp.live &= ~(1u << current->index % WARP);
    for_lanes(warp, warp.waiting, [&](Thread& lane, unsigned) {
        if (lane.state == State::AtWarp) try_meeting(warp, lane.op, lane.mask);
    });
    if (--block.live == 0) {
        block.shared.close(0, launch->shared);
        for (const Variable& variable : variables) block.shared.close(variable.offset, variable.size);
    }
    --cluster_live;
    if (current->arrivals == phase) leave_cluster_barrier();
}

void thread_body() {
    for (;;) {
        launch->entry->call(launch->parameters);
        exit_thread();
        current->fiber.pause();
    }
}

template <class Visit> void for_warps(Visit visit) {
    for (unsigned rank = 0; rank < cluster_size; ++rank) {
        for (unsigned at = 0; at < warp_count(); ++at) visit(blocks[rank].warps[at]);
    }
}

// Once nothing else can run, the lanes that ask for `__activemask` in one place are all that will.
void converge(Warp& warp) {
    for_lanes(warp, warp.live, [&](Thread& first, unsigned) {
        if (first.state != State::Converging) return;
        unsigned active = 0;
        for_lanes(warp, warp.live, [&](Thread& lane, unsigned bit) {
            active |= lane.state == State::Converging && same(lane.site, first.site) ? bit : 0;
        });
        for_lanes(warp, active, [&](Thread& lane, unsigned) {
            lane.result = active;
            wake(lane);
        });
    });
}

void report_stall(Warp& warp) {
    for_lanes(warp, warp.live, [](Thread& lane, unsigned) {
        fail(
            "divergent barrier: thread %u of block (%u, %u) waits at %s:%d for threads that never come", lane.index,
            first_block + lane.rank, blockIdx.y, lane.site.file, lane.site.line
        );
    });
}

void start_cluster() {
    phase = 0;
    awaited = cluster_live = cluster_size * block_size;
    for (unsigned rank = 0; rank < cluster_size; ++rank) {
        Block& block = blocks[rank];
        block.live = block_size;
        block.waiting = block.votes = 0;
        for (unsigned index = 0; index < block_size; ++index) {
            Thread& thread = block.threads[index];
            thread.rank = rank;
            thread.index = index;
            thread.place = {index % blockDim.x, index / blockDim.x % blockDim.y, index / blockDim.x / blockDim.y};
            thread.state = State::Exited;
            thread.arrivals = thread.waits = 0;
            thread.copies.clear();
            if (index % WARP == 0) block.warps[index / WARP] = {&thread, 0, 0};
            block.warps[index / WARP].live |= 1u << index % WARP;
        }
    }
    wake_cluster(State::Exited);
}

void run_cluster() {
    start_cluster();
    unsigned started = 0;
    while (!ready.empty()) {
        current = ready.back();
        ready.pop_back();
        if (!(started >> current->rank & 1)) {
            started |= 1u << current->rank;
            own_block().shared.open(0, launch->shared);
            for (const Variable& variable : variables) own_block().shared.open(variable.offset, variable.size);
        }
        threadIdx = current->place;
        machine::thread = current->index;
        blockIdx.x = first_block + current->rank;
        machine::dynamic_shared = own_block().shared.base;
        current->fiber.resume(thread_body);
        if (ready.empty()) for_warps(converge);
    }
    for_warps(report_stall);
}

void check(const Launch& it) {
    const auto within = [](const char* what, Size count, Size most) {
        if (count == 0 || count > most) fail("a launch has %zu %s, and the most is %zu", count, what, most);
    };
    within("threads in a block", block_size, std::min(MOST_THREADS, it.entry->most_threads));
    within("blocks along x", it.blocks.x, MOST_BLOCKS_X);
    within("blocks along y", it.blocks.y, MOST_BLOCKS_Y);
    within("blocks along z", it.blocks.z, MOST_BLOCKS_Y);
    within("blocks in a cluster", cluster_size, MOST_CLUSTER);
    if (it.shared) within("bytes of shared memory", it.shared, it.most_shared);
    if (it.blocks.x % cluster_size) fail("%u blocks make no whole clusters of %u", it.blocks.x, cluster_size);
}

}  // namespace

void run_grid(const Launch& it) {
    launch = &it;
    blockDim = it.threads;
    gridDim = it.blocks;
    block_size = blockDim.x * blockDim.y * blockDim.z;
    cluster_size = it.entry->cluster;
    check(it);
    random_state = it.seed;
    // NaN or -1, a large number, or a large negative one: each would go unseen in some reduction.
    const unsigned char junks[] = {0xff, 0x7b, 0x80};
    machine::junk = junks[random_below(sizeof junks)] * 0x0101010101010101ull;
    variables.clear();
    while (blocks.size() < cluster_size) blocks.emplace_back();

    for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
            for (first_block = 0; first_block < gridDim.x; first_block += cluster_size) run_cluster();
        }
    }
}

void* machine::static_shared(const void* key, Size size, Size align) {
    Size end = SharedMemory::VARIABLES, total = launch->shared + size;
    for (const Variable& variable : variables) {
        if (variable.key == key) return own_block().shared.open(variable.offset, size);
        end = variable.offset + variable.size;
        total += variable.size;
    }
    if (total > launch->most_shared) fail("a block has %zu bytes of shared memory, of %zu", total, launch->most_shared);
    // The sanitizer poisons in units of 8 bytes. No more alignment is given than that or the type's.
    align = std::max<Size>(align, 8);
    variables.push_back({key, ((end + GAP) / align | 1) * align, size});
    return own_block().shared.open(variables.back().offset, size);
}

void* machine::in_block(const void* address, unsigned rank) {
    if (!own_block().shared.holds(address)) fail("in_block of an address outside the block's shared memory");
    if (rank >= cluster_size) fail("in_block of block %u, in a cluster of %u", rank, cluster_size);
    return blocks[rank].shared.base + (static_cast<const char*>(address) - own_block().shared.base);
}

void machine::yield() {
    ready.insert(ready.begin(), current);
    current->fiber.pause();
}

unsigned machine::sync_block(bool vote, Site site) {
    Block& block = own_block();
    if (block.waiting > 0 && !same(site, block.barrier)) {
        fail("divergent barrier: threads wait at %s:%d and at %s:%d", block.barrier.file, block.barrier.line, site.file, site.line);
    }
    block.barrier = site;
    block.votes += vote;
    current->state = State::AtBlock;
    current->site = site;
    if (++block.waiting == block_size) {
        block.voted = block.votes;
        block.waiting = block.votes = 0;
        wake_block(block, State::AtBlock);
    }
    current->fiber.pause();
    return block.voted;
}

void machine::cluster_arrive() {
    if (current->arrivals++ != current->waits) fail("cluster_arrive twice, with no cluster_wait between");
    leave_cluster_barrier();
}

void machine::cluster_wait(Site site) {
    if (++current->waits != current->arrivals) fail("cluster_wait with no cluster_arrive at %s:%d", site.file, site.line);
    if (phase < current->waits) wait(State::AtCluster, site);
}

Bits machine::sync_warp(WarpOp op, unsigned mask, Bits value, unsigned source, Site site) {
    const unsigned bit = 1u << current->index % WARP;
    if (!(mask & bit)) fail("thread %u is not in its own mask %08x at %s:%d", current->index, mask, site.file, site.line);
    current->op = op;
    current->mask = mask;
    current->value = value;
    current->source = source;
    current->state = State::AtWarp;
    current->site = site;
    own_warp().waiting |= bit;
    try_meeting(own_warp(), op, mask);
    current->fiber.pause();
    return current->result;
}

// A GPU may run any lanes of a warp together. Here every other warp runs its lanes one by one.
unsigned machine::active_lanes(Site site) {
    if ((current->index / WARP + launch->seed) % 2) return 1u << current->index % WARP;
    wait(State::Converging, site);
    return current->result;
}

void machine::delay_copy(void* to, const void* bytes, Size size) {
    if (!own_block().shared.holds(to)) fail("an asynchronous copy to an address outside the block's shared memory");
    current->copies.push_back({to, size, {}});
    memcpy(current->copies.back().bytes, bytes, size);
}

void machine::land_copies() {
    for (const Copy& copy : current->copies) memcpy(copy.to, copy.bytes, copy.size);
    current->copies.clear();
}
