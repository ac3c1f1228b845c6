//! Turns a kernel into a type of the same name, with its body, its launcher and its PTX entry.
//!
//! Each name here starts with two underscores, so that it hides none that the kernel uses.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{GenericParam, Path};

use super::options::name_of;
use super::parse::{Kernel, Parameter};
use crate::syntax::type_name;

/// Set by `tenspan-build`.
const PTX_VARIABLE: &str = "TENSPAN_PTX";
const ONLY_VARIABLE: &str = "TENSPAN_ONLY_KERNELS";

/// `instances` has the generic arguments of each instance. A plain kernel has one, with none.
pub fn expand(root: &Path, kernel: &Kernel, instances: &[Vec<TokenStream>]) -> TokenStream {
    let Kernel { attributes, visibility, unsafety, name, generics, parameters, body } = kernel;
    let (docs, attributes): (Vec<_>, Vec<_>) =
        attributes.iter().partition(|attribute| attribute.path().is_ident("doc"));
    let (text, is_unsafe) = (name.unraw().to_string(), unsafety.is_some());
    let (patterns, types): (Vec<_>, Vec<_>) =
        parameters.iter().map(|it| (&it.pattern, &it.ty)).unzip();
    let list = nested(&types);

    let values = locals("value", parameters.len());
    let values_pattern = nested(&values);
    let thread = quote!(#[inline(always)] |#values_pattern| Self::__body(#(#values),*));
    let kernels: Vec<_> = instances.iter().map(|it| quote!(#name::<#(#it),*>)).collect();
    let launcher = launcher(root, kernel, &list, &thread, &kernels);
    let entries =
        (0..instances.len()).map(|at| entry(root, kernel, &kernels[at], &instances[at], at));

    let (ptx, texts) = match std::env::var_os(PTX_VARIABLE) {
        Some(_) => {
            let file = |suffix| {
                quote!(::core::include_str!(::core::concat!(::core::env!(#PTX_VARIABLE), #suffix)))
            };
            let (ptx, hopper) = (file(""), file(".hopper"));
            // A linker keeps one copy of a text that ends in a zero, however many modules have it.
            let texts = quote!((
                ::core::option::Option::Some(::core::concat!(#ptx, "\0")),
                ::core::concat!(#hopper, "\0"),
            ));
            (quote!(::core::option::Option::Some(#ptx)), texts)
        }
        // Naming the variable makes Cargo expand this again once it is set.
        None => {
            (quote!(::core::option_env!(#PTX_VARIABLE)), quote!((::core::option::Option::None, "")))
        }
    };
    let fingerprint = fingerprint(kernel);
    let site = quote!(::core::concat!(
        #fingerprint,
        ::core::module_path!(),
        ":",
        ::core::line!(),
        ":",
        ::core::column!()
    ));
    let number = Ident::new("instance", Span::mixed_site());
    let describe = quote_spanned! {name.span()=>
        #root::backend::Entry::new::<#list>(#text, (#site, #number), #is_unsafe, #texts)
    };
    let (declared, named, bounds) = generics.split_for_impl();
    let type_parameters = generics.type_params().map(|it| &it.ident);
    let instance = (!generics.params.is_empty()).then(|| instance(root, kernel, &list));

    quote! {
        #(#docs)*
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name #declared #bounds {
            types: ::core::marker::PhantomData<(#(#type_parameters,)*)>,
        }

        #(#entries)*

        impl #declared #name #named #bounds {
            #[track_caller]
            const fn __entry(#number: ::core::primitive::usize) -> #root::backend::Entry {
                #describe
            }

            #instance

            /// The PTX of all kernels in this crate, or `None` if `tenspan-build` has not made it.
            #[allow(dead_code)]
            #visibility const PTX: ::core::option::Option<&'static str> = #ptx;

            #(#attributes)*
            #[inline(always)]
            #[allow(clippy::too_many_arguments)]
            #unsafety fn __body(#(#patterns: #types),*) #body

            #launcher

            #[cfg(target_arch = "nvptx64")]
            #[inline(always)]
            unsafe fn __enter<const __SIGNATURE: u64>(
                __head: *const u64,
                __addresses: &mut [#root::backend::Address],
            ) {
                // SAFETY: the entry passes on its own parameters.
                unsafe { #root::backend::enter::<#list, __SIGNATURE>(__head, __addresses, #thread) }
            }
        }
    }
}

/// The function in the PTX of the instance number `at`, whose type is `this`.
fn entry(
    root: &Path,
    kernel: &Kernel,
    this: &TokenStream,
    arguments: &[TokenStream],
    at: usize,
) -> TokenStream {
    let addresses = locals("address", kernel.parameters.len());
    let symbol = symbol(kernel, arguments, at);
    quote! {
        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            #[allow(improper_ctypes_definitions)]
            #[unsafe(export_name = ::core::concat!(#symbol, ::core::line!()))]
            unsafe extern "ptx-kernel" fn __entry(
                __head: ::core::mem::MaybeUninit<[u64; #this::__entry(#at).head_words]>,
                #(#addresses: #root::backend::Address),*
            ) {
                if const { #this::__entry(#at).is_among(::core::option_env!(#ONLY_VARIABLE)) } {
                    // SAFETY: only `launch` finds this entry, through its signature.
                    unsafe {
                        #this::__enter::<{ #this::__entry(#at).signature }>(
                            __head.as_ptr().cast(), &mut [#(#addresses),*],
                        )
                    }
                }
            }
        };
    }
}

/// A constant that tells the instances of a generic kernel apart, and spells them as `T = f16, N = 8`.
fn instance(root: &Path, kernel: &Kernel, list: &TokenStream) -> TokenStream {
    let parts = kernel.generics.params.iter().enumerate().map(|(at, parameter)| {
        let name = name_of(parameter);
        let label = format!("{}{name} = ", if at == 0 { "" } else { ", " });
        match parameter {
            GenericParam::Const(it) if type_name(&it.ty).is_some_and(|ty| ty == "bool") => {
                quote!(#label, #name)
            }
            GenericParam::Const(_) => quote!(#label, #name as i128),
            _ => quote_spanned!(name.span()=> #label, #root::backend::TypeArgument::<#name>::SPELLING),
        }
    });
    quote! {
        const __INSTANCE: #root::backend::Instance = {
            #[allow(unused_imports)]
            use #root::backend::{SpellDim as _, SpellElement as _, SpellLayout as _, SpellShape as _};
            #root::backend::Instance::new::<#list>(#root::__message!(#(#parts),*))
        };
    }
}

fn launcher(
    root: &Path,
    kernel: &Kernel,
    list: &TokenStream,
    thread: &TokenStream,
    kernels: &[TokenStream],
) -> TokenStream {
    let Kernel { visibility, unsafety, name, generics, parameters, .. } = kernel;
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
            "Runs the kernel for each index or tile: at once for host views, and in stream order \
             for device views.",
            quote!(),
            quote!(::core::option::Option::None),
        ),
    };
    let (count, text) = (kernels.len(), name.unraw().to_string());
    let entries = kernels
        .iter()
        .enumerate()
        .map(|(at, this)| quote_spanned!(name.span()=> #this::__entry(#at)));
    let (check, entry) = match generics.params.is_empty() {
        true => (quote!(), quote!(&__ENTRIES[0])),
        false => (
            quote_spanned! {name.span()=>
                const { Self::__INSTANCE.expect_among(#text, &[#(#kernels::__INSTANCE),*]) };
            },
            quote! {
                #root::backend::entry_of::<Self, #count>(
                    &__ENTRIES, [#(::core::any::TypeId::of::<#kernels>()),*],
                )?
            },
        ),
    };
    let unsafety = unsafety.map(|_| quote!(unsafe));
    quote! {
        #[doc = #docs]
        #[inline]
        #[allow(clippy::too_many_arguments)]
        #visibility #unsafety fn launch<__M: #root::kernel::Launch>(
            #first #(#declared),*
        ) -> #root::Result<()> {
            // A GPU knows a kernel by this address, and a constant may have another at each call.
            // A static is also evaluated by `cargo check`, and even if the kernel is never launched.
            static __ENTRIES: [#root::backend::Entry; #count] = [#(#entries),*];
            #check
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

/// Tells apart the kernels that one call of a macro makes, for which `line!` and `column!` are equal.
/// If it does not, their symbols are equal too, and the GPU's build fails.
fn fingerprint(kernel: &Kernel) -> u64 {
    let (mut hasher, span) = (DefaultHasher::new(), kernel.name.span().unwrap());
    (span.line(), span.column(), kernel.body.to_string()).hash(&mut hasher);
    hasher.finish()
}

/// The start of the name that profilers show. With the line number it is unique in a crate.
fn symbol(kernel: &Kernel, arguments: &[TokenStream], instance: usize) -> String {
    let (mut hasher, name) = (DefaultHasher::new(), &kernel.name);
    (name.to_string(), name.span().unwrap().file(), fingerprint(kernel), instance)
        .hash(&mut hasher);
    let name = name.unraw();
    let spelled = quote!(#name #(#arguments)*).to_string();
    let spelled = spelled.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{spelled}_{:08x}_", hasher.finish() as u32)
}
