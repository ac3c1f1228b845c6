//! What the host knows about a kernel.

use super::launch::Head;
use super::parameter::{Address, MAX_PARAMETERS, Parameters};
use super::signature::Signature;
use crate::{Error, Result};

/// CUDA's limit, less the addresses.
const MAX_HEAD: usize = 4096 - MAX_PARAMETERS * size_of::<Address>();
/// What `enter` leaves in the PTX before the number.
const MARK: &str = "// tenspan signature ";

/// One `#[kernel]` function.
#[derive(Debug)]
pub struct Entry {
    /// The function's name.
    pub name: &'static str,
    /// The PTX of the whole crate, if its build script made any.
    pub ptx: Option<&'static str>,
    /// A hash of where the kernel is defined and of its parameters' types.
    pub signature: u64,
}

impl Entry {
    /// Describes a kernel, and refuses parameters that do not go together.
    #[track_caller]
    pub const fn new<P: Parameters>(
        name: &'static str,
        site: &str,
        is_unsafe: bool,
        ptx: Option<&'static str>,
    ) -> Self {
        let role = P::ROLE;
        if let Some(refusal) = role.refusal {
            panic!("{}", refusal);
        }
        assert!(
            is_unsafe || !role.is_unsafe,
            "only an `unsafe fn` kernel takes `ViewMut`, `Thread` or `Shared`; a safe one writes \
             through `Slot`, `Row` or `Atomics`"
        );
        assert!(
            is_unsafe || role.domain.is_some(),
            "a safe kernel takes a `Slot`, `Row` or `Item`, whose shape says which threads to run"
        );
        assert!(
            !is_unsafe || role.domain.is_none(),
            "an `unsafe fn` kernel runs on the caller's grid, so it takes no `Slot`, `Row` or `Item`"
        );
        if let Some([first, second]) = P::CLASH {
            crate::__message!(
                "the shapes ",
                first,
                " and ",
                second,
                " differ: give each `Slot` and `Item` of a kernel, and each `Row` without its last \
                 axis, the same constants and names, or `_`"
            )
            .fail()
        }
        assert!(
            size_of::<Head<P::Bits>>() <= MAX_HEAD,
            "a kernel's parameters take at most 3,832 bytes; pass large data in a view"
        );
        let signature = Signature::of(name).text(site).number(is_unsafe as usize);
        Self { name, ptx, signature: signature.and(role.signature).0 }
    }

    /// The PTX, and the symbol in it that has this kernel's signature.
    pub fn code(&self) -> Result<(&'static str, &'static str)> {
        let refuse = |reason| Error::NoGpuCode { op: self.name, reason };
        let ptx = self.ptx.ok_or(refuse(
            "the kernel's crate has no PTX; call `tenspan_build::Build::new().compile()` in its \
             build.rs",
        ))?;
        let symbol = symbol(ptx, self.signature).ok_or(refuse(
            "the PTX has no kernel with this signature; only the package's library is built for \
             the GPU, and no `cfg` or feature may hide the kernel there or change its parameters",
        ))?;
        Ok((ptx, symbol))
    }
}

/// The entry whose body holds the mark of `signature`.
fn symbol(ptx: &str, signature: u64) -> Option<&str> {
    ptx.split(".entry ").skip(1).find_map(|entry| {
        let (number, _) = entry.split_once(MARK)?.1.split_once(';')?;
        (number.parse() == Ok(signature)).then_some(entry.split_once('(')?.0)
    })
}

#[cfg(test)]
mod tests {
    use std::string::ToString;

    use super::*;

    const PTX: &str = ".visible .entry plain(\n){}\n\
        .visible .entry first_1(\n){\n// tenspan signature 12;\n}\n\
        .visible .entry second_9(\n){\n// tenspan signature 123;\n}\n";

    #[test]
    fn only_code_with_the_same_signature_runs() {
        let code = |ptx, signature| Entry { name: "blur", ptx, signature }.code();
        assert_eq!(code(Some(PTX), 12).unwrap().1, "first_1");
        assert_eq!(code(Some(PTX), 123).unwrap().1, "second_9");
        let message = code(Some(PTX), 1).unwrap_err().to_string();
        assert!(message.starts_with("blur: the PTX has no kernel with this signature"));
        assert!(code(None, 12).unwrap_err().to_string().contains("build.rs"));
    }
}
