//! What can go wrong between ranks.

use std::path::PathBuf;
use std::time::Duration;

use tenspan::{Error, Extents};

use super::CudaError;

/// A failure of a [`Communicator`](crate::collectives::Communicator). In each variant `op` names
/// the operation.
///
/// After [`Timeout`](Self::Timeout) and [`Failed`](Self::Failed) the communicator is of no more use.
/// The others leave it as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum CollectiveError {
    /// The NCCL library could not be loaded.
    #[error(
        "{op}: collectives need NCCL, which could not be loaded ({reason}); install it and put it \
         on the library path, or set TENSPAN_NCCL to its file"
    )]
    NoNccl { op: &'static str, reason: String },

    /// Two ranks make calls that do not belong together. No rank has sent or written anything.
    #[error("{op}: rank {rank} {does}, but rank {peer} {peer_does}")]
    Mismatch { op: &'static str, rank: usize, does: String, peer: usize, peer_does: String },

    /// A peer has not done its part in time.
    #[error(
        "{op}: rank {rank} gave up on its peers after {limit:?}; one has died, or has not made its \
         call"
    )]
    Timeout { op: &'static str, rank: usize, limit: Duration },

    /// NCCL reported an error, or a peer's communicator failed.
    #[error("{op}: the communicator of rank {rank} has failed: {reason}")]
    Failed { op: &'static str, rank: usize, reason: String },

    /// Some ranks did not come for the id in time.
    #[error("{op}: the ranks {ranks:?} did not come to {} within {limit:?}", path.display())]
    Absent { op: &'static str, ranks: Vec<usize>, path: PathBuf, limit: Duration },

    /// A rank, a root or a peer is not below the size, or the size is over 2<sup>20</sup>.
    #[error("{op}: a communicator cannot have rank {rank} and size {size}")]
    Rank { op: &'static str, rank: usize, size: usize },

    /// The first axis does not have one part for each rank.
    #[error("{op}: the first extent of {shape} must be the number of ranks, {size}")]
    Parts { op: &'static str, shape: Box<Extents>, size: usize },

    /// An id or an environment variable is missing or wrong, or a graph cannot hold the call.
    #[error("{op}: {problem}")]
    Setup { op: &'static str, problem: String },

    /// Another thread is in a call or a replay on the same communicator.
    #[error("{op}: another thread is using the communicator, so the ranks have no common order")]
    Busy { op: &'static str },
}

impl CollectiveError {
    /// The failure of a communicator inside `error`, if it is one.
    pub fn of(error: &Error) -> Option<&Self> {
        match CudaError::of(error) {
            Some(CudaError::Collective(inner)) => Some(inner),
            _ => None,
        }
    }
}

impl From<CollectiveError> for Error {
    #[cold]
    fn from(error: CollectiveError) -> Self {
        CudaError::Collective(error).into()
    }
}
