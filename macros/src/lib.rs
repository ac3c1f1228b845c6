//! Procedural macros for tenspan. Use them through the `tenspan` crate.

mod element;
mod root;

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
