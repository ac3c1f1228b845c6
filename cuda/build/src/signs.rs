//! Makes `abs` and `neg` exact where a program can see the bits of the result.
//!
//! LLVM counts on them to set the sign bit of a NaN too, and drops masks and bounds checks on that
//! ground. PTX's instructions do not promise it, and a GPU leaves an `f64` NaN negative. They stay only
//! where they feed arithmetic, which hides a NaN's bits and makes them free.

use std::collections::HashSet;

/// Each instruction, and the same on bits.
const EXACT: [(&str, &str, &str); 4] = [
    ("abs.f32", "and.b32", "0x7FFFFFFF"),
    ("abs.f64", "and.b64", "0x7FFFFFFFFFFFFFFF"),
    ("neg.f32", "xor.b32", "0x80000000"),
    ("neg.f64", "xor.b64", "0x8000000000000000"),
];
const ARITHMETIC: [&str; 13] =
    ["add", "sub", "mul", "div", "fma", "min", "max", "setp", "cvt", "sqrt", "rsqrt", "rcp", "ex2"];

pub fn made_exact(ptx: &str) -> String {
    let mut result = String::with_capacity(ptx.len());
    // Registers belong to their function, and only top-level lines start with a dot.
    for function in ptx.split_inclusive("\n.") {
        let seen: HashSet<_> = function.lines().flat_map(read_as_bits).collect();
        for line in function.split_inclusive('\n') {
            match sign_change(line) {
                Some(((_, exact, mask), to, from)) if seen.contains(to) => {
                    result.push_str(&format!("\t{exact} \t{to}, {from}, {mask};\n"));
                }
                _ => result.push_str(line),
            }
        }
    }
    result
}

type Replacement = (&'static str, &'static str, &'static str);

/// The row of `EXACT` for a line, with its target and its source.
fn sign_change(line: &str) -> Option<(Replacement, &str, &str)> {
    let (name, operands) = line.trim().split_once(char::is_whitespace)?;
    let row = EXACT.into_iter().find(|row| row.0 == name)?;
    let (to, from) = operands.strip_suffix(';')?.split_once(',')?;
    (!from.contains(';')).then_some((row, to.trim(), from.trim()))
}

/// The registers of a line whose bits may matter.
fn read_as_bits(line: &str) -> impl Iterator<Item = &str> {
    let name = line.split_whitespace().next().unwrap_or_default();
    let is_arithmetic = (name.ends_with(".f32") || name.ends_with(".f64"))
        && name.split('.').next().is_some_and(|it| ARITHMETIC.contains(&it));
    let text = if is_arithmetic { "" } else { sign_change(line).map_or(line, |(.., from)| from) };
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '%').filter(|it| it.starts_with('%'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_whose_bits_are_read_is_exact() {
        for reader in [
            "shr.u64 \t%rd3, %rd2, 52;",
            "st.global.b64 \t[%rd9], %rd2;",
            "selp.f64 \t%rd3, %rd2, %rd1, %p1;",
        ] {
            let exact = made_exact(&format!("\tabs.f64 \t%rd2, %rd1;\n\t{reader}\n"));
            assert_eq!(exact, format!("\tand.b64 \t%rd2, %rd1, 0x7FFFFFFFFFFFFFFF;\n\t{reader}\n"));
        }
        let chain = "\tabs.f32 \t%r2, %r1;\n\tneg.f32 \t%r3, %r2;\n\tmov.b32 \t%r4, %r3;\n";
        assert!(
            made_exact(chain).starts_with(
                "\tand.b32 \t%r2, %r1, 0x7FFFFFFF;\n\txor.b32 \t%r3, %r2, 0x80000000;\n"
            )
        );
    }

    #[test]
    fn a_result_that_only_feeds_arithmetic_stays() {
        let ptx = "\tneg.f32 \t%r2, %r1;\n\tfma.rn.f32 \t%r3, %r2, %r1, %r1;\n\tst.b32 \t[%rd1], %r3;\n}\n\
                   .func other()\n{\n\tst.b32 \t[%rd1], %r2;\n}\n";
        assert_eq!(made_exact(ptx), ptx);
    }
}
