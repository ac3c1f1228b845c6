//! The built-in operations. Each expression becomes one fused kernel.
//!
//! A typed expression is lowered into a [`Call`]. All of it but the addresses and the constants is
//! the key of a cached plan, whose launches specialise the templates in `kernels/`.

mod call;
mod cublas;
mod elementwise;
mod matmul;
mod plan;
mod program;
mod runs;
#[cfg(test)]
mod tests;

use call::Call;
use tenspan::backend::{AxisMap, ByteStrides, Input, Lowering, Node, Reduction, Region, Step};
use tenspan::{Extents, Integer, MAX_RANK, Number, Reducer, Result, Scalar, Space};

use crate::storage::{Device, Handle};
use crate::transfer;

// SAFETY: each method queues launches that write every element of the target and no other byte,
// through `Queue::submit`, which orders them before any later use.
unsafe impl Space for Device {
    #[inline]
    unsafe fn assign<N: Node<Memory = Self>>(
        op: &'static str,
        target: &Region<Handle>,
        node: &N,
    ) -> Result<()> {
        let axes = AxisMap::identity(target.extents.len());
        if N::IS_COPY {
            let mut source = Source(*target);
            node.lower(&axes, &mut source);
            // SAFETY: the node's only input has the target's type, and is readable at its extents.
            return unsafe { elementwise::copy(op, target, &source.0) };
        }
        // SAFETY: the caller's promise, and that of `Node`.
        unsafe { elementwise::assign(op, target, &|call| node.lower(&axes, call)) }
    }

    #[inline]
    unsafe fn copy(
        op: &'static str,
        target: &Region<Handle>,
        source: &Region<Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { elementwise::copy(op, target, source) }
    }

    #[inline]
    unsafe fn reduce<N: Node<Memory = Self, Element: Scalar>, R: Reducer<N::Element>>(
        op: &'static str,
        target: &Region<Handle>,
        extents: &Extents,
        node: &N,
    ) -> Result<()> {
        let mut call = Call::new();
        node.lower(&AxisMap::identity(extents.len()), &mut call);
        // SAFETY: the caller's promise, and that of `Node`.
        unsafe { reduce(op, target, extents, R::KIND, &mut call) }
    }

    unsafe fn read(op: &'static str, target: &Region<()>, source: &Region<Handle>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { transfer::copy(op, &transfer::on_host(target), source) }
    }

    unsafe fn matmul<T: Number>(
        op: &'static str,
        target: &Region<Handle>,
        left: &Region<Handle>,
        right: &Region<Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { matmul::matmul(op, target, left, right) }
    }

    unsafe fn gather<I: Integer>(
        op: &'static str,
        target: &Region<Handle>,
        source: &Region<Handle>,
        indices: &Region<Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { elementwise::gather::<I>(op, target, source, indices) }
    }

    unsafe fn max_runs<T: Scalar, I: Integer>(
        op: &'static str,
        target: &mut dyn FnMut(usize) -> Result<Region<Handle>>,
        values: &Region<Handle>,
        ids: &Region<Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { runs::max_runs(op, target, values, ids) }
    }
}

/// Takes the one input of a node that only copies.
struct Source(Region<Handle>);

impl Lowering<Handle> for Source {
    #[inline]
    fn input(&mut self, Input { address, strides, handle, .. }: Input<Handle>) {
        self.0 = Region { address: address.cast_mut(), strides, handle, ..self.0 };
    }

    fn counter(&mut self, _: ByteStrides) {
        unreachable!("a copy reads a tensor");
    }
}

/// # Safety
///
/// As for [`Space::reduce`], and `call` holds the node's program.
unsafe fn reduce(
    op: &'static str,
    target: &Region<Handle>,
    extents: &Extents,
    reduction: Reduction,
    call: &mut Call,
) -> Result<()> {
    if extents.contains(&0) {
        let nothing = match reduction {
            Reduction::Mean => f32::NAN,
            reduction => u8::from(reduction == Reduction::All).into(),
        };
        let fill = |call: &mut Call| {
            call.scalar(nothing);
            call.step(Step::Cast(target.dtype));
        };
        // SAFETY: the program reads nothing, and gives the target's type.
        return unsafe { elementwise::assign(op, target, &fill) };
    }
    call.reduce(reduction);
    // SAFETY: the caller's promise.
    unsafe { call.run(op, extents, target) }
}

/// Waits for the values at `address`, and copies them.
///
/// # Safety
///
/// The allocation behind `handle` is alive, and holds as many packed values there.
unsafe fn download<T: Scalar>(
    op: &'static str,
    values: &mut [T],
    address: *mut u8,
    handle: Handle,
) -> Result<()> {
    let (extents, mut strides) = (Extents::from_fn(1, |_| values.len()), [0; MAX_RANK]);
    strides[0] = size_of::<T>() as isize;
    let source = Region { address, dtype: T::DTYPE, extents, strides, handle };
    let target =
        Region { address: values.as_mut_ptr().cast(), handle: Handle::UNTRACKED, ..source };
    // SAFETY: the target is the slice, and the caller vouches for the source.
    unsafe { transfer::copy(op, &target, &source) }
}
