// Typed tensor views for CUDA C++ kernels. One header, for NVRTC and nvcc, C++17 or later.
//
//     #include <tenspan.cuh>
//     using namespace tenspan;
//
//     __global__ void brighten(In<u8, Shape<_, _>, Pitched> image, Out<float, Shape<_, _>> out) {
//         for (auto [y, x] : out.indices()) out(y, x) = image(y, x) * 1.5f;
//     }
//
// A view has the bytes of its Rust twin: a pointer, the run-time extents, then the stored strides.
// Strides are in bytes. Define TENSPAN_CHECK_BOUNDS before the #include to trap on a bad index.
//
// No name here is one capital letter, since kernels are often built with `-DN=32`.
#ifndef TENSPAN_CUH
#define TENSPAN_CUH

#ifdef __CUDACC_RTC__
#define TENSPAN_OFFSET(type, member) __INTADDR__(&((type*)0)->member)
#else
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#define TENSPAN_OFFSET(type, member) offsetof(type, member)
#endif
#if !defined(TENSPAN_NO_MDSPAN) && __has_include(<cuda/std/mdspan>)
#include <cuda/std/mdspan>
#define TENSPAN_HAS_MDSPAN 1
#endif

#define TENSPAN_FN __host__ __device__ __forceinline__
#define TENSPAN_DEVICE __device__ __forceinline__

namespace tenspan {

// ---- Elements ----

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

namespace detail {

// The arithmetic of a 16-bit float: it computes as `float`, and rounds once when it is stored.
template <class Self> struct Half {
    u16 bits;

    TENSPAN_DEVICE Self& operator+=(float x) { return self() = float(self()) + x; }
    TENSPAN_DEVICE Self& operator-=(float x) { return self() = float(self()) - x; }
    TENSPAN_DEVICE Self& operator*=(float x) { return self() = float(self()) * x; }
    TENSPAN_DEVICE Self& operator/=(float x) { return self() = float(self()) / x; }

  private:
    TENSPAN_DEVICE Self& self() { return static_cast<Self&>(*this); }
};

}  // namespace detail

// An IEEE half. It converts to and from `float` implicitly, in hardware.
struct f16 : detail::Half<f16> {
    f16() = default;
    TENSPAN_DEVICE f16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
    template <class Item, class = decltype(double(Item()))> TENSPAN_DEVICE f16(Item x) {
        asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(double(x)));
    }
    TENSPAN_DEVICE operator float() const {
        float x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
};

// A brain float. It converts to and from `float` implicitly, in hardware from sm_80 on.
struct bf16 : detail::Half<bf16> {
    bf16() = default;
    TENSPAN_DEVICE bf16(float x) {
#if __CUDA_ARCH__ >= 800
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#else
        const u32 word = __float_as_uint(x);
        bits = x != x ? 0x7fff : u16((word + 0x7fff + (word >> 16 & 1)) >> 16);
#endif
    }
    // Rounds to an odd float first, so that the second rounding cannot err.
    template <class Item, class = decltype(double(Item()))> TENSPAN_DEVICE bf16(Item x) {
        const float cut = __double2float_rz(double(x));
        *this = bf16(__uint_as_float(__float_as_uint(cut) | u32(double(cut) != double(x))));
    }
    TENSPAN_DEVICE operator float() const { return __uint_as_float(u32(bits) << 16); }
};

// 8-bit floats, which convert to `float` implicitly. To write one, declare it as in <cuda_fp8.h>.
struct f8e5m2 {
    u8 bits;

    TENSPAN_DEVICE operator float() const {
        f16 half;
        half.bits = bits << 8;
        return half;
    }
};

struct f8e4m3fn {
    u8 bits;

    TENSPAN_DEVICE operator float() const {
        f16 half;
        half.bits = (bits & 0x80) << 8 | ((bits & 0x7f) == 0x7f ? 0x7fff : (bits & 0x7f) << 7);
        return float(half) * 256;
    }
};

// A one-byte truth value in which any non-zero byte is true.
struct Mask {
    u8 byte;

    Mask() = default;
    TENSPAN_FN constexpr Mask(bool value) : byte(value) {}
    TENSPAN_FN constexpr operator bool() const { return byte != 0; }
};

// Rust's `[T; N]`.
template <class Item, i64 Len> struct Array {
    Item items[Len];

    TENSPAN_FN constexpr Item& operator[](i64 i) { return items[i]; }
    TENSPAN_FN constexpr const Item& operator[](i64 i) const { return items[i]; }
};

// Rust's `Flag`: a word that the host and a running kernel share.
struct Flag {
    u32* address;

    // The value. What its writer did before the store is visible afterwards.
    TENSPAN_DEVICE u32 load() const {
        u32 value;
        asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
        return value;
    }
    // Stores `value`, after all that this thread has written.
    TENSPAN_DEVICE void store(u32 value) const {
        asm volatile("st.release.sys.u32 [%0], %1;" : : "l"(address), "r"(value) : "memory");
    }
};

// ---- Shapes and layouts ----

// Stands for an extent or a stride that is known only at run time. No real one is this low.
constexpr i64 _ = -0x7fffffffffffffff - 1;

// One number for each axis. It unpacks: `auto [y, x] = index;`.
template <int Rank> struct Index;
template <> struct Index<0> {
    TENSPAN_FN constexpr i64 operator[](int) const { return 0; }
};
template <> struct Index<1> {
    i64 i0;
    TENSPAN_FN constexpr i64 operator[](int) const { return i0; }
    TENSPAN_FN constexpr operator i64() const { return i0; }
};
#define TENSPAN_INDEX(rank, ...)                                                                   \
    template <> struct Index<rank> {                                                               \
        i64 __VA_ARGS__;                                                                           \
        TENSPAN_FN constexpr i64 operator[](int axis) const {                                      \
            const i64 all[] = {__VA_ARGS__};                                                       \
            return all[axis];                                                                      \
        }                                                                                          \
    };
TENSPAN_INDEX(2, i0, i1)
TENSPAN_INDEX(3, i0, i1, i2)
TENSPAN_INDEX(4, i0, i1, i2, i3)
TENSPAN_INDEX(5, i0, i1, i2, i3, i4)
TENSPAN_INDEX(6, i0, i1, i2, i3, i4, i5)
TENSPAN_INDEX(7, i0, i1, i2, i3, i4, i5, i6)
TENSPAN_INDEX(8, i0, i1, i2, i3, i4, i5, i6, i7)
#undef TENSPAN_INDEX

namespace detail {

template <class First, class Second> constexpr bool same = false;
template <class First> constexpr bool same<First, First> = true;

template <bool, class First, class Second> struct Choose {
    using type = First;
};
template <class First, class Second> struct Choose<false, First, Second> {
    using type = Second;
};

template <int... Axis> struct Axes {};
template <int Len, int... Axis> struct Count : Count<Len - 1, Len - 1, Axis...> {};
template <int... Axis> struct Count<0, Axis...> {
    using type = Axes<Axis...>;
};

// A list of constants and `_`s.
template <i64... Value> struct List {
    static constexpr int rank = sizeof...(Value);
    static constexpr int stored = (0 + ... + int(Value == _));

    TENSPAN_FN static constexpr i64 at([[maybe_unused]] int axis) {
        [[maybe_unused]] int i = 0;
        i64 value = _;
        ((value = i++ == axis ? Value : value), ...);
        return value;
    }
    // How many `_`s come before `axis`.
    TENSPAN_FN static constexpr int slot([[maybe_unused]] int axis) {
        [[maybe_unused]] int i = 0;
        int before = 0;
        ((before += i++ < axis && Value == _), ...);
        return before;
    }
    // `unit` times the entries from `first` up to `end`, or `_` if one of them is.
    TENSPAN_FN static constexpr i64 product(i64 unit, int first, int end) {
        for (int axis = first; axis < end; ++axis) {
            if (at(axis) == _) return _;
            unit *= at(axis);
        }
        return unit;
    }
};

template <class Item, int Len> struct Fields {
    Item* pointer;
    i64 values[Len];
    TENSPAN_FN i64 get(int slot) const { return values[slot]; }
    TENSPAN_FN void set(int slot, i64 value) { values[slot] = value; }
};
template <class Item> struct Fields<Item, 0> {
    Item* pointer;
    TENSPAN_FN i64 get(int) const { return 0; }
    TENSPAN_FN void set(int, i64) {}
};

template <class Item> struct Bounds {
    static constexpr bool checked = false;
};

template <class Item> TENSPAN_FN Item* advance(Item* pointer, i64 bytes) {
    return (Item*)((const char*)pointer + bytes);
}

TENSPAN_FN void stop() {
#ifdef __CUDA_ARCH__
    __trap();
#else
    abort();
#endif
}

}  // namespace detail

// `Shape<_, 224, 3>` is Rust's `shape![_, 224, 3]`. A named extent is `_`, and `Unit` is 1.
template <i64... Extent> struct Shape : detail::List<Extent...> {};

// A layout says which byte strides are constants, and how many a view stores. The others follow
// from the extents.
struct RowMajor {
    template <class Dims> static constexpr int stored = 0;
    template <class Dims> TENSPAN_FN static constexpr i64 stride(i64 size, int axis) {
        return Dims::product(size, axis + 1, Dims::rank);
    }
};
struct ColMajor {
    template <class Dims> static constexpr int stored = 0;
    template <class Dims> TENSPAN_FN static constexpr i64 stride(i64 size, int axis) {
        return Dims::product(size, 0, axis);
    }
};
struct Pitched {
    template <class Dims> static constexpr int stored = 1;
    template <class Dims> TENSPAN_FN static constexpr i64 stride(i64 size, int axis) {
        return axis == 0 ? _ : RowMajor::stride<Dims>(size, axis);
    }
};
struct Strided {
    template <class Dims> static constexpr int stored = Dims::rank;
    template <class Dims> TENSPAN_FN static constexpr i64 stride(i64, int) { return _; }
};
// The layout of a permuted, tiled or broadcast view, as its byte strides: `Strides<4, _>`.
template <i64... Bytes> struct Strides {
    template <class Dims> static constexpr int stored = detail::List<Bytes...>::stored;
    template <class Dims> TENSPAN_FN static constexpr i64 stride(i64, int axis) {
        return detail::List<Bytes...>::at(axis);
    }
};

namespace detail {

// The one spelling of a layout with these strides.
template <i64... Bytes>
using Derived = typename Choose<(... && (Bytes == _)), Strided, Strides<Bytes...>>::type;

}  // namespace detail

// ---- Views ----

template <class Dims, class Axes = typename detail::Count<Dims::rank>::type> class Indices;

// A view, which is read-only if `Item` is const. Leave the last parameter out.
template <class Item, class Dims, class Layout = RowMajor,
          class = typename detail::Count<Dims::rank>::type>
class Span;

// The twins of Rust's `In` and `Out`.
template <class Item, class Dims, class Layout = RowMajor>
using In = Span<const Item, Dims, Layout>;
template <class Item, class Dims, class Layout = RowMajor> using Out = Span<Item, Dims, Layout>;

template <class Item, class Dims, class Layout, int... Axis>
class Span<Item, Dims, Layout, detail::Axes<Axis...>> {
    using Steps = detail::List<Layout::template stride<Dims>(sizeof(Item), Axis)...>;
    template <int> using Number = i64;
    static constexpr int stored_strides = Layout::template stored<Dims>;

    detail::Fields<Item, Dims::stored + stored_strides> fields;

    // Whether the view holds the stride of this axis.
    TENSPAN_FN static constexpr bool holds(int axis) {
        return Steps::at(axis) == _ && Steps::slot(axis) < stored_strides;
    }

  public:
    using element_type = Item;
    using shape_type = Dims;
    using layout_type = Layout;
    static constexpr int rank = Dims::rank;

    Span() = default;

    // A view from all of its extents and byte strides. Those that the type fixes are ignored.
    TENSPAN_FN Span(Item* data, Index<rank> extents, Index<rank> strides) : fields{} {
        fields.pointer = data;
        ((Dims::at(Axis) == _ ? fields.set(Dims::slot(Axis), extents[Axis]) : void()), ...);
        ((holds(Axis) ? fields.set(Dims::stored + Steps::slot(Axis), strides[Axis]) : void()), ...);
    }

    // A view of elements that lie end to end, such as an array in shared memory.
    TENSPAN_FN static Span packed(Item* data, Index<rank> extents = {}) {
        const Span sized(data, extents, {});
        return Span(data, extents, {sized.packed_stride(Axis)...});
    }

    // A mutable view is a read-only view too.
    template <class Other,
              class = typename detail::Choose<detail::same<const Other, Item>, Item, void>::type&>
    TENSPAN_FN Span(const Span<Other, Dims, Layout>& other)
        : Span(other.data(), other.extents(), other.strides()) {}

    // The element whose indices are all zero.
    TENSPAN_FN Item* data() const { return fields.pointer; }
    TENSPAN_FN i64 extent(int axis) const {
        return Dims::at(axis) == _ ? fields.get(Dims::slot(axis)) : Dims::at(axis);
    }
    // The distance between neighbours on an axis, in bytes.
    TENSPAN_FN i64 stride(int axis) const {
        if (Steps::at(axis) != _) return Steps::at(axis);
        return holds(axis) ? fields.get(Dims::stored + Steps::slot(axis)) : packed_stride(axis);
    }
    TENSPAN_FN Index<rank> extents() const { return {extent(Axis)...}; }
    TENSPAN_FN Index<rank> strides() const { return {stride(Axis)...}; }
    TENSPAN_FN i64 count() const { return (i64(1) * ... * extent(Axis)); }
    template <class... Int> TENSPAN_FN bool contains(Int... i) const {
        static_assert(sizeof...(Int) == rank, "a view takes one index for each axis");
        return (true && ... && (u64(i | 0) < u64(extent(Axis))));
    }

    // Each index lies inside its axis. The `| 0` refuses one that is not an integer.
    template <class... Int> TENSPAN_FN Item& operator()(Int... i) const {
        static_assert(sizeof...(Int) == rank, "a view takes one index for each axis");
        (check(Axis, i, 1), ...);
        return *detail::advance(data(), (offset<Axis>(i | 0) + ... + i64(0)));
    }
    template <int Rank> TENSPAN_FN Item& operator()(Index<Rank> index) const {
        static_assert(Rank == rank, "the index has another rank than the view");
        return (*this)(index[Axis]...);
    }

    // The view at index `i` of the first axis, which has one axis fewer.
    TENSPAN_FN auto row(i64 i) const {
        static_assert(rank > 0, "a view of rank 0 has no rows");
        check(0, i, 1);
        return tail(i, typename detail::Count<(rank > 0 ? rank - 1 : 0)>::type());
    }

    // The tile of constant extents that is number `i` on each axis. It must lie wholly inside.
    template <i64... Extent> TENSPAN_FN auto tile(Number<Axis>... i) const {
        static_assert(sizeof...(Extent) == rank, "a tile has one extent for each axis");
        return Span<Item, Shape<Extent...>, detail::Derived<Steps::at(Axis)...>>(
            window({i * Extent...}, {Extent...}).data(), {}, strides());
    }

    // The block of run-time extents that begins at `start`. It must lie wholly inside.
    TENSPAN_FN auto window(Index<rank> start, Index<rank> extents) const {
        (check(Axis, start[Axis], extents[Axis]), ...);
        using Window = Span<Item, Shape<(Axis * 0 + _)...>, detail::Derived<Steps::at(Axis)...>>;
        return Window(detail::advance(data(), (offset<Axis>(start[Axis]) + ... + i64(0))), extents,
                      strides());
    }

    // This thread's share of the indices. Any grid visits each index once.
    TENSPAN_DEVICE Indices<Dims> indices() const { return Indices<Dims>(extents()); }

  private:
    // A valid index is not negative, so a narrow one has no high word to multiply.
    template <int Along, class Int> TENSPAN_FN i64 offset(Int i) const {
        return (sizeof(Int) == 4 && Steps::at(Along) == _ ? i64(u32(i)) : i64(i)) * stride(Along);
    }

    template <int... Kept> TENSPAN_FN auto tail(i64 i, detail::Axes<Kept...>) const {
        constexpr bool rows = detail::same<Layout, RowMajor> || detail::same<Layout, Pitched>;
        using Rest = detail::Derived<Steps::at(Kept + 1)...>;
        using Row = Span<Item, Shape<Dims::at(Kept + 1)...>,
                         typename detail::Choose<rows, RowMajor, Rest>::type>;
        return Row(detail::advance(data(), i * stride(0)), {extent(Kept + 1)...},
                   {stride(Kept + 1)...});
    }

    TENSPAN_FN i64 packed_stride([[maybe_unused]] int axis) const {
        constexpr bool columns = detail::same<Layout, ColMajor>;
        return (i64(sizeof(Item)) * ... *
                ((columns ? Axis < axis : Axis > axis) ? extent(Axis) : 1));
    }

    TENSPAN_FN void check([[maybe_unused]] int axis, [[maybe_unused]] i64 start,
                          [[maybe_unused]] i64 length) const {
        // Naming `Item` defers the question until the kernel is compiled.
        if constexpr (detail::Bounds<typename detail::Choose<true, void, Item>::type>::checked) {
            if (start < 0 || length < 0 || length > extent(axis) - start) {
                printf("tenspan: %lld..%lld is out of range for axis %d, of extent %lld\n", start,
                       start + length, axis, extent(axis));
                detail::stop();
            }
        }
    }
};

// The indices of a shape, dealt out in row-major order over all threads of the grid.
template <class Dims, int... Axis> class Indices<Dims, detail::Axes<Axis...>> {
    Index<Dims::rank> extents;
    u64 position, count;

    TENSPAN_DEVICE static u64 threads() { return blockDim.x * blockDim.y * blockDim.z; }

    template <class Word> TENSPAN_DEVICE Index<Dims::rank> unravel() const {
        [[maybe_unused]] i64 index[Dims::rank + 1];
        Word rest = Word(position);
#pragma unroll
        for (int axis = Dims::rank - 1; axis > 0; --axis) {
            index[axis] = rest % Word(extents[axis]);
            rest /= Word(extents[axis]);
        }
        index[0] = rest;
        return {index[Axis]...};
    }

  public:
    TENSPAN_DEVICE explicit Indices(Index<Dims::rank> all)
        : extents{(Dims::at(Axis) == _ ? all[Axis] : Dims::at(Axis))...},
          count((u64(1) * ... * extents[Axis])) {
        const u64 block = blockIdx.x + u64(gridDim.x) * (blockIdx.y + gridDim.y * blockIdx.z);
        const u32 thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
        position = block * threads() + thread;
    }

    TENSPAN_DEVICE Indices begin() const { return *this; }
    TENSPAN_DEVICE u64 end() const { return count; }
    TENSPAN_DEVICE bool operator!=(u64 end) const { return position < end; }
    TENSPAN_DEVICE void operator++() {
        position += threads() * gridDim.x * (gridDim.y * gridDim.z);
    }
    // Division is several times cheaper in 32 bits.
    TENSPAN_DEVICE Index<Dims::rank> operator*() const {
        return Dims::rank > 1 && count >> 32 == 0 ? unravel<u32>() : unravel<u64>();
    }
};

// The block's dynamic shared memory, whose size the launch gives.
template <class Item> TENSPAN_DEVICE Item* shared_memory() {
    static_assert(alignof(Item) <= 16, "dynamic shared memory is aligned to 16 bytes");
    extern __shared__ __align__(16) u8 tenspan_shared[];
    return reinterpret_cast<Item*>(tenspan_shared);
}

#ifdef TENSPAN_HAS_MDSPAN
// An mdspan accessor whose offsets are bytes: a pitch need not be a multiple of a struct's size.
template <class Item> struct ByteAccessor {
    using offset_policy = ByteAccessor;
    using element_type = Item;
    using reference = Item&;
    using data_handle_type = Item*;

    TENSPAN_FN Item* offset(Item* data, size_t bytes) const { return detail::advance(data, bytes); }
    TENSPAN_FN Item& access(Item* data, size_t bytes) const { return *offset(data, bytes); }
};

// The same elements as a `cuda::std::mdspan`. It traps on a stride that is not positive, which an
// mdspan cannot have.
template <class Item, i64... Extent, class Layout, int... Axis>
TENSPAN_FN auto to_mdspan(const Span<Item, Shape<Extent...>, Layout, detail::Axes<Axis...>>& view) {
    namespace md = ::cuda::std;
    using Extents = md::extents<i64, (Extent == _ ? md::dynamic_extent : size_t(Extent))...>;
    const Extents extents(view.extent(Axis)...);
    if constexpr (detail::same<Layout, RowMajor> || sizeof...(Axis) == 0) {
        return md::mdspan<Item, Extents>(view.data(), extents);
    } else if constexpr (detail::same<Layout, ColMajor>) {
        return md::mdspan<Item, Extents, md::layout_left>(view.data(), extents);
    } else {
        constexpr bool whole = sizeof(Item) == alignof(Item);
        constexpr i64 unit = whole ? sizeof(Item) : 1;
        using Accessor = md::conditional_t<whole, md::default_accessor<Item>, ByteAccessor<Item>>;
        if (view.count() > 0 && (... || (view.extent(Axis) > 1 && view.stride(Axis) <= 0))) {
            printf("tenspan: an mdspan needs positive strides\n");
            detail::stop();
        }
        const md::array<i64, sizeof...(Axis)> strides{
            (view.stride(Axis) > 0 ? view.stride(Axis) / unit : 1)...};
        const md::layout_stride::mapping<Extents> mapping(extents, strides);
        return md::mdspan<Item, Extents, md::layout_stride, Accessor>(view.data(), mapping);
    }
}
#endif

// The structs that Rust declares.
namespace elements {}
using namespace elements;

}  // namespace tenspan

#endif

// Outside the guard, because the launcher includes this header once before a kernel's first line.
#if defined(TENSPAN_CHECK_BOUNDS) && !defined(TENSPAN_BOUNDS_ARE_CHECKED)
#define TENSPAN_BOUNDS_ARE_CHECKED
template <> struct tenspan::detail::Bounds<void> {
    static constexpr bool checked = true;
};
#endif
