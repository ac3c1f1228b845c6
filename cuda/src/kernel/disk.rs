//! Compiled kernels kept on disk between runs.
//!
//! The cache only ever saves time: whatever goes wrong here is a miss. An entry appears by an atomic
//! rename and ends in a checksum, so concurrent processes need no lock.

use std::ffi::CString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::key::Key;
use super::nvrtc::Binary;

const DEFAULT_MIB: u64 = 256;
/// Only files that end like this are ever removed.
const SUFFIX: &str = ".tenspan";

/// A folder of compiled kernels.
pub(super) struct DiskCache {
    folder: PathBuf,
    limit: u64,
}

impl DiskCache {
    /// The user's cache, unless it is turned off or there is no place for it.
    pub fn from_environment() -> Option<Self> {
        let mib = std::env::var("TENSPAN_CACHE_MIB").ok().and_then(|mib| mib.parse().ok());
        let limit = mib.unwrap_or(DEFAULT_MIB).saturating_mul(1 << 20);
        let chosen = std::env::var_os("TENSPAN_CACHE_DIR").filter(|folder| !folder.is_empty());
        let root =
            chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("tenspan")))?;
        (limit > 0).then(|| Self { folder: root.join("kernels"), limit })
    }

    /// The stored binary, or else the one from `compile`, which is then stored.
    pub fn get_or_compile<E>(
        &self,
        key: &Key,
        compile: impl FnOnce() -> Result<Binary, E>,
    ) -> Result<Binary, E> {
        if let Some(binary) = self.read(key) {
            return Ok(binary);
        }
        let binary = compile()?;
        // A full disk or a read-only folder costs the next run a compilation, and no more.
        let _ = self.write(key, &binary);
        Ok(binary)
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{key}{SUFFIX}"))
    }

    fn read(&self, key: &Key) -> Option<Binary> {
        self.check_private().ok()?;
        let file = File::open(self.path(key)).ok()?;
        let mut bytes = Vec::new();
        (&file).take(self.limit).read_to_end(&mut bytes).ok()?;
        let binary = decode(key, &bytes)?;
        // Eviction goes by this time.
        let _ = file.set_modified(SystemTime::now());
        Some(binary)
    }

    fn write(&self, key: &Key, binary: &Binary) -> io::Result<()> {
        let bytes = encode(key, binary);
        if bytes.len() as u64 > self.limit {
            return Ok(());
        }
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        self.check_private()?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(&bytes)?;
        file.persist(self.path(key))?;
        self.evict()
    }

    /// Whoever can write to the folder can run code on this user's GPU.
    fn check_private(&self) -> io::Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let folder = fs::metadata(&self.folder)?;
            if folder.uid() != rustix::process::geteuid().as_raw() || folder.mode() & 0o022 != 0 {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
        }
        Ok(())
    }

    /// Keeps the most recently used entries that fit in the limit.
    fn evict(&self) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()))
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        entries.sort();
        let mut total = 0;
        for (_, len, path) in entries.iter().rev() {
            total += len;
            if total > self.limit {
                // Another process may have been there first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// An entry is each symbol with its zero, one more zero, the image, and the checksum.
fn encode(key: &Key, binary: &Binary) -> Vec<u8> {
    let symbols = binary.symbols.iter().flat_map(|symbol| symbol.as_bytes_with_nul());
    let mut bytes: Vec<u8> = symbols.chain([&0]).copied().collect();
    bytes.extend_from_slice(&binary.image);
    bytes.extend(checksum(key, &bytes));
    bytes
}

fn decode(key: &Key, bytes: &[u8]) -> Option<Binary> {
    let (mut rest, sum) = bytes.split_last_chunk()?;
    if *sum != checksum(key, rest) {
        return None;
    }
    let mut symbols = Vec::new();
    loop {
        let symbol = std::ffi::CStr::from_bytes_until_nul(rest).ok()?;
        rest = &rest[symbol.count_bytes() + 1..];
        if symbol.is_empty() {
            return Some(Binary { image: rest.to_vec(), symbols });
        }
        symbols.push(CString::from(symbol));
    }
}

/// Covers the key too, so that an entry under another's name is damaged.
fn checksum(key: &Key, bytes: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(bytes).finalize().into()
}

#[cfg(all(test, unix))]
mod tests;
