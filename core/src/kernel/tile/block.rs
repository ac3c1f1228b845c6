//! Where a tile kernel gets tiles that belong to no parameter.

use core::marker::PhantomData;

use super::window::Window;
use super::{InBlock, Tile, Values, rules};
use crate::shape::IndexOf;
use crate::shape::rules::prove;
use crate::{Dim, Layout, Scalar, Shape, View};

/// The block that runs a tile kernel's body, which makes tiles. [`Part::block`](super::Part::block)
/// gives it.
#[derive(Clone, Copy)]
pub struct Block<'k>(InBlock<'k>);

impl<'k> Block<'k> {
    /// Only a parameter of a tile kernel may call this.
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    /// Prints one line for the whole block: `block.print(format_args!("at {origin:?}"))`. On a GPU,
    /// `print_line!` would print one for each thread.
    #[inline(always)]
    pub fn print(self, line: core::fmt::Arguments<'_>) {
        crate::kernel::print::print_if(super::target::thread() == 0, line);
    }

    /// A tile with `value` everywhere.
    #[inline(always)]
    pub fn full<T: Scalar, S: Shape>(self, _shape: S, value: T) -> Tile<'k, T, S> {
        const { prove(rules::tile::<S>()) };
        Tile::new(Values::from_fn(move |_| value))
    }

    /// A tile of zeros.
    #[inline(always)]
    pub fn zeros<T: Scalar, S: Shape>(self, _shape: S) -> Tile<'k, T, S> {
        const { prove(rules::tile::<S>()) };
        Tile::new(Values::from_fn(|_| T::zeroed()))
    }

    /// A tile that counts from 0, in row-major order.
    #[inline(always)]
    pub fn arange<T: Scalar, S: Shape>(self, _shape: S) -> Tile<'k, T, S> {
        const { prove(rules::tile::<S>()) };
        let width = super::Columns::<S>::assume(0).get() as u32;
        Tile::new(Values::from_fn(move |[row, column]| (row * width + column).cast()))
    }

    /// A tile with `f` of each index. As for [`Tile::map`], the closure can hold only plain values.
    #[inline(always)]
    pub fn from_fn<T: Scalar, S: Shape>(
        self,
        _shape: S,
        f: impl Fn(S::Index) -> T + Copy + 'static,
    ) -> Tile<'k, T, S> {
        const { prove(rules::tile::<S>()) };
        Tile::new(Values::from_fn(
            #[inline(always)]
            move |[row, column]| {
                let mut index = S::Index::default();
                index.as_mut().copy_from_slice(&[row as usize, column as usize][2 - S::RANK..]);
                f(index)
            },
        ))
    }

    /// The tile on the last axes of `view` whose first element is at `origin`, with `padding`
    /// wherever it lies outside. An origin may wrap below zero, as `y.wrapping_sub(1)` does.
    #[inline(always)]
    pub fn load<T: Scalar, S: Shape, L: Layout, Z: Shape>(
        self,
        view: View<'_, T, S, L>,
        origin: impl IndexOf<S>,
        _shape: Z,
        padding: T,
    ) -> Tile<'k, T, Z> {
        const { prove(rules::window::<S, Z>()) };
        // SAFETY: the view lends its elements for reading.
        Tile::new(unsafe {
            Values::load(Window::of::<Z, _, _>(view.raw(), origin.numbers()), padding)
        })
    }
}
