//! Saving a file so that a failure leaves the old one whole.

use alloc::format;
use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::file::{inside, io_error};
use crate::Result;

/// Linux follows no more.
const MAX_LINKS: usize = 40;

/// Replaces the file that `path` leads to in one step, once `write` has succeeded.
pub(super) fn replace(
    op: &'static str,
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let attempt = || {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found.map_err(io_error(op))?),
        };
        let target = behind_links(path);
        // A pipe, a device, or an open file that has no name cannot be renamed over.
        if old.is_some() && !target.is_file() {
            return write(&mut File::create(path).map_err(io_error(op))?);
        }
        if old.is_some() {
            // A rename would replace a file that the user may not write.
            File::options().write(true).open(&target).map_err(io_error(op))?;
        }
        let mut successor = Successor::beside(&target, old).map_err(io_error(op))?;
        write(&mut successor.file)?;
        successor.commit(&target).map_err(io_error(op))
    };
    attempt().map_err(inside(path.display()))
}

/// Where a chain of symbolic links ends. Unlike `canonicalize`, this needs no file to be there.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let chain = core::iter::successors(Some(path.into()), follow);
    chain.take(MAX_LINKS + 1).last().expect("the chain starts with `path`")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that is removed unless it has taken the target's place.
struct Successor {
    file: File,
    path: Option<PathBuf>,
}

impl Successor {
    /// An empty file with the old one's owner and permissions. Its name is short, since the target's
    /// may be as long as a name can be.
    fn beside(target: &Path, old: Option<Metadata>) -> io::Result<Self> {
        // Each `RandomState` has its own secret keys, so no name is guessed or comes twice.
        let name = format!(".tenspan{:016x}", RandomState::new().hash_one(std::process::id()));
        // Another thread may change the working folder before the file is removed.
        let path = std::path::absolute(folder_of(target).join(name))?;
        let mut options = File::options();
        // Nobody else may open the file before it has the old one's permissions.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            old.as_ref().map_or(0o666, |_| 0o600),
        );
        let file = options.write(true).create_new(true).open(&path)?;
        let successor = Self { file, path: Some(path) };
        if let Some(old) = old {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root can give a file away, and only a member to a group.
                _ = fchown(&successor.file, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| fchown(&successor.file, None, Some(old.gid())));
            }
            successor.file.set_permissions(old.permissions())?;
        }
        Ok(successor)
    }

    fn commit(mut self, target: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(self.path.as_ref().expect("only `commit` takes the path"), target)?;
        self.path = None;
        // This makes the new name last, where a folder can be opened.
        File::open(folder_of(target)).map_or(Ok(()), |folder| folder.sync_all())
    }
}

impl Drop for Successor {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            _ = fs::remove_file(path);
        }
    }
}
