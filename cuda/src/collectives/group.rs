//! Sends and receives that run together.

use std::ffi::c_int;
use std::fmt;
use std::marker::PhantomData;

use tenspan::{IntoView, IntoViewMut, Result};

use super::link::Link;
use super::nccl::BYTE;
use super::operand::{Operand, Role};
use super::{CollectiveError, Communicator, signature};
use crate::storage::{Device, Queue, Use};
use crate::transfer::Side;

/// Sends and receives that start together, from [`Communicator::group`].
///
/// Between two ranks, the first send goes to the first receive, and so on. Each pair has one element
/// type and shape. A rank may send to itself.
#[must_use = "nothing is sent or received until `run`"]
pub struct Group<'a> {
    communicator: &'a Communicator,
    transfers: Vec<Transfer>,
    views: PhantomData<&'a mut ()>,
}

struct Transfer {
    view: Side,
    is_send: bool,
    peer: usize,
}

impl<'a> Group<'a> {
    pub(super) fn new(communicator: &'a Communicator) -> Self {
        Self { communicator, transfers: Vec::new(), views: PhantomData }
    }

    /// Adds a send of `x` to the rank `to`.
    pub fn send<'x: 'a>(mut self, x: impl IntoView<'x, Memory = Device>, to: usize) -> Self {
        self.transfers.push(Transfer { view: x.into_view().region(), is_send: true, peer: to });
        self
    }

    /// Adds a receive into `x` from the rank `from`.
    pub fn receive<'x: 'a>(
        mut self,
        x: impl IntoViewMut<'x, Memory = Device>,
        from: usize,
    ) -> Self {
        let view = x.into_view_mut().region();
        self.transfers.push(Transfer { view, is_send: false, peer: from });
        self
    }

    /// Queues the transfers. Every rank of the communicator runs a group now, if only an empty one.
    ///
    /// # Errors
    ///
    /// As for every [call](Communicator#errors), and if a send and its receive do not pair up.
    pub fn run(self) -> Result<()> {
        let (op, all) = ("group", &self.transfers);
        let Link { nccl, comm, size, .. } = *self.communicator.link;
        let signature = || {
            let lines = all.iter().map(|it| signature::transfer(it.is_send, it.peer, &it.view));
            lines.fold("runs a group".into(), |text: String, line| text + &line)
        };
        let prepare = |queue: Queue<'_>| {
            let operands = all.iter().map(|&Transfer { ref view, is_send, peer }| {
                if peer >= size {
                    return Err(CollectiveError::Rank { op, rank: peer, size }.into());
                }
                let role = if is_send { Role::Source } else { Role::Target };
                // SAFETY: the group holds the borrow that the role needs.
                unsafe { Operand::new(op, queue, view, role, view.dtype) }
            });
            Ok((operands.collect::<Result<_>>()?, ()))
        };
        let lead = |it: &Transfer| if it.is_send { Use::read } else { Use::write }(it.view.handle);
        let leads = Vec::from_iter(all.iter().map(lead));
        // SAFETY: the group holds the borrows. Each call covers one operand, as its role says, and
        // the signature has its direction, peer, type and shape.
        unsafe {
            self.communicator.perform(op, &leads, &signature, prepare, |operands, (), stream| {
                let mut pairs = all.iter().zip(operands).filter(|it| it.1.bytes() != 0);
                nccl.group(|| {
                    pairs.try_for_each(|(transfer, operand)| {
                        let (address, bytes) = (operand.packed.address, operand.bytes());
                        let peer = transfer.peer as c_int;
                        match transfer.is_send {
                            true => nccl.send(address, bytes, BYTE, peer, comm, stream),
                            false => nccl.receive(address, bytes, BYTE, peer, comm, stream),
                        }
                    })
                })
            })
        }
    }
}

impl fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Group({} transfers)", self.transfers.len())
    }
}
