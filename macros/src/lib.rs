//! Procedural macros for tenspan. Use them through the `tenspan` crate.

mod einsum;
mod element;
mod kernel;
mod manifest;
mod root;
mod syntax;
mod tensors;

use proc_macro::TokenStream;

/// Makes a `#[repr(C)]` or `#[repr(transparent)]` struct an element of tensors.
///
/// Each field is an element or a `PhantomData`, and there is no padding. The struct gets its
/// run-time description, and one `Field` constant for each field, as visible as the field:
/// `Point::X` for `x`, and `Pair::FIELD_0` in a tuple struct.
///
/// Padding in a generic struct depends on its arguments, so `cargo build` reports it where such a
/// type is used. A `packed` struct is an element, but a misaligned field of it has no view.
///
/// | attribute | on | effect |
/// |---|---|---|
/// | `#[element(constant = NAME)]` | a field | names its constant, if the usual name is taken |
/// | `#[element(crate = path)]` | the struct | finds tenspan through a re-export |
#[proc_macro_derive(Element, attributes(element))]
pub fn derive_element(input: TokenStream) -> TokenStream {
    element::derive(&syn::parse_macro_input!(input))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Lets a graph hold a struct of tensors, and a safetensors file save and load it by field name.
///
/// A field is a tensor, an `Inline`, another such struct, or a tuple, array, `Vec`, `Option`, `Box`,
/// `Arc` or reference of those. In a file, the names and numbers on the way to a tensor are joined
/// by dots. It needs tenspan's feature `alloc`.
///
/// | attribute | on | effect |
/// |---|---|---|
/// | `#[tensors(rename = "attn.c_proj")]` | a field | gives its name in a file |
/// | `#[tensors(flatten)]` | a field | leaves its name out |
/// | `#[tensors(skip)]` | a field | it holds no tensor, and a load gives it its default |
/// | `#[tensors(skip = 1e-5)]` | a field | the same, and a load gives it this value |
/// | `#[tensors(crate = path)]` | the struct | finds tenspan through a re-export |
#[proc_macro_derive(Tensors, attributes(tensors))]
pub fn derive_tensors(input: TokenStream) -> TokenStream {
    tensors::derive(&syn::parse_macro_input!(input))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// What `tenspan::einsum!` expands through. Its arguments follow the path of tenspan and a `;`.
#[doc(hidden)]
#[proc_macro]
pub fn einsum(input: TokenStream) -> TokenStream {
    einsum::call(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function a kernel, which runs on a GPU or on the CPU.
///
/// The function becomes a type of the same name, with a function `launch` that takes the kernel's
/// arguments in host or device memory. The module `tenspan::kernel` lists the types of parameter.
///
/// A kernel returns nothing, and can call any `no_std` function. A generic one lists the instances to
/// build. Each of its type parameters is an element, a layout, a shape or an extent.
///
/// | option | effect |
/// |---|---|
/// | `T = [f16, f32], N = [64, 128]` | builds each of the four combinations |
/// | `(T, N) = [(f16, 128), (f32, 64)]` | builds these two |
/// | `crate = path` | finds tenspan through a re-export |
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, function: TokenStream) -> TokenStream {
    kernel::attribute(options.into(), function.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
