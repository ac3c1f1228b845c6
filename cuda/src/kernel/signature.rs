//! The types that describe a kernel's parameters, and the arguments that each takes.

use std::any::Any;
use std::ffi::c_void;
use std::marker::PhantomData;

use tenspan::{Element, Integer, Layout, Mask, Result, RowMajor, Shape, Tensor, View, ViewMut};

use super::KernelError;
use super::declared::{Declared, ViewType};
use crate::storage::{Device, Flag, Handle, Use};

/// A parameter that the kernel reads: `In<T, S, L>` in C++ too.
///
/// Its argument is a device [`View`], or a `&Tensor`, of exactly these types.
pub struct In<T, S, L = RowMajor>(PhantomData<(T, S, L)>);

/// A parameter that the kernel writes, and may read: `Out<T, S, L>` in C++ too.
///
/// Its argument is a device [`ViewMut`], or a `&mut Tensor`, of exactly these types.
pub struct Out<T, S, L = RowMajor>(PhantomData<(T, S, L)>);

/// A plain pointer: `const T*` for `Ptr<In<T, ..>>`, and `T*` for `Ptr<Out<T, ..>>`.
///
/// It takes the argument of `V`, and tracks it in the same way. The kernel gets the address of the
/// first element.
pub struct Ptr<V>(PhantomData<V>);

/// An integer of type `I` whose argument is a `usize`, such as an extent or a pitch.
///
/// A value that does not fit is an error.
pub struct Size<I>(PhantomData<I>);

/// One parameter of a [`Signature`]: [`In`], [`Out`], [`Ptr`], [`Size`], a [`Flag`] or an element.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's parameter",
    note = "a parameter is `In<..>`, `Out<..>`, `Ptr<..>`, `Size<..>`, `Flag`, or an element such \
            as `f32`; `Size<u64>` takes a `usize`, and `Mask` stands for `bool`"
)]
pub trait Parameter {
    #[doc(hidden)]
    const DECLARED: Declared;
}

/// [`In`] or [`Out`].
pub trait ViewParameter: Parameter {
    const VIEW: ViewType;
}

/// A value that can be passed as the parameter `P`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as the kernel parameter `{P}`",
    note = "`In` takes a `View` or a `&Tensor`, and `Out` a `ViewMut` or a `&mut Tensor`, in device \
            memory and with the same element type, shape and layout"
)]
pub trait Argument<P> {
    /// Starts with the bytes that the kernel receives.
    #[doc(hidden)]
    type Bits;

    /// `position` counts from 1.
    #[doc(hidden)]
    fn lower(self, position: usize) -> Result<Lowered<Self::Bits>>;
}

/// An argument that is ready for the driver.
pub struct Lowered<B> {
    bits: B,
    memory: Option<Use>,
    /// A view's first element, and its number of elements.
    address: *mut u8,
    count: usize,
}

impl<B> Lowered<B> {
    #[inline]
    fn plain(bits: B) -> Self {
        Self { bits, memory: None, address: std::ptr::null_mut(), count: 0 }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Parameter for T {
    const DECLARED: Declared = Declared::Value(T::DTYPE);
}

#[diagnostic::do_not_recommend]
impl<T: Element> Argument<T> for T {
    type Bits = T;

    #[inline]
    fn lower(mut self, _: usize) -> Result<Lowered<T>> {
        // The kernel may take it as a `bool`, which must be 0 or 1.
        if let Some(mask) = (&mut self as &mut dyn Any).downcast_mut::<Mask>() {
            *mask = mask.get().into();
        }
        Ok(Lowered::plain(self))
    }
}

#[diagnostic::do_not_recommend]
impl<I: Integer + TryFrom<usize>> Parameter for Size<I> {
    const DECLARED: Declared = Declared::Value(I::DTYPE);
}

#[diagnostic::do_not_recommend]
impl<I: Integer + TryFrom<usize>> Argument<Size<I>> for usize {
    type Bits = I;

    #[inline]
    fn lower(self, position: usize) -> Result<Lowered<I>> {
        let too_large = |_| KernelError::Size { position, value: self, dtype: I::DTYPE };
        Ok(Lowered::plain(I::try_from(self).map_err(too_large)?))
    }
}

#[diagnostic::do_not_recommend]
impl Parameter for Flag {
    const DECLARED: Declared = Declared::Flag;
}

#[diagnostic::do_not_recommend]
impl Argument<Flag> for &Flag {
    type Bits = *mut u32;

    #[inline]
    fn lower(self, _: usize) -> Result<Lowered<*mut u32>> {
        Ok(Lowered { memory: Some(Use::read(self.handle())), ..Lowered::plain(self.address()) })
    }
}

macro_rules! views {
    ($($marker:ident: $mutable:literal, $view:ident, $access:ident, [$($mut:tt)?] $lend:ident;)*) => {$(
        impl<T: Element, S: Shape, L: Layout> ViewParameter for $marker<T, S, L> {
            const VIEW: ViewType = ViewType {
                dtype: T::DTYPE,
                mutable: $mutable,
                rank: S::RANK,
                extents: S::STATIC,
                layout: L::NAME,
                strides: <L::Strides<T, S>>::STATIC,
                size: size_of::<View<'static, T, S, L>>(),
            };
        }

        #[diagnostic::do_not_recommend]
        impl<T: Element, S: Shape, L: Layout> Parameter for $marker<T, S, L> {
            const DECLARED: Declared = Declared::View(Self::VIEW);
        }

        #[diagnostic::do_not_recommend]
        impl<T: Element, S: Shape, L: Layout> Argument<$marker<T, S, L>>
            for $view<'_, T, S, L, Device>
        {
            // A device view is the kernel's view, followed by a handle.
            type Bits = Self;

            #[inline]
            fn lower(self, _: usize) -> Result<Lowered<Self>> {
                let region = self.region();
                let (memory, count) = (Some(Use::$access(region.handle)), self.len());
                Ok(Lowered { bits: self, memory, address: region.address, count })
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T: Element, S: Shape, L: Layout> Argument<$marker<T, S, L>>
            for &'a $($mut)? Tensor<T, S, Device, L>
        {
            type Bits = $view<'a, T, S, L, Device>;

            #[inline]
            fn lower(self, position: usize) -> Result<Lowered<Self::Bits>> {
                Argument::<$marker<T, S, L>>::lower(self.$lend(), position)
            }
        }
    )*};
}

views! {
    In: false, View, read, [] view;
    Out: true, ViewMut, write, [mut] view_mut;
}

#[diagnostic::do_not_recommend]
impl<V: ViewParameter> Parameter for Ptr<V> {
    const DECLARED: Declared = Declared::Pointer(V::VIEW);
}

#[diagnostic::do_not_recommend]
impl<V: ViewParameter, A: Argument<V>> Argument<Ptr<V>> for A {
    type Bits = *mut u8;

    #[inline]
    fn lower(self, position: usize) -> Result<Lowered<*mut u8>> {
        let Lowered { memory, address, count, .. } = Argument::<V>::lower(self, position)?;
        Ok(Lowered { bits: address, memory, address, count })
    }
}

/// The parameters of a kernel: a tuple of up to 24 [`Parameter`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel's signature",
    label = "each item must be `In<..>`, `Out<..>`, `Ptr<..>`, `Size<..>`, `Flag`, or an element such as `f32`",
    note = "for a `usize` write `Size<u64>`, and for a `bool` write `Mask`",
    note = "a signature is a tuple of up to 24 parameters, such as `(Out<f32, shape![_]>,)`"
)]
pub trait Signature {
    #[doc(hidden)]
    const DECLARED: &'static [Declared];
}

/// A tuple with one [`Argument`] for each parameter of the signature `P`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not have one argument for each parameter in `{P}`",
    note = "the arguments are one tuple, such as `(x.view(), y.view_mut())` or `(y.view_mut(),)`"
)]
pub trait Arguments<P> {
    #[doc(hidden)]
    fn lower(self, launch: impl FnOnce(Packed<'_>) -> Result<()>) -> Result<()>;
}

/// All arguments of one launch. They live on the stack.
pub struct Packed<'a> {
    pub(super) parameters: &'a [*const c_void],
    pub(super) uses: &'a [Use],
    /// The elements in each argument that is a view.
    pub(super) counts: &'a [usize],
}

macro_rules! tuples {
    ([$($P:ident $A:ident $at:tt)*] $($rest:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($P: Parameter),*> Signature for ($($P,)*) {
            const DECLARED: &'static [Declared] = &[$($P::DECLARED),*];
        }

        impl<$($P, $A: Argument<$P>),*> Arguments<($($P,)*)> for ($($A,)*) {
            #[inline]
            #[allow(unused, reason = "the empty tuple uses none of it")]
            fn lower(self, launch: impl FnOnce(Packed<'_>) -> Result<()>) -> Result<()> {
                let lowered = ($(self.$at.lower($at + 1)?,)*);
                let memories: [Option<Use>; _] = [$(lowered.$at.memory),*];
                let (mut uses, mut len) = (memories.map(|_| Use::read(Handle::UNTRACKED)), 0);
                for memory in memories.into_iter().flatten() {
                    uses[len] = memory;
                    len += 1;
                }
                launch(Packed {
                    parameters: &[$((&raw const lowered.$at.bits).cast()),*],
                    uses: &uses[..len],
                    counts: &[$(lowered.$at.count),*],
                })
            }
        }

        tuples!(@next [$($P $A $at)*] $($rest)*);
    };
    (@next [$($done:tt)*]) => {};
    (@next [$($done:tt)*] $P:ident $A:ident $at:tt $($rest:tt)*) => {
        tuples!([$($done)* $P $A $at] $($rest)*);
    };
}

tuples!([]
    P0 A0 0 P1 A1 1 P2 A2 2 P3 A3 3 P4 A4 4 P5 A5 5 P6 A6 6 P7 A7 7 P8 A8 8 P9 A9 9 P10 A10 10
    P11 A11 11 P12 A12 12 P13 A13 13 P14 A14 14 P15 A15 15 P16 A16 16 P17 A17 17 P18 A18 18
    P19 A19 19 P20 A20 20 P21 A21 21 P22 A22 22 P23 A23 23
);
