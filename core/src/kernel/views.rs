//! Whole views as parameters.

use core::marker::PhantomData;
use core::ptr::NonNull;

use super::atomic::{Atomic, AtomicNumber};
use super::parameter::{Address, Operands, Parameter, Role, Site, sealed::Sealed};
use super::signature::Signature;
use crate::shape::IndexOf;
use crate::view::Raw;
use crate::view::accessors::out_of_range;
use crate::{Access, Element, Host, Layout, Memory, Result, RowMajor, Shape, Span, View, ViewMut};

/// Notes the use of a view, and gives the view that a kernel sees.
#[inline(always)]
pub(super) fn lower<R: Access, S: Shape, L: Layout, M: Memory>(
    view: Span<R, S, L, M>,
    operands: &mut Operands<M::Handle>,
) -> Result<Raw<S, L, Host>> {
    let raw = view.raw();
    operands.memory(raw.address.as_ptr(), raw.handle, R::IS_MUT);
    Ok(Raw::new(raw.address, raw.shape(), &raw.strides::<R::Element>(), ()))
}

/// # Safety
///
/// The address is the one that `lower` noted for this view.
#[inline(always)]
pub(super) unsafe fn located<S: Shape, L: Layout>(
    mut raw: Raw<S, L, Host>,
    address: Address,
) -> Raw<S, L, Host> {
    // SAFETY: a view's address is not null.
    raw.address = unsafe { NonNull::new_unchecked(address.0) };
    raw
}

impl<R, S: Shape, L: Layout> Sealed for Span<R, S, L> {}

#[diagnostic::do_not_recommend]
impl<'a, T: Element, S: Shape, L: Layout> Parameter for View<'a, T, S, L> {
    type Argument<M: Memory> = View<'a, T, S, L, M>;
    type Value<'k> = View<'k, T, S, L>;
    type Bits = Raw<S, L, Host>;
    const ROLE: Role = Role::plain(Signature::view::<T, S, L>("View"));

    #[inline(always)]
    fn lower<M: Memory>(
        view: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        lower(view, operands)
    }

    #[inline(always)]
    unsafe fn raise<'k>(raw: Self::Bits, address: Address, _: &Site<'k>) -> View<'k, T, S, L> {
        // SAFETY: it is a copy of the argument, which stays borrowed for reading.
        unsafe { Span::from_raw(located(raw, address)) }
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Element, S: Shape, L: Layout> Parameter for ViewMut<'a, T, S, L> {
    type Argument<M: Memory> = ViewMut<'a, T, S, L, M>;
    type Value<'k> = ViewMut<'k, T, S, L>;
    type Bits = Raw<S, L, Host>;
    const ROLE: Role = Role::for_grid(Signature::view::<T, S, L>("ViewMut"));

    #[inline(always)]
    fn lower<M: Memory>(
        view: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        lower(view, operands)
    }

    #[inline(always)]
    unsafe fn raise<'k>(raw: Self::Bits, address: Address, _: &Site<'k>) -> ViewMut<'k, T, S, L> {
        // SAFETY: a view holds no reference, so its copies do no harm in themselves. The kernel is
        // unsafe, and its caller vouches that they do not race.
        unsafe { Span::from_raw(located(raw, address)) }
    }
}

/// A tensor that all threads update atomically. Its argument is a [`ViewMut`].
pub struct Atomics<'k, T, S: Shape, L: Layout = RowMajor> {
    raw: Raw<S, L, Host>,
    borrow: PhantomData<Atomic<'k, T>>,
}

impl<'k, T: AtomicNumber, S: Shape, L: Layout> Atomics<'k, T, S, L> {
    /// The tensor's shape.
    #[inline(always)]
    pub fn shape(&self) -> S {
        self.raw.shape()
    }

    /// One element. An index out of range traps.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, index: impl IndexOf<S>) -> Atomic<'k, T> {
        if !self.raw.holds(index.numbers()) {
            out_of_range(index, self.shape())
        }
        // SAFETY: the index is checked. The launch holds the only borrow of the tensor, and each
        // thread reaches it through this method alone.
        unsafe { Atomic::new(self.raw.locate(index.numbers()).as_ptr()) }
    }
}

impl<T, S: Shape, L: Layout> Sealed for Atomics<'_, T, S, L> {}
#[diagnostic::do_not_recommend]
impl<'a, T: AtomicNumber, S: Shape, L: Layout> Parameter for Atomics<'a, T, S, L> {
    type Argument<M: Memory> = ViewMut<'a, T, S, L, M>;
    type Value<'k> = Atomics<'k, T, S, L>;
    type Bits = Raw<S, L, Host>;
    const ROLE: Role = Role::per_thread(Signature::view::<T, S, L>("Atomics"));

    #[inline(always)]
    fn lower<M: Memory>(
        view: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        lower(view, operands)
    }

    #[inline(always)]
    unsafe fn raise<'k>(raw: Self::Bits, address: Address, _: &Site<'k>) -> Atomics<'k, T, S, L> {
        // SAFETY: the caller's promise.
        Atomics { raw: unsafe { located(raw, address) }, borrow: PhantomData }
    }
}
