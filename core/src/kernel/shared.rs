//! Memory that the threads of one block share.

use core::marker::PhantomData;
use core::ops::Deref;

use super::atomic::{Atomic, AtomicNumber};
use super::parameter::{Address, Operands, Pair, Parameter, Role, Site, sealed::Sealed};
use super::signature::Signature;
use super::target::SharedAddress;
use crate::element::Element;
use crate::layout::check::packed_size;
use crate::memory::Memory;
use crate::shape::{ConstShape, IndexOf, Shape};
use crate::{Error, Result};

/// The alignment of each array.
const ALIGN: usize = 16;
/// More than any GPU has. A launch on a GPU is held to that GPU's own limit as well.
const MAX_BYTES: usize = 256 << 10;

/// A row-major array of constant shape in the block's shared memory: `__shared__`.
///
/// It is a parameter of an `unsafe` kernel that takes no argument. It starts with arbitrary values.
/// An index out of range traps.
#[derive(Clone, Copy)]
pub struct Shared<'k, T, S> {
    address: SharedAddress,
    shape: S,
    borrow: PhantomData<&'k core::cell::Cell<T>>,
}

impl<'k, T: Element, S: Shape> Shared<'k, T, S> {
    /// The array's shape.
    #[inline(always)]
    pub fn shape(&self) -> S {
        self.shape
    }

    /// Reads one element.
    ///
    /// # Safety
    ///
    /// A barrier lies between this call and each write of the element by another thread.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read(&self, index: impl IndexOf<S>) -> T {
        // SAFETY: `locate` checks the index, and the caller rules out a race.
        unsafe { self.locate(index).load() }
    }

    /// Writes one element.
    ///
    /// # Safety
    ///
    /// A barrier lies between this call and each use of the element by another thread.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write(&self, index: impl IndexOf<S>, value: T) {
        // SAFETY: `locate` checks the index, and the caller rules out a race.
        unsafe { self.locate(index).store(value) }
    }

    /// One element, for atomic operations.
    #[inline(always)]
    #[track_caller]
    pub fn atomic(&self, index: impl IndexOf<S>) -> Atomic<'k, T>
    where
        T: AtomicNumber,
    {
        // SAFETY: `locate` checks the index. Only `read` and `write` are not atomic, and their
        // callers rule out a race.
        unsafe { Atomic::new(self.locate(index).pointer()) }
    }

    #[inline(always)]
    #[track_caller]
    fn locate(&self, index: impl IndexOf<S>) -> SharedAddress {
        let (shape, index) = (self.shape.extents(), index.numbers());
        let flat = (0..S::RANK).fold(0, |flat, axis| {
            let at = index[axis];
            assert!(
                at < shape[axis],
                "index {at} is out of range for axis {axis} of shared memory {shape}"
            );
            flat * shape[axis] + at
        });
        self.address.add(flat * size_of::<T>())
    }

    /// Takes the next piece of the block's memory, and gives its offset.
    fn reserve<H>(shape: S, operands: &mut Operands<H>) -> Result<usize> {
        const { assert!(align_of::<T>() <= ALIGN, "shared memory is aligned to 16 bytes at most") };
        let (op, offset) = (operands.op, operands.shared.next_multiple_of(ALIGN));
        operands.shared = offset + packed_size(op, shape.extents(), size_of::<T>())?;
        match operands.shared {
            ..=MAX_BYTES => Ok(offset),
            value => {
                let what = "bytes of shared memory";
                Err(Error::Grid { op, what, value, least: 0, most: MAX_BYTES })
            }
        }
    }

    #[inline(always)]
    fn at(offset: usize, shape: S, site: &Site<'k>) -> Self {
        Self { address: site.team.shared().add(offset), shape, borrow: PhantomData }
    }
}

impl<T, S> Sealed for Shared<'_, T, S> {}
#[diagnostic::do_not_recommend]
impl<T: Element, S: ConstShape> Parameter for Shared<'_, T, S> {
    type Argument<M: Memory> = ();
    type Value<'k> = Shared<'k, T, S>;
    type Bits = usize;
    const ROLE: Role = Role::for_grid(Signature::of("Shared").dtype(T::DTYPE).shape::<S>());

    #[inline]
    fn lower<M: Memory>((): (), operands: &mut Operands<M::Handle>) -> Result<usize> {
        Self::reserve(S::assume(|_| 0), operands)
    }

    #[inline(always)]
    unsafe fn raise<'k>(offset: usize, _: Address, site: &Site<'k>) -> Shared<'k, T, S> {
        Shared::at(offset, S::assume(|_| 0), site)
    }
}

/// A [`Shared`] array with run-time extents. Its argument is its shape.
#[derive(Clone, Copy)]
pub struct DynShared<'k, T, S>(Shared<'k, T, S>);

impl<'k, T, S> Deref for DynShared<'k, T, S> {
    type Target = Shared<'k, T, S>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T, S> Sealed for DynShared<'_, T, S> {}
#[diagnostic::do_not_recommend]
impl<T: Element, S: Shape> Parameter for DynShared<'_, T, S> {
    type Argument<M: Memory> = S;
    type Value<'k> = DynShared<'k, T, S>;
    type Bits = Pair<usize, S::Packed>;
    const ROLE: Role = Role::for_grid(Signature::of("DynShared").dtype(T::DTYPE).shape::<S>());

    #[inline]
    fn lower<M: Memory>(shape: S, operands: &mut Operands<M::Handle>) -> Result<Self::Bits> {
        Ok(Pair(Shared::<T, S>::reserve(shape, operands)?, shape.pack()))
    }

    #[inline(always)]
    unsafe fn raise<'k>(bits: Self::Bits, _: Address, site: &Site<'k>) -> DynShared<'k, T, S> {
        DynShared(Shared::at(bits.0, S::unpack(bits.1), site))
    }
}
