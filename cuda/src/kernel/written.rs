//! A kernel's declaration as it stands in the user's source. Only error messages use this.

use super::cpp::{is_identifier, is_reserved};

pub(super) struct Written {
    pub parameters: Vec<String>,
    pub template: Option<Template>,
}

pub(super) struct Template {
    /// The byte of the source at which the word `template` starts.
    pub start: usize,
    parameters: Vec<String>,
}

impl Written {
    /// The declaration of `kernel`, if it is declared plainly and once.
    pub fn find(code: &str, kernel: &str) -> Option<Self> {
        let name = kernel.split('<').next()?.rsplit("::").next()?;
        let code = blank_comments(code);
        let mut all = code.match_indices("__global__").filter_map(|(start, _)| {
            let head = code[start..].split(['{', ';']).next()?;
            let mut after = head.match_indices(name).map(|(at, _)| head.split_at(at));
            let list = after.find_map(|(before, rest)| {
                let list = rest[name.len()..].trim_start().strip_prefix('(')?;
                before.ends_with(char::is_whitespace).then_some(list.rsplit_once(')')?.0)
            })?;
            Some(Self { parameters: items(list), template: Template::ending(&code[..start]) })
        });
        all.next().filter(|_| all.next().is_none())
    }

    /// A parameter's type, and its name if it has one.
    pub fn parameter(&self, at: usize) -> (String, Option<String>) {
        let (ty, name) = named(&self.parameters[at]);
        (ty.to_owned(), name.map(str::to_owned))
    }
}

impl Template {
    /// The template header of the declaration that `code` ends in.
    fn ending(code: &str) -> Option<Self> {
        let declaration = code.rfind(['{', '}', ';']).unwrap_or(0);
        let start = declaration + code[declaration..].rfind("template")?;
        let list = code[start..].split_once('<')?.1.rsplit_once('>')?.0;
        Some(Self { start, parameters: items(list) })
    }

    /// The parameters that `text` needs, or that the arguments `given` in angle brackets fill, each
    /// followed by a comma.
    pub fn needed_by(&self, text: &str, given: &str) -> String {
        let given = given.get(1..given.len().saturating_sub(1)).map_or(0, |it| items(it).len());
        let mut needed = String::new();
        for (at, parameter) in self.parameters.iter().enumerate().rev() {
            let name = named(parameter).1;
            let words = |it| str::split(it, |c: char| !c.is_alphanumeric() && c != '_');
            if at < given || words(text).chain(words(&needed)).any(|word| Some(word) == name) {
                needed = format!("{parameter}, {needed}");
            }
        }
        needed
    }
}

/// The same bytes, with spaces in place of comments.
fn blank_comments(mut code: &str) -> String {
    let mut blanked = String::new();
    while let Some((start, _)) =
        code.match_indices('/').find(|it| code[it.0 + 1..].starts_with(['/', '*']))
    {
        let close = if code[start..].starts_with("//") { "\n" } else { "*/" };
        let end =
            code[start + 2..].find(close).map_or(code.len(), |at| start + 2 + at + close.len());
        blanked += &code[..start];
        blanked += &" ".repeat(end - start);
        code = &code[end..];
    }
    blanked + code
}

/// The items of a list, each on one line.
fn items(list: &str) -> Vec<String> {
    let mut depth = 0;
    let items = list.split(|c| {
        depth += i32::from(matches!(c, '<' | '(')) - i32::from(matches!(c, '>' | ')'));
        c == ',' && depth == 0
    });
    let items = items.map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "));
    items.filter(|it| !it.is_empty()).collect()
}

/// Parts a declaration into its type and its name, and drops its default.
fn named(declaration: &str) -> (&str, Option<&str>) {
    let declaration = declaration.split('=').next().unwrap_or_default().trim_end();
    let (ty, name) =
        declaration.split_at(declaration.rfind([' ', '*', '>']).map_or(0, |at| at + 1));
    match !ty.is_empty() && is_identifier(name) && !is_reserved(name) {
        true => (ty.trim_end(), Some(name)),
        false => (declaration, None),
    }
}
