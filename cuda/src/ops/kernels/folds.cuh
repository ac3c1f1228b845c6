// The twins of the folds in the core crate's `ops/reduce`, which says how each works.
//
// A twin is a template of the items' type and the result's. Its `Total` has the size of the host's.
#pragma once
#include "functions.cuh"
#include "math.cuh"

// Narrow integers and masks are combined in whole registers.
template <class T> using Register = Either<(sizeof(widen(T{})) < 4), i32, decltype(widen(T{}))>;

// What a twin `F` need not say itself.
template <class F, class T> struct Defaults {
    // The rounds of a few items each that a part takes before it could lose digits or overflow.
    static constexpr int BATCH = 256;
    // Whether `merge` gives the same bits with its arguments exchanged.
    static constexpr bool COMMUTES = true;

    template <class Part> static DEVICE Part widen(Part part) { return part; }
    template <class Total> static DEVICE Total merge(Total a, Total b) { return F::combine(a, b); }
    // Adds an item to a part that has one already.
    template <class Part> static DEVICE Part push(Part part, T item, i64 position) {
        return F::combine(part, F::lift(item, position));
    }
    // Combines the `u8`s at one place in several words. Unpacking them one by one takes longer
    // than reading them, so the common folds have a better way.
    template <int N> static DEVICE auto bytes(const u32 (&words)[N], int place) {
        auto part = F::identity();
        for (const u32 word : words) part = F::combine(part, F::lift(u8(word >> 8 * place), 0));
        return part;
    }
};

template <class T, class Output, bool MEAN> struct Adding : Defaults<Adding<T, Output, MEAN>, T> {
    typedef Either<IS_FLOAT<Register<T>>, f64, u64> Total;
    typedef Either<!MEAN && (IS_FLOAT<Total> || sizeof(T) < 4), Register<T>, Total> Part;
    static constexpr int BATCH = IS_FLOAT<Part> ? 8 : 256;

    static DEVICE Part identity() { return 0; }
    static DEVICE Part lift(T item, i64) { return ::widen(item); }
    template <class A> static DEVICE A combine(A a, A b) { return a + b; }
    static DEVICE Total widen(Part part) { return part; }
    // The zero makes the sum of negative zeros positive, as on the host.
    static DEVICE Output finish(Total total, u64 count) {
        return cast<Output>(MEAN ? (total + 0) / count : total + 0);
    }
    template <int N> static DEVICE Part bytes(const u32 (&words)[N], int place) {
        u32 sum = 0;
        for (const u32 word : words) sum = dot_bytes(word, 1u << 8 * place, sum);
        return sum;
    }
};
template <class T, class Output> using Summing = Adding<T, Output, false>;
template <class T, class Output> using Averaging = Adding<T, Output, true>;

template <class T, class Output> struct WideAveraging : Defaults<WideAveraging<T, Output>, T> {
    struct Part {
        f64 sum, shrunk;
        u64 any, all;
    };
    typedef Part Total;
    static constexpr f64 SHRINK = 0x1p-64;

    static DEVICE Part identity() { return {0, 0, 0, ~0ull}; }
    static DEVICE Part lift(f64 item, i64) {
        return {item, unfused_product(item, SHRINK), bit_cast<u64>(item), bit_cast<u64>(item)};
    }
    static DEVICE Part combine(Part a, Part b) {
        return {a.sum + b.sum, a.shrunk + b.shrunk, a.any | b.any, a.all & b.all};
    }
    static DEVICE f64 finish(Total total, u64 count) {
        if (total.any == total.all) return bit_cast<f64>(total.all);
        return isfinite(total.sum) ? total.sum / count : total.shrunk / count / SHRINK;
    }
};

template <class T, class Output> struct Compensated : Defaults<Compensated<T, Output>, T> {
    struct Part { f64 sum, lost; };
    typedef Part Total;

    static DEVICE Part identity() { return {0, 0}; }
    static DEVICE Part lift(f64 item, i64) { return {item, -0.0}; }
    static DEVICE Part combine(Part a, Part b) { return {a.sum + b.sum, a.lost + (b.lost + sum_error(a.sum, b.sum))}; }
    static DEVICE f64 finish(Total total, u64) { return isfinite(total.lost) ? total.sum + total.lost : total.sum; }
};

template <class T, class Output> struct Multiplying : Defaults<Multiplying<T, Output>, T> {
    typedef Either<IS_FLOAT<Register<T>>, f64, u64> Part, Total;

    static DEVICE Part identity() { return 1; }
    static DEVICE Part lift(T item, i64) { return ::widen(item); }
    static DEVICE Part combine(Part a, Part b) { return a * b; }
    static DEVICE Output finish(Total total, u64) { return cast<Output>(total); }
};

template <class T, class Output> struct Counting : Defaults<Counting<T, Output>, T> {
    typedef u32 Part;
    typedef i64 Total;

    static DEVICE Part identity() { return 0; }
    static DEVICE Part lift(T item, i64) { return ::widen(item) != 0; }
    template <class A> static DEVICE A combine(A a, A b) { return a + b; }
    static DEVICE Total widen(Part part) { return part; }
    static DEVICE i64 finish(Total total, u64) { return total; }
};

// The value that every other beats.
template <class T, bool GREATEST> DEVICE Register<T> worst() {
    typedef Register<T> R;
    if constexpr (SAME_TYPE<T, Mask>) return !GREATEST;
    else if constexpr (IS_FLOAT<R>) return __uint_as_float(GREATEST ? 0xff800000 : 0x7f800000);
    else return GREATEST ? LOWEST<R> : HIGHEST<R>;
}

template <class T, bool GREATEST> struct Extreme : Defaults<Extreme<T, GREATEST>, T> {
    typedef Register<T> Part, Total;

    static DEVICE Part identity() { return worst<T, GREATEST>(); }
    static DEVICE Part lift(T item, i64) { return ::widen(item); }
    static DEVICE Part combine(Part a, Part b) { return extreme<GREATEST>(a, b); }
    static DEVICE T finish(Total total, u64) { return cast<T>(total); }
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
template <class T, class> using Greatest = Extreme<T, true>;
template <class T, class> using Least = Extreme<T, false>;

template <class T, bool GREATEST> struct Locating : Defaults<Locating<T, GREATEST>, T> {
    struct Part {
        Register<T> value;
        i64 position;
    };
    typedef Part Total;

    static DEVICE Part identity() { return {worst<T, GREATEST>(), HIGHEST<i64>}; }
    static DEVICE Part lift(T item, i64 position) { return {::widen(item), position}; }
    static DEVICE Part combine(Part a, Part b) {
        const bool a_nan = a.value != a.value, b_nan = b.value != b.value;
        const bool tie = a.value == b.value || (a_nan && b_nan);
        const bool better = a_nan || (GREATEST ? a.value > b.value : a.value < b.value);
        const bool first = tie ? a.position < b.position : better;
        return {first ? a.value : b.value, first ? a.position : b.position};
    }
    static DEVICE i64 finish(Total total, u64) { return total.position; }
};
template <class T, class> using FirstGreatest = Locating<T, true>;
template <class T, class> using FirstLeast = Locating<T, false>;

// A root in the result's own precision is far cheaper, where the square is in its range.
template <class Output> DEVICE Output root(f64 square) {
    if (sizeof(Output) < 8 && square > 0x1p-120 && square < 0x1p120) return sqrt(f32(square));
    return sqrt(square);
}

template <class T, class Output> struct Length : Defaults<Length<T, Output>, T> {
    typedef f64 Part, Total;

    static DEVICE f64 identity() { return 0; }
    static DEVICE f64 lift(T item, i64) { return f64(::widen(item)) * f64(::widen(item)); }
    static DEVICE f64 combine(f64 a, f64 b) { return a + b; }
    static DEVICE Output finish(f64 total, u64) { return root<Output>(total); }
};

struct Moments {
    f64 centre, count, sum, squares;

    DEVICE Moments about(f64 other) const {
        const f64 shift = centre - other, moved = sum + count * shift;
        return {other, count, moved, squares + shift * (sum + moved)};
    }
};

template <class T, class Output, bool ROOT> struct Spread : Defaults<Spread<T, Output, ROOT>, T> {
    typedef Moments Part, Total;
    static constexpr int BATCH = 32;
    static constexpr bool COMMUTES = false;

    static DEVICE Moments identity() { return {}; }
    static DEVICE Moments lift(T item, i64) {
        const f64 centre = ::widen(item);
        return {centre, 1, 0, centre * 0};
    }
    static DEVICE Moments push(Moments part, T item, i64) {
        const f64 distance = f64(::widen(item)) - part.centre;
        return {part.centre, part.count + 1, part.sum + distance, part.squares + distance * distance};
    }
    static DEVICE Moments combine(Moments a, Moments b) {
        b = b.about(a.count == 0 ? b.centre : a.centre);
        return {b.centre, a.count + b.count, a.sum + b.sum, a.squares + b.squares};
    }
    // The new centre need only be near the mean.
    static DEVICE Moments merge(Moments a, Moments b) {
        const Moments both = combine(a, b);
        if constexpr (sizeof(T) < 8) return both;
        else return both.about(both.centre + both.sum * __fdividef(1, fmax(f32(both.count), 1.0f)));
    }
    static DEVICE Output finish(Moments total, u64 count) {
        const f64 share = 1.0 / count, variance = (total.squares - total.sum * (total.sum * share)) * share;
        return variance < 0 ? 0 : ROOT ? root<Output>(variance) : Output(variance);
    }
};
template <class T, class Output> using Variance = Spread<T, Output, false>;
template <class T, class Output> using Deviation = Spread<T, Output, true>;

template <class F, bool SQUARE> struct Rescaled : Defaults<Rescaled<F, SQUARE>, f64> {
    struct Part { typename F::Part plain, shrunk, grown; };
    typedef Part Total;
    static constexpr int BATCH = F::BATCH;
    static constexpr bool COMMUTES = F::COMMUTES;
    static constexpr f64 SHRINK = 0x1p-600, GROW = 0x1p600;

    static DEVICE Part identity() { return {F::identity(), F::identity(), F::identity()}; }
    static DEVICE Part lift(f64 item, i64) {
        return {F::lift(item, 0), F::lift(unfused_product(item, SHRINK), 0), F::lift(unfused_product(item, GROW), 0)};
    }
    static DEVICE Part push(Part part, f64 item, i64) {
        const f64 shrunk = unfused_product(item, SHRINK), grown = unfused_product(item, GROW);
        return {F::push(part.plain, item, 0), F::push(part.shrunk, shrunk, 0), F::push(part.grown, grown, 0)};
    }
    static DEVICE Part combine(Part a, Part b) {
        return {F::combine(a.plain, b.plain), F::combine(a.shrunk, b.shrunk), F::combine(a.grown, b.grown)};
    }
    static DEVICE Total merge(Total a, Total b) {
        return {F::merge(a.plain, b.plain), F::merge(a.shrunk, b.shrunk), F::merge(a.grown, b.grown)};
    }
    static DEVICE f64 finish(Total total, u64 count) {
        const f64 plain = F::finish(total.plain, count);
        if (!isfinite(plain)) return F::finish(total.shrunk, count) * GROW * (SQUARE ? GROW : 1);
        if (plain >= (SQUARE ? 0x1p-900 : 0x1p-450)) return plain;
        const f64 grown = F::finish(total.grown, count) * SHRINK * (SQUARE ? SHRINK : 1);
        return isfinite(grown) ? grown : plain;
    }
};
template <class, class> using WideLength = Rescaled<Length<f64, f64>, false>;
template <class, class> using WideDeviation = Rescaled<Deviation<f64, f64>, false>;
template <class, class> using WideVariance = Rescaled<Variance<f64, f64>, true>;

// The second pass of a reduction, whose items are the totals of the first.
template <class First> struct Finishing : Defaults<Finishing<First>, typename First::Total> {
    typedef typename First::Total Part, Total;

    static DEVICE Part identity() { return First::widen(First::identity()); }
    static DEVICE Part lift(Total item, i64) { return item; }
    static DEVICE Part combine(Part a, Part b) { return First::merge(a, b); }
    static DEVICE auto finish(Total total, u64 count) { return First::finish(total, count); }
};
