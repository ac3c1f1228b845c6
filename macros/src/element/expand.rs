//! Writes the `Element` implementation and the field constants.
//!
//! An attribute macro can still change the struct after the derive has read it. So the generated
//! code trusts none of the syntax: the compiler confirms the fields, their types and their offsets.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;

use super::parse::{Field, Record};

pub fn expand(record: &Record) -> TokenStream {
    let Record { root, name, generics, fields, .. } = record;
    let (parameters, arguments, where_clause) = generics.split_for_impl();
    let given: Vec<_> = where_clause.iter().flat_map(|clause| &clause.predicates).collect();
    let types: Vec<_> = fields.iter().map(|field| field.ty).collect();

    let mut checks = field_check(record);
    checks.extend(padding_check(record));
    let (bounds, late_checks, early_checks) = if generics.params.is_empty() {
        // A free constant is evaluated by `cargo check`. The trait gives the checks their `Self`.
        let early_checks = quote! {
            const _: () = {
                trait __Layout {
                    const CHECK: ();
                }
                impl __Layout for #name {
                    const CHECK: () = { #checks };
                }
                <#name as __Layout>::CHECK
            };
        };
        (quote!(), quote!(), early_checks)
    } else {
        let marker = quote!(::core::marker);
        let bounds = quote! {
            #(#types: #root::Element,)*
            Self: #marker::Copy + #marker::Send + #marker::Sync + 'static,
        };
        (bounds, checks, quote!())
    };
    let description = description(record);
    let constants = fields.iter().map(|field| constant(record, field));

    quote! {
        #[automatically_derived]
        unsafe impl #parameters #root::Element for #name #arguments where #(#given,)* #bounds {
            const DTYPE: #root::DType = {
                #late_checks
                #description
            };
        }

        #early_checks

        // `for<..>` defers these bounds, so that a wrong field is reported once, above.
        impl #parameters #name #arguments
        where
            #(#given,)*
            #(for<'__tenspan> #types: #root::Element,)*
            for<'__tenspan> Self: #root::Element,
        {
            #(#constants)*
        }
    }
}

/// Compiles only if the struct has exactly the fields that were read, with those types.
fn field_check(Record { fields, markers, .. }: &Record) -> TokenStream {
    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
    let types = fields.iter().map(|field| field.ty);
    quote! {
        let _ = |__tenspan_value: Self| {
            let Self { #(#members: _,)* #(#markers: _,)* } = __tenspan_value;
            #(let _: *const #types = &raw const __tenspan_value.#members;)*
            #(let _: *const ::core::marker::PhantomData<_> = &raw const __tenspan_value.#markers;)*
        };
    }
}

/// Fails to evaluate unless the fields lie end to end, in order, and fill the struct.
fn padding_check(Record { root, name, fields, .. }: &Record) -> TokenStream {
    let places = fields.iter().map(|Field { member, ty, .. }| {
        quote!((::core::mem::offset_of!(Self, #member), ::core::mem::size_of::<#ty>()))
    });
    let checks = fields.iter().enumerate().map(|(at, field)| {
        let place = format!("field `{}` of `{}`", field.name, name.unraw());
        let panic = quote_spanned!(field.span=> ::core::panic!);
        let arguments = quote!("{}", __tenspan_fault.as_str());
        let panic = quote_spanned!(field.span=> #panic(#arguments));
        quote! {
            if let ::core::option::Option::Some(__tenspan_fault) =
                #root::backend::padding_after::<Self>(&__tenspan_places, #at, #place)
            {
                #panic
            }
        }
    });
    quote! {
        let __tenspan_places = [#(#places),*];
        #(#checks)*
    }
}

fn description(Record { root, name, fields, .. }: &Record) -> TokenStream {
    let name = name.unraw().to_string();
    let fields = fields.iter().map(|Field { member, name, ty, .. }| {
        let offset = quote!(::core::mem::offset_of!(Self, #member));
        quote!(#root::FieldType::new(#name, <#ty as #root::Element>::DTYPE, #offset))
    });
    quote! {
        #root::DType::Struct(const {
            &#root::StructType::new::<Self>(#name, const { &[#(#fields),*] })
        })
    }
}

fn constant(Record { root, .. }: &Record, field: &Field) -> TokenStream {
    let Field { member, name, constant, visibility, ty, .. } = field;
    let doc = format!("Names the field `{name}`, for a view of it alone.");
    quote! {
        #[doc = #doc]
        #visibility const #constant: #root::Field<Self, #ty> =
            #root::Field::at(::core::mem::offset_of!(Self, #member));
    }
}
