// The bilateral filter of tests/kernels/src/filter.rs, as it is usually written in C++.
#include <tenspan.cuh>
using namespace tenspan;

using Frame = Shape<_, _>;

__global__ void bilateral(In<u16, Frame, Pitched> frame, float spatial, float tonal,
                          Out<u16, Frame, Pitched> out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const int height = frame.extent(0), width = frame.extent(1);
    if (y >= height || x >= width) return;
    const float centre = frame(y, x);
    float sum = 0, weights = 0;
    for (int down = -3; down <= 3; ++down) {
        for (int right = -3; right <= 3; ++right) {
            const int row = y + down, column = x + right;
            if (row >= 0 && row < height && column >= 0 && column < width) {
                const float value = frame(row, column), difference = value - centre;
                const int distance = down * down + right * right;
                const float weight = expf(-(distance * spatial + difference * difference * tonal));
                sum += weight * value;
                weights += weight;
            }
        }
    }
    out(y, x) = u16(sum / weights + 0.5f);
}
