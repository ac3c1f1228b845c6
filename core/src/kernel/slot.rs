//! The part of a tensor that belongs to one thread of a safe kernel.

use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

use super::parameter::{Address, Operands, Parameter, Role, Site, sealed::Sealed};
use super::signature::Signature;
use super::views::{located, lower};
use crate::layout::Geometry;
use crate::shape::list::{Init, LastDim};
use crate::shape::{Extents, MinRank};
use crate::view::Raw;
use crate::{
    Access, Element, Host, Layout, Memory, Result, RowMajor, Shape, Span, Strided, ViewMut,
};

/// The thread's own element of an output. It dereferences to the element, and its argument is a
/// [`ViewMut`]. Its methods are those of [`Own`].
pub type Slot<'k, T, S, L = RowMajor> = Own<&'k mut T, S, L>;

/// The thread's own element of an input. It dereferences to the element, and its argument is a
/// [`View`](crate::View). Its methods are those of [`Own`].
pub type Item<'k, T, S, L = RowMajor> = Own<&'k T, S, L>;

/// The type behind [`Slot`] and [`Item`]: `R` is `&mut T` or `&T`.
pub struct Own<R, S: Shape, L = RowMajor> {
    element: R,
    index: S::Index,
    shape: S,
    layout: PhantomData<L>,
}

impl<R, S: Shape, L> Own<R, S, L> {
    /// The element's index in its tensor, as `[usize; RANK]`.
    #[inline(always)]
    pub fn index(&self) -> S::Index {
        self.index
    }

    /// The shape of the whole tensor.
    #[inline(always)]
    pub fn shape(&self) -> S {
        self.shape
    }
}

impl<R: Deref, S: Shape, L> Deref for Own<R, S, L> {
    type Target = R::Target;

    #[inline(always)]
    fn deref(&self) -> &R::Target {
        &self.element
    }
}

impl<R: DerefMut, S: Shape, L> DerefMut for Own<R, S, L> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut R::Target {
        &mut self.element
    }
}

#[inline(always)]
fn index<S: Shape>(site: &Site<'_>) -> S::Index {
    let mut index = S::Index::default();
    index.as_mut().copy_from_slice(&site.index[..S::RANK]);
    index
}

impl<R, S: Shape, L> Sealed for Own<R, S, L> {}

macro_rules! own {
    ($name:ident $($mut:ident)?) => {
        #[diagnostic::do_not_recommend]
        impl<'a, T: Element, S: Shape, L: Layout> Parameter for $name<'a, T, S, L> {
            type Argument<M: Memory> = Span<&'a $($mut)? T, S, L, M>;
            type Value<'k> = $name<'k, T, S, L>;
            type Bits = Raw<S, L, Host>;
            const ROLE: Role = Role::over::<S>(Signature::view::<T, S, L>(stringify!($name)));

            #[inline(always)]
            fn lower<M: Memory>(
                view: Self::Argument<M>,
                operands: &mut Operands<M::Handle>,
            ) -> Result<Self::Bits> {
                lower(view, operands)
            }

            #[inline(always)]
            fn domain(raw: Self::Bits) -> Option<Extents> {
                Some(raw.shape().extents())
            }

            #[inline(always)]
            unsafe fn raise<'k>(raw: Self::Bits, address: Address, site: &Site<'k>) -> Self::Value<'k> {
                // SAFETY: the index lies in the domain, which is this shape. No other thread has it,
                // and no two indices of a mutable view reach the same byte.
                let element = unsafe { Access::element(located(raw, address).locate(&site.index)) };
                Own { element, index: index::<S>(site), shape: raw.shape(), layout: PhantomData }
            }
        }
    };
}

own!(Slot mut);
own!(Item);

/// The thread's own run along the last axis of an output. One thread runs for each index of the
/// other axes. It dereferences to a [`ViewMut`] of rank 1, and its argument is the whole one.
pub struct Row<'k, T, S: Shape, L = RowMajor> {
    row: ViewMut<'k, T, (LastDim<S>,), Strided>,
    index: <Init<S> as Shape>::Index,
    shape: S,
    layout: PhantomData<L>,
}

impl<T, S: Shape, L> Row<'_, T, S, L> {
    /// The row's index in its tensor, as `[usize; RANK - 1]`.
    #[inline(always)]
    pub fn index(&self) -> <Init<S> as Shape>::Index {
        self.index
    }

    /// The shape of the whole tensor.
    #[inline(always)]
    pub fn shape(&self) -> S {
        self.shape
    }
}

impl<'k, T, S: Shape, L> Deref for Row<'k, T, S, L> {
    type Target = ViewMut<'k, T, (LastDim<S>,), Strided>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.row
    }
}

impl<T, S: Shape, L> DerefMut for Row<'_, T, S, L> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.row
    }
}

impl<T, S: Shape, L> Sealed for Row<'_, T, S, L> {}
#[diagnostic::do_not_recommend]
impl<'a, T: Element, S: Shape + MinRank<1>, L: Layout> Parameter for Row<'a, T, S, L> {
    type Argument<M: Memory> = ViewMut<'a, T, S, L, M>;
    type Value<'k> = Row<'k, T, S, L>;
    type Bits = Raw<S, L, Host>;
    const ROLE: Role = Role::over::<Init<S>>(Signature::view::<T, S, L>("Row"));

    #[inline(always)]
    fn lower<M: Memory>(
        view: Self::Argument<M>,
        operands: &mut Operands<M::Handle>,
    ) -> Result<Self::Bits> {
        lower(view, operands)
    }

    #[inline(always)]
    fn domain(raw: Self::Bits) -> Option<Extents> {
        Some(raw.geometry::<T>().without(S::RANK - 1).extents)
    }

    #[inline(always)]
    unsafe fn raise<'k>(raw: Self::Bits, address: Address, site: &Site<'k>) -> Row<'k, T, S, L> {
        let (whole, last) = (raw.geometry::<T>(), S::RANK - 1);
        // If the rows are empty the strides can be anything, and the offset is not used.
        let step = |axis: usize| whole.strides[axis].wrapping_mul(site.index[axis] as isize);
        let row = Geometry {
            offset: (0..last).map(step).fold(0, isize::wrapping_add),
            ..whole.only(last)
        };
        // SAFETY: the index lies in the other axes. No other thread has it, and no two indices of a
        // mutable view reach the same byte.
        let row = unsafe { Span::from_raw(located(raw, address).moved::<T, _, _>(row)) };
        Row { row, index: index::<Init<S>>(site), shape: raw.shape(), layout: PhantomData }
    }
}
