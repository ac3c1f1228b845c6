//! What the macros read from types and attributes alike.

use proc_macro2::Ident;
use syn::{Attribute, Result, Type};

/// The last name in a type's path.
pub fn type_name(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Group(group) => type_name(&group.elem),
        Type::Path(ty) => ty.path.segments.last().map(|last| &last.ident),
        _ => None,
    }
}

/// Goes by the name only, so generated code must not rest its soundness on it.
pub fn is_marker(ty: &Type) -> bool {
    type_name(ty).is_some_and(|name| name == "PhantomData")
}

/// The value in `#[name(key = value)]`. Any other key is an error.
pub fn option<T: syn::parse::Parse>(
    attributes: &[Attribute],
    name: &str,
    key: &str,
) -> Result<Option<T>> {
    let mut value = None;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident(key) || value.is_some() {
                return Err(option.error(format!("expected one `{key} = ...` here")));
            }
            value = Some(option.value()?.parse()?);
            Ok(())
        })?;
    }
    Ok(value)
}
