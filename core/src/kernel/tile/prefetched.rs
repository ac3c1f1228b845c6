//! An input that a loop reads tile by tile, while the next one is already on its way.

use core::marker::PhantomData;

use super::target::{Buffers, Resident};
use super::window::Window;
use super::{InBlock, Tile, rules};
use crate::kernel::parameter::{Address, Operands, Pair, Parameter, Role, Site, sealed::Sealed};
use crate::kernel::signature::Signature;
use crate::kernel::views::{located, lower};
use crate::shape::rules::prove;
use crate::shape::{IndexOf, MinRank, each_axis};
use crate::view::Raw;
use crate::{Dim, Host, Layout, Memory, Result, RowMajor, Scalar, Shape, View};

/// Tensor cores read only buffers that start at a multiple of this.
pub const BUFFER_ALIGN: usize = 1024;

/// A whole input of a tile kernel, with room in shared memory for two tiles of the shape `Z`, which
/// has two axes. Its argument is a [`View`].
///
/// Each [`load`](Self::load) starts to fetch the tile below, so a loop down the rows seldom waits.
/// Any other order is right too, and slower.
pub struct Prefetched<'k, T: Scalar, S: Shape, Z: Shape, L: Layout = RowMajor> {
    /// Lent for reading during `'k`.
    raw: Raw<S, L, Host>,
    buffers: Buffers<'k, T, super::Rows<Z>, super::Columns<Z>>,
    /// The origin of the tile that is on its way.
    next: Option<S::Index>,
}

impl<T: Scalar, S: Shape, R: Dim, C: Dim, L: Layout> Prefetched<'_, T, S, (R, C), L> {
    /// The shape of the whole tensor.
    #[inline(always)]
    pub fn shape(&self) -> S {
        self.raw.shape()
    }

    /// The tile on the last two axes whose first element is at `origin`, with zeros wherever it lies
    /// outside the tensor.
    #[inline(always)]
    pub fn load(&mut self, origin: impl IndexOf<S>) -> Staged<'_, T, R, C> {
        let (origin, mut below) = (origin.numbers(), S::Index::default());
        let mut is_expected = self.next.is_some();
        each_axis!(axis < S::RANK => {
            is_expected &= self.next.unwrap_or_default().as_ref()[axis] == origin[axis];
            let step = if axis + 2 == S::RANK { R::assume(0).get() } else { 0 };
            below.as_mut()[axis] = origin[axis].wrapping_add(step);
        });
        self.next = Some(below);
        let window = Window::of::<(R, C), _, _>(self.raw, origin);
        let below = Window::of::<(R, C), _, _>(self.raw, below.as_ref());
        // SAFETY: the invariant of `raw`. The result borrows `self`, so the one before it has ended.
        let values = unsafe { self.buffers.load(window, is_expected, below) };
        Staged { values, block: PhantomData }
    }
}

/// A tile of `R` rows and `C` columns that a [`Prefetched`] holds in shared memory. A product takes
/// it as its right operand with no copy.
#[derive(Clone, Copy)]
pub struct Staged<'a, T: Scalar, R: Dim, C: Dim, const IS_TRANSPOSED: bool = false> {
    pub(super) values: Resident<T, R, C, IS_TRANSPOSED>,
    block: InBlock<'a>,
}

impl<'a, T: Scalar, R: Dim, C: Dim> Staged<'a, T, R, C> {
    /// Exchanges the two axes, which moves nothing on a GPU.
    #[inline(always)]
    pub fn transpose(self) -> Staged<'a, T, C, R, true> {
        Staged { values: self.values.transposed(), block: PhantomData }
    }
}

impl<'a, T: Scalar, R: Dim, C: Dim, const IS_TRANSPOSED: bool> Staged<'a, T, R, C, IS_TRANSPOSED> {
    /// The same values as a tile, for any other work.
    #[inline(always)]
    pub fn tile(self) -> Tile<'a, T, (R, C)> {
        const { prove(rules::tile::<(R, C)>()) };
        Tile::new(self.values.values())
    }
}

impl<T: Scalar, S: Shape, Z: Shape, L: Layout> Sealed for Prefetched<'_, T, S, Z, L> {}
#[diagnostic::do_not_recommend]
impl<'a, T: Scalar, S: Shape + MinRank<2>, R: Dim, C: Dim, L: Layout> Parameter
    for Prefetched<'a, T, S, (R, C), L>
{
    type Argument<M: Memory> = View<'a, T, S, L, M>;
    type Value<'k> = Prefetched<'k, T, S, (R, C), L>;
    /// With the bytes from its buffers to the end of shared memory.
    type Bits = Pair<usize, Raw<S, L, Host>>;
    const ROLE: Role = Role {
        refusal: rules::objection::<(R, C)>(),
        ..Role::per_block(Signature::view::<T, S, L>("Prefetched").shape::<(R, C)>())
    };

    #[inline(always)]
    fn lower<M: Memory>(
        view: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        operands.shared += 2 * size_of::<R::Array<C::Array<T>>>().next_multiple_of(BUFFER_ALIGN);
        Ok(Pair(operands.shared, lower(view, operands)?))
    }

    #[inline(always)]
    unsafe fn raise<'k>(
        Pair(back, raw): Self::Bits,
        address: Address,
        site: &Site<'k>,
    ) -> Self::Value<'k> {
        // SAFETY: the caller's promise, and `lower` gave these buffers to this parameter alone.
        unsafe {
            Prefetched { raw: located(raw, address), buffers: Buffers::new(back, site), next: None }
        }
    }
}
