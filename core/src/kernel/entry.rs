//! What the host knows about a kernel.

use super::launch::Head;
use super::parameter::{Address, MAX_PARAMETERS, Parameters};
use super::signature::Signature;

/// CUDA's limit, less the addresses.
const MAX_HEAD: usize = 4096 - MAX_PARAMETERS * size_of::<Address>();

/// One `#[kernel]` function, or one instance of a generic one.
#[derive(Debug)]
pub struct Entry {
    /// The function's name.
    pub name: &'static str,
    /// The PTX of the whole crate, if its build script made any. A zero byte follows it.
    pub ptx: Option<&'static str>,
    /// The same for compute capability 9.0 alone, of the kernels that gain from it.
    pub hopper_ptx: &'static str,
    /// A hash of where the kernel is defined and of its parameters' types.
    pub signature: u64,
    /// The size of the first parameter in the PTX, in words of 8 bytes.
    pub head_words: usize,
}

impl Entry {
    /// Describes a kernel, and refuses parameters that do not go together.
    #[track_caller]
    pub const fn new<P: Parameters>(
        name: &'static str,
        (site, instance): (&str, usize),
        is_unsafe: bool,
        (ptx, hopper_ptx): (Option<&'static str>, &'static str),
    ) -> Self {
        if let Some(objection) = P::ROLE.objection(is_unsafe) {
            panic!("{}", objection);
        }
        if let Some([first, second]) = P::CLASH {
            let (parameters, other_way) = match P::ROLE.is_per_block {
                true => (
                    "tensor that is cut into tiles, without an axis that its tile spans",
                    "; take an input of another shape, such as a bias, as a `View`",
                ),
                false => {
                    ("`Slot` and `Item` of a kernel, and each `Row` without its last axis", "")
                }
            };
            crate::__message!(
                "the shapes ",
                first,
                " and ",
                second,
                " differ: give each ",
                parameters,
                ", the same constants and names, or `_`",
                other_way
            )
            .fail()
        }
        let head = size_of::<Head<P::Bits>>();
        assert!(
            head <= MAX_HEAD,
            "a kernel's parameters take at most 3,832 bytes; pass large data in a view"
        );
        let place = Signature::of(name).text(site).number(instance).number(is_unsafe as usize);
        Self {
            name,
            ptx,
            hopper_ptx,
            signature: place.and(P::ROLE.signature).0,
            head_words: head / 8,
        }
    }

    /// Whether its signature is in the list, which has a `;` after each. No list stands for all kernels.
    pub const fn is_among(&self, signatures: Option<&str>) -> bool {
        let Some(signatures) = signatures else { return true };
        let (mut rest, mut number) = (signatures.as_bytes(), 0);
        while let [byte, after @ ..] = rest {
            number = match byte {
                b';' if number == self.signature => return true,
                b';' => 0,
                digit => 10 * number + (*digit - b'0') as u64,
            };
            rest = after;
        }
        false
    }
}
