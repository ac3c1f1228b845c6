//! `#[derive(Tensors)]`.

mod expand;
mod parse;

use proc_macro2::TokenStream;
use syn::{DeriveInput, Result};

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    parse::Group::new(input).map(|group| expand::expand(&group))
}
