//! Runs kernels on the host.

use std::any::Any;
use std::boxed::Box;
use std::format;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::string::{String, ToString};

use super::{Team, block};
use crate::kernel::launch::{Call, Launch};
use crate::kernel::parameter::Site;
use crate::kernel::thread::Position;
use crate::kernel::work::Work;
use crate::shape::MAX_RANK;
use crate::{Error, Host, Result};

// SAFETY: both ways visit each thread once, and return when the last has ended.
unsafe impl Launch for Host {
    #[inline]
    unsafe fn launch(call: &Call<'_, ()>, thread: impl Fn(&Site<'_>) + Sync) -> Result<()> {
        match call.work {
            Work::Each(extents) => each(&extents, thread),
            Work::Given(grid) => block::run(grid, &thread),
        }
        .map_err(|message| Error::Trap { op: call.entry.name, message })
    }
}

/// Visits the indices of a shape that is not empty, in row-major order.
#[inline]
fn each(extents: &[usize], thread: impl Fn(&Site<'_>)) -> Result<(), String> {
    let wait = |_| unreachable!("a safe kernel has no `Thread`");
    let team = Team { wait: &wait, memory: core::ptr::null_mut() };
    let mut site = Site { index: [0; MAX_RANK], position: Position::default(), team };
    catch_unwind(AssertUnwindSafe(|| {
        loop {
            thread(&site);
            let has_next = |&axis: &usize| site.index[axis] + 1 < extents[axis];
            let Some(axis) = (0..extents.len()).rfind(has_next) else { break };
            site.index[axis] += 1;
            site.index[axis + 1..extents.len()].fill(0);
        }
    }))
    .map_err(|panic| {
        format!("the thread of index {:?} trapped: {}", &site.index[..extents.len()], text(panic))
    })
}

/// The message of a panic.
pub fn text(panic: Box<dyn Any + Send>) -> String {
    match panic.downcast::<String>() {
        Ok(text) => *text,
        Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"a panic").to_string(),
    }
}
