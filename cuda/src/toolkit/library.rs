//! Loads the newest library that the driver can serve.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use libloading::Library;

use super::{Version, roots};

/// The major versions of CUDA that tenspan is written for. A newer driver adds its own.
const MAJORS: RangeInclusive<u32> = 12..=13;

/// One of the toolkit's libraries. In a file's name, `*` stands for the major version.
pub(crate) struct Component {
    /// The environment variable that names the file, and so turns the search off.
    pub variable: &'static str,
    pub file: &'static str,
    /// How the name of a library starts that this one loads by name, and that lies beside it.
    /// It is empty if there is none.
    pub companion: &'static str,
}

impl Component {
    /// The first file from which `bind` takes its functions and a version that suits the driver.
    /// The error says what was wrong with each.
    pub fn load<T>(
        &self,
        bind: impl Fn(Library) -> Result<(T, Version), libloading::Error>,
    ) -> Result<T, String> {
        self.search(bind, |&version, driver| match *MAJORS.start() {
            oldest if version.major < oldest => {
                Some(format!("is from CUDA {version}, and the oldest that works is {oldest}.0"))
            }
            _ if driver.is_some_and(|driver| driver.major < version.major) => {
                Some(format!("is from CUDA {version}, which needs a newer driver"))
            }
            _ => None,
        })
    }

    /// As [`Self::load`], with any kind of version. `flaw` gets it beside the driver's, and says
    /// what rules the file out.
    pub fn search<T, V>(
        &self,
        bind: impl Fn(Library) -> Result<(T, V), libloading::Error>,
        flaw: impl Fn(&V, Option<Version>) -> Option<String>,
    ) -> Result<T, String> {
        let driver = crate::driver::version().ok().filter(|&it| it != 0).map(Version::from_number);
        let candidates = match std::env::var_os(self.variable).filter(|file| !file.is_empty()) {
            Some(file) => vec![(PathBuf::from(file), None)],
            None => self.candidates(driver),
        };
        let mut reasons = Vec::from_iter(driver.map(|it| format!("the driver supports CUDA {it}")));
        for (file, major) in candidates {
            let companions = major.map(|major| self.companions(&file, major));
            // SAFETY: the initialisers of these libraries ask nothing of the process.
            let bound = unsafe { Library::new(&file) }.and_then(&bind);
            let file = file.display();
            reasons.push(match bound {
                Ok((_, version)) if let Some(flaw) = flaw(&version, driver) => {
                    format!("{file} {flaw}")
                }
                Ok((functions, _)) => {
                    // Like the library, they stay loaded.
                    std::mem::forget(companions);
                    return Ok(functions);
                }
                // Windows does not name the file.
                Err(error) if cfg!(windows) => format!("{file}: {error}"),
                Err(error) => error.to_string(),
            });
        }
        Err(reasons.join("; "))
    }

    /// The files to try, each with its major version. Those that are too new for the driver come
    /// last, so that an error can name them.
    fn candidates(&self, driver: Option<Version>) -> Vec<(PathBuf, Option<u32>)> {
        let supported = driver.map_or(*MAJORS.end(), |driver| driver.major);
        let too_new = (supported + 1).max(*MAJORS.start())..=*MAJORS.end();
        let folders = ["lib64", "lib", "bin/x64", "bin"];
        let folders = Vec::from_iter(roots().flat_map(|root| folders.map(|it| root.join(it))));
        let mut files = Vec::new();
        for major in (*MAJORS.start()..=supported).rev().chain(too_new) {
            let name = self.file.replace('*', &major.to_string());
            let installed = folders.iter().map(|folder| folder.join(&name));
            files.push((PathBuf::from(&name), None));
            files.extend(installed.filter(|file| file.is_file()).map(|file| (file, Some(major))));
            if !self.file.contains('*') {
                break;
            }
        }
        files.extend(self.file.strip_suffix(".*").map(|unversioned| (unversioned.into(), None)));
        files
    }

    /// The loader does not look in the folder of `file`, but it finds what is loaded already.
    fn companions(&self, file: &Path, major: u32) -> Vec<Library> {
        let start = self.companion.replace('*', &major.to_string());
        let beside =
            file.parent().filter(|_| !start.is_empty()).and_then(|folder| folder.read_dir().ok());
        (beside.into_iter().flatten().flatten())
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
            // SAFETY: the initialisers of these libraries ask nothing of the process.
            .filter_map(|entry| unsafe { Library::new(entry.path()) }.ok())
            .collect()
    }
}
