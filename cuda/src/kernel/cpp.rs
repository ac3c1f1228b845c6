//! The C++ spelling of Rust types.

use std::fmt::Write;

use tenspan::backend::{Form, ScalarType};
use tenspan::{DType, StructType};

use super::declared::{Declared, ViewType};

/// Words that C++ or its compilers have taken, and that Rust may use for a struct or a field.
const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case \
    catch char char8_t char16_t char32_t class co_await co_return co_yield compl concept const \
    const_cast consteval constexpr constinit continue decltype default delete do double \
    dynamic_cast else enum errno explicit export extern false float for friend goto if inline int \
    linux long mutable namespace new noexcept not not_eq nullptr offsetof operator or or_eq \
    private protected public register reinterpret_cast requires return short signed sizeof static \
    static_assert static_cast stderr stdin stdout struct switch template this thread_local throw \
    true try typedef typeid typename typeof union unix unsigned using virtual void volatile \
    wchar_t while xor xor_eq EOF INFINITY NAN NULL";

/// The names in the header's namespace besides the scalars', which a struct must not make ambiguous.
const HEADER_NAMES: &str = "_ Array ByteAccessor ColMajor Flag In Index Indices Out Pitched \
    RowMajor Shape Span Strided Strides detail elements shared_memory tenspan to_mdspan";

/// The C++ declarations of the structs met so far, each after those that it holds.
#[derive(Default)]
pub(super) struct Declarations {
    structs: Vec<(&'static StructType, String)>,
    text: String,
}

impl Declarations {
    /// The full C++ type of a parameter.
    pub fn parameter(&mut self, declared: &Declared) -> String {
        match declared {
            Declared::Value(dtype) => self.spell(*dtype),
            Declared::Flag => "::tenspan::Flag".into(),
            Declared::Pointer(view) if view.mutable => format!("{}*", self.spell(view.dtype)),
            Declared::Pointer(view) => format!("const {}*", self.spell(view.dtype)),
            Declared::View(view) => {
                let kind = if view.mutable { "Out" } else { "In" };
                let (element, extents) = (self.spell(view.dtype), constants(view.extents()));
                format!("::tenspan::{kind}<{element}, ::tenspan::Shape<{extents}>{}>", layout(view))
            }
        }
    }

    /// The full C++ name of an element type, which is declared if it is a new struct.
    pub fn spell(&mut self, dtype: DType) -> String {
        match dtype.form() {
            Form::Array(array) => {
                format!("::tenspan::Array<{}, {}>", self.spell(array.element), array.len)
            }
            Form::Struct(record) => format!("::tenspan::elements::{}", self.declare(record)),
            Form::Scalar(scalar) => format!("::tenspan::{}", scalar.name),
        }
    }

    /// The declarations, in the namespace `tenspan::elements`.
    pub fn text(&self) -> String {
        format!("namespace tenspan::elements {{\n{}}}\n", self.text)
    }

    /// The full name of each struct.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.structs.iter().map(|(_, name)| format!("::tenspan::elements::{name}"))
    }

    fn declare(&mut self, record: &'static StructType) -> String {
        if let Some((_, name)) = self.structs.iter().find(|(known, _)| *known == record) {
            return name.clone();
        }
        // C++ has no member without a size.
        let sized = record.fields.iter().filter(|field| field.dtype.size() > 0);
        let typed: Vec<_> = sized.map(|field| (field, self.spell(field.dtype))).collect();
        let name = fresh(record.name, |name| {
            let mut known = self.structs.iter().map(|(_, other)| other.as_str());
            let mut ours = HEADER_NAMES.split(' ').chain(ScalarType::all().map(|it| it.name));
            known.any(|other| other == name) || ours.any(|word| word == name)
        });

        let (size, align) = (record.size, record.align);
        let (mut members, mut checks, mut used) = (String::new(), String::new(), Vec::new());
        for (field, spelled) in typed {
            let member = fresh(field.name, |member| used.iter().any(|other| other == member));
            let _ = writeln!(members, "    {spelled} {member};");
            let offset = field.offset;
            let _ =
                writeln!(checks, "static_assert(TENSPAN_OFFSET({name}, {member}) == {offset});");
            used.push(member);
        }
        let _ = write!(
            self.text,
            "struct alignas({align}) {name} {{\n{members}}};\n\
             static_assert(sizeof({name}) == {size} && alignof({name}) == {align});\n{checks}"
        );
        self.structs.push((record, name.clone()));
        name
    }
}

/// A C++ identifier as like `name` as can be, and not `taken`: `0` becomes `_0`, `class` becomes
/// `class_`, and a second `Pair` becomes `Pair_2`.
fn fresh(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let name = name.strip_prefix("r#").unwrap_or(name);
    let mut base = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    // Names such as `__global__` and `_Pragma` are the compiler's, and `TENSPAN_FN` is ours.
    let rest = base.trim_start_matches('_');
    let system = match base.len() - rest.len() {
        0 => rest.starts_with("TENSPAN_"),
        1 => rest.starts_with(|c: char| c.is_ascii_uppercase()),
        _ => true,
    };
    if system {
        base.insert(0, 'x');
    } else if !base.starts_with(|c: char| !c.is_ascii_digit()) {
        base.insert(0, '_');
    } else if is_reserved(&base) {
        base.push('_');
    }
    let numbered = (2..).map(|number| format!("{base}_{number}"));
    std::iter::once(base.clone()).chain(numbered).find(|name| !taken(name)).expect("endless")
}

pub(super) fn is_reserved(text: &str) -> bool {
    RESERVED.split(' ').any(|word| word == text)
}

/// Whether `text` is one C++ identifier.
pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether `text` is a name such as `filters::blur<float, 3>`, and so nothing but a name.
pub(super) fn is_kernel_name(text: &str) -> bool {
    let (path, arguments) = text.split_at(text.find('<').unwrap_or(text.len()));
    let mut depth = 0;
    let closed = arguments.char_indices().all(|(position, c)| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        (c.is_ascii_alphanumeric() || "_:,<>- ".contains(c))
            && (depth > 0) == (position + 1 < arguments.len())
    });
    closed && path.split("::").all(is_identifier)
}

/// The template argument for a view's layout, with its comma, unless it is the default.
fn layout(view: &ViewType) -> String {
    match view.layout {
        "row-major" => String::new(),
        "column-major" => ", ::tenspan::ColMajor".into(),
        "pitched" => ", ::tenspan::Pitched".into(),
        _ if view.strides().iter().all(Option::is_none) => ", ::tenspan::Strided".into(),
        _ => format!(", ::tenspan::Strides<{}>", constants(view.strides())),
    }
}

/// Extents, or the bits of signed strides, as template arguments.
fn constants(values: &[Option<usize>]) -> String {
    let spell = |value: &Option<usize>| match value {
        Some(value) => value.cast_signed().to_string(),
        None => "::tenspan::_".into(),
    };
    values.iter().map(spell).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_becomes_one_harmless_identifier() {
        for (rust, cpp) in [
            ("x", "x"),
            ("_pad", "_pad"),
            ("0", "_0"),
            ("", "_"),
            ("r#type", "type"),
            ("class", "class_"),
            ("größe", "gr__e"),
            ("__shared__", "x__shared__"),
            ("_Pragma", "x_Pragma"),
            ("a; int b", "a__int_b"),
            ("taken", "taken_2"),
        ] {
            assert_eq!(fresh(rust, |name| name == "taken"), cpp);
        }
    }

    #[test]
    fn a_kernel_name_is_only_a_name() {
        for name in ["k", "a::b", "k<1>", "k<tenspan::Shape<_, 3>, -2, unsigned int>"] {
            assert!(is_kernel_name(name), "{name}");
        }
        for name in ["", "1k", "a:b", "k)", "a, b", "k<", "k<1>, b<2>", "k<1>>", "k\n#if", "k<(>"] {
            assert!(!is_kernel_name(name), "{name}");
        }
    }
}
