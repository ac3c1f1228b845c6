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

use direct::count;
use mover::Mover;
use operand::{Inputs, Operand};
use tiled::{Folder, MAX_ELEMENT, Program};

use super::lower::{AxisMap, Node};
use super::space::{Reducer, Reduction, Space};
use crate::element::{DType, Element, Integer, Number, Scalar};
use crate::layout::Region;
use crate::shape::Extents;
use crate::{Host, Result};

/// Whether the target has caches to tile for, and a stack with room for a tile.
const TILES: bool = !cfg!(any(target_os = "none", target_os = "cuda", target_os = "espidf"));

/// The most elements that are visited one at a time, in code that is inlined.
const SMALL: usize = 32;

/// Whether the plain loops are to run an operation on so many elements.
#[inline(always)]
fn is_direct(count: usize, element: usize, inputs: &[Operand]) -> bool {
    count <= SMALL || element > MAX_ELEMENT || inputs.iter().any(|input| input.size > MAX_ELEMENT)
}

// SAFETY: each method writes the target's element at every index, and nothing else.
unsafe impl Space for Host {
    const IS_HOST: bool = true;

    #[inline(always)]
    unsafe fn assign<N: Node<Memory = Self>>(
        _: &'static str,
        target: &Region<()>,
        node: &N,
    ) -> Result<()> {
        let (extents, target, mut inputs) = (&*target.extents, Operand::of(target), Inputs::new());
        node.lower(&AxisMap::identity(extents.len()), &mut inputs);
        let inputs = inputs.as_mut_slice();
        // SAFETY: the contracts are the same, and `is_direct` keeps out what the tiles do not take.
        unsafe {
            if !TILES || target.size == 0 || is_direct(count(extents), target.size, inputs) {
                direct::assign(&target, extents, node, inputs);
            } else {
                tiled::assign(&target, extents, inputs, Program::of(node));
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

    #[inline(always)]
    unsafe fn reduce<N: Node<Memory = Self, Element: Scalar>, R: Reducer<N::Element>>(
        _: &'static str,
        target: &Region<()>,
        extents: &Extents,
        node: &N,
    ) -> Result<()> {
        let (target, mut inputs) = ((&Operand::of(target), &*target.extents), Inputs::new());
        node.lower(&AxisMap::identity(extents.len()), &mut inputs);
        let inputs = inputs.as_mut_slice();
        // SAFETY: the contracts are the same, and `is_direct` keeps out what the tiles do not take.
        unsafe {
            if !TILES || is_direct(count(extents), 0, inputs) {
                direct::reduce::<N, R>(target, extents, node, inputs);
            } else if const { N::IS_COPY && Folder::widens(R::KIND, N::Element::DTYPE) } {
                let folder = const { &Folder::new(Reduction::Sum, DType::F32) };
                tiled::reduce(
                    target,
                    extents,
                    inputs,
                    Some(Program::widening()),
                    (folder, R::KIND),
                );
            } else {
                let folder = const { &Folder::new(R::KIND, N::Element::DTYPE) };
                tiled::reduce(target, extents, inputs, Program::of(node), (folder, R::KIND));
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn read(op: &'static str, target: &Region<()>, source: &Region<()>) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { Self::copy(op, target, source) }
    }

    #[inline(always)]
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
