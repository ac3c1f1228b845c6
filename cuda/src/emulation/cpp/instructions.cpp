// The instructions that take many steps here. In the runner they are compiled once, and optimised.
#include <cmath>

#include "machine.h"

using machine::Bits;

unsigned __byte_perm(unsigned low, unsigned high, unsigned order) {
    const Bits bytes = Bits(high) << 32 | low;
    unsigned word = 0;
    for (int at = 0; at < 4; ++at) word |= (bytes >> 8 * (order >> 4 * at & 7) & 0xff) << 8 * at;
    return word;
}

float machine::from_half(unsigned short bits) {
    const unsigned sign = bits >> 15 << 31, rest = (bits & 0x7fffu) << 13;
    if ((bits & 0x7c00) == 0x7c00) return __builtin_bit_cast(float, sign | 0x7f800000 | rest);
    return __builtin_bit_cast(float, sign | rest) * 0x1p112f;
}

unsigned short machine::to_half(float value) {
    const unsigned sign = std::signbit(value) << 15;
    if (std::isnan(value)) return 0x7fff;
    if (std::fabs(value) >= 65520) return sign | 0x7c00;
    const int exponent = std::fabs(value) < 0x1p-14f ? -14 : std::ilogb(value);
    return sign | (((exponent + 14) << 10) + int(std::rint(std::ldexp(std::fabs(value), 10 - exponent))));
}

float machine::toward_zero(long double value) {
    const float near = value;
    return std::fabs(near) > std::fabs(value) ? std::nextafter(near, 0.0f) : near;
}
