//! `#[kernel]`.

mod expand;
mod parse;

use proc_macro2::TokenStream;
use syn::Result;
use syn::parse::Parser;

pub fn attribute(options: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let root = parse::root.parse2(options)?;
    Ok(expand::expand(&root, &syn::parse2(function)?))
}
