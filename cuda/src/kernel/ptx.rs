//! Finds a Rust kernel in its crate's PTX, by the comments that tenspan leaves there.

const ENTRY: &str = ".visible .entry ";
const END: &str = "// -- End function";
const SIGNATURE: &str = "// tenspan signature ";
const SCRATCH: &str = "// tenspan scratch ";
const TILES: &str = "// tenspan tiles;";
const HOPPER: &str = "// tenspan hopper;";
/// Tensor cores need the buffers that follow the scratch memory aligned to this.
const SCRATCH_ALIGN: usize = 1024;

/// One kernel of a crate.
#[derive(Debug, PartialEq)]
pub(super) struct Found<'a> {
    /// The module to load. A tile kernel takes long to assemble, so each has its own. The others
    /// share one, as they may share statics.
    pub module: String,
    pub symbol: &'a str,
    /// The shared memory that its body needs.
    pub scratch: usize,
    /// Whether the build for Hopper has faster code for it.
    pub gains_on_hopper: bool,
    /// Whether it calls a function, and some function prints.
    pub may_print: bool,
}

/// The numbers that follow `mark`.
fn numbers<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = u64> + 'a {
    text.split(mark).skip(1).filter_map(|rest| rest.split_once(';')?.0.parse().ok())
}

/// The kernel whose body holds the mark of `signature`.
pub(super) fn find(ptx: &str, signature: u64) -> Option<Found<'_>> {
    let mut pieces = ptx.trim_end_matches('\0').split(ENTRY);
    let head = pieces.next()?;
    // Each entry, and the other functions between it and the next.
    let entries: Vec<_> =
        pieces.map(|piece| piece.split_once(END).unwrap_or((piece, ""))).collect();
    let (own, _) =
        entries.iter().find(|(body, _)| numbers(body, SIGNATURE).any(|it| it == signature))?;

    let (mut module, is_tiled) = (head.to_owned(), own.contains(TILES));
    for (body, after) in &entries {
        if if is_tiled { std::ptr::eq(body, own) } else { !body.contains(TILES) } {
            module.extend([ENTRY, body]);
        }
        module.push_str(after);
    }
    // A function that was not inlined may be any that is left.
    let calls = own.lines().any(|line| line.trim_start().starts_with("call"));
    let reached = if is_tiled && calls { &module } else { *own };
    Some(Found {
        symbol: own.split_once('(')?.0,
        scratch: (numbers(reached, SCRATCH).max().unwrap_or(0) as usize)
            .next_multiple_of(SCRATCH_ALIGN),
        gains_on_hopper: reached.contains(HOPPER),
        may_print: calls && ptx.contains("vprintf"),
        module,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "header\n\
        .visible .entry plain(){}// -- End function\n\
        .visible .entry first(){// tenspan signature 12;}// -- End function\n\
        .func helper(){// tenspan scratch 5000;}// -- End function\n\
        .visible .entry second(){// tenspan signature 123;// tenspan tiles;\
            // tenspan scratch 32;// tenspan scratch 1025;// tenspan hopper;}// -- End function\n\
        .visible .entry third(){// tenspan signature 7;// tenspan tiles;\n\tcall helper}// -- End function\n";

    #[test]
    fn only_code_with_the_same_signature_is_found() {
        let symbol = |signature| find(PTX, signature).map(|found| found.symbol);
        assert_eq!([12, 123, 1].map(symbol), [Some("first"), Some("second"), None]);
    }

    #[test]
    fn a_tile_kernel_has_a_module_to_itself() {
        let kept = |signature| {
            let module = find(PTX, signature).unwrap().module;
            ["header", "plain(", "first(", "helper(", "second(", "third("]
                .map(|it| module.contains(it))
        };
        assert_eq!(kept(12), [true, true, true, true, false, false]);
        assert_eq!(kept(123), [true, false, false, true, true, false]);
    }

    #[test]
    fn only_a_kernel_that_calls_may_print() {
        let printing = format!(".extern .func vprintf\n{PTX}");
        let may_print = |ptx: &str, signature| find(ptx, signature).unwrap().may_print;
        assert!(may_print(&printing, 7) && !may_print(&printing, 12) && !may_print(PTX, 7));
    }

    #[test]
    fn the_scratch_suffices_for_the_body_and_all_that_it_may_call() {
        let needs = |signature| find(PTX, signature).map(|it| (it.scratch, it.gains_on_hopper));
        assert_eq!([12, 123, 7].map(needs), [(0, false), (2048, true), (5120, false)].map(Some));
    }
}
