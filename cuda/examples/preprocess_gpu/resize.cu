#include <tenspan.cuh>
using namespace tenspan;

// The two pixels around an output's centre, and the weight of the second.
struct Taps {
    i64 low, high;
    float weight;
};

// The position is counted in 448ths, which keeps it exact in a picture of any size.
__device__ Taps taps(i64 at, i64 extent) {
    const i64 position = max((2 * at + 1) * extent - 224, 0LL), low = position / 448;
    return {low, min(low + 1, extent - 1), position % 448 / 448.0f};
}

__device__ float mix(float a, float b, float weight) { return a + (b - a) * weight; }

// Bilinear, with half-pixel centres and clamped edges. `Rgb` is declared from its Rust definition.
__global__ void resize(In<Rgb, Shape<_, _>, Pitched> picture, Out<float, Shape<224, 224, 3>> out) {
    for (auto [y, x, channel] : out.indices()) {
        const Taps rows = taps(y, picture.extent(0)), columns = taps(x, picture.extent(1));
        const auto value = [&, channel = channel](i64 row, i64 column) {
            const Rgb pixel = picture(row, column);
            return channel == 0 ? pixel.r : channel == 1 ? pixel.g : pixel.b;
        };
        const auto across = [&](i64 row) {
            return mix(value(row, columns.low), value(row, columns.high), columns.weight);
        };
        out(y, x, channel) = mix(across(rows.low), across(rows.high), rows.weight);
    }
}
