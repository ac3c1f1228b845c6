//! The methods that views and owners have in common, written once.
//!
//! A type that uses these macros has a method `raw()`, whose result has the invariants of a view
//! for as long as the type is borrowed. A sized `Deref` target would need no macro, but safe code
//! could swap it between an owner and a view.

use super::{Raw, Span, View, ViewMut};
use crate::shape::Extents;
use crate::{Element, Layout, Memory, Shape};

/// Panics for an index that does not lie inside a shape.
#[cfg_attr(not(target_arch = "nvptx64"), cold)]
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[track_caller]
pub fn out_of_range<S: Shape>(index: impl crate::shape::IndexOf<S>, shape: S) -> ! {
    #[track_caller]
    fn report(index: &[usize], shape: Extents) -> ! {
        panic!("index {index:?} is out of range for shape {shape}")
    }
    // On a GPU a panic is a trap, and the code that formats it would only cost registers.
    if cfg!(target_arch = "nvptx64") { panic!() } else { report(index.numbers(), shape.extents()) }
}

/// What can be done through `&self`. `$life` is how long the elements stay borrowed.
macro_rules! readers {
    ([$($generics:tt)*] $ty:ty => $life:lifetime, $L:ty, $M:ty) => {
        impl<'a, T: $crate::Element, $($generics)*> $ty {
            /// A shared view.
            #[inline(always)]
            pub fn view(&self) -> $crate::View<$life, T, S, $L, $M> {
                // SAFETY: `raw` has the invariants, and nothing can write the elements for that long.
                unsafe { $crate::Span::from_raw(self.raw()) }
            }

            /// The shape, with its types.
            #[inline(always)]
            pub fn shape(&self) -> S {
                self.raw().shape()
            }

            /// The shape as plain numbers.
            #[inline(always)]
            pub fn extents(&self) -> $crate::Extents {
                self.shape().extents()
            }

            /// The extent of one axis.
            #[inline(always)]
            pub fn extent<A: $crate::shape::AxisArg, P>(&self, axis: A) -> usize
            where
                S: $crate::shape::HasAxis<A::Key, P>,
            {
                self.extents()[$crate::shape::position::number::<S::At>(axis)]
            }

            /// The number of elements.
            #[inline(always)]
            pub fn len(&self) -> usize {
                self.extents().iter().product()
            }

            /// Whether an extent is zero. Rank 0 has one element.
            #[inline(always)]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The number of elements times their size.
            #[inline]
            pub fn logical_bytes(&self) -> usize {
                self.len() * size_of::<T>()
            }

            /// The number of bytes from the lowest that an element has to the highest.
            pub fn span_bytes(&self) -> usize {
                self.region().span().len()
            }

            /// The distance in bytes between neighbours on each axis.
            #[inline(always)]
            pub fn byte_strides(&self) -> S::Strides {
                let mut strides = S::Strides::default();
                strides.as_mut().copy_from_slice(&self.raw().strides::<T>()[..S::RANK]);
                strides
            }

            /// The distance in elements between neighbours on each axis.
            ///
            /// # Errors
            ///
            /// If one is no whole number of elements, as a pitch often is not.
            pub fn element_strides(&self) -> $crate::Result<S::Strides> {
                let mut strides = S::Strides::default();
                strides.as_mut().copy_from_slice(&self.region().element_strides("element_strides")?[..S::RANK]);
                Ok(strides)
            }

            /// Whether the elements are packed in row-major order.
            #[inline]
            pub fn is_contiguous(&self) -> bool {
                self.raw().in_layout::<T, $crate::RowMajor>().is_some()
            }

            /// The type in words: `f32 [Batch(2), 3] row-major in host memory`.
            pub fn describe(&self) -> impl core::fmt::Display {
                let shape = self.shape();
                core::fmt::from_fn(move |f| $crate::view::format::describe::<T, S, $L, $M>(shape, f))
            }

            /// The address, in this memory, of the element whose indices are all zero.
            ///
            /// Work that goes through it is not ordered with tenspan's.
            #[inline(always)]
            pub fn as_ptr(&self) -> *const T {
                self.raw().address.as_ptr().cast()
            }

            #[doc(hidden)]
            #[inline(always)]
            pub fn region(&self) -> $crate::layout::Region<<$M as $crate::Memory>::Handle> {
                self.raw().region::<T>()
            }

            /// The element at `index`, or `None` if it is out of range.
            #[inline(always)]
            pub fn get(&self, index: impl $crate::shape::IndexOf<S>) -> Option<&$life T>
            where
                $M: $crate::OnHost,
            {
                // SAFETY: what is found is an element in host memory, which is borrowed that long.
                unsafe { self.raw().find(index.numbers()).map(|it| it.as_ref()) }
            }

            /// The element at `index`, with no check.
            ///
            /// # Safety
            ///
            /// The index lies inside the shape.
            #[inline(always)]
            pub unsafe fn get_unchecked(&self, index: impl $crate::shape::IndexOf<S>) -> &$life T
            where
                $M: $crate::OnHost,
            {
                // SAFETY: the index reaches an element in host memory, which is borrowed that long.
                unsafe { self.raw().locate(index.numbers()).as_ref() }
            }

            /// The elements in row-major order.
            #[inline]
            pub fn iter(&self) -> $crate::iter::Iter<&$life T>
            where
                $M: $crate::OnHost,
            {
                self.view().into_iter()
            }

            /// The elements as a slice.
            #[inline(always)]
            pub fn as_slice(&self) -> &$life [T]
            where
                $L: $crate::IsRowMajor,
                $M: $crate::OnHost,
            {
                self.view().into_slice()
            }

            /// A copy of the elements in row-major order.
            ///
            /// # Panics
            ///
            /// If there is no room. `eval()?.into_vec()` gives an error instead.
            #[cfg(feature = "alloc")]
            #[track_caller]
            pub fn to_vec(&self) -> alloc::vec::Vec<T>
            where
                $M: $crate::OnHost,
            {
                let room = $crate::heap::with_capacity("to_vec", self.len());
                let mut elements = $crate::heap::or_panic(room);
                // An element can be too large to pass through the stack.
                self.iter().for_each(|it| elements.extend_from_slice(core::slice::from_ref(it)));
                elements
            }

            /// A zeroed tensor in the same memory: on a GPU, with the same stream and allocator.
            ///
            /// # Errors
            ///
            /// If the size overflows, or there is no room.
            pub fn new_zeros<U: $crate::Element, To: $crate::Shape>(
                &self,
                shape: To,
            ) -> $crate::Result<$crate::Tensor<U, To, $M>> {
                const { $crate::memory::require_allocator::<$M>() };
                let zeroed = $crate::memory::Contents::Zeroed;
                // SAFETY: the handle's buffer is borrowed, and the new one is zeroed.
                unsafe { $crate::Tensor::allocate("new_zeros", Some(self.raw().handle), shape, zeroed) }
            }
        }

        impl<'a, T: $crate::Element, I: $crate::shape::IndexOf<S>, $($generics)*> core::ops::Index<I> for $ty
        where
            $M: $crate::OnHost,
        {
            type Output = T;

            #[inline(always)]
            #[track_caller]
            fn index(&self, index: I) -> &T {
                if !self.raw().holds(index.numbers()) {
                    $crate::view::accessors::out_of_range(index, self.shape())
                }
                // SAFETY: the index was checked.
                unsafe { self.get_unchecked(index) }
            }
        }

        impl<'a, 'b, T: $crate::Element, $($generics)*> IntoIterator for &'b $ty
        where
            $M: $crate::OnHost,
        {
            type Item = &'b T;
            type IntoIter = $crate::iter::Iter<&'b T>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }

        /// Equal if the extents and all elements are, whatever the layouts.
        impl<'a, T: $crate::Element + PartialEq, Other, $($generics)*> PartialEq<Other> for $ty
        where
            Other: $crate::view::accessors::Readable<Element = T, Shape: $crate::shape::SameShape<S>>,
            $M: $crate::OnHost,
        {
            fn eq(&self, other: &Other) -> bool {
                let other = other.read();
                self.extents() == other.extents() && self.iter().eq(other)
            }
        }

        impl<'a, T: $crate::Element, $($generics)*> $crate::view::accessors::Readable for $ty
        where
            $M: $crate::OnHost,
        {
            type Element = T;
            type Shape = S;

            fn read(&self) -> $crate::View<'_, T, S, $crate::Strided> {
                let raw = self.raw();
                let raw = $crate::view::Raw::new(raw.address, raw.shape(), &raw.strides::<T>(), ());
                // SAFETY: the same elements, which are in host memory, borrowed with `self`.
                unsafe { $crate::Span::from_raw(raw) }
            }
        }

        /// Prints the type, and the values if they are on the host.
        impl<'a, T: $crate::Element, $($generics)*> core::fmt::Debug for $ty {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                $crate::view::format::debug(self.view(), f)
            }
        }

        /// Prints the values as NumPy does, with the middle of a large tensor left out.
        impl<'a, T: $crate::Element, $($generics)*> core::fmt::Display for $ty
        where
            $M: $crate::OnHost,
        {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                // SAFETY: the region is in host memory, and borrowed with `self`.
                unsafe { $crate::view::format::values(&self.region(), f) }
            }
        }
    };
}

/// What can be done through `&mut self`, for a type whose `raw_mut()` is free to write.
macro_rules! writers {
    ([$($generics:tt)*] $ty:ty => $L:ty, $M:ty) => {
        impl<'a, T: $crate::Element, $($generics)*> $ty {
            /// A mutable view.
            #[inline(always)]
            pub fn view_mut(&mut self) -> $crate::ViewMut<'_, T, S, $L, $M> {
                // SAFETY: `raw_mut` has the invariants of a mutable view while `self` is borrowed.
                unsafe { $crate::Span::from_raw(self.raw_mut()) }
            }

            /// The mutable view at `index` of the first axis.
            ///
            /// # Panics
            ///
            /// If the index is out of range. A constant index is checked at build time.
            #[inline(always)]
            #[track_caller]
            pub fn at_mut<I: $crate::Dim>(&mut self, index: I) -> $crate::view::Row<&mut T, S, $L, $M>
            where
                S: $crate::shape::MinRank<1>,
            {
                const { $crate::shape::rules::prove($crate::shape::rules::index(S::OUTLINE, Some(0), I::STATIC)) };
                self.view_mut().at(index.get())
            }

            /// The address that `as_ptr` gives, for writing.
            #[inline(always)]
            pub fn as_mut_ptr(&mut self) -> *mut T {
                self.raw_mut().address.as_ptr().cast()
            }

            /// The element at `index`, or `None` if it is out of range.
            #[inline(always)]
            pub fn get_mut(&mut self, index: impl $crate::shape::IndexOf<S>) -> Option<&mut T>
            where
                $M: $crate::OnHost,
            {
                // SAFETY: what is found is an element in host memory, borrowed with `self`.
                unsafe { self.raw_mut().find(index.numbers()).map(|mut it| it.as_mut()) }
            }

            /// The element at `index`, with no check.
            ///
            /// # Safety
            ///
            /// The index lies inside the shape.
            #[inline(always)]
            pub unsafe fn get_unchecked_mut(&mut self, index: impl $crate::shape::IndexOf<S>) -> &mut T
            where
                $M: $crate::OnHost,
            {
                // SAFETY: the index reaches an element in host memory, borrowed with `self`.
                unsafe { self.raw_mut().locate(index.numbers()).as_mut() }
            }

            /// The elements in row-major order.
            #[inline]
            pub fn iter_mut(&mut self) -> $crate::iter::Iter<&mut T>
            where
                $M: $crate::OnHost,
            {
                self.view_mut().into_iter()
            }

            /// The elements as a slice.
            #[inline(always)]
            pub fn as_mut_slice(&mut self) -> &mut [T]
            where
                $L: $crate::IsRowMajor,
                $M: $crate::OnHost,
            {
                self.view_mut().into_slice()
            }
        }

        impl<'a, T: $crate::Element, I: $crate::shape::IndexOf<S>, $($generics)*> core::ops::IndexMut<I> for $ty
        where
            $M: $crate::OnHost,
        {
            #[inline(always)]
            #[track_caller]
            fn index_mut(&mut self, index: I) -> &mut T {
                if !self.raw().holds(index.numbers()) {
                    $crate::view::accessors::out_of_range(index, self.shape())
                }
                // SAFETY: the index was checked.
                unsafe { self.get_unchecked_mut(index) }
            }
        }

        impl<'a, 'b, T: $crate::Element, $($generics)*> IntoIterator for &'b mut $ty
        where
            $M: $crate::OnHost,
        {
            type Item = &'b mut T;
            type IntoIter = $crate::iter::Iter<&'b mut T>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                self.iter_mut()
            }
        }
    };
}

pub(crate) use {readers, writers};

/// A host tensor that `==` can compare.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tensor in host memory")]
pub trait Readable {
    type Element: Element;
    type Shape: Shape;
    fn read(&self) -> View<'_, Self::Element, Self::Shape, crate::Strided>;
}

readers!([S: Shape, L: Layout, M: Memory] View<'a, T, S, L, M> => 'a, L, M);
readers!([S: Shape, L: Layout, M: Memory] ViewMut<'a, T, S, L, M> => '_, L, M);
writers!([S: Shape, L: Layout, M: Memory] ViewMut<'a, T, S, L, M> => L, M);

impl<T: Element, S: Shape, L: Layout, M: Memory> ViewMut<'_, T, S, L, M> {
    #[inline(always)]
    fn raw_mut(&mut self) -> Raw<S, L, M> {
        self.raw
    }
}

impl<R, S: Shape, M: Memory> Span<R, S, crate::Pitched, M> {
    /// The distance in bytes from one row to the next.
    #[inline(always)]
    pub fn pitch(&self) -> usize {
        self.raw.strides::<u8>()[0] as usize
    }
}
