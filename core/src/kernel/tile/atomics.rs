//! A tensor to which all blocks add tiles.

use core::marker::PhantomData;

use super::window::Window;
use super::{InBlock, Tile, rules};
use crate::kernel::atomic::{Atomic, AtomicNumber};
use crate::kernel::parameter::{Address, Operands, Parameter, Role, Site, sealed::Sealed};
use crate::kernel::signature::Signature;
use crate::kernel::views::{located, lower};
use crate::shape::IndexOf;
use crate::shape::rules::prove;
use crate::view::Raw;
use crate::{Host, Layout, Memory, Result, RowMajor, Shape, ViewMut};

/// A tensor to which any block of a tile kernel adds. Its argument is a [`ViewMut`].
///
/// It cannot be read, since each thread could see another value. The order of the additions is not
/// fixed, so the last digits of a float may change from one launch to the next.
pub struct TileAtomics<'k, T, S: Shape, L: Layout = RowMajor> {
    raw: Raw<S, L, Host>,
    block: InBlock<'k>,
    element: PhantomData<T>,
}

impl<T: AtomicNumber, S: Shape, L: Layout> TileAtomics<'_, T, S, L> {
    /// The tensor's shape.
    #[inline(always)]
    pub fn shape(&self) -> S {
        self.raw.shape()
    }

    /// Adds a tile to the last axes, with its first element at `origin`. What lies beyond the tensor's
    /// edges is left out.
    #[inline(always)]
    pub fn add<Z: Shape>(&self, origin: impl IndexOf<S>, tile: Tile<'_, T, Z>) {
        const { prove(rules::window::<S, Z>()) };
        let window = Window::<T>::of::<Z, _, _>(self.raw, origin.numbers());
        tile.values.for_each(
            #[inline(always)]
            |index, value| {
                if window.holds(index) {
                    // SAFETY: it is an element. The launch holds the only borrow of the tensor, and each
                    // thread reaches it through this method alone.
                    unsafe { Atomic::new(window.at(index)) }.accumulate(value);
                }
            },
        );
    }
}

impl<T, S: Shape, L: Layout> Sealed for TileAtomics<'_, T, S, L> {}
#[diagnostic::do_not_recommend]
impl<'a, T: AtomicNumber, S: Shape, L: Layout> Parameter for TileAtomics<'a, T, S, L> {
    type Argument<M: Memory> = ViewMut<'a, T, S, L, M>;
    type Value<'k> = TileAtomics<'k, T, S, L>;
    type Bits = Raw<S, L, Host>;
    const ROLE: Role = Role::per_block(Signature::view::<T, S, L>("TileAtomics"));

    #[inline(always)]
    fn lower<M: Memory>(
        view: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        lower(view, operands)
    }

    #[inline(always)]
    unsafe fn raise<'k>(raw: Self::Bits, address: Address, _: &Site<'k>) -> Self::Value<'k> {
        // SAFETY: the caller's promise.
        let raw = unsafe { located(raw, address) };
        TileAtomics { raw, block: PhantomData, element: PhantomData }
    }
}
