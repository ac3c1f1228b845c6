// Atomics on shared and global memory. One thread runs at a time, so plain code will do.
#pragma once
#include "machine.h"

template <class T> struct Exactly { typedef T Type; };

#define ATOMIC(name, result)                                                 \
    template <class T> T name(T* address, typename Exactly<T>::Type value) { \
        const T old = *address;                                              \
        *address = result;                                                   \
        return old;                                                          \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicAnd, old & value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef ATOMIC

// A thread that fails is likely to try again, so the others get a turn first.
template <class T> T atomicCAS(T* address, typename Exactly<T>::Type expected, typename Exactly<T>::Type value) {
    const T old = *address;
    if (old == expected) *address = value;
    else machine::yield();
    return old;
}

inline void __nanosleep(unsigned) { machine::yield(); }
inline void __threadfence() {}
inline void __threadfence_block() {}
