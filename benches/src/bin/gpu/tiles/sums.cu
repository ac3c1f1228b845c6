// The normal equations of point-to-plane ICP, as a CUDA programmer writes them. A block is 32 by 8.
#include <tenspan.cuh>
using namespace tenspan;

// Three coordinates, and a word that is zero where the frame has no depth.
using Sample = Array<float, 4>;
using Frame = In<Sample, Shape<_, _>>;
constexpr int SUMS = 27, WARPS = 8;

__device__ float dot(const float* a, const float* b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

__global__ void normal_equations(Frame vertices, Frame normals, Frame old_vertices, Frame old_normals,
                                 Array<Array<float, 4>, 3> pose, Array<float, 4> camera, Out<float, Shape<SUMS>> out) {
    const int height = vertices.extent(0), width = vertices.extent(1), x = blockIdx.x * 32 + threadIdx.x;
    float sums[SUMS] = {};
    for (int y = blockIdx.y * WARPS + threadIdx.y; y < height && x < width; y += gridDim.y * WARPS) {
        const Sample vertex = vertices(y, x), normal = normals(y, x);
        float point[3], facing[3], gap[3];
        for (int i = 0; i < 3; ++i) {
            point[i] = dot(&pose[i][0], &vertex[0]) + pose[i][3];
            facing[i] = dot(&pose[i][0], &normal[0]);
        }
        const float u = point[0] / point[2] * camera[0] + camera[2] + 0.5f;
        const float v = point[1] / point[2] * camera[1] + camera[3] + 0.5f;
        if (!__float_as_uint(normal[3]) || !(point[2] > 0 && u >= 0 && v >= 0 && u < width && v < height)) continue;
        const Sample old = old_vertices(int(v), int(u)), plane = old_normals(int(v), int(u));
        for (int i = 0; i < 3; ++i) gap[i] = old[i] - point[i];
        if (!__float_as_uint(plane[3]) || dot(gap, gap) > 0.01f || dot(facing, &plane[0]) < 0.8f) continue;
        float row[7] = {0, 0, 0, plane[0], plane[1], plane[2], dot(&plane[0], gap)};
        for (int i = 0; i < 3; ++i) row[i] = point[(i + 1) % 3] * plane[(i + 2) % 3] - point[(i + 2) % 3] * plane[(i + 1) % 3];
#pragma unroll
        for (int i = 0; i < 6; ++i) {
#pragma unroll
            for (int j = i; j < 7; ++j) sums[i * (13 - i) / 2 + j] += row[i] * row[j];
        }
    }

    __shared__ float of_warps[SUMS][WARPS];
#pragma unroll
    for (int at = 0; at < SUMS; ++at) {
        for (int lanes = 1; lanes < 32; lanes *= 2) sums[at] += __shfl_xor_sync(~0u, sums[at], lanes);
        if (threadIdx.x == 0) of_warps[at][threadIdx.y] = sums[at];
    }
    __syncthreads();
    if (threadIdx.y == 0 && threadIdx.x < SUMS) {
        float total = 0;
        for (float part : of_warps[threadIdx.x]) total += part;
        atomicAdd(&out(threadIdx.x), total);
    }
}
