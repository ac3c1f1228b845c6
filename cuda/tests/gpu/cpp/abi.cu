#define TENSPAN_CHECK_BOUNDS
#include <tenspan.cuh>
using namespace tenspan;

// Reaches an element row by row.
template <int Axis, class View, int Rank> __device__ auto* descend(View view, Index<Rank> index) {
    if constexpr (Axis == Rank) {
        return &view();
    } else {
        return descend<Axis + 1>(view.row(index[Axis]), index);
    }
}

template <class View, int Rank, int... A>
__device__ auto* with_ints(View view, Index<Rank> index, detail::Axes<A...>) {
    return &view(int(index[A])...);
}

template <class T, class S, class L>
__global__ void report(In<T, S, L> view, Out<i64, Shape<_>> out) {
    int at = 0;
    out(at++) = sizeof(view);
    out(at++) = alignof(decltype(view));
    // Built anew, so that C++ decides where each field goes.
    const In<T, S, L> built(view.data(), view.extents(), view.strides());
    for (int word = 0; word < sizeof(built) / 8; ++word)
        memcpy(&out(at++), (char*)&built + 8 * word, 8);
    for (int axis = 0; axis < S::rank; ++axis) {
        out(at++) = view.extent(axis);
        out(at++) = view.stride(axis);
    }
    for (auto index : view.indices()) {
        out(at++) = i64(&view(index));
        out(at++) = i64(descend<0>(view, index));
        out(at++) = i64(with_ints(view, index, typename detail::Count<S::rank>::type()));
    }
}
