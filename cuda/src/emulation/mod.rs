//! A GPU made of the host's processor, so that kernels are tested where there is no GPU.
//!
//! Inside [`scope`] it answers the thread's calls to the driver, so the crate's own code plans,
//! allocates and launches as it always does. g++ compiles the text that NVRTC would get, and a child
//! process runs that under AddressSanitizer, block after block, with a fiber for each thread.
//!
//! A launch panics on an access outside an allocation or outside shared memory, on a misaligned
//! access and on a divergent barrier. A race shows only if it changes a result in one of the seeded
//! orders of a block's threads. There is no pinned memory, no graph and no cuBLAS.

mod compiler;
mod driver;
mod runner;
mod tests;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub(crate) use compiler::Edit;
pub(crate) use driver::answer;
use runner::{Entry, Runner};

use crate::Gpu;
use crate::kernel::{Arch, Source};

/// What kind of GPU is emulated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Model {
    pub arch: Arch,
    /// With few of them, small tensors get the plans of large ones.
    pub multiprocessors: u32,
    /// The most shared memory of a block.
    pub shared: u32,
}

impl Model {
    pub const HOPPER: Self = Self { arch: Arch(90), multiprocessors: 132, shared: 227 << 10 };
    /// It has neither clusters nor asynchronous copies.
    pub const TURING: Self = Self { arch: Arch(75), multiprocessors: 40, shared: 64 << 10 };
}

/// A function of a source, which is compiled at its first launch.
struct Kernel {
    module: usize,
    symbol: String,
    entry: Option<Entry>,
}

/// Tells from a kernel's text whether to run it.
type Screen = Box<dyn Fn(&str) -> bool>;

struct Emulator {
    runner: Runner,
    /// By ordinal.
    models: Vec<(u32, Model)>,
    modules: Vec<(Source, Model)>,
    kernels: Vec<Kernel>,
    seed: u64,
    planted: Option<Edit>,
    screen: Option<Screen>,
    has_held_back: bool,
}

thread_local! {
    static EMULATOR: RefCell<Option<Emulator>> = const { RefCell::new(None) };
}

fn with<R>(work: impl FnOnce(&mut Emulator) -> R) -> R {
    EMULATOR.with_borrow_mut(|it| work(it.as_mut().expect("this needs an emulation's scope")))
}

/// Runs `test` with the emulation in the driver's place, and perhaps with a fault in a header.
/// Nothing of a GPU may enter or leave the scope, or its thread.
pub(crate) fn scope(planted: Option<Edit>, test: impl FnOnce()) {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            EMULATOR.set(None);
        }
    }
    let emulator = Emulator {
        runner: Runner::start(),
        models: Vec::new(),
        modules: Vec::new(),
        kernels: Vec::new(),
        seed: 0,
        planted,
        screen: None,
        has_held_back: false,
    };
    assert!(EMULATOR.replace(Some(emulator)).is_none(), "scopes do not nest");
    let _end = End;
    test();
}

/// A new GPU.
pub(crate) fn open(model: Model) -> Gpu {
    // Handles with one ordinal share their kernels, so each gets its own, above those of real GPUs.
    static NEXT: AtomicU32 = AtomicU32::new(1 << 10);
    let ordinal = NEXT.fetch_add(1, Relaxed);
    with(|it| it.models.push((ordinal, model)));
    Gpu::open(ordinal).unwrap()
}

/// Decides the order of threads in later launches, and the bytes that a GPU leaves undefined.
pub(crate) fn reseed(seed: u64) {
    with(|it| it.seed = seed);
}

/// Lets kernels touch only the aligned 16-byte words that hold these bytes of an allocation.
pub(crate) fn confine(allocation: *const u8, bytes: Range<usize>, is_writable: bool) {
    with(|it| it.runner.confine(allocation.addr(), bytes, is_writable));
}

/// Makes launches fail, with nothing compiled or run, until a kernel is asked for whose text is
/// `wanted`. That spares a search for rare kernels the cost of all others.
pub(crate) fn screen(wanted: impl Fn(&str) -> bool + 'static) {
    with(|it| it.screen = Some(Box::new(wanted)));
}

/// Ends the [`screen`], and tells whether it has held a launch back.
pub(crate) fn end_screen() -> bool {
    with(|it| {
        it.screen = None;
        std::mem::take(&mut it.has_held_back)
    })
}

/// The text of each kernel that has run in this scope, after a name such as `sm_90`.
pub(crate) fn kernels() -> Vec<String> {
    with(|it| {
        let have_run = it.kernels.iter().filter(|kernel| kernel.entry.is_some());
        have_run.map(|kernel| it.text(kernel.module)).collect()
    })
}

/// In a scope, what the emulated driver loads in place of NVRTC's output.
pub(crate) fn image(gpu: &Gpu, source: &Source) -> Option<Vec<u8>> {
    EMULATOR.with_borrow_mut(|emulator| {
        let it = emulator.as_mut()?;
        let model = it.model(gpu.ordinal());
        it.modules.push((source.clone(), model));
        Some((it.modules.len() - 1).to_ne_bytes().to_vec())
    })
}

impl Emulator {
    fn model(&self, ordinal: u32) -> Model {
        self.models.iter().find(|it| it.0 == ordinal).expect("`emulation::open` opens a GPU").1
    }

    fn text(&self, module: usize) -> String {
        let (source, model) = &self.modules[module];
        format!("sm_{}\n{}", model.arch.0, source.code())
    }

    /// Whether launches run, now that a kernel of this module is asked for.
    fn admits(&mut self, module: usize) -> bool {
        let text = self.text(module);
        self.screen.take_if(|wanted| wanted(&text));
        self.screen.is_none()
    }
}
