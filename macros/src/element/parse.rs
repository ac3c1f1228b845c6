//! Reads a struct, and refuses what its syntax alone shows to be no element.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Generics, Member, Path, Result, Type, Visibility};

use crate::syntax::{is_marker, option};

/// A struct that may be an element.
pub struct Record<'a> {
    pub root: Path,
    pub name: &'a Ident,
    pub generics: &'a Generics,
    pub fields: Vec<Field<'a>>,
    /// The `PhantomData` fields, which have no description and no constant.
    pub markers: Vec<Member>,
}

/// A field that holds data.
pub struct Field<'a> {
    pub member: Member,
    pub name: String,
    pub constant: Ident,
    pub visibility: &'a Visibility,
    pub ty: &'a Type,
    /// Where errors about the field point.
    pub span: Span,
}

impl<'a> Record<'a> {
    pub fn new(input: &'a DeriveInput) -> Result<Self> {
        let name = &input.ident;
        let refuse = |why: &str| Error::new(name.span(), format!("`{name}` is no element: {why}"));
        let data = match &input.data {
            Data::Struct(data) => data,
            Data::Enum(_) => {
                return Err(refuse(
                    "an enum is not valid for all bytes; wrap an integer in a \
                     `#[repr(transparent)]` struct",
                ));
            }
            Data::Union(_) => {
                return Err(refuse("a union may hold uninitialised bytes; use a struct"));
            }
        };
        if !has_fixed_layout(&input.attrs)? {
            return Err(refuse("its fields may be reordered; add `#[repr(C)]`"));
        }

        let (mut fields, mut markers) = (Vec::<Field>::new(), Vec::new());
        for (field, member) in data.fields.iter().zip(data.fields.members()) {
            if is_marker(&field.ty) {
                markers.push(member);
                continue;
            }
            let field = Field::new(field, member)?;
            if let Some(other) = fields.iter().find(|other| other.constant == field.constant) {
                let message = format!(
                    "fields `{}` and `{}` both have the constant `{}`; rename one with \
                     `#[element(constant = NAME)]`",
                    other.name, field.name, field.constant
                );
                return Err(Error::new(field.span, message));
            }
            fields.push(field);
        }
        if fields.is_empty() {
            return Err(refuse("it has no field that holds data"));
        }
        let root = option(&input.attrs, "element", "crate")?.unwrap_or_else(crate::root::root);
        Ok(Self { root, name, generics: &input.generics, fields, markers })
    }
}

impl<'a> Field<'a> {
    fn new(field: &'a syn::Field, member: Member) -> Result<Self> {
        let (name, constant, span) = match &member {
            Member::Named(ident) => {
                let name = ident.unraw().to_string();
                (name.clone(), name.to_uppercase(), ident.span())
            }
            Member::Unnamed(at) => {
                let span = syn::spanned::Spanned::span(&field.ty);
                (at.index.to_string(), format!("FIELD_{}", at.index), span)
            }
        };
        if let Some(why) = objection(&field.ty) {
            let message = format!("field `{name}` is no element: {why}");
            return Err(Error::new_spanned(&field.ty, message));
        }
        let constant =
            option(&field.attrs, "element", "constant")?.unwrap_or(format_ident!("{constant}"));
        Ok(Self { member, name, constant, visibility: &field.vis, ty: &field.ty, span })
    }
}

fn has_fixed_layout(attributes: &[Attribute]) -> Result<bool> {
    let mut fixed = false;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        attribute.parse_nested_meta(|hint| {
            fixed |= hint.path.is_ident("C") || hint.path.is_ident("transparent");
            if hint.input.peek(syn::token::Paren) {
                let argument;
                syn::parenthesized!(argument in hint.input);
                argument.parse::<TokenStream>()?;
            }
            Ok(())
        })?;
    }
    Ok(fixed)
}

/// Advice on the common mistakes. Trait bounds catch the others, and these behind an alias.
fn objection(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Array(array) => objection(&array.elem),
        Type::Group(group) => objection(&group.elem),
        Type::Paren(paren) => objection(&paren.elem),
        Type::Reference(_) => {
            Some("a reference means nothing in another memory; store the value or an index")
        }
        Type::Ptr(_) => Some("a pointer means nothing in another memory; store an index"),
        Type::Tuple(_) => Some("a tuple has no C layout; use an array or a struct"),
        Type::Path(path) => match path.to_token_stream().to_string().as_str() {
            "usize" => Some("the width of `usize` depends on the target; use `u32` or `u64`"),
            "isize" => Some("the width of `isize` depends on the target; use `i32` or `i64`"),
            "char" => Some("`char` is not valid for all bytes; use `u32`"),
            "bool" => Some("`bool` is not valid for all bytes; use `Mask`"),
            _ => None,
        },
        _ => None,
    }
}
