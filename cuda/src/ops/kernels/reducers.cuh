// The reductions. A few values are combined as a `Part`, which is cheap, and parts as a `Total`,
// which is exact enough for any number of them. `combine` is commutative, so order is free.
//
// Unpacking bytes one by one would take longer than reading them, so `bytes` combines the `u8`s at
// each place in several words with no such step.
#pragma once
#include "element.cuh"

// Narrow integers and masks are combined in whole registers.
template <class T> using Register = Either<(sizeof(widen(T{})) < 4), i32, decltype(widen(T{}))>;

// The value that every other beats.
template <class T, bool GREATEST> DEVICE Register<T> worst() {
    typedef Register<T> R;
    if constexpr (SAME_TYPE<T, Mask>) return !GREATEST;
    else if constexpr (IS_FLOAT<R>) return __uint_as_float(GREATEST ? 0xff800000 : 0x7f800000);
    else return GREATEST ? LOWEST<R> : HIGHEST<R>;
}

template <class T, class Output, bool MEAN> struct Summing {
    typedef Either<IS_FLOAT<Register<T>> || sizeof(T) < 4, Register<T>, u64> Part;
    typedef Either<IS_FLOAT<Part>, f64, u64> Total;

    // The rounds of a few values each that a part takes before it could lose digits or overflow.
    static constexpr int BATCH = IS_FLOAT<Part> ? 8 : 256;

    static DEVICE Part none() { return 0; }
    static DEVICE Part part(T value, i64) { return widen(value); }
    static DEVICE Total total(Part part) { return part; }
    template <class A> static DEVICE A combine(A a, A b) { return a + b; }
    static DEVICE Output finish(Total total, u64 count) { return cast<Output>(MEAN ? total / count : total); }
    template <int N> static DEVICE Part bytes(const u32 (&words)[N], int place) {
        u32 sum = 0;
        // NVRTC has no `__dp4a` before 12.3.
        for (const u32 word : words) asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"(1u << 8 * place));
        return sum;
    }
};

template <class T, bool GREATEST> struct Extreme {
    typedef Register<T> Part, Total;
    static constexpr int BATCH = 256;

    static DEVICE Part none() { return worst<T, GREATEST>(); }
    static DEVICE Part part(T value, i64) { return widen(value); }
    static DEVICE Total total(Part part) { return part; }
    static DEVICE T finish(Total total, u64) { return cast<T>(total); }
    static DEVICE Part combine(Part a, Part b) {
#if __CUDA_ARCH__ >= 800
        if constexpr (SAME_TYPE<Part, f32>) {
            if (GREATEST) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
            else asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
            return a;
        }
#endif
        if constexpr (IS_FLOAT<Part>) return (GREATEST ? a > b : a < b) || a != a ? a : b;
        else return GREATEST ? max(a, b) : min(a, b);
    }
    // The high byte of each half decides, and two places share the comparisons.
    template <int N> static DEVICE Part bytes(const u32 (&words)[N], int place) {
        const int shift = place % 2 ? 0 : 8;
        u32 halves = words[0] << shift;
        for (int at = 1; at < N; ++at) {
            halves = GREATEST ? __vmaxu2(halves, words[at] << shift) : __vminu2(halves, words[at] << shift);
        }
        return __byte_perm(halves, 0, 0x4441 + place / 2 * 2);
    }
};

template <class T, bool GREATEST> struct Locating {
    struct Part {
        Register<T> value;
        i64 position;
    };
    typedef Part Total;
    static constexpr int BATCH = 256;

    static DEVICE Part none() { return {worst<T, GREATEST>(), HIGHEST<i64>}; }
    static DEVICE Part part(T value, i64 position) { return {widen(value), position}; }
    static DEVICE Total total(Part part) { return part; }
    static DEVICE i64 finish(Total total, u64) { return total.position; }
    static DEVICE Part combine(Part a, Part b) {
        const bool a_nan = a.value != a.value, b_nan = b.value != b.value;
        const bool tie = a.value == b.value || (a_nan && b_nan);
        const bool better = a_nan || (GREATEST ? a.value > b.value : a.value < b.value);
        const bool first = tie ? a.position < b.position : better;
        return {first ? a.value : b.value, first ? a.position : b.position};
    }
};

// The second pass of a reduction, whose values are the totals of the first.
template <class First> struct Finishing : First {
    typedef typename First::Total Part, Total;

    static DEVICE Part none() { return First::total(First::none()); }
    static DEVICE Part part(Total value, i64) { return value; }
    static DEVICE Total total(Part part) { return part; }
};
