//! C++ source held against Rust signatures. These need NVRTC, and no GPU.

use tenspan::{ColMajor, Element, Mask, Pitched, Strided, bf16, f16, shape};
use tenspan_cuda::Flag;
use tenspan_cuda::kernel::{In, Kernel, Out, Ptr, Signature, Size, Source};

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Rgb {
    r: u8,
    g: u8,
    b: u8,
}

const PRELUDE: &str = "#include <tenspan.cuh>\nusing namespace tenspan;\n";

/// The error for `code`, whose first line is line 3, or "ok".
fn verdict<P: Signature>(code: &str, name: &str) -> String {
    let checked = Kernel::<P>::check(format!("{PRELUDE}{code}"), name, 75);
    checked.map_or_else(|error| error.to_string(), |()| "ok".into())
}

fn of_parameters<P: Signature>(parameters: &str) -> String {
    verdict::<P>(&format!("__global__ void k({parameters}) {{}}"), "k")
}

#[test]
fn a_view_that_differs_in_any_part_is_named_with_both_types() {
    type Image = (f32, In<Rgb, shape![_, 4], Pitched>);
    let check = |cpp| of_parameters::<Image>(&format!("float gain, // a, b\n {cpp} image"));
    assert_eq!(check("In<Rgb, Shape<_, 4>, Pitched>"), "ok");
    for cpp in [
        "In<Array<u8, 3>, Shape<_, 4>, Pitched>",
        "In<Rgb, Shape<_, 5>, Pitched>",
        "In<Rgb, Shape<4, _>, Pitched>",
        "In<Rgb, Shape<_, 4, 1>, Pitched>",
        "In<Rgb, Shape<_, 4>>",
        "In<Rgb, Shape<_, 4>, ColMajor>",
        "Out<Rgb, Shape<_, 4>, Pitched>",
        "const Rgb *",
    ] {
        let rust = "`In<Rgb, Shape<_, 4>, Pitched>` in the Rust signature";
        assert_eq!(
            check(cpp),
            format!("kernel k: parameter 2 (image) is `{cpp}` in C++, but {rust}")
        );
    }
}

#[test]
fn scalars_and_pointers_match_by_meaning() {
    type Line<T> = In<T, shape![_]>;
    type Plain = (Size<u64>, i64, f16, Ptr<Line<Rgb>>, Ptr<Line<f32>>, Ptr<Out<u8, ()>>, Flag);
    let parameters = "size_t, long, f16, const uchar3*, const float* __restrict__, void*, Flag";
    assert_eq!(of_parameters::<Plain>(parameters), "ok");
    let code = "enum class Mode { a }; __global__ void k(bool, Mode) {}";
    assert_eq!(verdict::<(Mask, i32)>(code, "k"), "ok");
    assert!(verdict::<(Mask, u8)>(code, "k").contains("parameter 2 is `Mode` in C++, but `u8`"));
    for message in [
        of_parameters::<(i32,)>("unsigned"),
        of_parameters::<(i32,)>("float"),
        of_parameters::<(f16,)>("bf16"),
        of_parameters::<(u8,)>("bool"),
        of_parameters::<(Ptr<Line<Mask>>,)>("const bool*"),
        of_parameters::<(Ptr<Line<f32>>,)>("float*"),
        of_parameters::<(Ptr<Line<f32>>,)>("const int*"),
        of_parameters::<(Ptr<Line<[f32; 4]>>,)>("const float4*"),
    ] {
        assert!(message.starts_with("kernel k: parameter 1 is `"), "{message}");
    }
    let message = of_parameters::<(f32,)>("float, float");
    assert_eq!(message, "kernel k has 2 parameters, but its Rust signature has 1");
}

#[test]
fn a_template_takes_its_arguments_from_the_signature() {
    let code = "namespace ops { template <int N, class T, class S, class L>
        __global__ void scale(In<T, S, L> x, Out<T, S> y) {
            for (auto i : y.indices()) y(i) = x(i) * N;
        } }";
    type Scale<T, U, S, L> = (In<T, S, L>, Out<U, S>);
    let name = "ops::scale<3>";
    assert_eq!(verdict::<Scale<bf16, bf16, shape![2, _], ColMajor>>(code, name), "ok");
    assert_eq!(verdict::<Scale<u8, u8, (), Strided>>(code, name), "ok");
    assert_eq!(
        verdict::<Scale<u8, f32, shape![_], Strided>>(code, name),
        "kernel ops::scale<3>: parameter 2 (y) is `Out<T, S>` in C++, but `Out<f32, Shape<_>>` in \
         the Rust signature"
    );
    // With no `<3>`, no parameter is to blame.
    assert_eq!(
        verdict::<Scale<u8, u8, shape![_], Strided>>(code, "ops::scale"),
        "no instance of kernel ops::scale fits the Rust signature:
  parameter 1 is `In<u8, Shape<_>, Strided>` in Rust, and `In<T, S, L> x` in C++
  parameter 2 is `Out<u8, Shape<_>>` in Rust, and `Out<T, S> y` in C++"
    );
}

#[test]
fn the_parameter_that_does_not_fit_a_template_is_named() {
    let code = "using Gain = float; /* größe: __global__ void add(int); */
        template <typename T, // the element
                  i64 N, class L = RowMajor>
        __global__ void __launch_bounds__(256)
        add(In<T, Shape<N>, L> a, In<T, Shape<N>> b, /* , */ Gain gain, Out<T, Shape<N>> sum) {}";
    type Line<T, const N: usize = 4> = In<T, shape![{ N }]>;
    type Sum = Out<f32, shape![4]>;
    assert_eq!(verdict::<(Line<f32>, Line<f32>, f32, Sum)>(code, "add"), "ok");
    for (message, blamed) in [
        (verdict::<(Line<u8>, Line<f32>, f32, Sum)>(code, "add"), "1 (a) is `In<T, Shape<N>, L>`"),
        (verdict::<(Sum, Line<f32>, f32, Sum)>(code, "add"), "1 (a) is `In<T, Shape<N>, L>`"),
        (verdict::<(Line<f32>, Line<f32, 5>, f32, Sum)>(code, "add"), "2 (b) is `In<T, Shape<N>>`"),
        (verdict::<(Line<f32>, Line<f32>, f64, Sum)>(code, "add"), "3 (gain) is `Gain`"),
        (verdict::<(Line<f32>, Line<f32>, f32, Line<f32>)>(code, "add"), "4 (sum) is `Out<T, "),
    ] {
        assert!(message.starts_with(&format!("kernel add: parameter {blamed}")), "{message}");
    }
    let two_wrong = verdict::<(Line<u8>, Line<f32>, f64, Sum)>(code, "add");
    assert!(two_wrong.starts_with("no instance of kernel add fits"), "{two_wrong}");
    let one = "template <class S> __global__ void k(Out<u8, S> x) {}";
    assert!(verdict::<(Sum,)>(one, "k").starts_with("kernel k: parameter 1 (x) is `Out<u8, S>`"));
}

#[test]
fn a_compile_error_has_the_users_file_and_line() {
    let code = "\u{feff}#include <tenspan.cuh>\r\n\r\n__global__ void k(int) { oops; }\r\n";
    let error = Kernel::<(Rgb,)>::check(Source::new(code).named("blur.cu"), "k", 75).unwrap_err();
    let expected = "blur.cu did not compile:\nblur.cu(3): error: identifier \"oops\" is undefined";
    assert!(error.to_string().starts_with(expected), "{error}");
    assert_eq!(verdict::<()>("", "k"), "kernel.cu has no kernel k: identifier \"k\" is undefined");
    assert!(verdict::<()>("__device__ void k() {}", "k").ends_with("non-__global__ function"));
}

#[test]
fn text_from_the_user_stays_text() {
    #[derive(Element, Clone, Copy)]
    #[repr(C)]
    struct Shape {
        class: i16,
        r#struct: [Rgb; 2],
        größe: Pair,
    }
    #[derive(Element, Clone, Copy)]
    #[repr(C)]
    struct Pair(u32, f32);

    let code = "__global__ void k(Out<Shape_2, Shape<>> x) {
        x().class_ = x().struct_[1].g + x().gr__e._1;
    }";
    assert_eq!(verdict::<(Out<Shape, ()>,)>(code, "k"), "ok");

    let code = "__global__ void k() {}";
    assert_eq!(verdict::<()>(code, "k), (&k"), r#""k), (&k" is not a valid kernel name"#);
    let check = |source: Source| Kernel::<()>::check(source, "k", 75).map_err(|it| it.to_string());
    assert_eq!(check(Source::new(code).named("a\"\n#error b\\")), Ok(()));
    let message = check(Source::new(code).alias::<f32>("A = int; using B")).unwrap_err();
    assert!(message.ends_with("is not a valid type name"), "{message}");
}

#[test]
fn aliases_headers_and_options_reach_the_source() {
    let source = Source::new("#include \"a.h\"\n__global__ void k(Pixel p) { p.g = A + B + C; }")
        .alias::<Rgb>("Pixel")
        .header("a.h", "\u{feff}#define A 1")
        .header("c.h", "#define C 3")
        .option("--pre-include=c.h")
        .option("-DB=2");
    let source =
        "EILNRSV".chars().fold(source, |source, name| source.option(format!("-D{name}=1")));
    Kernel::<(Rgb,)>::check(source, "k", 90).unwrap();
}
