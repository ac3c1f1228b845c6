// Element types, and casts between them that give what Rust's `as` gives.
#pragma once

#define DEVICE __device__ __forceinline__

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
struct Mask { u8 byte; };
// An 8-bit float, by its stored digits, the bias of its exponent, and the bits that overflow gives.
template <u32 DIGITS, u32 BIAS, u32 LIMIT> struct ByteFloat { u8 bits; };
typedef ByteFloat<3, 7, 0x7e> f8e4m3fn;
typedef ByteFloat<2, 15, 0x7c> f8e5m2;

#include "ptx.cuh"

template <int SIZE> struct Sized;
template <> struct Sized<1> { typedef u8 Word; };
template <> struct Sized<2> { typedef u16 Word; };
template <> struct Sized<4> { typedef u32 Word; };
template <> struct Sized<8> { typedef u64 Word; };
template <> struct Sized<16> { typedef uint4 Word; };
template <int SIZE> using Word = typename Sized<SIZE>::Word;

// An array or a struct, which kernels only move.
template <int SIZE, int ALIGN> struct Bytes { Word<ALIGN> words[SIZE / ALIGN]; };

template <class A, class B> constexpr bool SAME_TYPE = false;
template <class A> constexpr bool SAME_TYPE<A, A> = true;
template <bool FIRST, class A, class B> struct Choice { typedef A Type; };
template <class A, class B> struct Choice<false, A, B> { typedef B Type; };
template <bool FIRST, class A, class B> using Either = typename Choice<FIRST, A, B>::Type;

template <class T> constexpr bool IS_FLOAT = SAME_TYPE<T, f32> || SAME_TYPE<T, f64>;
template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);
template <class T> constexpr T HIGHEST = T(~0ull >> (64 - 8 * sizeof(T) + IS_SIGNED<T>));
template <class T> constexpr T LOWEST = T(~HIGHEST<T>);

template <class To, class From> DEVICE To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class T> DEVICE T load(const char* from) { return *reinterpret_cast<const T*>(from); }
template <class T> DEVICE T pick(bool mask, T yes, T no) { return mask ? yes : no; }

// The built-in type in which a value is computed with.
template <class T> DEVICE T widen(T value) { return value; }
DEVICE bool widen(Mask value) { return value.byte != 0; }
DEVICE f32 widen(bf16 value) { return __uint_as_float(u32(value.bits) << 16); }
DEVICE f32 widen(f16 value) { return f16_to_f32(value.bits); }
DEVICE f32 widen(f8e5m2 value) { return f16_to_f32(value.bits << 8); }
DEVICE f32 widen(f8e4m3fn value) {
    const u32 size = value.bits & 0x7f;
    return f16_to_f32((value.bits & 0x80) << 8 | (size == 0x7f ? 0x7fff : size << 7)) * 256;
}

// An `f32` that rounds to a half float as `value` itself would. An inexact one gets an odd last
// digit, so that it is never taken for a tie.
template <class T> DEVICE f32 round_to_odd(T value) {
    f32 below;
    if constexpr (SAME_TYPE<T, f64>) below = __double2float_rz(value);
    else if constexpr (SAME_TYPE<T, u64> || SAME_TYPE<T, u32>) below = __ull2float_rz(value);
    else if constexpr (SAME_TYPE<T, i64> || SAME_TYPE<T, i32>) below = __ll2float_rz(value);
    else below = value;
    if constexpr (sizeof(T) < 4 || SAME_TYPE<T, f32>) return below;
    else return __uint_as_float(__float_as_uint(below) | (T(below) != value));
}

DEVICE bf16 round_to_bf16(f32 value) {
#if __CUDA_ARCH__ >= 800
    return {f32_to_bf16(value)};
#else
    const u32 bits = __float_as_uint(value);
    return {u16(value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

template <u32 DIGITS, u32 BIAS, u32 LIMIT> DEVICE u8 round_to_byte(f32 value, ByteFloat<DIGITS, BIAS, LIMIT>) {
    constexpr u32 CUT = 23 - DIGITS, REBIAS = (127 - BIAS) << 23, LEAST_NORMAL = REBIAS + (1 << 23);
    // Its last place is the least subnormal, so the addition does the rounding.
    constexpr u32 ANCHOR = LEAST_NORMAL + (CUT << 23);
    const u32 bits = __float_as_uint(value) & 0x7fffffff;
    const u32 small = __float_as_uint(__uint_as_float(bits) + __uint_as_float(ANCHOR)) - ANCHOR;
    const u32 large = min((bits + (1 << (CUT - 1)) - 1 + (bits >> CUT & 1) - REBIAS) >> CUT, LIMIT);
    return (value != value ? 0x7f : bits < LEAST_NORMAL ? small : large) | (__float_as_uint(value) >> 24 & 0x80);
}

// The instructions saturate at 32 or 64 bits, but most of them turn NaN into the top bit.
template <class To, class From> DEVICE To saturate(From value) {
    constexpr bool SINGLE = SAME_TYPE<From, f32>;
    if (value != value) return 0;
    if constexpr (SAME_TYPE<To, i64>) {
        return SINGLE ? __float2ll_rz(value) : __double2ll_rz(value);
    } else if constexpr (SAME_TYPE<To, u64>) {
        return SINGLE ? __float2ull_rz(value) : __double2ull_rz(value);
    } else if constexpr (IS_SIGNED<To>) {
        const i32 whole = SINGLE ? __float2int_rz(value) : __double2int_rz(value);
        return max(i32(LOWEST<To>), min(i32(HIGHEST<To>), whole));
    } else {
        return min(u32(HIGHEST<To>), SINGLE ? __float2uint_rz(value) : __double2uint_rz(value));
    }
}

template <class To, class From> DEVICE To cast(From from) {
    const auto value = widen(from);
    if constexpr (SAME_TYPE<To, Mask>) return {value != 0};
    else if constexpr (SAME_TYPE<To, f16>) return {f32_to_f16(round_to_odd(value))};
    else if constexpr (SAME_TYPE<To, bf16>) return round_to_bf16(round_to_odd(value));
    else if constexpr (__is_class(To)) return {round_to_byte(round_to_odd(value), To())};
    else if constexpr (!IS_FLOAT<To> && IS_FLOAT<decltype(widen(from))>) return saturate<To>(value);
    else return To(value);
}
