#include <tenspan.cuh>
using namespace tenspan;

using Line = Shape<_>;
using Plane = Shape<_, _>;

template <class T, class S, class L> __global__ void axpy(T a, In<T, S, L> x, Out<T, S> y) {
    for (auto i : y.indices()) y(i) += a * x(i);
}

template <class From, class To> __global__ void convert(In<From, Line> x, Out<To, Line> y) {
    for (auto i : y.indices()) y(i) = x(i);
}

// Each block turns one 4 x 8 tile, through shared memory.
__global__ void transpose(In<int, Plane, Pitched> in, Out<int, Plane> out) {
    __shared__ int room[32];
    const auto staged = Out<int, Shape<4, 8>>::packed(room);
    const In<int, Shape<4, 8>> turned = staged;
    staged(threadIdx.y, threadIdx.x) =
        in.tile<4, 8>(blockIdx.y, blockIdx.x).row(threadIdx.y)(threadIdx.x);
    __syncthreads();
    const int thread = threadIdx.y * 8 + threadIdx.x, y = thread / 4, x = thread % 4;
    out.window({blockIdx.x * 8, blockIdx.y * 4}, {8, 4})(y, x) = turned(x, y);
}

// One block reverses the line in dynamic shared memory.
__global__ void __launch_bounds__(128) reverse(Out<int, Line> line) {
    int* room = shared_memory<int>();
    for (auto i : line.indices()) room[i] = line(i);
    __syncthreads();
    for (auto i : line.indices()) line(i) = room[line.count() - 1 - i];
}

// Copies after about `cycles` ticks of the clock.
__global__ void slow_copy(const float* from, float* to, int count, i64 cycles) {
    for (const i64 start = clock64(); clock64() - start < cycles;) {
    }
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) to[i] = from[i];
}

// Answers the host's word, or gives up after some seconds.
__global__ void answer(Flag question, Flag reply) {
    reply.store(1);
    for (const i64 start = clock64(); !question.load() && clock64() - start < 1ll << 34;) {
    }
    reply.store(question.load() + 1);
}
