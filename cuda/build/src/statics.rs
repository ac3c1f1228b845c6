//! Keeps writable statics from tile kernels. A closure that runs for each element could leave a
//! thread's own value in one, and the body could then branch on it around a barrier.

use std::collections::{HashMap, HashSet};

/// What the core crate leaves in a tile kernel.
const TILES: &str = "// tenspan tiles;";

/// The names after each `@` in `text`.
fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split('@').skip(1).map(|rest| match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next().unwrap_or(quoted),
        None => rest
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_.$-".contains(c))
            .next()
            .unwrap_or(rest),
    })
}

/// A tile kernel in LLVM's text, and a writable static that it can reach. PTX does not tell those
/// from constants.
pub fn reached_by_tiles(ir: &str) -> Option<(&str, &str)> {
    let (mut bodies, mut writable) = (HashMap::new(), HashSet::new());
    for line in ir.lines().filter(|line| line.starts_with('@')) {
        let name = names(line).next()?;
        let mut words = line.split_once(" = ").map_or("", |it| it.1).split(' ');
        if words.find(|word| ["global", "constant", "alias"].contains(word)) == Some("global") {
            writable.insert(name);
        }
        bodies.insert(name, line);
    }
    let functions =
        ir.split("\ndefine ").skip(1).map(|rest| rest.split("\n}").next().unwrap_or(rest));
    let functions: Vec<_> =
        functions.filter_map(|body| Some((names(body).next()?, body))).collect();
    bodies.extend(functions.iter().copied());

    functions.iter().filter(|(_, body)| body.contains(TILES)).find_map(|&(kernel, _)| {
        let (mut pending, mut seen) = (vec![kernel], HashSet::new());
        while let Some(name) = pending.pop() {
            if writable.contains(name) {
                return Some((kernel, name));
            }
            let body = bodies.get(name).copied().unwrap_or_default();
            pending.extend(names(body).filter(|&name| seen.insert(name)));
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(tile_kernel: &str) -> String {
        format!(
            "@COUNT = internal addrspace(1) global [4 x i8] zeroinitializer\n\
             @TABLE = internal constant [6 x i8] c\"global\"\n\
             @\"a pointer\" = private unnamed_addr constant ptr @COUNT\n\
             define void @helper() {{\n  load @COUNT\n}}\n\
             define void @per_thread() {{\n  call @helper()\n}}\n\
             define void @tiled() {{\n  asm \"// tenspan tiles;\"\n  {tile_kernel}\n}}\n"
        )
    }

    #[test]
    fn a_writable_static_is_found_through_calls_and_pointers() {
        for uses in ["load @COUNT, 4", "call @helper()", "load @\"a pointer\""] {
            assert_eq!(reached_by_tiles(&module(uses)), Some(("tiled", "COUNT")), "{uses}");
        }
        assert_eq!(reached_by_tiles(&module("load @TABLE")), None);
    }
}
