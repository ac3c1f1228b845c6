//! The host's loops.

mod direct;
#[cfg(feature = "alloc")]
mod gemm;
mod matmul;
mod mover;
mod operand;
mod rows;
mod simd;
#[cfg(test)]
mod tests;
mod tiled;

pub(crate) use direct::count;
use mover::Mover;
use operand::{Inputs, Operand};
use tiled::{Folder, MAX_ELEMENT, Program};

use crate::element::{Element, Integer, Number, Scalar};
use crate::layout::Region;
use crate::ops::lower::{AxisMap, Node};
use crate::ops::space::{Reducer, Space};
use crate::shape::Extents;
use crate::{Host, Result};

/// Whether the target has caches to tile for, and a stack with room for a tile.
const TILES: bool = !cfg!(any(target_os = "none", target_os = "cuda", target_os = "espidf"));

/// The most elements that are visited one at a time, in code that is inlined.
const SMALL: usize = 32;

/// The inputs of a node, in a nest of this rank.
macro_rules! lower {
    ($inputs:ident = $node:expr, $rank:expr) => {
        let mut $inputs = Inputs::new();
        $node.lower(&AxisMap::identity($rank), &mut $inputs);
        let $inputs = $inputs.as_mut_slice();
    };
}

/// Whether to cut an operation into tiles, given the size of the elements that it stages.
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_tiled<N: Node>(extents: &[usize], inputs: &[Operand]) -> bool {
    let (mut largest, mut at) = (size_of::<N::Element>(), 0);
    while at < N::INPUTS {
        largest = largest.max(inputs[at].size);
        at += 1;
    }
    TILES && count(extents) > SMALL && size_of::<N::Element>() > 0 && largest <= MAX_ELEMENT
}

// These two take copies and lower the node again. If a caller's own values escaped to them, they
// would have to stay in memory, and a small constant shape would not fold away.

/// `Space::assign`, if [`is_tiled`].
#[inline(never)]
unsafe fn assign_in_tiles<N: Node<Memory = Host>>(target: Region<()>, node: N) {
    lower!(inputs = node, target.extents.len());
    // SAFETY: the contract is the caller's, and `is_tiled` keeps out what tiles do not take.
    unsafe { tiled::assign(&Operand::of(&target), &target.extents, inputs, Program::of(&node)) }
}

/// `Space::reduce`, if [`is_tiled`].
#[inline(never)]
unsafe fn reduce_in_tiles<N: Node<Memory = Host, Element: Scalar>, R: Reducer<N::Element>>(
    target: Region<()>,
    extents: Extents,
    node: N,
) {
    lower!(inputs = node, extents.len());
    let folder = const { &Folder::new(R::KIND, N::Element::DTYPE) };
    let folder = Folder::native(R::KIND, N::Element::DTYPE).unwrap_or(folder);
    let target = (&Operand::of(&target), &*target.extents);
    // SAFETY: the contract is the caller's, and `is_tiled` keeps out what tiles do not take.
    unsafe { tiled::reduce(target, &extents, inputs, Program::of(&node), (folder, R::KIND)) }
}

// SAFETY: each method writes the target's element at every index, and nothing else.
unsafe impl Space for Host {
    const IS_HOST: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn assign<N: Node<Memory = Self>>(
        _: &'static str,
        target: &Region<()>,
        node: &N,
    ) -> Result<()> {
        lower!(inputs = node, target.extents.len());
        // A node hands each value on through the stack, which a large one would overflow.
        if const { N::IS_COPY && size_of::<N::Element>() > MAX_ELEMENT } {
            // SAFETY: the only input broadcasts to the target, and is not the target.
            unsafe { direct::copy(&Operand::of(target), &target.extents, &inputs[0]) };
            return Ok(());
        }
        // SAFETY: the contracts are the same.
        unsafe {
            match is_tiled::<N>(&target.extents, inputs) {
                true => assign_in_tiles(*target, *node),
                false => direct::assign(&Operand::of(target), &target.extents, node, inputs),
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn copy(_: &'static str, target: &Region<()>, source: &Region<()>) -> Result<()> {
        let (extents, to, from) = (&*target.extents, Operand::of(target), Operand::of(source));
        let bytes = count(extents) * to.size;
        // SAFETY: the contracts are the same, and there is something to copy.
        unsafe {
            if bytes == 0 {
            } else if count(extents) <= SMALL {
                direct::copy(&to, extents, &from);
            } else if TILES {
                tiled::assign(&to, extents, &mut [from], None);
            } else {
                Mover::new(to.size, extents, to.strides, from.strides)
                    .run(to.address, from.address);
            }
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn reduce<N: Node<Memory = Self, Element: Scalar>, R: Reducer<N::Element>>(
        _: &'static str,
        target: &Region<()>,
        extents: &Extents,
        node: &N,
    ) -> Result<()> {
        lower!(inputs = node, extents.len());
        // SAFETY: the contracts are the same.
        unsafe {
            if is_tiled::<N>(extents, inputs) {
                reduce_in_tiles::<N, R>(*target, *extents, *node);
            } else {
                let target = (&Operand::of(target), &*target.extents);
                direct::reduce::<N, R>(target, extents, node, inputs);
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn read(op: &'static str, target: &Region<()>, source: &Region<()>) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { Self::copy(op, target, source) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn matmul<T: Number>(
        op: &'static str,
        target: &Region<()>,
        left: &Region<()>,
        right: &Region<()>,
    ) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { matmul::matmul::<T>(op, target, left, right) }
    }

    unsafe fn gather<I: Integer>(
        op: &'static str,
        target: &Region<()>,
        source: &Region<()>,
        indices: &Region<()>,
    ) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { rows::gather::<I>(op, target, source, indices) }
    }

    unsafe fn max_runs<T: Scalar, I: Integer>(
        _: &'static str,
        target: &mut dyn FnMut(usize) -> Result<Region<()>>,
        values: &Region<()>,
        ids: &Region<()>,
    ) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { rows::max_runs::<T, I>(target, values, ids) }
    }
}
