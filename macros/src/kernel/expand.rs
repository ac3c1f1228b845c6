//! Turns a kernel into a type of the same name, with its body, its launcher and its PTX entry.
//!
//! All of them are associated items, so that no name here can hide one that the kernel uses.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Path;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::parse::{Kernel, Parameter};

/// Set by `tenspan-build`.
const PTX_VARIABLE: &str = "TENSPAN_PTX";

pub fn expand(root: &Path, kernel: &Kernel) -> TokenStream {
    let Kernel { attributes, visibility, unsafety, name, parameters, body } = kernel;
    let (docs, attributes): (Vec<_>, Vec<_>) =
        attributes.iter().partition(|attribute| attribute.path().is_ident("doc"));
    let (text, is_unsafe) = (name.unraw().to_string(), unsafety.is_some());
    let (patterns, types): (Vec<_>, Vec<_>) =
        parameters.iter().map(|it| (&it.pattern, &it.ty)).unzip();
    let list = nested(&types);

    let values = locals("value", parameters.len());
    let values_pattern = nested(&values);
    let thread = quote!(|#values_pattern| Self::__body(#(#values),*));
    let addresses = locals("address", parameters.len());
    let head = Ident::new("head", Span::mixed_site());
    let symbol = symbol(&text, name.span());
    let launcher = launcher(root, kernel, &list, &thread);

    let ptx = match std::env::var_os(PTX_VARIABLE) {
        Some(_) => {
            quote!(::core::option::Option::Some(::core::include_str!(::core::env!(#PTX_VARIABLE))))
        }
        // Naming the variable makes Cargo expand this again once it is set.
        None => quote!(::core::option_env!(#PTX_VARIABLE)),
    };
    let site = quote!(::core::concat!(
        ::core::module_path!(),
        ":",
        ::core::line!(),
        ":",
        ::core::column!()
    ));
    let entry = quote_spanned! {name.span()=>
        #root::backend::Entry::new::<#list>(#text, #site, #is_unsafe, #ptx)
    };

    quote! {
        #(#docs)*
        #[allow(non_camel_case_types)]
        #visibility enum #name {}

        // An item is evaluated by `cargo check`, and even if the kernel is never launched.
        const _: #root::backend::Entry = #name::__ENTRY;

        impl #name {
            const __ENTRY: #root::backend::Entry = #entry;

            /// The PTX of all kernels in this crate, if `tenspan-build` has made it.
            #[allow(dead_code)]
            #visibility const PTX: ::core::option::Option<&'static str> = Self::__ENTRY.ptx;

            #(#attributes)*
            #[inline(always)]
            #unsafety fn __body(#(#patterns: #types),*) #body

            #launcher

            #[cfg(target_arch = "nvptx64")]
            #[allow(improper_ctypes_definitions)]
            #[unsafe(export_name = ::core::concat!(#symbol, ::core::line!()))]
            unsafe extern "ptx-kernel" fn __entry(
                #head: #root::backend::Head<<#list as #root::backend::Parameters>::Bits>,
                #(#addresses: #root::backend::Address),*
            ) {
                // SAFETY: only `launch` finds this entry, through its signature.
                unsafe {
                    #root::backend::enter::<#list, { #name::__ENTRY.signature }>(
                        #head, &[#(#addresses),*], #thread,
                    )
                }
            }
        }
    }
}

fn launcher(root: &Path, kernel: &Kernel, list: &TokenStream, thread: &TokenStream) -> TokenStream {
    let Kernel { visibility, unsafety, name, parameters, .. } = kernel;
    let declared = parameters.iter().filter_map(|Parameter { ty, argument, .. }| {
        let argument = argument.as_ref()?;
        Some(
            quote_spanned!(ty.span()=> #argument: <#ty as #root::kernel::Parameter>::Argument<__M>),
        )
    });
    let arguments: Vec<_> = parameters
        .iter()
        .map(|parameter| parameter.argument.as_ref().map_or(quote!(()), Ident::to_token_stream))
        .collect();
    let arguments = nested(&arguments);

    let grid = Ident::new("grid", Span::mixed_site());
    let (docs, first, given) = match unsafety {
        Some(_) => (
            "Runs the kernel on `grid`: at once for host views, and in stream order for device \
             views.\n\n# Safety\n\nThe kernel's own conditions hold for this grid and these \
             arguments, and no two threads race on an element of a `ViewMut`.",
            quote!(#grid: #root::kernel::Grid,),
            quote!(::core::option::Option::Some(#grid)),
        ),
        None => (
            "Runs one thread for each index: at once for host views, and in stream order for \
             device views.",
            quote!(),
            quote!(::core::option::Option::None),
        ),
    };
    // A GPU knows a kernel by this address, and a constant may have another at each call.
    let entry = quote!({
        static __ENTRY: #root::backend::Entry = #name::__ENTRY;
        &__ENTRY
    });
    let unsafety = unsafety.map(|_| quote!(unsafe));
    quote! {
        #[doc = #docs]
        #[inline]
        #[allow(clippy::too_many_arguments)]
        #visibility #unsafety fn launch<__M: #root::kernel::Launch>(
            #first #(#declared),*
        ) -> #root::Result<()> {
            // SAFETY: the entry is this kernel's, and this function is unsafe if the kernel is.
            unsafe { #root::backend::launch::<#list, __M>(#entry, #given, #arguments, #thread) }
        }
    }
}

/// `(a, (b, ()))`, as a type, a value or a pattern.
fn nested(items: &[impl ToTokens]) -> TokenStream {
    items.iter().rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

fn locals(stem: &str, count: usize) -> Vec<Ident> {
    (0..count).map(|at| Ident::new(&format!("__{stem}_{at}"), Span::mixed_site())).collect()
}

/// The start of the name that profilers show. With the line number it is unique in a crate.
fn symbol(name: &str, span: Span) -> String {
    let mut hasher = DefaultHasher::new();
    (name, span.unwrap().file(), span.unwrap().column()).hash(&mut hasher);
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{name}_{:08x}_", hasher.finish() as u32)
}
