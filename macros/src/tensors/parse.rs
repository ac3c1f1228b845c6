//! Reads a struct of tensors and its attributes.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Expr, Generics, LitStr, Member, Path, Result, Type};

use crate::syntax::{is_marker, option, type_name};

pub struct Group<'a> {
    pub root: Path,
    pub name: &'a Ident,
    pub generics: &'a Generics,
    pub parts: Vec<Part<'a>>,
    pub skipped: Vec<Skipped<'a>>,
}

/// A field that holds tensors.
pub struct Part<'a> {
    pub member: Member,
    pub ty: &'a Type,
    /// Its name in a file.
    pub key: String,
}

pub struct Skipped<'a> {
    pub member: Member,
    pub ty: &'a Type,
    /// Its value after a load, if not its type's default.
    pub default: Option<Expr>,
}

enum Treatment {
    Named(String),
    Skipped(Option<Expr>),
}

impl<'a> Group<'a> {
    pub fn new(input: &'a DeriveInput) -> Result<Self> {
        let Data::Struct(data) = &input.data else {
            return Err(Error::new(input.ident.span(), "only a struct can derive `Tensors`"));
        };
        let (mut parts, mut skipped) = (Vec::<Part>::new(), Vec::new());
        for (field, member) in data.fields.iter().zip(data.fields.members()) {
            let ty = &field.ty;
            match treatment(field, &member)? {
                Treatment::Skipped(default) => skipped.push(Skipped { member, ty, default }),
                Treatment::Named(key) => {
                    if !key.is_empty() && parts.iter().any(|other| other.key == key) {
                        return Err(Error::new_spanned(
                            field,
                            format!("two fields have the name {key:?}"),
                        ));
                    }
                    parts.push(Part { member, ty, key });
                }
            }
        }
        let root = option(&input.attrs, "tensors", "crate")?.unwrap_or_else(crate::root::root);
        Ok(Self { root, name: &input.ident, generics: &input.generics, parts, skipped })
    }
}

fn treatment(field: &syn::Field, member: &Member) -> Result<Treatment> {
    let mut stated = None;
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("tensors")) {
        attribute.parse_nested_meta(|option| {
            let word = option.path.get_ident().filter(|_| stated.is_none()).map(Ident::to_string);
            stated = Some(match word.as_deref() {
                Some("rename") => Treatment::Named(option.value()?.parse::<LitStr>()?.value()),
                Some("flatten") => Treatment::Named(String::new()),
                Some("skip") if option.input.peek(syn::Token![=]) => {
                    Treatment::Skipped(Some(option.value()?.parse()?))
                }
                Some("skip") => Treatment::Skipped(None),
                _ => {
                    return Err(option.error(
                        "expected one of `rename = \"name\"`, `flatten`, `skip` and `skip = value`",
                    ));
                }
            });
            Ok(())
        })?;
    }
    let name = match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(at) => at.index.to_string(),
    };
    match stated {
        Some(treatment) => Ok(treatment),
        None if is_marker(&field.ty) => Ok(Treatment::Skipped(None)),
        None if is_plain(&field.ty) => {
            let message = format!(
                "field `{name}` is no tensor; leave it out with `#[tensors(skip)]`, or with \
                 `#[tensors(skip = value)]` to say what a load gives it"
            );
            Err(Error::new_spanned(&field.ty, message))
        }
        None => Ok(Treatment::Named(name)),
    }
}

/// The usual settings beside tensors. Trait bounds catch other types, where the struct is used.
fn is_plain(ty: &Type) -> bool {
    const PLAIN: &str = "bool char f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize String";
    type_name(ty).is_some_and(|name| PLAIN.split(' ').any(|plain| name == plain))
}
