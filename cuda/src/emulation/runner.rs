//! The child process that holds the GPU's memory and runs its kernels. `runner.cpp` is its half.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::compiler;

/// The addresses of allocations, which neither process uses otherwise.
const ADDRESSES: Range<usize> = 0x2000 << 32..0x4000 << 32;
/// They lie so far apart that no 32-bit offset leads from one to another.
const SPACING: usize = 1 << 34;
/// Kernels may read the whole aligned words of this size that hold a tensor's bytes.
const WORD: usize = 16;

/// `Request` in `runner.cpp`.
enum Request {
    Allocate,
    Free,
    Confine,
    Write,
    Read,
    Load,
    Launch,
}

/// A kernel that the runner has loaded.
pub(super) struct Entry {
    address: usize,
    /// Of its parameters.
    pub sizes: Vec<usize>,
}

pub(super) struct Launch<'a> {
    pub blocks: [usize; 3],
    pub threads: [usize; 3],
    pub shared: usize,
    pub most_shared: usize,
    pub seed: u64,
    pub parameters: Vec<&'a [u8]>,
}

pub(super) struct Runner {
    child: Child,
    messages: File,
    live: Vec<usize>,
    /// The latest allocation. Addresses come round again late, so that a use after a free faults.
    latest: usize,
}

impl Runner {
    pub fn start() -> Self {
        let messages = tempfile::tempfile().unwrap();
        let child = Command::new(compiler::runner())
            .env("ASAN_OPTIONS", "detect_leaks=0:handle_sigill=1:print_legend=0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(messages.try_clone().unwrap())
            .spawn();
        Self { child: child.unwrap(), messages, live: Vec::new(), latest: ADDRESSES.start }
    }

    pub fn holds(&self, address: usize) -> bool {
        ADDRESSES.contains(&address)
    }

    /// The new bytes read as NaN, or as the highest unsigned number.
    pub fn allocate(&mut self, size: usize) -> Option<usize> {
        assert!(size <= SPACING / 2, "the emulation has no room for {size} bytes");
        let later = (self.latest..ADDRESSES.end).step_by(SPACING).skip(1);
        self.latest = later.chain(ADDRESSES.step_by(SPACING)).find(|it| !self.live.contains(it))?;
        self.ask(Request::Allocate, &[self.latest, size], &[]).ok()?;
        self.live.push(self.latest);
        Some(self.latest)
    }

    pub fn free(&mut self, address: usize) {
        self.live.retain(|&it| it != address);
        // Tensors are still dropped after a fault has ended the runner.
        let _ = self.ask(Request::Free, &[address], &[]);
    }

    pub fn confine(&mut self, address: usize, bytes: Range<usize>, is_writable: bool) {
        let (start, end) = (bytes.start / WORD * WORD, bytes.end.next_multiple_of(WORD));
        self.insist(Request::Confine, &[address, start, end, is_writable.into()], &[]);
    }

    pub fn write(&mut self, address: usize, bytes: &[u8]) {
        self.insist(Request::Write, &[address], &[bytes]);
    }

    pub fn read(&mut self, address: usize, size: usize) -> Vec<u8> {
        self.insist(Request::Read, &[address, size], &[])
    }

    pub fn load(&mut self, library: &Path) -> Entry {
        let reply = self.insist(Request::Load, &[], &[library.as_os_str().as_encoded_bytes()]);
        let mut numbers = reply.as_chunks().0.iter().copied().map(usize::from_ne_bytes);
        Entry { address: numbers.next().unwrap(), sizes: numbers.collect() }
    }

    /// After an error, which is the report of a fault, the runner is of no more use.
    pub fn run(&mut self, entry: &Entry, launch: &Launch) -> Result<(), String> {
        let Launch { blocks, threads, shared, most_shared, seed, ref parameters } = *launch;
        let numbers =
            [&[entry.address][..], &blocks, &threads, &[shared, most_shared, seed as usize]];
        self.ask(Request::Launch, &numbers.concat(), parameters).map(drop)
    }

    fn insist(&mut self, request: Request, numbers: &[usize], texts: &[&[u8]]) -> Vec<u8> {
        self.ask(request, numbers, texts).unwrap_or_else(|report| panic!("{report}"))
    }

    /// Sends numbers and then texts, and gives the text of the reply. A text follows its length.
    fn ask(
        &mut self,
        request: Request,
        numbers: &[usize],
        texts: &[&[u8]],
    ) -> Result<Vec<u8>, String> {
        let mut message = (request as usize).to_ne_bytes().to_vec();
        message.extend(numbers.iter().flat_map(|it| it.to_ne_bytes()));
        for text in texts {
            message.extend_from_slice(&text.len().to_ne_bytes());
            message.extend_from_slice(text);
        }
        self.exchange(&message).ok_or_else(|| {
            let mut report = format!("the runner ended with {}\n", self.child.wait().unwrap());
            self.messages.rewind().unwrap();
            self.messages.read_to_string(&mut report).unwrap();
            report
        })
    }

    fn exchange(&mut self, message: &[u8]) -> Option<Vec<u8>> {
        self.child.stdin.as_mut()?.write_all(message).ok()?;
        let (replies, mut length) = (self.child.stdout.as_mut()?, [0; size_of::<usize>()]);
        replies.read_exact(&mut length).ok()?;
        let mut reply = vec![0; usize::from_ne_bytes(length)];
        replies.read_exact(&mut reply).ok().map(|()| reply)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // This closes its input first, at which it ends.
        let _ = self.child.wait();
    }
}
