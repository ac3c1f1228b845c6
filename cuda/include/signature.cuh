// Holds a kernel's parameters against its Rust signature. The launcher includes this before the
// kernel's source, and reads the failures of `Parameter` and `Arity` back from the compiler's log.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace tenspan::detail {

template <class... Item> struct Types {};

// 1 for a signed integer, 2 for an unsigned one, 3 for `char`, which serves as either.
template <class Item>
constexpr int sign =
    same<Item, i8> || same<Item, i16> || same<Item, i32> || same<Item, long> || same<Item, i64> ? 1
    : same<Item, u8> || same<Item, u16> || same<Item, u32> || same<Item, unsigned long> ||
            same<Item, u64>
        ? 2
    : same<Item, char> ? 3
                       : 0;

// Whether a type is an array or a struct from Rust. Each generated struct says so.
template <class Item> constexpr bool record = false;
template <class Item, i64 Len> constexpr bool record<Array<Item, Len>> = true;

template <class Item> constexpr bool view = false;
template <class Item, class Dims, class Layout, class Axis>
constexpr bool view<Span<Item, Dims, Layout, Axis>> = true;

// Whether a type is a struct that tenspan knows nothing about, such as `uchar3`.
template <class Item>
constexpr bool foreign =
    __is_class(Item) && !record<Item> && !view<Item> && !same<Item, f16> && !same<Item, bf16> &&
    !same<Item, f8e4m3fn> && !same<Item, f8e5m2> && !same<Item, ::__nv_fp8_e4m3> && !same<Item, ::__nv_fp8_e5m2> &&
    !same<Item, Mask> && !same<Item, Flag> && !same<Item, ::__half> && !same<Item, ::__nv_bfloat16>;

// Whether C++ may declare as `Cpp` what Rust passes as `Rust`.
template <class Cpp, class Rust> struct Fits {
    TENSPAN_FN static constexpr bool decide() {
        if constexpr (same<Cpp, Rust>) {
            return true;
        } else if constexpr ((sign<Cpp> & sign<Rust>) != 0) {
            return sizeof(Cpp) == sizeof(Rust);
        } else if constexpr (foreign<Cpp> && record<Rust>) {
            return sizeof(Cpp) == sizeof(Rust) && alignof(Cpp) <= alignof(Rust);
        } else {
            return (same<Cpp, ::__half> && same<Rust, f16>) ||
                   (same<Cpp, ::__nv_bfloat16> && same<Rust, bf16>) ||
                   (same<Cpp, ::__nv_fp8_e4m3> && same<Rust, f8e4m3fn>) ||
                   (same<Cpp, ::__nv_fp8_e5m2> && same<Rust, f8e5m2>);
        }
    }
    static constexpr bool value = decide();
};

template <class Item> struct Plain {
    using type = Item;
    static constexpr bool constant = false;
};
template <class Item> struct Plain<const Item> {
    using type = Item;
    static constexpr bool constant = true;
};
template <class Item> struct Plain<volatile Item> : Plain<Item> {};
template <class Item> struct Plain<const volatile Item> : Plain<const Item> {};

// A pointer to bytes stands for any element, since that is how pitched rows are walked.
template <class Cpp, class Rust> struct Fits<Cpp*, Rust*> {
    using To = typename Plain<Cpp>::type;
    static constexpr bool value =
        Plain<Cpp>::constant == Plain<Rust>::constant &&
        (same<To, void> || same<To, char> || Fits<To, typename Plain<Rust>::type>::value);
};

template <class Cpp, class Rust, class Dims, class Layout, class Axis>
struct Fits<Span<Cpp, Dims, Layout, Axis>, Span<Rust, Dims, Layout, Axis>> {
    using To = typename Plain<Cpp>::type;
    static constexpr bool value = Plain<Cpp>::constant == Plain<Rust>::constant && !foreign<To> &&
                                  Fits<To, typename Plain<Rust>::type>::value;
};

// By value, a mask arrives as 0 or 1, and an enum stands for its number.
template <class Cpp, class Rust>
constexpr bool stands_for = (same<Cpp, bool> && same<Rust, Mask>) ||
                            (__is_enum(Cpp) && sign<Rust> != 0 && sizeof(Cpp) == sizeof(Rust));

template <int Position, class Cpp, class Rust> struct Parameter {
    static_assert(Fits<Cpp, Rust>::value || stands_for<Cpp, Rust>,
                  "a parameter differs from the Rust signature");
    static constexpr bool done = true;
};

template <int CppCount, int RustCount> struct Arity {
    static_assert(CppCount == RustCount, "the Rust signature has another number of parameters");
    static constexpr bool done = true;
};

template <int Position> TENSPAN_FN constexpr bool compare(Types<>, Types<>) { return true; }
template <int Position, class Cpp, class... CppRest, class Rust, class... RustRest>
TENSPAN_FN constexpr bool compare(Types<Cpp, CppRest...>, Types<Rust, RustRest...>) {
    return Parameter<Position, Cpp, Rust>::done &&
           compare<Position + 1>(Types<CppRest...>(), Types<RustRest...>());
}

template <class... Rust> struct Signature {
    using Exact = void (*)(Rust...);

    // This one deduces a template's arguments from the Rust types. The name is odd because the
    // kernel's own macros apply where it is called.
    TENSPAN_FN static constexpr Exact tenspan_check(Exact kernel) { return kernel; }

    template <class... Cpp> TENSPAN_FN static constexpr auto tenspan_check(void (*kernel)(Cpp...)) {
        static_assert(Arity<sizeof...(Cpp), sizeof...(Rust)>::done);
        if constexpr (sizeof...(Cpp) == sizeof...(Rust)) {
            static_assert(compare<1>(Types<Cpp...>(), Types<Rust...>()));
        }
        return kernel;
    }
};

}  // namespace tenspan::detail
