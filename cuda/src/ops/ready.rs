//! Plans with their kernels compiled, and the caches that make a repeat cheap.

use std::collections::HashMap;
use std::ffi::c_void;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use foldhash::fast::FixedState;
use smallvec::SmallVec;
use tenspan::Result;

use super::plan::{Base, Chip, Code, Launch, Plan, Problem, Task};
use crate::driver::RawStream;
use crate::error::During;
use crate::kernel::{Function, Module};
use crate::storage::{Gpu, Queue, Use};
use crate::stream::lock;

/// The plans of each kind that a GPU keeps. Making one again takes microseconds, and no compiler.
const KEPT_PLANS: usize = 4096;

/// All that decides a plan.
pub(super) trait Planned: Clone + Eq + Hash + Send + Sync + 'static {
    /// `None` if the work is better done in parts.
    fn plan(&self, chip: &Chip) -> Option<Plan>;
}

impl Planned for Task {
    fn plan(&self, chip: &Chip) -> Option<Plan> {
        Plan::new(self, chip)
    }
}

impl Planned for Problem {
    fn plan(&self, chip: &Chip) -> Option<Plan> {
        Some(Plan::solving(self, chip))
    }
}

/// A launch with its compiled function.
struct Kernel {
    launch: Launch,
    function: Function,
}

/// Hashing a kernel's short text here spares hashing all of its headers for the module cache.
#[derive(Default)]
struct Functions(Mutex<HashMap<Code, Function, FixedState>>);

impl Kernel {
    fn new(gpu: &Gpu, launch: Launch) -> Result<Self> {
        let functions = &gpu.cache::<Functions>().0;
        if let Some(&function) = lock(functions).get(&launch.code) {
            return Ok(Self { launch, function });
        }
        let function = Module::build(gpu, &launch.code.source(), &[])?.function("run")?;
        lock(functions).insert(launch.code.clone(), function);
        Ok(Self { launch, function })
    }

    /// # Safety
    ///
    /// The stream is from `submit` on this kernel's GPU. The addresses, the scratch memory and the
    /// constants are what the launch was planned for.
    #[inline]
    unsafe fn enqueue(
        &self,
        op: &'static str,
        stream: RawStream,
        addresses: &[*const u8],
        scratch: *const u8,
        constants: &[u8],
    ) -> Result<()> {
        let Launch { blocks: [x, y], threads, shared, header, records, pointers, .. } =
            &self.launch;
        let pointer = |&(base, offset): &(Base, isize)| match base {
            Base::Operand(index) => addresses[index].wrapping_offset(offset),
            Base::Scratch => scratch.wrapping_offset(offset),
            Base::Zero => std::ptr::without_provenance(offset as usize),
        };
        let pointers: SmallVec<[_; 8]> = pointers.iter().map(pointer).collect();
        let parameters =
            [header.as_ptr(), records.as_ptr(), pointers.as_ptr().cast(), constants.as_ptr()];
        let (grid, block) = ([*x, *y, 1], [*threads, 1, 1]);
        // SAFETY: the GPU keeps the module loaded, and these are the four parameters of every
        // template. The caller vouches for what they point to.
        unsafe {
            let parameters = parameters.map(<*const u8>::cast::<c_void>);
            self.function.launch_raw(stream, grid, block, *shared, &parameters).during(op)
        }
    }
}

/// A plan with its kernels compiled.
pub(super) struct Ready {
    kernels: Vec<Kernel>,
    scratch: usize,
}

type Plans<Key> = Mutex<HashMap<Key, Option<Arc<Ready>>, FixedState>>;

impl Ready {
    #[inline]
    pub fn get<Key: Planned>(gpu: &Gpu, task: &Key) -> Result<Option<Arc<Self>>> {
        let plans = gpu.cache::<Plans<Key>>();
        if let Some(ready) = lock(plans).get(task) {
            return Ok(ready.clone());
        }
        let properties = gpu.properties();
        let chip = Chip {
            multiprocessors: properties.multiprocessors as usize,
            shared: properties.max_shared_per_block_opt_in as usize,
            has_clusters: properties.compute_capability.0 >= 9,
        };
        let compile = |Plan { launches, scratch, .. }| -> Result<_> {
            let kernels = launches.into_iter().map(|launch| Kernel::new(gpu, launch));
            Ok(Arc::new(Self { kernels: kernels.collect::<Result<_>>()?, scratch }))
        };
        let ready = task.plan(&chip).map(compile).transpose()?;
        let mut plans = lock(plans);
        if plans.len() >= KEPT_PLANS {
            plans.clear();
        }
        plans.insert(task.clone(), ready.clone());
        Ok(ready)
    }

    /// Queues the launches. `uses` gains the scratch memory.
    ///
    /// # Safety
    ///
    /// The addresses and the constants are what the plan was made for. `uses` lists the allocations
    /// behind them, which are alive.
    #[inline]
    pub unsafe fn launch(
        &self,
        op: &'static str,
        queue: Queue<'_>,
        uses: &mut SmallVec<[Use; 8]>,
        addresses: &[*const u8],
        constants: &[u8],
    ) -> Result<()> {
        let scratch = (self.scratch > 0).then(|| queue.scratch(op, self.scratch)).transpose()?;
        uses.extend(scratch.as_ref().map(|scratch| Use::write(scratch.handle())));
        let scratch = scratch.as_ref().map_or(std::ptr::null(), |it| it.address().as_ptr());
        // SAFETY: a plan's launches touch only its operands' elements, the aligned 16-byte words
        // around them, and the scratch memory. `submit` orders them.
        unsafe {
            queue.submit(op, uses, |stream| {
                let mut kernels = self.kernels.iter();
                kernels.try_for_each(|it| it.enqueue(op, stream, addresses, scratch, constants))
            })
        }
    }
}
