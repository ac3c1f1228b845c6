//! CUDA C++ text, with all that decides how it compiles.

use std::borrow::Cow;

type Text = Cow<'static, str>;

/// CUDA C++ source, with its headers and compiler options. A string converts into one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    file: Text,
    code: Text,
    headers: Vec<(Text, Text)>,
    options: Vec<Text>,
}

impl Source {
    /// Source with no headers of its own, compiled as C++17.
    pub fn new(code: impl Into<Text>) -> Self {
        Self { file: "kernel.cu".into(), code: code.into(), headers: vec![], options: vec![] }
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
        self.headers.push((name, text.into()));
        self
    }

    /// Adds one NVRTC option, such as `--use_fast_math`.
    #[must_use]
    pub fn option(mut self, option: impl Into<Text>) -> Self {
        self.options.push(option.into());
        self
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
}
