// Built by nvcc, after the declaration of `Rgb`.
#include <cuda_fp16.h>
#include <tenspan.cuh>
#include "elements.cuh"
using namespace tenspan;

extern "C" __global__ void grey(In<Rgb, Shape<_, _>, Pitched> image, Out<__half, Shape<_, 5>> out) {
    const auto pixels = to_mdspan(image);
    const auto levels = to_mdspan(out);
    static_assert(decltype(levels)::static_extent(1) == 5);
    for (auto [y, x] : out.indices()) levels(y, x) = pixels(y, x).r + image(y, x).b;
}

extern "C" __global__ void gather(In<f16, Shape<_, _>, Strided> a,
                                  In<bf16, Shape<_, _>, ColMajor> b, Out<float, Shape<_, _>> out) {
    for (auto [y, x] : out.indices()) out(y, x) = to_mdspan(a)(y, x) + to_mdspan(b)(y, x);
}

// Views work in host code too.
int corner(const int* data) { return In<int, Shape<2, _>>::packed(data, {2, 3}).row(1)(2); }
