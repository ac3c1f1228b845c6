//! `#[kernel]`.

mod expand;
mod options;
mod parse;

use proc_macro2::TokenStream;
use syn::Result;

pub fn attribute(options: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let (options, kernel): (options::Options, parse::Kernel) =
        (syn::parse2(options)?, syn::parse2(function)?);
    Ok(expand::expand(&options.root, &kernel, &options.instances(&kernel.generics)?))
}
