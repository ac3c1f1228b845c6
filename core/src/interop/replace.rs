//! Saving a file so that a failure leaves the old one whole.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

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
        let mut file = successor(&target, old).map_err(io_error(op))?;
        write(file.as_file_mut())?;
        commit(file, &target).map_err(io_error(op))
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

/// An empty file beside `target`, with the old file's owner and permissions. Its name is short, since
/// the target's may be as long as a name can be.
fn successor(target: &Path, old: Option<Metadata>) -> io::Result<NamedTempFile> {
    let create = |path: &Path| {
        let mut options = File::options();
        // Nobody else may open the file before it has the old one's permissions.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            old.as_ref().map_or(0o666, |_| 0o600),
        );
        options.write(true).create_new(true).open(path)
    };
    let file = tempfile::Builder::new().prefix(".tenspan").make_in(folder_of(target), create)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away, and only a member to a group.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(file)
}

fn commit(file: NamedTempFile, target: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    file.persist(target)?;
    // This makes the new name last, where a folder can be opened.
    File::open(folder_of(target)).map_or(Ok(()), |folder| folder.sync_all())
}
