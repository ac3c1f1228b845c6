//! The collectives on views whose types are erased.

use std::ffi::c_int;
use std::fmt;

use smallvec::{SmallVec, smallvec};
use tenspan::{DType, Extents, Result};

use super::link::{Link, Step};
use super::nccl::{BYTE, Outcome};
use super::operand::{Operand, Role, allocate};
use super::reduction::Fold;
use super::{CollectiveError, Communicator, signature};
use crate::driver::RawStream;
use crate::storage::{Allocation, Queue, Use};
use crate::transfer::Side;

pub(super) type Operands = SmallVec<[Operand; 2]>;

/// A collective with its arguments, but for the tensor.
#[derive(Clone, Copy)]
pub(super) enum Call {
    AllReduce(Fold),
    Reduce(Fold, usize),
    Broadcast(usize),
    AllGather,
    ReduceScatter(Fold),
    AllToAll,
}

impl Call {
    fn op(self) -> &'static str {
        match self {
            Self::AllReduce(_) => "all_reduce",
            Self::Reduce(..) => "reduce",
            Self::Broadcast(_) => "broadcast",
            Self::AllGather => "all_gather",
            Self::ReduceScatter(_) => "reduce_scatter",
            Self::AllToAll => "all_to_all",
        }
    }

    /// The type in which the elements travel, and its code for NCCL.
    #[inline]
    fn wire_type(self, dtype: DType) -> Result<(DType, c_int)> {
        match self {
            Self::AllReduce(fold) | Self::Reduce(fold, _) | Self::ReduceScatter(fold) => {
                fold.wire_type(self.op(), dtype)
            }
            Self::Broadcast(_) | Self::AllGather | Self::AllToAll => Ok((dtype, BYTE)),
        }
    }

    /// What the call does with its argument on this rank.
    #[inline]
    fn role(self, rank: usize, size: usize) -> Result<Role> {
        Ok(match self {
            Self::Reduce(_, root) | Self::Broadcast(root) if root >= size => {
                return Err(CollectiveError::Rank { op: self.op(), rank: root, size }.into());
            }
            Self::AllReduce(_) => Role::Both,
            Self::Reduce(_, root) if root == rank => Role::Both,
            Self::Broadcast(root) if root != rank => Role::Target,
            _ => Role::Source,
        })
    }

    /// The shape of the tensor that the call makes, if it makes one. The argument's type leaves
    /// room for the axis that is added, or has the one that is split.
    #[inline]
    fn result_shape(self, shape: Extents, size: usize) -> Result<Option<Extents>> {
        Ok(match self {
            Self::AllReduce(_) | Self::Reduce(..) | Self::Broadcast(_) => None,
            Self::AllGather => Some(Extents::from_fn(shape.len() + 1, |axis| match axis {
                0 => size,
                _ => shape[axis - 1],
            })),
            _ if shape[0] != size => {
                let (op, shape) = (self.op(), Box::new(shape));
                return Err(CollectiveError::Parts { op, shape, size }.into());
            }
            Self::ReduceScatter(_) => Extents::new(&shape[1..]),
            Self::AllToAll => Some(shape),
        })
    }

    /// # Safety
    ///
    /// The stream is from a `submit` with both operands, which for a call in place are the same.
    /// They have the call's shapes, and the type whose code is `ty`. All ranks make this call.
    #[inline]
    unsafe fn enqueue(
        self,
        &Link { nccl, comm, size, .. }: &Link,
        [source, target]: [&Operand; 2],
        ty: c_int,
        stream: RawStream,
    ) -> Outcome {
        let (from, to) = (source.packed.address.cast_const(), target.packed.address);
        let (count, bytes) = (source.packed.count(), source.bytes());
        // SAFETY: the caller's promise. Each count covers the operands exactly, and `reduce` and
        // `broadcast` write only on the ranks where the role says so.
        unsafe {
            match self {
                _ if bytes == 0 => Ok(()),
                Self::AllReduce(fold) => {
                    nccl.all_reduce(from, to, count, ty, fold.code, comm, stream)
                }
                Self::Reduce(fold, root) => {
                    nccl.reduce(from, to, count, ty, fold.code, root as c_int, comm, stream)
                }
                Self::Broadcast(root) => {
                    nccl.broadcast(from, to, bytes, ty, root as c_int, comm, stream)
                }
                Self::AllGather => nccl.all_gather(from, to, bytes, ty, comm, stream),
                Self::ReduceScatter(fold) => {
                    nccl.reduce_scatter(from, to, count / size, ty, fold.code, comm, stream)
                }
                Self::AllToAll => nccl.group(|| {
                    let part = bytes / size;
                    (0..size).try_for_each(|peer| {
                        nccl.send(from.add(peer * part), part, ty, peer as c_int, comm, stream)?;
                        nccl.receive(to.add(peer * part), part, ty, peer as c_int, comm, stream)
                    })
                }),
            }
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.op())?;
        match *self {
            Self::AllReduce(fold) | Self::ReduceScatter(fold) => write!(f, " ({})", fold.name),
            Self::Reduce(fold, root) => write!(f, " ({}) to rank {root}", fold.name),
            Self::Broadcast(root) => write!(f, " from rank {root}"),
            Self::AllGather | Self::AllToAll => Ok(()),
        }
    }
}

impl Communicator {
    /// Gives the packed tensor that the call makes, if it makes one.
    ///
    /// # Safety
    ///
    /// The view is in device memory and is borrowed, for writing if the call works in place. Its rank
    /// is below 8 for `AllGather`, and above 0 for `ReduceScatter` and `AllToAll`.
    pub(super) unsafe fn call(
        &self,
        call: Call,
        view: &Side,
    ) -> Result<Option<(Side, Allocation)>> {
        let (op, size, mut result) = (call.op(), self.size(), None);
        let prepare = |queue: Queue<'_>| {
            let role = call.role(self.rank(), size)?;
            let shape = call.result_shape(view.extents, size)?;
            let (wire, ty) = call.wire_type(view.dtype)?;
            // SAFETY: the view is borrowed as the role needs.
            let source = unsafe { Operand::new(op, queue, view, role, wire) }?;
            let mut operands: Operands = smallvec![source];
            if let Some(extents) = shape {
                let (new, _) = result.insert(allocate(op, queue, &Side { extents, ..*view })?);
                // SAFETY: the memory is new, and outlives the operand.
                operands.push(unsafe { Operand::new(op, queue, new, Role::Target, wire) }?);
            }
            Ok((operands, ty))
        };
        let signature = || format!("calls {call} on {}", signature::operand(view));
        // SAFETY: the view is borrowed. The signature has the call, the type and the shape, from
        // which the operands and so all of NCCL's arguments follow.
        unsafe {
            self.perform(op, &[Use::read(view.handle)], &signature, prepare, |all, &ty, stream| {
                call.enqueue(&self.link, [&all[0], &all[all.len() - 1]], ty, stream)
            })
        }?;
        Ok(result)
    }

    /// Runs one call on the stream that `leads` pick. All that can fail on this rank alone belongs
    /// in `prepare`, since the peers are told of that.
    ///
    /// # Safety
    ///
    /// The allocations of `leads` are alive. `enqueue` touches only the operands, as their roles
    /// say, and the signature determines its calls to NCCL.
    #[inline]
    pub(super) unsafe fn perform<P>(
        &self,
        op: &'static str,
        leads: &[Use],
        signature: &dyn Fn() -> String,
        prepare: impl FnOnce(Queue<'_>) -> Result<(Operands, P)>,
        enqueue: impl Fn(&[Operand], &P, RawStream) -> Outcome,
    ) -> Result<()> {
        let (link, is_checked) = (&self.link, self.is_checked.get());
        link.health.check(op)?;
        // SAFETY: the allocations are alive, and the queue stays in this call.
        let queue = unsafe { Queue::pick(op, leads).unwrap_or_else(|_| Queue::of(&self.gpu)) };
        queue.stream.scope(|| {
            let ready =
                self.gpu.expect_ordinal(op, queue.gpu.ordinal()).and_then(|()| prepare(queue));
            let (operands, prepared) = match ready {
                Err(error) if is_checked => {
                    link.refuse(op, &error);
                    return Err(error);
                }
                ready => ready?,
            };
            let uses = &SmallVec::<[Use; 2]>::from_iter(operands.iter().map(Operand::usage));
            let enqueue = |stream| {
                enqueue(&operands, &prepared, stream).map_err(|why| link.health.failed(op, why))
            };
            // SAFETY: the operands keep their allocations alive, the GPU was checked, and the rest
            // is the promise of this function's caller and of `unchecked`'s.
            unsafe {
                let step = Step { op, is_checked, signature, queue, uses };
                link.run(step, &mut || queue.submit(op, uses, enqueue))?;
            }
            operands.iter().try_for_each(|operand| operand.write_back(op))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOLD: Fold = Fold { name: "sum", code: 0 };

    #[test]
    fn gathering_adds_the_first_axis_and_scattering_checks_it() {
        let shape = |call: Call, extents: &[usize]| {
            let result = call.result_shape(Extents::new(extents).unwrap(), 3);
            result.map_or_else(|error| error.to_string(), |shape| shape.unwrap().to_string())
        };
        assert_eq!(shape(Call::AllGather, &[]), "[3]");
        assert_eq!(shape(Call::AllGather, &[2, 0]), "[3, 2, 0]");
        assert_eq!(shape(Call::ReduceScatter(FOLD), &[3]), "[]");
        assert_eq!(shape(Call::AllToAll, &[3, 5]), "[3, 5]");
        assert_eq!(
            shape(Call::ReduceScatter(FOLD), &[6, 5]),
            "reduce_scatter: the first extent of [6, 5] must be the number of ranks, 3"
        );
    }

    #[test]
    fn only_the_ranks_that_get_a_result_write() {
        let roles = |call: Call| [0, 1].map(|rank| call.role(rank, 2).unwrap());
        assert!(roles(Call::Reduce(FOLD, 1)) == [Role::Source, Role::Both]);
        assert!(roles(Call::Broadcast(1)) == [Role::Target, Role::Source]);
        assert_eq!(
            Call::Broadcast(2).role(0, 2).err().unwrap().to_string(),
            "broadcast: a communicator cannot have rank 2 and size 2"
        );
    }
}
