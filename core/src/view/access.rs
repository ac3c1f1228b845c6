//! Shared or exclusive access.

use core::ptr::NonNull;

use crate::Element;

mod sealed {
    pub trait Sealed {}
    impl<T: crate::Element> Sealed for &T {}
    impl<T: crate::Element> Sealed for &mut T {}
}

/// `&T` or `&mut T`, for an element `T`: how a [`Span`](crate::Span) borrows.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a reference to an element",
    note = "elements are fixed-width numbers, `Mask` (in place of `bool`), arrays of elements, and \
            structs with `#[derive(Element)]`"
)]
pub trait Access: sealed::Sealed + Sized + Send + Sync {
    /// `T`.
    type Element: Element;
    /// `&[T]` or `&mut [T]`.
    type Slice;
    /// `&U` or `&mut U`.
    type To<U: Element>: Access<Element = U>;
    #[doc(hidden)]
    const IS_MUT: bool;

    #[doc(hidden)]
    fn lend(slice: Self::Slice) -> NonNull<[Self::Element]>;

    /// # Safety
    ///
    /// The elements are valid, and borrowed as `Self` is.
    #[doc(hidden)]
    unsafe fn slice(elements: NonNull<[Self::Element]>) -> Self::Slice;

    /// # Safety
    ///
    /// As for `slice`.
    #[doc(hidden)]
    unsafe fn element(element: NonNull<Self::Element>) -> Self;
}

macro_rules! references {
    ($is_mut:literal $($mut:ident)?) => {
        impl<'a, T: Element> Access for &'a $($mut)? T {
            type Element = T;
            type Slice = &'a $($mut)? [T];
            type To<U: Element> = &'a $($mut)? U;
            const IS_MUT: bool = $is_mut;

            #[inline(always)]
            fn lend(slice: Self::Slice) -> NonNull<[T]> {
                NonNull::from(slice)
            }

            #[inline(always)]
            unsafe fn slice(elements: NonNull<[T]>) -> Self::Slice {
                // SAFETY: the caller's promise.
                unsafe { &$($mut)? *elements.as_ptr() }
            }

            #[inline(always)]
            unsafe fn element(element: NonNull<T>) -> Self {
                // SAFETY: the caller's promise.
                unsafe { &$($mut)? *element.as_ptr() }
            }
        }
    };
}

references!(false);
references!(true mut);
