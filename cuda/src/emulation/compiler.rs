//! Builds the runner, and each kernel as a library for it, with g++. What is built once is kept.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::thread;

use crate::kernel::{Arch, Source, compile};

/// The files in `cpp/`. Each replaces a kernel's own header of the same name.
static OWN: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/emulation/cpp")).unwrap();
    let read = |file: fs::DirEntry| {
        (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())
    };
    files.map(Result::unwrap).map(read).collect()
});

const KERNEL_OPTIONS: &str = "-std=c++17 -Og -g1 -w -pipe -shared -fPIC -nostdlib \
    -fvisibility=hidden -fno-exceptions -fno-strict-aliasing -fwrapv -ffp-contract=off \
    -fsanitize=address,alignment,bounds-strict,shift-exponent -fno-sanitize-recover=all \
    --param=asan-stack=0 -fno-sanitize-address-use-after-scope main.cpp -lgcc -o built";

/// The runner switches stacks behind the sanitizer's back, so it is only linked with it.
const RUNNER_STEPS: [&str; 2] = [
    "-std=c++17 -O2 -U_FORTIFY_SOURCE -fcf-protection=none -c main.cpp",
    "-fsanitize=address,undefined -rdynamic main.o -ldl -Wl,--no-as-needed -lm -o built",
];
const RUNNER_MAIN: &str =
    "#include \"instructions.cpp\"\n#include \"runner.cpp\"\n#include \"scheduler.cpp\"\n";

/// A change to a header: its one occurrence of `old` becomes `new`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edit {
    pub header: &'static str,
    pub old: &'static str,
    pub new: &'static str,
}

impl Edit {
    pub fn apply(&self, text: &str) -> String {
        let Self { header, old, new } = self;
        let count = text.matches(old).count();
        assert!(count == 1, "{header} has `{old}` {count} times: plant this fault anew");
        text.replace(old, new)
    }
}

pub(super) fn runner() -> &'static Path {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| build(files(RUNNER_MAIN, &Source::new(""), None), &RUNNER_STEPS));
    &PATH
}

/// The library of the `extern "C"` kernel `symbol`.
pub(super) fn kernel(source: &Source, symbol: &str, arch: Arch, edit: Option<Edit>) -> PathBuf {
    if edit.is_none() {
        assert_nvrtc_accepts(source, arch);
    }
    let main = format!(
        "#define __CUDA_ARCH__ {}0\n#include \"cuda.h\"\n{}\n\
         extern \"C\" EXPORTED const machine::Entry entry = machine::entry_of<{symbol}>({symbol});\n",
        arch.0,
        source.code(),
    );
    build(files(&main, source, edit), &[KERNEL_OPTIONS])
}

/// NVRTC refuses some code that g++ takes. It runs on a thread for which the driver is not emulated.
fn assert_nvrtc_accepts(source: &Source, arch: Arch) {
    let to_ptx = source.clone().option(format!("-arch=compute_{}", arch.0));
    let compiled = thread::scope(|scope| scope.spawn(|| compile(&to_ptx, &[], arch)).join());
    if let Err(error) = compiled.unwrap() {
        panic!("{error}\nin\n{}", source.code());
    }
}

/// `main.cpp` and all that it includes, so that a change to another header rebuilds nothing.
fn files<'a>(main: &'a str, source: &'a Source, edit: Option<Edit>) -> BTreeMap<&'a str, String> {
    let known = || OWN.iter().map(|(name, text)| (&**name, &**text)).chain(source.headers());
    let (mut files, mut wanted) = (BTreeMap::new(), vec![("main.cpp", main)]);
    while let Some((name, text)) = wanted.pop() {
        if files.contains_key(name) {
            continue;
        }
        let included = text.split("#include \"").skip(1).filter_map(|it| it.split_once('"'));
        wanted.extend(included.filter_map(|(name, _)| known().find(|it| it.0 == name)));
        let edited = edit.filter(|it| it.header == name).map(|it| it.apply(text));
        files.insert(name, relocated(edited.as_deref().unwrap_or(text)));
    }
    files
}

/// The text with each `__shared__` variable as a reference to the runner's memory. A declaration
/// starts its line and has one name.
fn relocated(text: &str) -> String {
    let relocate = |line: &str| {
        let (before, rest) = line.split_once("__shared__").filter(|it| !it.0.contains("//"))?;
        let (declaration, after) = rest.split_once(';')?;
        let name = declaration.split('[').next()?.rsplit([' ', '*']).next()?;
        let (holder, key) = (format!("Shared_{name}"), format!("key_{name}"));
        Some(match before.trim() {
            "extern" => format!(
                "struct {holder} {{ {}; }}; static auto& {name} = \
                 machine::dynamic_as((decltype({holder}::{name})*)0);{after}\n",
                declaration.replace("[]", "[1]"),
            ),
            _ => format!(
                "struct {holder} {{ {before}{declaration}; }}; static char {key}; auto& {name} = \
                 (({holder}*)machine::static_shared(&{key}, sizeof({holder}), alignof({holder})))\
                 ->{name};{after}\n"
            ),
        })
    };
    match text.contains("__shared__") {
        true => text.lines().map(|it| relocate(it).unwrap_or_else(|| format!("{it}\n"))).collect(),
        false => text.to_owned(),
    }
}

/// Runs g++ with the options of each step in a folder of `files`, and gives the file `built` there.
fn build(files: BTreeMap<&str, String>, steps: &[&str]) -> PathBuf {
    static VERSION: LazyLock<Vec<u8>> = LazyLock::new(|| gxx(Path::new("."), "--version"));
    let mut hasher = DefaultHasher::new();
    (&files, steps, &*VERSION).hash(&mut hasher);
    // The tests run from `target/debug/deps`.
    let cache = std::env::current_exe().unwrap().with_file_name("../emulation");
    let folder = cache.join(format!("{:016x}", hasher.finish()));
    fs::create_dir_all(&folder).unwrap();
    // Of the tests that need the same kernel, one builds it.
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let done = folder.join("done");
    if !done.exists() {
        files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
        steps.iter().for_each(|options| drop(gxx(&folder, options)));
        fs::write(done, "").unwrap();
    }
    folder.join("built")
}

fn gxx(folder: &Path, options: &str) -> Vec<u8> {
    let output = Command::new("g++").args(options.split_whitespace()).current_dir(folder).output();
    let output = output.expect("the emulation needs g++");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "g++ has failed in {}:\n{log}", folder.display());
    output.stdout
}
