//! Finds the kernels that are worth a second build, for the tensor cores of compute capability 9.0.

const ENTRY: &str = ".visible .entry ";
const SIGNATURE: &str = "// tenspan signature ";
const MARK: &str = "// tenspan hopper;";

/// The signatures of those kernels, each with a `;` after it.
pub fn kernels(ptx: &str) -> Option<String> {
    // The mark may be in a function that was not inlined.
    let may_gain = |entry: &&str| entry.contains(MARK) || entry.contains("\tcall");
    let entries = ptx.split(ENTRY).skip(1).filter(may_gain);
    let signatures =
        entries.filter_map(|entry| entry.split_once(SIGNATURE)?.1.split_inclusive(';').next());
    ptx.contains(MARK).then(|| signatures.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_kernels_that_may_reach_the_mark_are_built_again() {
        let entry = |signature, body| format!("{ENTRY}k(){{{SIGNATURE}{signature};\n{body}}}\n");
        let (plain, calling) = (entry(1, ""), entry(22, "\tcall.uni helper"));
        assert_eq!(kernels(&format!("{plain}{calling}")), None);
        assert_eq!(kernels(&format!("{plain}{calling}{}", entry(3, MARK))).unwrap(), "22;3;");
    }
}
