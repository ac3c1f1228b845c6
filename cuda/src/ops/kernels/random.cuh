// Philox4x32-10. `philox.rs` in the core crate is its twin, and is held to the published vectors.
#pragma once
#include "element.cuh"

template <bool HIGH> DEVICE u64 philox(u64 position, u64 key) {
    u32 a = position, b = position >> 32, c = 0, d = 0, low_key = key, high_key = key >> 32;
    _Pragma("unroll") for (int round = 0; round < 10; ++round) {
        const u64 first = 0xd2511f53ull * a, second = 0xcd9e8d57ull * c;
        a = u32(second >> 32) ^ b ^ low_key;
        b = second;
        c = u32(first >> 32) ^ d ^ high_key;
        d = first;
        low_key += 0x9e3779b9;
        high_key += 0xbb67ae85;
    }
    return HIGH ? u64(d) << 32 | c : u64(b) << 32 | a;
}
