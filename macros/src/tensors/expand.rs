//! Writes the impls that visit and build a struct of tensors.
//!
//! Each holds for whichever visitors and memories all the fields allow. So one derive serves graphs
//! and files, and a struct that suits only one of them still compiles.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericParam, parse_quote};

use super::parse::{Group, Part, Skipped};

pub fn expand(group: &Group) -> TokenStream {
    let (walk, build) = (walk(group), build(group));
    quote!(#walk #build)
}

/// `impl<.., extra> Trait for Name<..> where ..`, in which each part has the trait too.
fn header(group: &Group, extra: GenericParam, implemented: &TokenStream) -> TokenStream {
    let Group { name, generics, parts, .. } = group;
    let mut extended = (*generics).clone();
    extended.params.push(extra);
    let (parameters, (_, arguments, given)) =
        (extended.split_for_impl().0, generics.split_for_impl());
    let given = given.iter().flat_map(|clause| &clause.predicates);
    let bounds = parts.iter().map(|Part { ty, .. }| quote_spanned!(ty.span()=> #ty: #implemented));
    quote!(impl #parameters #implemented for #name #arguments where #(#given,)* #(#bounds,)*)
}

/// The pattern reaches only the struct's own fields, whatever another macro does to it later, and
/// so the impl is sound if theirs are.
fn walk(group: &Group) -> TokenStream {
    let Group { root, parts, .. } = group;
    let header = header(
        group,
        parse_quote!(__V: #root::backend::structs::Visitor),
        &quote!(#root::backend::structs::Walk<__V>),
    );
    let (members, keys): (Vec<_>, Vec<_>) = parts.iter().map(|it| (&it.member, &it.key)).unzip();
    let locals: Vec<_> = (0..parts.len())
        .map(|at| Ident::new(&format!("__part_{at}"), Span::mixed_site()))
        .collect();
    quote! {
        #[automatically_derived]
        unsafe #header {
            unsafe fn walk(&self, __visitor: &mut __V, __exclusive: ::core::primitive::bool) {
                let Self { #(#members: #locals,)* .. } = self;
                #(unsafe {
                    let __key = #root::backend::structs::Key::Field(#keys);
                    #root::backend::structs::walk_part(#locals, __key, __visitor, __exclusive);
                })*
            }
        }
    }
}

fn build(group: &Group) -> TokenStream {
    let Group { root, parts, skipped, .. } = group;
    let header = header(
        group,
        parse_quote!(__M: #root::Memory),
        &quote!(#root::backend::structs::Build<__M>),
    );
    // `for<..>` defers the bound, so that only a load needs the default.
    let defaults = skipped.iter().filter(|it| it.default.is_none()).map(|it| it.ty);
    let parts = parts.iter().map(|Part { member, key, .. }| {
        quote!(#member: #root::backend::structs::build_part::<__M, _>(#root::backend::structs::Key::Field(#key), __source)?)
    });
    let skipped = skipped.iter().map(|Skipped { member, default, .. }| match default {
        Some(value) => quote!(#member: #value),
        None => quote!(#member: ::core::default::Default::default()),
    });
    quote! {
        #[automatically_derived]
        #header #(for<'__tenspan> #defaults: ::core::default::Default,)* {
            fn build(__source: &mut impl #root::backend::structs::Source<__M>) -> #root::Result<Self> {
                ::core::result::Result::Ok(Self { #(#parts,)* #(#skipped,)* })
            }
        }
    }
}
