//! `#[derive(Element)]`.

mod expand;
mod parse;

use proc_macro2::TokenStream;
use syn::{DeriveInput, Result};

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    parse::Record::new(input).map(|record| expand::expand(&record))
}
