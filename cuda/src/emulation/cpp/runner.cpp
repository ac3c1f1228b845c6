// Serves the requests that `runner.rs` writes to standard input.
// Any fault ends the process, with the cause on standard error.
#include "runner.h"

#include <dlfcn.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

constexpr int MOST_CPU_SECONDS = 60;
// Beyond these bytes an allocation takes memory only where it is touched.
constexpr size_t MOST_JUNK = 64 << 20;

void fail(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    _exit(1);
}

namespace {

enum class Request : size_t { Allocate, Free, Confine, Write, Read, Load, Launch };

// The size of each allocation. The rest of its last page is poisoned, and nothing is mapped near it.
std::map<char*, size_t> allocations;

// The sanitizer would check `read` and `write`, but copies may touch what kernels may not.
void transfer(int call, int file, const void* bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const long moved = syscall(call, file, static_cast<const char*>(bytes) + done, size - done);
        // The tests close the pipe when they are done.
        if (moved == 0) _exit(0);
        if (moved < 0) fail("a copy has failed: %m");
        done += moved;
    }
}

template <class T = size_t> T take() {
    static_assert(sizeof(T) == sizeof(size_t));
    T value;
    transfer(SYS_read, STDIN_FILENO, &value, sizeof value);
    return value;
}

// It ends in a zero.
std::vector<char> take_text() {
    std::vector<char> text(take() + 1);
    transfer(SYS_read, STDIN_FILENO, text.data(), text.size() - 1);
    return text;
}

dim3 take_extents() { return {unsigned(take()), unsigned(take()), unsigned(take())}; }

void reply(const void* bytes = nullptr, size_t size = 0) {
    transfer(SYS_write, STDOUT_FILENO, &size, sizeof size);
    transfer(SYS_write, STDOUT_FILENO, bytes, size);
}

size_t mapped(size_t size) { return (size / getpagesize() + 1) * getpagesize(); }

// The size of a copy, which must stay in one allocation.
size_t take_size(char* address) {
    const size_t size = take();
    auto at = allocations.upper_bound(address);
    if (at == allocations.begin() || (--at, address + size > at->first + at->second)) {
        fail("a copy of %zu bytes at %p leaves its allocation", size, address);
    }
    return size;
}

void allocate(char* base) {
    const size_t size = allocations[base] = take();
    if (mmap(base, mapped(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != base) {
        fail("cannot map %zu bytes at %p", size, base);
    }
    memset(base, 0xff, std::min(size, MOST_JUNK));
    __asan_poison_memory_region(base + size, mapped(size) - size);
}

void release(char* base) {
    const size_t size = mapped(allocations.at(base));
    __asan_unpoison_memory_region(base, size);
    munmap(base, size);
    allocations.erase(base);
}

void confine(char* base) {
    const size_t size = mapped(allocations.at(base)), start = take(), end = take(), is_writable = take();
    __asan_poison_memory_region(base, start);
    __asan_poison_memory_region(base + end, size - end);
    mprotect(base, size, PROT_READ | (is_writable ? PROT_WRITE : 0));
}

void load() {
    void* const library = dlopen(take_text().data(), RTLD_NOW);
    const auto* entry = static_cast<const machine::Entry*>(library ? dlsym(library, "entry") : nullptr);
    if (!entry) fail("%s", dlerror());
    std::vector<size_t> numbers = {size_t(entry)};
    numbers.insert(numbers.end(), entry->sizes, entry->sizes + entry->parameters);
    reply(numbers.data(), numbers.size() * sizeof(size_t));
}

void start() {
    Launch it = {take<const machine::Entry*>(), take_extents(), take_extents(), take(), take(), take(), {}};
    std::vector<char> values[machine::MOST_PARAMETERS];
    for (unsigned at = 0; at < it.entry->parameters; ++at) it.parameters[at] = (values[at] = take_text()).data();
    const itimerval limit = {{}, {MOST_CPU_SECONDS, 0}}, none = {};
    setitimer(ITIMER_VIRTUAL, &limit, nullptr);
    run_grid(it);
    setitimer(ITIMER_VIRTUAL, &none, nullptr);
}

void serve() {
    const Request request = take<Request>();
    if (request == Request::Load) return load();
    char* const address = request == Request::Launch ? nullptr : take<char*>();
    switch (request) {
    case Request::Read: return reply(address, take_size(address));
    case Request::Write: transfer(SYS_read, STDIN_FILENO, address, take_size(address)); break;
    case Request::Allocate: allocate(address); break;
    case Request::Free: release(address); break;
    case Request::Confine: confine(address); break;
    default: start();
    }
    reply();
}

}  // namespace

int main() {
    signal(SIGVTALRM, [](int) { fail("the kernel has run for %d s", MOST_CPU_SECONDS); });
    __sanitizer_set_death_callback([] {
        fprintf(stderr, "in thread %u of block (%u, %u, %u)\n", machine::thread, blockIdx.x, blockIdx.y, blockIdx.z);
    });
    for (;;) serve();
}
