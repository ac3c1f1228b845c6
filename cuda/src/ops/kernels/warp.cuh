// Shuffles of values of any size. All lanes of a warp must take part.
#pragma once
#include "access.cuh"

template <class T, class Shuffle> DEVICE T word_by_word(T value, Shuffle shuffle) {
    Values<u32, (sizeof(T) + 3) / 4> words = {};
    memcpy(&words, &value, sizeof value);
    UNROLLED for (u32& word : words.at) word = shuffle(word);
    memcpy(&value, &words, sizeof value);
    return value;
}

template <class T> DEVICE T from_lane(T value, u32 lane) {
    return word_by_word(value, [=](u32 word) { return __shfl_sync(~0u, word, lane); });
}

// From the lane whose number differs from this one's in these bits.
template <class T> DEVICE T from_partner(T value, u32 bits) {
    return word_by_word(value, [=](u32 word) { return __shfl_xor_sync(~0u, word, bits); });
}

// The first lanes keep their own.
template <class T> DEVICE T from_below(T value, u32 lanes) {
    return word_by_word(value, [=](u32 word) { return __shfl_up_sync(~0u, word, lanes); });
}

// A bit for each lane before this one.
DEVICE u32 lanes_before() { return (1u << threadIdx.x % 32) - 1; }
