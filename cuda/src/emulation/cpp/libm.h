// CUDA's math library, by way of the C library. Their last digits differ.
#pragma once

#define UNARY(name)                     \
    extern "C" double name(double);     \
    extern "C" float name##f(float);    \
    inline float name(float a) { return name##f(a); }
#define BINARY(name)                            \
    extern "C" double name(double, double);     \
    extern "C" float name##f(float, float);     \
    inline float name(float a, float b) { return name##f(a, b); }

UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(round) UNARY(rint) UNARY(trunc) UNARY(sqrt) UNARY(cbrt)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(erf) UNARY(erfc)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(fmin) BINARY(fmax) BINARY(fmod) BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(copysign) BINARY(nextafter)
#undef UNARY
#undef BINARY

extern "C" double fma(double, double, double);
extern "C" float fmaf(float, float, float);
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
template <class T> T rsqrt(T a) { return 1 / sqrt(a); }
inline float __fdividef(float a, float b) { return a / b; }

template <class T> bool signbit(T a) { return __builtin_signbit(a); }
template <class T> bool isfinite(T a) { return __builtin_isfinite(a); }
template <class T> bool isinf(T a) { return __builtin_isinf(a); }
template <class T> bool isnan(T a) { return a != a; }

inline float min(float a, float b) { return fmin(a, b); }
inline float max(float a, float b) { return fmax(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }

// The compiler's options keep it from fusing these.
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
