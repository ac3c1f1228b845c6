//! Writes a trait for each operand's rank and for each shared letter, so that an error names them.
//!
//! Extents pass through the code as `PhantomData`, one variable for each letter.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::parse::Call;

/// A variable that the user's code cannot name.
fn local(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("einsum_{name}"), Span::mixed_site())
}

fn extent_of(letter: char) -> Ident {
    local(u32::from(letter))
}

/// A function from the type of a shape to those of its extents.
fn splitting(root: &TokenStream, letters: &str) -> TokenStream {
    let extents: Vec<_> = (0..letters.len()).map(|axis| format_ident!("D{axis}")).collect();
    let message =
        format!("einsum: the shape `{{Self}}` needs one letter for each axis, and has `{letters}`");
    quote!({
        #[diagnostic::on_unimplemented(message = #message, label = "another rank")]
        trait Letters { #(type #extents: #root::Dim;)* }
        #[diagnostic::do_not_recommend]
        impl<#(#extents: #root::Dim),*> Letters for (#(#extents,)*) { #(type #extents = #extents;)* }
        fn axes<S: Letters>(_: PhantomData<S>) -> (#(PhantomData<S::#extents>,)*) {
            ::core::default::Default::default()
        }
        axes
    })
}

/// A function from the types of two extents of one letter to the one that says more.
fn meeting(root: &TokenStream, letter: char, span: Span) -> TokenStream {
    let message = format!("einsum: the letter `{letter}` stands for both `{{Self}}` and `{{D}}`");
    // With the span of its call, the compiler reports a mismatch once.
    let (letter, same) = (letter.to_string(), Ident::new("same", span));
    quote!({
        #[diagnostic::on_unimplemented(
            message = #message,
            label = "constants and names must be the same",
            note = "a name meets a constant only after `try_into_shape`"
        )]
        trait Letter<D> { type Output: #root::Dim; }
        #[diagnostic::do_not_recommend]
        impl<A: #root::shape::SameDim<D>, D> Letter<D> for A { type Output = A::Output; }
        fn #same<A: #root::Dim + Letter<D>, D: #root::Dim>(
            _: PhantomData<A>,
            _: PhantomData<D>,
        ) -> PhantomData<<A as Letter<D>>::Output> {
            const { #root::backend::einsum::require_same::<A, D>(#letter) };
            PhantomData
        }
        #same
    })
}

pub fn expand(Call { root, notation, operands, result, out }: &Call) -> TokenStream {
    let (backend, names) = (
        quote!(#root::backend::einsum),
        (0..operands.len()).map(|at| local(format!("operand_{at}"))),
    );
    let names: Vec<_> = names.collect();
    let (mut checks, mut seen) = (TokenStream::new(), String::new());
    let (axes, function) = (local("axes"), local("function"));
    for ((letters, code), name) in operands.iter().zip(&names) {
        // An error points at the operand.
        let here = |ident: &Ident| {
            let mut ident = ident.clone();
            ident.set_span(Span::mixed_site().located_at(code.span()));
            ident
        };
        let span = Span::mixed_site().located_at(code.span());
        let (split, name, axes, function) =
            (splitting(root, letters), here(name), here(&axes), here(&function));
        checks.extend(quote_spanned!(span=> let #axes = #split(#name.1);));
        for (axis, letter) in letters.chars().enumerate() {
            let (extent, axis) =
                (here(&extent_of(letter)), syn::Index { index: axis as u32, span });
            checks.extend(if seen.contains(letter) {
                let same = meeting(root, letter, span);
                quote_spanned!(span=> let #function = #same; let #extent = #function(#extent, #axes.#axis);)
            } else {
                quote_spanned!(span=> let #extent = #axes.#axis;)
            });
            seen.push(letter);
        }
    }

    let (letters, code): (Vec<_>, Vec<_>) = operands.iter().cloned().unzip();
    let types: Vec<_> = (0..result.len()).map(|axis| format_ident!("D{axis}")).collect();
    let (extents, shape) = (result.chars().map(extent_of), local("shape"));
    let arguments = quote!(&[#(#names.term(#letters)),*], (#result, #shape));
    let call = match out {
        Some(out) => quote_spanned!(notation.span()=> #backend::to_view(#arguments, #out)),
        None => quote_spanned!(notation.span()=> #backend::to_new(#arguments)),
    };
    // A `match` keeps the operands' temporaries alive.
    quote!(match (#(#backend::operand(#code),)*) {
        (#(#names,)*) => {
            #[allow(unused_variables, clippy::unused_unit, clippy::let_unit_value)]
            let #shape = {
                use ::core::marker::PhantomData;
                fn shape<#(#types),*>(#(_: PhantomData<#types>),*) -> PhantomData<(#(#types,)*)> {
                    PhantomData
                }
                #checks
                shape(#(#extents),*)
            };
            #call
        }
    })
}
