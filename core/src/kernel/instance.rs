//! Finds an instance of a generic kernel among those that are built for the GPU.

use core::any::TypeId;
use core::marker::PhantomData;

use super::entry::Entry;
use super::parameter::Parameters;
use super::signature::Signature;
use crate::shape::message::Message;
use crate::{__message as message, Dim, Element, Error, Layout, Result, Shape};

/// A type parameter of a kernel. Whichever of the traits here applies gives its `SPELLING`.
pub struct TypeArgument<T>(PhantomData<T>);

macro_rules! spellings {
    ($($Trait:ident: $Bound:ident => $part:expr;)*) => {$(
        #[doc = concat!("Spells a `", stringify!($Bound), "`.")]
        pub trait $Trait {
            /// The type, for a message.
            const SPELLING: Message;
        }

        impl<T: $Bound> $Trait for TypeArgument<T> {
            const SPELLING: Message = message!($part);
        }
    )*};
}

spellings! {
    SpellElement: Element => T::DTYPE;
    SpellLayout: Layout => T::NAME;
    SpellShape: Shape => T::OUTLINE;
    SpellDim: Dim => <(T,)>::OUTLINE;
}

/// The generic arguments of a kernel, as far as `const` code can tell them apart.
#[derive(Clone, Copy)]
pub struct Instance {
    spelling: Message,
    signature: Signature,
}

impl Instance {
    /// The instance that has these parameters, and is written as `spelling`.
    pub const fn new<P: Parameters>(spelling: Message) -> Self {
        Self { spelling, signature: P::ROLE.signature.text(spelling.as_str()) }
    }

    /// Stops the build unless this instance of the kernel `name` is one of `listed`.
    #[track_caller]
    pub const fn expect_among(&self, name: &str, mut listed: &[Self]) {
        while let [first, rest @ ..] = listed {
            if first.signature.0 == self.signature.0 {
                return;
            }
            listed = rest;
        }
        message!(
            "the kernel `",
            name,
            "` is not built for ",
            self.spelling,
            "; add that to the lists in its `#[kernel(..)]`"
        )
        .fail()
    }
}

/// The entry of the kernel type `K`. Two structs of the same name and fields look alike to
/// [`Instance`], so this is what tells them apart.
#[inline(always)]
pub fn entry_of<K: 'static, const N: usize>(
    entries: &'static [Entry; N],
    kernels: [TypeId; N],
) -> Result<&'static Entry> {
    let found = kernels.iter().position(|&kernel| kernel == TypeId::of::<K>());
    let reason = "the kernel is built for another type of the same name; add this one to the lists \
                  in its `#[kernel(..)]`";
    found.map(|at| &entries[at]).ok_or(Error::NoGpuCode { op: entries[0].name, reason })
}
