//! Reads a kernel's signature. Its body and patterns stay tokens, so syn's large parser is not needed.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Generics, Result, Token, Type, Visibility};

/// The launch in `tenspan` has room for this many.
const MAX_PARAMETERS: usize = 32;

pub struct Kernel {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub unsafety: Option<Token![unsafe]>,
    pub name: Ident,
    pub generics: Generics,
    pub parameters: Vec<Parameter>,
    pub body: Group,
}

pub struct Parameter {
    pub pattern: TokenStream,
    pub ty: Type,
    /// The launcher's name for the argument, unless the parameter takes none.
    pub argument: Option<Ident>,
}

impl Parse for Kernel {
    fn parse(input: ParseStream) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let (visibility, unsafety) = (input.parse()?, input.parse()?);
        if input.parse::<Option<Token![fn]>>()?.is_none() {
            return Err(input.error("a kernel is a plain `fn` or `unsafe fn`"));
        }
        let name: Ident = input.parse()?;
        let mut generics: Generics = input.parse()?;
        if let Some(lifetime) = generics.lifetimes().next() {
            return Err(Error::new_spanned(lifetime, "a kernel names no lifetime; leave it out"));
        }
        let list;
        syn::parenthesized!(list in input);
        let mut parameters = Vec::new();
        while !list.is_empty() {
            parameters.push(parameter(&list, parameters.len())?);
        }
        if parameters.len() > MAX_PARAMETERS {
            let count = parameters.len();
            let message = format!("a kernel has at most {MAX_PARAMETERS} parameters, not {count}");
            return Err(Error::new(name.span(), message));
        }
        if input.peek(Token![->]) {
            return Err(input.error("a kernel returns nothing; write the result to a `Slot`"));
        }
        generics.where_clause = input.parse()?;
        match input.parse()? {
            TokenTree::Group(body) if body.delimiter() != Delimiter::Parenthesis => {
                Ok(Self { attributes, visibility, unsafety, name, generics, parameters, body })
            }
            other => Err(Error::new(other.span(), "expected the kernel's body")),
        }
    }
}

fn parameter(list: ParseStream, at: usize) -> Result<Parameter> {
    if list.peek(Token![#]) {
        return Err(list.error("a kernel's parameter takes no attribute"));
    }
    let mut pattern = TokenStream::new();
    while list.peek(Token![::]) || !list.peek(Token![:]) {
        if list.is_empty() || list.peek(Token![,]) {
            return Err(Error::new_spanned(pattern, "expected `name: Type`"));
        }
        match list.parse::<Option<Token![::]>>()? {
            Some(separator) => separator.to_tokens(&mut pattern),
            None => list.parse::<TokenTree>()?.to_tokens(&mut pattern),
        }
    }
    list.parse::<Token![:]>()?;
    let ty = list.parse()?;
    if !list.is_empty() {
        list.parse::<Token![,]>()?;
    }
    let name =
        |input: ParseStream| input.parse::<Option<Token![mut]>>().and(input.parse::<Ident>());
    let name = syn::parse::Parser::parse2(name, pattern.clone());
    let argument = takes_argument(&ty).then(|| name.unwrap_or(format_ident!("argument_{at}")));
    Ok(Parameter { pattern, ty, argument })
}

/// Goes by the name only. Under an alias, `Thread` and `Shared` take `()`.
fn takes_argument(ty: &Type) -> bool {
    !crate::syntax::type_name(ty).is_some_and(|name| name == "Thread" || name == "Shared")
}
