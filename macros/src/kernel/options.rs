//! Reads what stands in `#[kernel(..)]`: the path of tenspan, and a generic kernel's instances.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, GenericArgument, GenericParam, Generics, Path, Result, Token};

/// Each one is compiled apart.
const MAX_INSTANCES: usize = 256;

pub struct Options {
    /// The path in `crate = path`, or else tenspan's usual one.
    pub root: Path,
    lists: Vec<List>,
}

/// `T = [f16, f32]`, or `(T, N) = [(f16, 64), (f32, 32)]`.
struct List {
    names: Vec<Ident>,
    /// Each has a value for each name.
    rows: Vec<Vec<TokenStream>>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let (mut root, mut lists) = (None, Vec::new());
        while !input.is_empty() {
            if input.parse::<Option<Token![crate]>>()?.is_some() {
                input.parse::<Token![=]>()?;
                root = Some(input.parse()?);
            } else {
                lists.push(input.parse()?);
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(Self { root: root.unwrap_or_else(crate::root::root), lists })
    }
}

/// One item, or several in parentheses.
fn items<T: Parse>(input: ParseStream, are_several: bool) -> Result<Vec<T>> {
    if !are_several {
        return Ok(vec![input.parse()?]);
    }
    let inside;
    syn::parenthesized!(inside in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&inside)?.into_iter().collect())
}

impl Parse for List {
    fn parse(input: ParseStream) -> Result<Self> {
        let are_several = input.peek(syn::token::Paren);
        let names: Vec<Ident> = items(input, are_several)?;
        input.parse::<Token![=]>()?;
        let (list, mut rows) = (input.span(), Vec::new());
        let inside;
        syn::bracketed!(inside in input);
        while !inside.is_empty() {
            let start = inside.span();
            let row: Vec<GenericArgument> = items(&inside, are_several)?;
            if row.len() != names.len() {
                return Err(Error::new(start, format!("expected {} values here", names.len())));
            }
            rows.push(row.iter().map(ToTokens::to_token_stream).collect());
            if !inside.is_empty() {
                inside.parse::<Token![,]>()?;
            }
        }
        if rows.is_empty() {
            return Err(Error::new(
                list,
                "this list is empty, so the kernel would have no instance",
            ));
        }
        Ok(Self { names, rows })
    }
}

/// The name of a type or const parameter.
pub fn name_of(parameter: &GenericParam) -> &Ident {
    match parameter {
        GenericParam::Type(it) => &it.ident,
        GenericParam::Const(it) => &it.ident,
        GenericParam::Lifetime(it) => &it.lifetime.ident,
    }
}

impl Options {
    /// Every combination of the lists' rows, with its arguments in the order of `generics`.
    pub fn instances(&self, generics: &Generics) -> Result<Vec<Vec<TokenStream>>> {
        let wanted: Vec<_> = generics.params.iter().map(name_of).collect();
        let mut instances = vec![vec![TokenStream::new(); wanted.len()]];
        let mut is_listed = vec![false; wanted.len()];
        for List { names, rows } in &self.lists {
            let mut place = |name: &Ident| match wanted.iter().position(|it| *it == name) {
                Some(at) if !std::mem::replace(&mut is_listed[at], true) => Ok(at),
                Some(_) => Err(Error::new(name.span(), format!("`{name}` has two lists"))),
                None => {
                    Err(Error::new(name.span(), format!("the kernel has no parameter `{name}`")))
                }
            };
            let places = names.iter().map(&mut place).collect::<Result<Vec<_>>>()?;
            if instances.len() * rows.len() > MAX_INSTANCES {
                let message = format!("a kernel has at most {MAX_INSTANCES} instances");
                return Err(Error::new(names[0].span(), message));
            }
            let with_row = |instance: &Vec<TokenStream>, row: &Vec<TokenStream>| {
                let mut instance = instance.clone();
                places.iter().zip(row).for_each(|(&at, value)| instance[at] = value.clone());
                instance
            };
            let with_rows = |instance| rows.iter().map(move |row| with_row(instance, row));
            instances = instances.iter().flat_map(with_rows).collect();
        }
        match wanted.iter().zip(is_listed).find(|(_, is_listed)| !is_listed) {
            None => Ok(instances),
            Some((name, _)) => Err(Error::new(
                name.span(),
                format!("list the values of `{name}` to build: `#[kernel({name} = [..])]`"),
            )),
        }
    }
}
