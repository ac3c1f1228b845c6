//! The toolkit's headers, such as `cuda_fp16.h`, which NVRTC does not bring.

use std::ffi::c_void;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use super::{Version, roots};

/// A toolkit's `include` folder.
#[derive(Debug)]
pub(crate) struct Headers {
    folder: String,
    version: Version,
}

impl Headers {
    /// The headers that best suit the compiler of this version, of which `function` is a part.
    pub fn find(compiler: Version, function: *const c_void) -> Option<Self> {
        let library = file_of(function);
        let beside = library.iter().flat_map(|file| file.ancestors().skip(2).take(2));
        let found = beside.map(PathBuf::from).chain(roots()).filter_map(Self::under);
        found.min_by_key(|it| {
            // Python's wheels spread a toolkit over several packages.
            let is_partial = !PathBuf::from(&it.folder).join("crt").is_dir();
            (it.version.major != compiler.major, is_partial, it.version != compiler)
        })
    }

    fn under(root: PathBuf) -> Option<Self> {
        let folder = root.join("include");
        let lines = BufReader::new(File::open(folder.join("cuda_runtime_api.h")).ok()?).lines();
        let number = (lines.map_while(Result::ok))
            .find_map(|line| line.strip_prefix("#define CUDART_VERSION")?.trim().parse().ok())?;
        Some(Self { folder: folder.to_str()?.to_owned(), version: Version::from_number(number) })
    }

    /// The options that put them on the include path. CUDA 13 keeps libcu++ in a subfolder.
    pub fn options(&self) -> [String; 2] {
        ["", "/cccl"].map(|inside| format!("--include-path={}{inside}", self.folder))
    }
}

/// The library that holds this address.
#[cfg(unix)]
fn file_of(address: *const c_void) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the fields are pointers, which may be null. `dladdr` takes any address, and a name that
    // it gives is a C string that lives as long as the library is loaded.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &mut found);
        (!found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?
    };
    std::fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok()
}

/// The installer on Windows always sets `CUDA_PATH`.
#[cfg(not(unix))]
fn file_of(_: *const c_void) -> Option<PathBuf> {
    None
}
