// A stack of its own, so that one of a GPU's threads can wait at a barrier while others run.
#pragma once
#include <sys/mman.h>
#include <ucontext.h>

#include "runner.h"

// Only a fiber's start goes through `ucontext`, whose switches each take a system call.
class Fiber {
public:
    // Runs the fiber until it pauses. The first call starts `body`, which never returns.
    __attribute__((noinline)) void resume(void (*body)()) {
        if (__builtin_setjmp(resumer)) return;
        if (started) jump(paused);
        started = true;
        start(body);
    }

    __attribute__((noinline)) void pause() {
        if (!__builtin_setjmp(paused)) jump(resumer);
    }

private:
    static constexpr size_t STACK = 256 << 10, GUARD = 64 << 10;
    static inline void* resumer[5];
    void* paused[5];
    bool started = false;

    [[noreturn]] __attribute__((noinline)) static void jump(void** to) { __builtin_longjmp(to, 1); }

    __attribute__((noinline)) static void start(void (*body)()) {
        void* const all = mmap(nullptr, GUARD + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (all == MAP_FAILED || mprotect(all, GUARD, PROT_NONE)) fail("no room for a thread's stack");
        ucontext_t context;
        getcontext(&context);
        context.uc_link = nullptr;
        context.uc_stack = {static_cast<char*>(all) + GUARD, 0, STACK};
        makecontext(&context, body, 0);
        setcontext(&context);
    }
};
