//! The names of the dependencies in a `Cargo.toml`.

use toml_parser::Source;
use toml_parser::parser::{Event, EventKind, parse_document};

/// Each plain value of a manifest, with the keys that lead to it.
pub struct Manifest(Vec<(Vec<String>, String)>);

impl Manifest {
    /// Errors are passed over, since Cargo has read the text before.
    pub fn parse(text: &str) -> Self {
        let source = Source::new(text);
        // `depths` has the number of keys that lead to each table or array that is open.
        let (mut values, mut keys, mut depths) = (Vec::new(), Vec::new(), Vec::new());
        let mut receive = |event: Event| {
            let (Some(raw), mut decoded) = (source.get(event), String::new()) else { return };
            match event.kind() {
                EventKind::StdTableOpen | EventKind::ArrayTableOpen => keys.clear(),
                EventKind::StdTableClose | EventKind::ArrayTableClose => depths = vec![keys.len()],
                EventKind::InlineTableOpen | EventKind::ArrayOpen => depths.push(keys.len()),
                EventKind::InlineTableClose | EventKind::ArrayClose => {
                    depths.pop();
                    keys.truncate(depths.last().copied().unwrap_or(0));
                }
                EventKind::SimpleKey => {
                    raw.decode_key(&mut decoded, &mut ());
                    keys.push(decoded);
                }
                EventKind::Scalar => {
                    _ = raw.decode_scalar(&mut decoded, &mut ());
                    values.push((keys.clone(), decoded));
                    keys.truncate(depths.last().copied().unwrap_or(0));
                }
                _ => {}
            }
        };
        parse_document(&source.lex().into_vec(), &mut receive, &mut ());
        Self(values)
    }

    /// The name of the dependency on `package`. `workspace` is called only if the answer lies there.
    pub fn name_of(
        &self,
        package: &str,
        workspace: impl FnOnce() -> Option<Manifest>,
    ) -> Option<String> {
        let (mut is_listed, mut is_taken) = (false, false);
        let (mut renamed, mut inherited) = (None, Vec::new());
        for (keys, value) in &self.0 {
            let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
            let (["target", _, keys @ ..] | keys) = &keys[..];
            let ["dependencies" | "dev-dependencies", name, field @ ..] = keys else { continue };
            is_listed |= *name == package;
            match field {
                ["package"] if value == package => renamed = Some(*name),
                ["package"] => is_taken |= *name == package,
                ["workspace"] => inherited.push(*name),
                _ => {}
            }
        }
        if is_listed && !is_taken {
            return Some(package.to_owned());
        }
        if renamed.is_none() && !inherited.is_empty() {
            let shared = workspace()?.0;
            renamed = inherited.into_iter().find(|name| {
                let path = ["workspace", "dependencies", name, "package"];
                shared.iter().any(|(keys, value)| *keys == path && value == package)
            });
        }
        renamed.map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_in(text: &str) -> Option<String> {
        Manifest::parse(text).name_of("tenspan", || panic!("the workspace is read for {text}"))
    }

    #[test]
    fn a_new_name_is_found_in_each_spelling() {
        for text in [
            "[dependencies]\na = '1'\nmy-name = { features = ['x', 'y'], package = \"tenspan\" }",
            "[dependencies]\nmy-name = {\n  # Why.\n  package = 'tenspan',\n}\nb = '1'",
            "[[bin]]\nname = 'a'\n[dependencies.my-name]\nfeatures = []\npackage = 'tenspan'",
            "[dev-dependencies]\n\"my-name\" . package = \"ten\\u0073pan\"",
            "[target.'cfg(any(a, b = \"c.d\"))'.dependencies]\nmy-name.package = 'tenspan'",
            "dependencies = { a = { path = 'a' }, my-name = { package = 'tenspan' } }",
            "[dependencies]\ntenspan.package = 'other'\nmy-name.package = 'tenspan'",
        ] {
            assert_eq!(name_in(text).as_deref(), Some("my-name"), "{text}");
        }
    }

    #[test]
    fn the_usual_name_comes_first() {
        for usual in ["tenspan = '1'", "tenspan.workspace = true", "tenspan = { path = 'a' }"] {
            let text = format!("[dependencies]\n{usual}\nold.package = 'tenspan'");
            assert_eq!(name_in(&text).as_deref(), Some("tenspan"), "{text}");
        }
    }

    #[test]
    fn only_dependencies_count() {
        for text in [
            "[package]\ndescription = '''\n[dependencies]\na.package = 'tenspan'\n'''",
            "[dependencies]\n# a.package = 'tenspan'\nb.package = 'tenspan-cuda'",
            "[package.metadata.dependencies]\na.package = 'tenspan'",
            "[workspace.dependencies]\na.package = 'tenspan'",
        ] {
            assert_eq!(name_in(text), None, "{text}");
        }
    }

    #[test]
    fn a_new_name_is_inherited_from_the_workspace() {
        let shared = "[workspace.dependencies]\na = '1'\nunused.package = 'tenspan'\n\
                      tensors = { package = 'tenspan' }";
        let member =
            Manifest::parse("[dependencies]\na.workspace = true\ntensors.workspace = true");
        let name = member.name_of("tenspan", || Some(Manifest::parse(shared)));
        assert_eq!(name.as_deref(), Some("tensors"));
    }
}
