//! Running a node into a result.

use core::mem::MaybeUninit;

use super::lower::{AxisMap, Input, Lowering, MAX_INPUTS, Node};
use crate::layout::{ByteStrides, Geometry, Region};
use crate::memory::Contents;
use crate::shape::rules::Verdict;
use crate::shape::{ConstShape, MAX_RANK};
use crate::{
    __message as message, Element, Extents, Inline, Memory, OnHost, Result, Shape, Space, Tensor,
};

pub(super) type Handle<N> = <<N as Node>::Memory as Memory>::Handle;

pub(super) const fn few_inputs<N: Node>() -> Verdict {
    if N::INPUTS > MAX_INPUTS {
        return Some(message!(
            "this expression reads ",
            N::INPUTS,
            " tensors, and the limit is ",
            MAX_INPUTS,
            ": `eval` a part of it first"
        ));
    }
    None
}

/// What any node that runs outside an update must obey.
pub(super) const fn rule<N: Node>() -> Verdict {
    if N::IN_PLACE {
        return Some(message!("the argument of `update`'s closure can only go into its result"));
    }
    few_inputs::<N>()
}

/// The handle of the first tensor that a node reads.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn first_handle<N: Node>(node: &N) -> Option<Handle<N>> {
    struct First<H>(Option<H>);

    impl<H> Lowering<H> for First<H> {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn input(&mut self, input: Input<H>) {
            self.0.get_or_insert(input.handle);
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn counter(&mut self, _: ByteStrides) {}
    }

    let mut first = First(None);
    node.lower(&AxisMap::identity(MAX_RANK), &mut first);
    first.0
}

/// A tensor for the result of `node` that is not written yet.
///
/// # Safety
///
/// The caller writes every element, or drops the tensor unread.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn output<T: Element, S: Shape, N: Node>(
    op: &'static str,
    node: &N,
    extents: &Extents,
) -> Result<Tensor<T, S, N::Memory>> {
    // SAFETY: the node borrows the handle's buffer. The rest is the caller's promise.
    unsafe { Tensor::allocate(op, first_handle(node), S::checked(op, extents)?, Contents::Unset) }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn eval<N: Node<Memory: Space>, S: Shape>(
    node: &N,
) -> Result<Tensor<N::Element, S, N::Memory>> {
    // SAFETY: the new tensor has the node's type and checked extents, and overlaps no input.
    // `assign` writes every element, or the tensor is dropped.
    unsafe {
        let result = output::<_, S, N>("eval", node, &node.extents()?)?;
        N::Memory::assign("eval", &result.region(), node)?;
        Ok(result)
    }
}

/// A packed region of this host memory.
#[inline(always)]
fn local<T: Element, H>(first: *mut T, extents: Extents, handle: H) -> Region<H> {
    let strides = Geometry::row_major(extents, size_of::<T>() as isize).strides;
    Region { address: first.cast(), dtype: T::DTYPE, extents, strides, handle }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn eval_inline<N: Node<Memory: Space + OnHost>, S: ConstShape>(
    node: &N,
) -> Result<Inline<N::Element, S>> {
    let extents = S::checked("eval_inline", &node.extents()?)?.extents();
    let mut result = Inline::zeros();
    // SAFETY: the local tensor has the node's type and checked extents, and overlaps no input.
    unsafe { N::Memory::assign("eval_inline", &local(result.as_mut_ptr(), extents, ()), node) }?;
    Ok(result)
}

/// The value that `write` puts into a region of one element in the memory of `node`.
///
/// # Safety
///
/// If `write` succeeds, it has written the region as the methods of [`Space`] do.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn value<T: Element, N: Node<Memory: Space>>(
    op: &'static str,
    node: &N,
    write: impl FnOnce(Region<Handle<N>>) -> Result<()>,
) -> Result<T> {
    let (mut value, scalar) = (MaybeUninit::<T>::uninit(), Extents::default());
    if N::Memory::IS_HOST {
        // SAFETY: the handle of the host's memory is `()`.
        write(local(value.as_mut_ptr(), scalar, unsafe { core::mem::transmute_copy(&()) }))?;
    } else {
        // SAFETY: it is read only after `write`, into a local of the same type and extents.
        unsafe {
            let remote = output::<T, (), N>(op, node, &scalar)?;
            write(remote.region())?;
            N::Memory::read(op, &local(value.as_mut_ptr(), scalar, ()), &remote.region())?;
        }
    }
    // SAFETY: both branches wrote it.
    Ok(unsafe { value.assume_init() })
}

/// For a node of rank 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn item<N: Node<Memory: Space>>(node: &N) -> Result<N::Element> {
    <()>::checked("item", &node.extents()?)?;
    // SAFETY: `assign` writes a new region, which has the node's type and checked extents.
    unsafe { value("item", node, |target| N::Memory::assign("item", &target, node)) }
}
