//! How the ranks come by one id: as bytes, through files, or from a launcher's variables.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use tenspan::{Error, Result};

use super::CollectiveError;
use super::nccl::{Nccl, UniqueId};

const POLL: Duration = Duration::from_millis(5);

/// What the ranks of one communicator find each other by. It serves once.
///
/// It holds a network address of the process that made it, which must live until all have joined.
#[derive(Clone, PartialEq, Eq)]
pub struct Id(pub(super) UniqueId);

impl Id {
    /// A new id. One rank makes it, and gets it to the others.
    pub fn new() -> Result<Self> {
        let (op, mut id) = ("Id::new", UniqueId([0; _]));
        // SAFETY: the id is written to a local.
        unsafe { Nccl::get(op)?.unique_id(&mut id) }.map_err(|problem| setup(op, problem))?;
        Ok(Self(id))
    }

    /// The id whose [`as_bytes`](Self::as_bytes) gave these.
    ///
    /// # Errors
    ///
    /// If there are not 128.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let wrong =
            |_| setup("Id::from_bytes", format!("an id has 128 bytes, not {}", bytes.len()));
        Ok(Self(UniqueId(bytes.try_into().map_err(wrong)?)))
    }

    /// The bytes to send to the other ranks.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.0
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Id").finish_non_exhaustive()
    }
}

fn setup(op: &'static str, problem: String) -> Error {
    CollectiveError::Setup { op, problem }.into()
}

/// Passes an id from rank 0 to the others, through one file for each.
///
/// A rank asks by making its file empty. Rank 0 answers with the size and the id, and the rank removes
/// the file. So no rank takes an id that an earlier run has left behind.
pub(super) struct Files<'a> {
    pub op: &'static str,
    pub path: &'a Path,
    pub size: usize,
    pub limit: Duration,
}

impl Files<'_> {
    pub fn hand_out(&self, id: &Id) -> Result<()> {
        let answer = [&(self.size as u64).to_le_bytes(), id.as_bytes()].concat();
        // With whether each has had an answer.
        let (mut waiting, start) =
            (Vec::from_iter((1..self.size).map(|it| (it, false))), Instant::now());
        loop {
            let mut left = Vec::new();
            for (rank, is_answered) in waiting {
                match self.read(rank)? {
                    None if is_answered => {}
                    Some(bytes) if bytes.is_empty() => {
                        self.write(rank, &answer)?;
                        left.push((rank, true));
                    }
                    _ => left.push((rank, is_answered)),
                }
            }
            if left.is_empty() {
                return Ok(());
            }
            self.pause(start, left.iter().map(|it| it.0))?;
            waiting = left;
        }
    }

    pub fn ask(&self, rank: usize) -> Result<Id> {
        self.write(rank, &[])?;
        let start = Instant::now();
        let wait = || loop {
            match self.read(rank)? {
                Some(bytes) if !bytes.is_empty() => return Ok::<_, Error>(bytes),
                _ => self.pause(start, [0].into_iter())?,
            }
        };
        let answer = wait();
        let removed = fs::remove_file(self.file(rank));
        let answer = answer?;
        removed.map_err(|error| self.io(rank, error))?;
        let (size, id) = answer.split_first_chunk().unwrap_or((&[0; 8], &[]));
        let (id, size) = (Id::from_bytes(id)?, u64::from_le_bytes(*size));
        if size != self.size as u64 {
            let [does, peer_does] =
                [self.size as u64, size].map(|it| format!("expects {it} ranks"));
            return Err(
                CollectiveError::Mismatch { op: self.op, rank, does, peer: 0, peer_does }.into()
            );
        }
        Ok(id)
    }

    fn pause(&self, start: Instant, absent: impl Iterator<Item = usize>) -> Result<()> {
        let Self { op, path, limit, .. } = *self;
        if start.elapsed() >= limit {
            let (ranks, path) = (absent.collect(), path.into());
            return Err(CollectiveError::Absent { op, ranks, path, limit }.into());
        }
        std::thread::sleep(POLL);
        Ok(())
    }

    fn file(&self, rank: usize) -> PathBuf {
        self.path.with_added_extension(rank.to_string())
    }

    fn read(&self, rank: usize) -> Result<Option<Vec<u8>>> {
        let is_gone =
            |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle);
        match fs::read(self.file(rank)) {
            Err(error) if is_gone(error.kind()) => Ok(None),
            read => read.map(Some).map_err(|error| self.io(rank, error)),
        }
    }

    /// The file appears whole, and only its owner can read it.
    fn write(&self, rank: usize, bytes: &[u8]) -> Result<()> {
        let write = || {
            let path = std::path::absolute(self.file(rank))?;
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            file.write_all(bytes)?;
            file.persist(path).map(drop).map_err(|error| error.error)
        };
        write().map_err(|error| self.io(rank, error))
    }

    fn io(&self, rank: usize, error: std::io::Error) -> Error {
        let place = self.file(rank).display().to_string();
        Error::In { place, error: Box::new(Error::Io { op: self.op, error }) }
    }
}

/// What `torchrun` tells a process.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Launch {
    pub rank: usize,
    pub size: usize,
    pub local_rank: u32,
    pub id_file: PathBuf,
}

impl Launch {
    pub fn read(op: &'static str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let number = |name| match variable(name) {
            None => Err(setup(op, format!("{name} is not set; `torchrun --no-python` sets it"))),
            Some(text) => (text.parse::<u32>())
                .map_err(|_| setup(op, format!("{name} is `{text}`, which is no whole number"))),
        };
        let (rank, size, local_rank) =
            (number("RANK")?, number("WORLD_SIZE")?, number("LOCAL_RANK")?);
        let id_file = match variable("TENSPAN_ID_FILE") {
            Some(file) => file.into(),
            None if number("LOCAL_WORLD_SIZE")
                .map_or(rank != local_rank, |local| local != size) =>
            {
                let problem = "the ranks are on several machines, so set TENSPAN_ID_FILE to a path \
                               in a folder that they share";
                return Err(setup(op, problem.into()));
            }
            // No two jobs on a machine have the same port.
            None => std::env::temp_dir().join(format!("tenspan-id-{}", number("MASTER_PORT")?)),
        };
        Ok(Self { rank: rank as usize, size: size as usize, local_rank, id_file })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(byte: u8) -> Id {
        Id::from_bytes(&[byte; 128]).unwrap()
    }

    fn files(path: &Path, size: usize, seconds: f64) -> Files<'_> {
        Files { op: "join", path, size, limit: Duration::from_secs_f64(seconds) }
    }

    #[test]
    fn an_id_has_one_length() {
        let error = Id::from_bytes(&id(1).as_bytes()[1..]).unwrap_err();
        assert_eq!(error.to_string(), "Id::from_bytes: an id has 128 bytes, not 127");
    }

    #[test]
    fn what_an_earlier_run_left_is_never_taken_and_nothing_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("job.id");
        let files = &files(&path, 4, 60.0);
        files.write(1, &[&4u64.to_le_bytes(), id(9).as_bytes()].concat()).unwrap();
        files.write(2, &[]).unwrap();
        for round in [1, 2] {
            std::thread::scope(|scope| {
                let others = [1, 2, 3].map(|rank| scope.spawn(move || files.ask(rank).unwrap()));
                files.hand_out(&id(round)).unwrap();
                assert!(others.into_iter().all(|it| it.join().unwrap() == id(round)));
            });
            assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        }
    }

    #[test]
    fn absent_ranks_another_size_and_a_missing_folder_are_named() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("id");
        let absent = |ranks| {
            format!("join: the ranks {ranks} did not come to {} within 0ns", path.display())
        };
        assert_eq!(
            files(&path, 3, 0.0).hand_out(&id(1)).unwrap_err().to_string(),
            absent("[1, 2]")
        );
        assert_eq!(files(&path, 3, 0.0).ask(2).unwrap_err().to_string(), absent("[0]"));
        std::thread::scope(|scope| {
            scope.spawn(|| files(&path, 2, 60.0).hand_out(&id(1)).unwrap());
            let error = files(&path, 3, 60.0).ask(1).unwrap_err();
            assert_eq!(
                error.to_string(),
                "join: rank 1 expects 3 ranks, but rank 0 expects 2 ranks"
            );
        });
        let error = files(&path.join("id"), 2, 0.0).ask(1).unwrap_err();
        assert!(matches!(error, Error::In { place, .. } if place.ends_with("id.1")));
    }

    #[test]
    fn the_launcher_s_variables_are_read_or_named() {
        let read = |text: &str| {
            let find = |name: &str| {
                text.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
            };
            Launch::read("from_env", |name| find(name).map(Into::into)).map_err(|it| it.to_string())
        };
        let id_file = std::env::temp_dir().join("tenspan-id-29500");
        assert_eq!(
            read("RANK=1 WORLD_SIZE=2 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 MASTER_PORT=29500"),
            Ok(Launch { rank: 1, size: 2, local_rank: 1, id_file })
        );
        let apart = "RANK=0 WORLD_SIZE=4 LOCAL_RANK=0 LOCAL_WORLD_SIZE=2 MASTER_PORT=1";
        assert!(read(apart).unwrap_err().contains("several machines, so set TENSPAN_ID_FILE"));
        assert_eq!(
            read(&format!("{apart} TENSPAN_ID_FILE=/a/b")).unwrap().id_file,
            Path::new("/a/b")
        );
        assert_eq!(
            read("").unwrap_err(),
            "from_env: RANK is not set; `torchrun --no-python` sets it"
        );
        assert_eq!(
            read("RANK=-1").unwrap_err(),
            "from_env: RANK is `-1`, which is no whole number"
        );
    }
}
