//! Cuts the module for one Rust kernel out of its crate's PTX, so that a first launch waits only for
//! that kernel to be assembled.

use std::collections::{BTreeSet, HashMap};

const SIGNATURE: &str = "// tenspan signature ";
const SCRATCH: &str = "// tenspan scratch ";
const TILES: &str = "// tenspan tiles;";
const HOPPER: &str = "// tenspan hopper;";
/// Tensor cores need the buffers that follow the scratch memory aligned to this.
const SCRATCH_ALIGN: usize = 1024;
/// How a function or a variable starts its first line.
const ITEM_STARTS: [&str; 6] = [".visible", ".weak", ".extern", ".func", ".global", ".shared"];

/// One kernel of a crate.
#[derive(Debug, PartialEq)]
pub(super) struct Found<'a> {
    /// The kernel and all that it refers to. Kernels that use statics get one and the same text, so
    /// that they share them.
    pub module: String,
    pub symbol: &'a str,
    /// The shared memory that its body needs.
    pub scratch: usize,
    /// Whether the build for Hopper has faster code for it.
    pub gains_on_hopper: bool,
    pub may_print: bool,
}

/// A declaration or a definition.
struct Item<'a> {
    name: &'a str,
    text: &'a str,
}

impl<'a> Item<'a> {
    fn new(text: &'a str) -> Self {
        // A function's result comes before its name, in brackets.
        let line = text.lines().next().unwrap_or_default();
        let line = line.split_once("func_retval0").map_or(line, |(_, rest)| rest);
        Self { name: names(line).next().unwrap_or_default(), text }
    }

    /// rustc gives these names to what has none, and cannot change.
    fn is_static(&self) -> bool {
        let is_variable = self.text.trim_start_matches(".visible ").starts_with(".global");
        is_variable && !["anon_", "alloc_"].iter().any(|it| self.name.starts_with(it))
    }
}

/// The words that can be names: no comments, directives, registers or numbers.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && !"_$.%".contains(c)))
        .filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c)))
}

/// The numbers that follow `mark`.
fn numbers<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = u64> + 'a {
    text.split(mark).skip(1).filter_map(|rest| rest.split_once(';')?.0.parse().ok())
}

struct Program<'a> {
    header: &'a str,
    items: Vec<Item<'a>>,
    /// Where each name is declared and defined.
    places: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Program<'a> {
    fn new(ptx: &'a str) -> Self {
        let lines = ptx.match_indices("\n.").map(|(at, _)| at + 1);
        let starts = lines.filter(|&at| ITEM_STARTS.iter().any(|it| ptx[at..].starts_with(it)));
        let starts: Vec<_> = starts.chain([ptx.len()]).collect();
        let items: Vec<_> = starts.windows(2).map(|it| Item::new(&ptx[it[0]..it[1]])).collect();
        let mut places = HashMap::<_, Vec<_>>::new();
        for (at, item) in items.iter().enumerate() {
            places.entry(item.name).or_default().push(at);
        }
        Self { header: &ptx[..starts[0]], items, places }
    }

    /// An item, and all that it refers to.
    fn reached(&self, first: usize) -> BTreeSet<usize> {
        let (mut reached, mut open) = (BTreeSet::from([first]), vec![first]);
        while let Some(at) = open.pop() {
            let named = names(self.items[at].text).filter_map(|name| self.places.get(name));
            open.extend(named.flatten().filter(|&&at| reached.insert(at)));
        }
        reached
    }

    /// As `reached`, if the item is a kernel that may share a static. A tile kernel's are read-only.
    fn sharing(&self, at: usize) -> Option<BTreeSet<usize>> {
        let text = self.items[at].text;
        let reached = (text.contains(SIGNATURE) && !text.contains(TILES)).then(|| self.reached(at));
        reached.filter(|reached| reached.iter().any(|&at| self.items[at].is_static()))
    }

    fn text(&self, items: impl IntoIterator<Item = usize>) -> String {
        let texts = items.into_iter().map(|at| self.items[at].text);
        [self.header].into_iter().chain(texts).collect()
    }
}

/// The kernel whose body holds the mark of `signature`.
pub(super) fn find(ptx: &str, signature: u64) -> Option<Found<'_>> {
    let program = Program::new(ptx.trim_end_matches('\0'));
    let is_marked = |item: &Item| numbers(item.text, SIGNATURE).any(|it| it == signature);
    let at = program.items.iter().position(is_marked)?;
    let own = program.text(program.reached(at));
    let scratch = numbers(&own, SCRATCH).max().unwrap_or(0) as usize;
    Some(Found {
        symbol: program.items[at].name,
        scratch: scratch.next_multiple_of(SCRATCH_ALIGN),
        gains_on_hopper: own.contains(HOPPER),
        may_print: own.contains("vprintf"),
        module: match program.sharing(at) {
            None => own,
            Some(_) => {
                let all = (0..program.items.len()).filter_map(|at| program.sharing(at));
                program.text(all.flatten().collect::<BTreeSet<_>>())
            }
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "//\n.version 7.0\n.target sm_80\n\
        .extern .func  (.param .b32 func_retval0) vprintf\n(\n)\n;\n\
        .func  (.param .align 8 .b8 func_retval0[16]) helper\n(\n)\n;\n\
        .global .align 8 .u64 anon_$_1[2] = {0, helper};\n\
        .global .align 4 .u32 COUNT;\n\
        .visible .entry plain(\n)\n{\n\t// tenspan signature 12;\n}\n\t// .globl\treads\n\
        .visible .entry reads(\n)\n{\n\t// tenspan signature 1;\n\tld.u32 %r1, [COUNT];\n}\n\
        .visible .entry writes(\n)\n{\n\t// tenspan signature 2;\n\tst.u32 [COUNT+0], 1;\n}\n\
        .visible .entry tiled(\n)\n{\n\t// tenspan signature 123;\n\t// tenspan tiles;\n\
            \t// tenspan scratch 32;\n\t// tenspan scratch 1025;\n\t// tenspan hopper;\n}\n\
        .visible .entry calls(\n)\n{\n\t// tenspan signature 7;\n\tmov.b64 %rd1, anon_$_1;\n}\n\
        .func  (.param .align 8 .b8 func_retval0[16]) helper(\n)\n{\n\
            \t// tenspan scratch 5000;\n\tcall.uni (retval0), vprintf, (param0);\n}\n\0";

    fn items(signature: u64) -> Vec<String> {
        let module = find(PTX, signature).unwrap().module;
        assert!(module.starts_with("//\n.version 7.0\n.target sm_80\n.") && !module.contains('\0'));
        Program::new(&module).items.iter().map(|item| item.name.to_owned()).collect()
    }

    #[test]
    fn only_code_with_the_same_signature_is_found() {
        let symbol = |signature| find(PTX, signature).map(|found| found.symbol);
        assert_eq!([12, 123, 3].map(symbol), [Some("plain"), Some("tiled"), None]);
    }

    #[test]
    fn a_module_has_what_its_kernel_refers_to() {
        assert_eq!(items(12), ["plain"]);
        assert_eq!(items(7), ["vprintf", "helper", "anon_$_1", "calls", "helper"]);
    }

    #[test]
    fn kernels_that_use_statics_share_a_module() {
        assert_eq!([items(1), items(2)], [["COUNT", "reads", "writes"]; 2]);
    }

    #[test]
    fn the_needs_cover_the_body_and_all_that_it_may_call() {
        let needs = |signature| {
            find(PTX, signature).map(|it| (it.scratch, it.gains_on_hopper, it.may_print))
        };
        let expected = [(0, false, false), (2048, true, false), (5120, false, true)];
        assert_eq!([12, 123, 7].map(needs), expected.map(Some));
    }
}
