//! CUDA C++ text, with all that decides how it compiles.

use std::borrow::Cow;

use tenspan::{DType, Element};

type Text = Cow<'static, str>;

/// CUDA C++ source, with its headers and compiler options. A string converts into one.
///
/// ```
/// use tenspan_cuda::kernel::Source;
///
/// let source = Source::new("#include \"weights.cuh\"")
///     .named("blur.cu")
///     .header("weights.cuh", "constexpr Sum CENTRE = 4;")
///     .alias::<f32>("Sum")
///     .option("--use_fast_math");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    file: Text,
    code: Text,
    headers: Vec<(Text, Text)>,
    options: Vec<Text>,
    aliases: Vec<(Text, DType)>,
}

impl Source {
    /// Source with no headers of its own, compiled as C++17.
    pub fn new(code: impl Into<Text>) -> Self {
        let (file, code) = ("kernel.cu".into(), unmarked(code.into()));
        Self { file, code, headers: vec![], options: vec![], aliases: vec![] }
    }

    /// Sets the file name that the compiler's messages show.
    #[must_use]
    pub fn named(mut self, file: impl Into<Text>) -> Self {
        self.file = file.into();
        self
    }

    /// Makes `text` what `#include "name"` finds, in place of any earlier header of that name.
    #[must_use]
    pub fn header(mut self, name: impl Into<Text>, text: impl Into<Text>) -> Self {
        let name = name.into();
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, unmarked(text.into())));
        self
    }

    /// Adds one NVRTC option, such as `--use_fast_math` or `-arch=sm_90a`.
    #[must_use]
    pub fn option(mut self, option: impl Into<Text>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Makes `name` a C++ name of the element type `T`, for a type that no parameter shows.
    #[must_use]
    pub fn alias<T: Element>(mut self, name: impl Into<Text>) -> Self {
        self.aliases.push((name.into(), T::DTYPE));
        self
    }

    /// With `text` put into the code at the byte `at`.
    pub(super) fn inserted(mut self, at: usize, text: &str) -> Self {
        self.code.to_mut().insert_str(at, text);
        self
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = (&str, DType)> {
        self.aliases.iter().map(|(name, dtype)| (&**name, *dtype))
    }

    pub(crate) fn file(&self) -> &str {
        &self.file
    }

    pub(crate) fn code(&self) -> &str {
        &self.code
    }

    pub(crate) fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, text)| (&**name, &**text))
    }

    pub(crate) fn options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|option| &**option)
    }

    /// The values of an option in each spelling: `-Ix`, `-I x`, `-I=x`, and `-I` followed by `x`.
    pub(super) fn option_values(&self, short: &str, long: &str) -> Vec<&str> {
        let (mut options, mut values) = (self.options().map(str::trim), Vec::new());
        while let Some(option) = options.next() {
            match option.strip_prefix(short).or_else(|| option.strip_prefix(long)) {
                Some("") => values.extend(options.next()),
                Some(value) => values.push(value.trim_start_matches(['=', ' '])),
                None => {}
            }
        }
        values
    }
}

impl From<&str> for Source {
    fn from(code: &str) -> Self {
        Self::new(code.to_owned())
    }
}

impl From<String> for Source {
    fn from(code: String) -> Self {
        Self::new(code)
    }
}

impl From<&String> for Source {
    fn from(code: &String) -> Self {
        Self::new(code.clone())
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

/// Drops the byte-order mark that Windows editors write, and NVRTC refuses.
fn unmarked(text: Text) -> Text {
    match text.strip_prefix('\u{feff}') {
        Some(rest) => rest.to_owned().into(),
        None => text,
    }
}
