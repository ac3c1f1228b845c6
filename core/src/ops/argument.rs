//! Expressions with their types erased, and putting their values into memory.

use core::alloc::Layout as Block;
use core::marker::PhantomData;

use super::packing::Packing;
use super::run::{Expression, Frame, erased};
use super::stored::Stored;
use crate::layout::Region;
use crate::layout::check::packed_size;
use crate::memory::Contents;
use crate::program::{AxisSet, Source, Target};
use crate::{DType, Error, Extents, Result, Space};

/// An expression with its type erased, and its rank.
#[derive(Clone, Copy)]
pub struct Argument<'a, H>(pub &'a dyn Expression<H>, pub usize);

impl<'a, H: Copy> Argument<'a, H> {
    /// Its checked extents, and the first tensor that it reads.
    pub fn survey(self) -> Result<(Extents, Option<Source<'a, H>>)> {
        erased::checked(self.0, self.1, |program| Ok((*program.extents(), program.first())))
    }
}

impl<'a, M: Space> Stored<'a, M> {
    /// Runs the expression, unless it is a view with this packing. One that reads no tensor is
    /// stored beside `like`.
    #[inline(never)]
    pub fn of(
        op: &'static str,
        Argument(expression, rank): Argument<'a, M::Handle>,
        packing: Packing,
        like: Option<Source<'_, M::Handle>>,
    ) -> Result<Self> {
        erased::checked(expression, rank, |program| {
            if let Some(view) = program.view().filter(|view| packing.describes(view)) {
                packed_size(op, view.extents, view.dtype.size())?;
                return Ok(Self { region: view, _temporary: None, _node: PhantomData });
            }
            let (like, extents) = (program.first().or(like), *program.extents());
            // SAFETY: the memory is new, and is dropped unread unless all of it is written.
            unsafe {
                let stored = Self::unwritten(op, like, program.dtype(), extents, packing)?;
                let frame = Frame { op, rank, dropped: AxisSet::default() };
                program.write_same::<M>(frame, Target::new(stored.region))?;
                Ok(stored)
            }
        })
    }

    /// Two expressions, either of which may be the only one that reads a tensor.
    pub fn pair(
        op: &'static str,
        [(first, first_packing), (second, second_packing)]: [(Argument<'a, M::Handle>, Packing); 2],
        like: Option<Source<'_, M::Handle>>,
    ) -> Result<[Self; 2]> {
        let like = if like.is_some() || M::HOST.is_some() { like } else { second.survey()?.1 };
        let first = Self::of(op, first, first_packing, like)?;
        let second = Self::of(op, second, second_packing, Some(first.source()))?;
        Ok([first, second])
    }

    /// Scratch memory beside `like`.
    ///
    /// # Safety
    ///
    /// No element is read before it is written.
    pub unsafe fn unwritten(
        op: &'static str,
        like: Option<Source<'_, M::Handle>>,
        dtype: DType,
        extents: Extents,
        packing: Packing,
    ) -> Result<Self> {
        let element_size = dtype.size();
        let block = Block::from_size_align(packed_size(op, extents, element_size)?, dtype.align())
            .map_err(|_| Error::Overflow { op, shape: extents.into(), element_size })?;
        // SAFETY: `like` is borrowed, and the caller writes before it reads.
        let buffer = unsafe { M::allocate(op, like.map(|it| it.handle), block, Contents::Unset) }?;
        let ((address, handle), strides) =
            (M::locate(&buffer), packing.strides(extents, element_size));
        let region = Region { address: address.as_ptr(), dtype, extents, strides, handle };
        Ok(Self { region, _temporary: Some(buffer), _node: PhantomData })
    }
}

/// The start of every typed call: checks that the receiver and any further operand can run, and
/// erases them.
macro_rules! arguments {
    ($name:ident = $this:ident $(, $other:ident: $Other:ident)?) => {
        const { $crate::memory::require_allocator::<Self::Space>() };
        $crate::ops::argument::arguments!(@erase $name = $this.into_node(), Self);
        $($crate::ops::argument::arguments!(@erase $other = $other.into_tree(), $Other);)?
    };
    (@erase $name:ident = $node:expr, $Type:ident) => {
        const { $crate::shape::rules::prove($crate::ops::run::rule::<$Type::Node>()) };
        let node = $node;
        let $name = $crate::ops::argument::Argument(&node, <$Type::Shape as $crate::Shape>::RANK);
    };
}

pub(super) use arguments;
