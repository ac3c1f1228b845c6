// Three kernels, each over raw pointers and over views. The raw ones index as is usual, in `int`.
#include <tenspan.cuh>
using namespace tenspan;

using Line = Shape<_>;
using Plane = Shape<_, _>;
constexpr int TILE = 32, ROWS = 8;

__global__ void saxpy_raw(float a, const float* x, float* y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void saxpy(float a, In<float, Line> x, Out<float, Line> y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (y.contains(i)) y(i) += a * x(i);
}

// `out` is two smaller than `in` on each axis.
__global__ void stencil_raw(const float* in, size_t in_pitch, float* out, size_t out_pitch,
                            int height, int width) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (y >= height || x >= width) return;
    const auto row = [=](int y) { return (const float*)((const char*)in + y * in_pitch); };
    ((float*)((char*)out + y * out_pitch))[x] = row(y)[x + 1] + row(y + 1)[x] + row(y + 1)[x + 2] +
                                                row(y + 2)[x + 1] - 4 * row(y + 1)[x + 1];
}

__global__ void stencil(In<float, Plane, Pitched> in, Out<float, Plane, Pitched> out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!out.contains(y, x)) return;
    out(y, x) =
        in(y, x + 1) + in(y + 1, x) + in(y + 1, x + 2) + in(y + 2, x + 1) - 4 * in(y + 1, x + 1);
}

__global__ void transpose_raw(const float* in, float* out, int height, int width) {
    __shared__ float tile[TILE][TILE + 1];
    const int left = blockIdx.x * TILE, top = blockIdx.y * TILE, lane = threadIdx.x;
    for (int step = 0; step < TILE; step += ROWS) {
        const int row = threadIdx.y + step, y = top + row, x = left + lane;
        if (y < height && x < width) tile[row][lane] = in[y * width + x];
    }
    __syncthreads();
    for (int step = 0; step < TILE; step += ROWS) {
        const int row = threadIdx.y + step, y = left + row, x = top + lane;
        if (y < width && x < height) out[y * height + x] = tile[lane][row];
    }
}

__global__ void transpose(In<float, Plane> in, Out<float, Plane> out) {
    __shared__ float tile[TILE][TILE + 1];
    const int left = blockIdx.x * TILE, top = blockIdx.y * TILE, lane = threadIdx.x;
    for (int step = 0; step < TILE; step += ROWS) {
        const int row = threadIdx.y + step, y = top + row, x = left + lane;
        if (in.contains(y, x)) tile[row][lane] = in(y, x);
    }
    __syncthreads();
    for (int step = 0; step < TILE; step += ROWS) {
        const int row = threadIdx.y + step, y = left + row, x = top + lane;
        if (out.contains(y, x)) out(y, x) = tile[lane][row];
    }
}
