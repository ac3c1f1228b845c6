//! `einsum!`: the letters are checked here, and the extents by the traits that this writes.

mod expand;
mod parse;

use proc_macro2::TokenStream;

pub fn call(input: TokenStream) -> syn::Result<TokenStream> {
    syn::parse2(input).map(|call| expand::expand(&call))
}
