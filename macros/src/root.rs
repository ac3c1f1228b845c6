//! The path by which generated code reaches tenspan.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span};
use syn::{Path, parse_quote};

/// `::tenspan`, or the name that the user's manifest gives it.
pub fn root() -> Path {
    let name = match crate_name("tenspan") {
        Ok(FoundCrate::Name(name)) => name,
        // tenspan calls itself `tenspan` too, and a build without Cargo has no manifest.
        Ok(FoundCrate::Itself) | Err(_) => "tenspan".to_owned(),
    };
    let name = Ident::new(&name, Span::call_site());
    parse_quote!(::#name)
}
