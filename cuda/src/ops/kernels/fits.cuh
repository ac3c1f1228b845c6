// Written by `scripts/fit_functions.py`.
#pragma once
#include "element.cuh"

namespace fits {

// The two sides of a ratio that is Phi(-x) exp(x^2 / 2 + 1) / 2, with ln 2 as f32 has it, for x up to 14.5.
DEVICE f32 tail_numerator(f32 x) {
    f32 sum = 0.54222333f;
    sum = fma(sum, x, 5.3323364f);
    sum = fma(sum, x, 23.97569f);
    sum = fma(sum, x, 57.205666f);
    sum = fma(sum, x, 65.03369f);
    return sum;
}

DEVICE f32 tail_denominator(f32 x) {
    f32 sum = 1.0f;
    sum = fma(sum, x, 9.834824f);
    sum = fma(sum, x, 45.204567f);
    sum = fma(sum, x, 115.51974f);
    sum = fma(sum, x, 160.53532f);
    sum = fma(sum, x, 95.698235f);
    return sum;
}

// The two sides of a ratio that is Phi(-x) exp(x^2 / 2), for x up to 38.75.
DEVICE f64 tail_numerator(f64 x) {
    f64 sum = 0.3989422804002249;
    sum = fma(sum, x, 10.72672545115961);
    sum = fma(sum, x, 141.2232734583213);
    sum = fma(sum, x, 1177.7028386565983);
    sum = fma(sum, x, 6803.8108908977765);
    sum = fma(sum, x, 28142.331164143863);
    sum = fma(sum, x, 83349.95428837973);
    sum = fma(sum, x, 171146.3470794437);
    sum = fma(sum, x, 223264.33374150711);
    sum = fma(sum, x, 144080.7159378644);
    return sum;
}

DEVICE f64 tail_denominator(f64 x) {
    f64 sum = 1.0;
    sum = fma(sum, x, 26.887913309455712);
    sum = fma(sum, x, 354.99425034475547);
    sum = fma(sum, x, 2978.9511445412577);
    sum = fma(sum, x, 17406.61912832701);
    sum = fma(sum, x, 73440.64701755633);
    sum = fma(sum, x, 225284.05909715037);
    sum = fma(sum, x, 493906.2407859084);
    sum = fma(sum, x, 737939.5731275312);
    sum = fma(sum, x, 676448.2249955022);
    sum = fma(sum, x, 288161.4318757288);
    return sum;
}

}  // namespace fits
