//! How an argument on the host becomes a parameter in a thread.
//!
//! The launch lowers each argument to an address and some plain bits, and each thread raises them.
//! The address travels as a kernel parameter of its own, because only then does LLVM know that it
//! points to global memory.

use core::mem::MaybeUninit;

pub(super) use super::role::Role;
use super::signature::Signature;
use super::target::Team;
use super::thread::Position;
use super::total::Partials;
use crate::element::Element;
use crate::memory::Memory;
use crate::shape::{Extents, MAX_RANK, Outline};
use crate::{Error, Result};

/// The macro holds kernels to this.
pub const MAX_PARAMETERS: usize = 32;
/// The powers of two from 1 to 65,536.
const TILE_EXTENTS: usize = 17;

pub(super) mod sealed {
    pub trait Sealed {}
}

/// A type that a [`kernel`](macro@crate::kernel) takes. The [module](super) lists them.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "a kernel takes elements, `View`, and the types of `tenspan::kernel`, such as `Slot` and \
            `OutTile`; `Shared` needs a constant shape"
)]
pub trait Parameter: sealed::Sealed {
    /// What the launch takes for it, in the memory `M`.
    type Argument<M: Memory>;
    /// The same type with a lifetime that ends with the thread, whichever lifetime the kernel names.
    #[doc(hidden)]
    type Value<'k>;
    #[doc(hidden)]
    type Bits: Copy + Sync;
    #[doc(hidden)]
    const ROLE: Role;

    #[doc(hidden)]
    fn lower<M: Memory>(
        argument: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits>;

    /// The shape whose indices it shares out, if its role has a domain.
    #[doc(hidden)]
    #[inline(always)]
    fn domain(_: Self::Bits) -> Option<Extents> {
        None
    }

    /// # Safety
    ///
    /// The bits and the address come from `lower`, whose argument is still borrowed and can be
    /// reached from here. The site is this thread's alone, and its index lies in the domain.
    #[doc(hidden)]
    unsafe fn raise<'k>(bits: Self::Bits, address: Address, site: &Site<'k>) -> Self::Value<'k>;

    /// Encloses all of a thread's indices, or on the host the whole launch, for a parameter that
    /// keeps state between them. `inner` gets the address to raise.
    ///
    /// # Safety
    ///
    /// As for `raise`, and on a GPU all threads of the block make this call.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn around(_: Self::Bits, address: Address, _: Partials, inner: impl FnOnce(Address)) {
        inner(address);
    }
}

/// The address of a view's first element.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Address(pub(super) *mut u8);

// SAFETY: it is a number until unsafe code raises it.
unsafe impl Sync for Address {}

/// Where one thread runs.
pub struct Site<'k> {
    /// Its index, in a safe kernel.
    pub(super) index: [usize; MAX_RANK],
    pub(super) position: Position,
    pub(super) team: Team<'k>,
    /// How many groups of copies into shared memory the thread has started.
    #[cfg(target_arch = "nvptx64")]
    pub(super) copies: &'k core::cell::Cell<u32>,
}

/// What the arguments of one launch come to, besides their bits.
pub struct Operands<H> {
    pub(super) op: &'static str,
    /// One for each parameter so far.
    pub(super) addresses: [Address; MAX_PARAMETERS],
    pub(super) count: usize,
    uses: [MaybeUninit<(H, bool)>; MAX_PARAMETERS],
    used: usize,
    pub(super) domain: Option<Extents>,
    /// The bytes of shared memory given out so far.
    pub(super) shared: usize,
    /// The bytes of partial sums that each block leaves.
    pub(super) summed: usize,
    /// For a tile that spans an axis with 2ⁿ elements: the first such tensor's shape, its extent
    /// there, and whether that is a constant.
    pub(super) spanned: [Option<(Extents, usize, bool)>; TILE_EXTENTS],
}

impl<H: Copy> Operands<H> {
    #[inline(always)]
    pub(super) fn new(op: &'static str) -> Self {
        let addresses = [Address(core::ptr::null_mut()); MAX_PARAMETERS];
        let uses = [const { MaybeUninit::uninit() }; MAX_PARAMETERS];
        Self {
            op,
            addresses,
            count: 0,
            uses,
            used: 0,
            domain: None,
            shared: 0,
            summed: 0,
            spanned: [const { None }; TILE_EXTENTS],
        }
    }

    /// Makes this memory the current parameter's.
    #[inline(always)]
    pub(super) fn memory(&mut self, address: *mut u8, handle: H, written: bool) {
        self.addresses[self.count] = Address(address);
        self.uses[self.used].write((handle, written));
        self.used += 1;
    }

    #[inline(always)]
    pub(super) fn uses(&self) -> &[(H, bool)] {
        // SAFETY: `memory` has written so many.
        unsafe { self.uses[..self.used].assume_init_ref() }
    }
}

impl<T: Element> sealed::Sealed for T {}
#[diagnostic::do_not_recommend]
impl<T: Element> Parameter for T {
    type Argument<M: Memory> = T;
    type Value<'k> = T;
    type Bits = T;
    const ROLE: Role = Role::plain(Signature::of("Element").dtype(T::DTYPE));

    #[inline(always)]
    fn lower<M: Memory>(value: T, _: &mut Operands<M::Handle>) -> Result<T> {
        Ok(value)
    }

    #[inline(always)]
    unsafe fn raise<'k>(value: T, _: Address, _: &Site<'k>) -> T {
        value
    }
}

// With no impl, each mention of such a type in the macro's output would be an error of its own. With
// one, `Entry::new` gives the only error, so nothing ever lowers or raises it.
macro_rules! refused {
    ($($ty:ty: $remedy:literal;)*) => {$(
        impl sealed::Sealed for $ty {}
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl Parameter for $ty {
            type Argument<M: Memory> = Self;
            type Value<'k> = Self;
            type Bits = ();
            const ROLE: Role = Role {
                refusal: Some(concat!("a kernel cannot take `", stringify!($ty), "`: ", $remedy)),
                ..Role::plain(Signature::of(""))
            };

            fn lower<M: Memory>(_: Self, _: &mut Operands<M::Handle>) -> Result<()> {
                unreachable!()
            }

            unsafe fn raise<'k>((): (), _: Address, _: &Site<'k>) -> Self::Value<'k> {
                unreachable!()
            }
        }
    )*};
}

refused! {
    usize: "its width depends on the target; take a `u32` or `u64`, or read a view's `shape()`";
    isize: "its width depends on the target; take an `i32` or `i64`";
    bool: "take a `Mask`, and pass `Mask::from(flag)`";
    char: "take a `u32`";
}

/// Two values in a C layout. It is packed because rustc cannot pass an alignment above 16 bytes.
#[derive(Clone, Copy)]
#[repr(C, packed(8))]
pub struct Pair<A: Copy, B: Copy>(pub(super) A, pub(super) B);

/// A kernel's parameters as nested pairs: `(A, (B, ()))`. The items are those of [`Parameter`].
#[expect(missing_docs, reason = "as in `Parameter`")]
pub trait Parameters: list::Sealed {
    type Arguments<M: Memory>;
    type Values<'k>;
    type Bits: Copy + Sync;
    const ROLE: Role;
    /// Two domains that differ in rank, in a constant or in a name.
    const CLASH: Option<[Outline; 2]>;

    fn lower<M: Memory>(
        arguments: Self::Arguments<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits>;

    fn domain(bits: Self::Bits) -> Option<Extents>;

    /// # Safety
    ///
    /// As for [`Parameter::raise`].
    unsafe fn raise<'k>(
        bits: Self::Bits,
        addresses: &[Address],
        site: &Site<'k>,
    ) -> Self::Values<'k>;

    /// Replaces the addresses from `at` on.
    ///
    /// # Safety
    ///
    /// As for [`Parameter::around`].
    unsafe fn around(
        bits: Self::Bits,
        addresses: &mut [Address],
        at: usize,
        partials: Partials,
        inner: impl FnOnce(&[Address]),
    );
}

mod list {
    pub trait Sealed {}
    impl Sealed for () {}
    impl<P, Rest> Sealed for (P, Rest) {}
}

impl Parameters for () {
    type Arguments<M: Memory> = ();
    type Values<'k> = ();
    type Bits = ();
    const ROLE: Role = Role::plain(Signature::of(""));
    const CLASH: Option<[Outline; 2]> = None;

    #[inline(always)]
    fn lower<M: Memory>((): (), _: &mut Operands<M::Handle>) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn domain((): ()) -> Option<Extents> {
        None
    }

    #[inline(always)]
    unsafe fn raise<'k>((): (), _: &[Address], _: &Site<'k>) -> Self::Values<'k> {}

    #[inline(always)]
    unsafe fn around(
        (): (),
        addresses: &mut [Address],
        _: usize,
        _: Partials,
        inner: impl FnOnce(&[Address]),
    ) {
        inner(addresses);
    }
}

impl<P: Parameter, Rest: Parameters> Parameters for (P, Rest) {
    type Arguments<M: Memory> = (P::Argument<M>, Rest::Arguments<M>);
    type Values<'k> = (P::Value<'k>, Rest::Values<'k>);
    type Bits = Pair<P::Bits, Rest::Bits>;
    const ROLE: Role = P::ROLE.and(Rest::ROLE);
    const CLASH: Option<[Outline; 2]> = match (P::ROLE.domain, Rest::ROLE.domain) {
        (Some(first), Some(rest)) if clash(first, rest) => Some([first, rest]),
        _ => Rest::CLASH,
    };

    #[inline(always)]
    fn lower<M: Memory>(
        (first, rest): Self::Arguments<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        let bits = P::lower(first, operands)?;
        operands.count += 1;
        match (operands.domain, P::domain(bits)) {
            (None, domain) => operands.domain = domain,
            (Some(left), Some(right)) if left != right => {
                return Err(Error::ShapeMismatch {
                    op: operands.op,
                    left: left.into(),
                    right: right.into(),
                });
            }
            _ => {}
        }
        Ok(Pair(bits, Rest::lower(rest, operands)?))
    }

    #[inline(always)]
    fn domain(Pair(first, rest): Self::Bits) -> Option<Extents> {
        P::domain(first).or(Rest::domain(rest))
    }

    #[inline(always)]
    unsafe fn raise<'k>(
        Pair(first, rest): Self::Bits,
        addresses: &[Address],
        site: &Site<'k>,
    ) -> Self::Values<'k> {
        // SAFETY: the caller's promise. `lower` stored the addresses in this order.
        unsafe { (P::raise(first, addresses[0], site), Rest::raise(rest, &addresses[1..], site)) }
    }

    #[inline(always)]
    unsafe fn around(
        Pair(first, rest): Self::Bits,
        addresses: &mut [Address],
        at: usize,
        partials: Partials,
        inner: impl FnOnce(&[Address]),
    ) {
        // SAFETY: the caller's promise. `lower` stored the addresses in this order.
        unsafe {
            P::around(
                first,
                addresses[at],
                partials,
                #[inline(always)]
                |address| {
                    addresses[at] = address;
                    Rest::around(rest, addresses, at + 1, partials, inner);
                },
            );
        }
    }
}

const fn clash(left: Outline, right: Outline) -> bool {
    let (mut clash, mut axis) = (left.rank() != right.rank(), 0);
    while axis < left.rank() {
        clash |= !left.meets(&right, axis);
        axis += 1;
    }
    clash
}
