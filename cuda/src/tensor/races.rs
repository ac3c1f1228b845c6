//! Races that the tracking must close. Each is run twice: it must go right with the waits, and
//! wrong without them, which shows that the test can fail.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use tenspan::Result;

use crate::Foreign;
use crate::alloc::{Arena, Direct, Pool};
use crate::driver::{RawStream, calls, memory};
use crate::prelude::*;
use crate::stream::{Stream, WAITS_OFF};

const N: usize = 4096;

calls! {
    fn cuLaunchHostFunc(stream: RawStream, function: extern "C" fn(*mut c_void), data: *mut c_void);
}

/// Stands for a slow kernel: nothing queued after it starts for a while.
pub(crate) fn stall(stream: &Stream) {
    extern "C" fn sleep(_: *mut c_void) {
        std::thread::sleep(Duration::from_millis(30));
    }
    let _bound = stream.context().bind().unwrap();
    // SAFETY: the stream is alive, and the function calls no driver and takes no data.
    unsafe { cuLaunchHostFunc(stream.raw(), sleep, std::ptr::null_mut()) }.unwrap();
}

/// Two handles with a stream each. Their allocators are warm, and have no other user.
fn pair(arena: bool) -> Result<(Gpu, Gpu)> {
    let mut a = Gpu::open(0)?;
    a = match arena {
        true => a.with_allocator(Arc::new(Arena::new(Direct::device(&a))))?,
        false => a.with_allocator(Arc::new(Pool::new(&a)?))?,
    };
    for direct in [Direct::pinned(&a), Direct::mapped(&a)] {
        a = a.with_allocator(Arc::new(Arena::new(direct)))?;
    }
    drop((
        a.zeros::<u32, _>((N,))?,
        a.zeros_pinned::<u32, _>((N,))?,
        a.zeros_mapped::<u32, _>((N,))?,
    ));
    let b = a.with_stream(&a.new_stream()?)?;
    Ok((a, b))
}

fn all_ones(tensor: &DeviceTensor<u32, (usize,)>) -> Result<bool> {
    tensor.gpu()?.synchronize()?;
    Ok(tensor.download()?.iter().all(|&value| value == 1))
}

fn ones() -> Vec<u32> {
    vec![1; N]
}

fn holds_only_with_the_waits(race: fn(&Gpu, &Gpu) -> Result<bool>, waits: bool) {
    for arena in [false, true] {
        let run = || {
            let (a, b) = pair(arena).unwrap();
            WAITS_OFF.set(!waits);
            let right = race(&a, &b);
            WAITS_OFF.set(false);
            a.synchronize().unwrap();
            right.unwrap()
        };
        match waits {
            true => assert!(run(), "arena: {arena}"),
            // Two streams may share a hardware queue, which hides a race.
            false => assert!((0..10).any(|_| !run()), "arena: {arena}"),
        }
    }
}

macro_rules! races {
    ($(fn $name:ident($a:ident, $b:pat) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn race($a: &Gpu, $b: &Gpu) -> Result<bool> $body

            #[test]
            #[ignore = "needs a GPU"]
            fn goes_right() {
                holds_only_with_the_waits(race, true);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn fault_goes_wrong_without_the_waits() {
                holds_only_with_the_waits(race, false);
            }
        }
    )*};
}

races! {
    fn a_capture_takes_over_a_temporary_that_another_stream_reads(a, b) {
        let mut result = b.zeros((N,))?;
        crate::Graph::capture(a, (), |()| {
            let mut temporary = a.zeros::<u32, _>((N,))?;
            let read = || {
                temporary.copy_from(&ones())?;
                stall(b.stream());
                result.copy_from(&temporary)
            };
            std::thread::scope(|scope| scope.spawn(read).join().unwrap())?;
            drop(temporary);
            a.zeros::<u32, _>((N,)).map(drop)
        })?;
        all_ones(&result)
    }

    fn a_free_races_a_reader(a, b) {
        let (source, mut result) = (a.upload(&ones())?, b.zeros((N,))?);
        stall(b.stream());
        result.copy_from(&source)?;
        drop(source);
        let _reused = a.zeros::<u32, _>((N,))?;
        all_ones(&result)
    }

    fn a_pinned_source_is_dropped_mid_upload(a, _) {
        let source = a.copy_to::<Pinned, _>(&ones())?;
        stall(a.stream());
        let result = a.upload(&source)?;
        drop(source);
        let _reused = a.zeros_pinned::<u32, _>((N,))?;
        all_ones(&result)
    }

    fn an_upload_races_a_launch(a, b) {
        let source = a.copy_to::<Pinned, _>(&vec![1; 2 * N])?;
        let (mut uploaded, mut result) = (a.zeros((2 * N,))?, b.zeros((N,))?);
        // No driver call reverses, so this is a kernel. The first one loads it.
        result.copy_from(uploaded.view().step_by(Last, -2)?)?;
        a.synchronize()?;
        stall(a.stream());
        uploaded.copy_from(&source)?;
        result.copy_from(uploaded.view().step_by(Last, -2)?)?;
        all_ones(&result)
    }

    fn a_writer_races_a_reader(a, b) {
        let (mut source, zeros, mut result) = (a.upload(&ones())?, a.zeros((N,))?, b.zeros((N,))?);
        stall(b.stream());
        result.copy_from(&source)?;
        source.copy_from(&zeros)?;
        all_ones(&result)
    }

    fn two_writers_race(a, b) {
        let (ones, zeros, mut result) = (a.upload(&ones())?, a.zeros((N,))?, a.zeros((N,))?);
        a.synchronize()?;
        stall(b.stream());
        b.stream().scope(|| result.copy_from(&zeros))?;
        result.copy_from(&ones)?;
        all_ones(&result)
    }

    fn the_host_reads_mapped_memory_early(a, _) {
        let (source, mut result) = (a.upload(&ones())?, a.zeros_mapped((N,))?);
        stall(a.stream());
        result.copy_from(&source)?;
        let last = result.host()?[N - 1];
        a.synchronize()?;
        Ok(last == 1)
    }

    fn the_host_overwrites_a_pinned_source(a, _) {
        let mut source = a.copy_to::<Pinned, _>(&ones())?;
        stall(a.stream());
        let result = a.upload(&source)?;
        source.host_mut()?.as_mut_slice().fill(2);
        all_ones(&result)
    }

    fn a_deleter_races_a_reader(a, b) {
        let (mut owner, mut result) = (a.upload(&ones())?, b.zeros((N,))?);
        let ((send, idle), stream) = (channel(), b.stream().clone());
        let deleter = move || send.send(stream.is_idle()).unwrap();
        // SAFETY: `owner` is written, and outlives all the work below unused.
        let foreign = unsafe { Foreign::new(owner.as_mut_ptr(), (N,)).adopt(a, deleter) }?;
        stall(b.stream());
        result.copy_from(&foreign)?;
        drop(foreign);
        Ok(all_ones(&result)? && idle.recv().unwrap()?)
    }

    fn a_reader_races_work_of_other_code(a, b) {
        let (ones, mut lent, mut result) = (a.upload(&ones())?, a.zeros::<u32, _>((N,))?, a.zeros((N,))?);
        a.synchronize()?;
        lent.lend_mut(b.stream(), |first| {
            // A wait in the middle must not count as the end of the work.
            b.stream().synchronize().unwrap();
            stall(b.stream());
            let _bound = b.context().bind().unwrap();
            // SAFETY: the target is lent to this stream, and `ones` outlives the copy unchanged.
            unsafe { memory::copy(first.cast(), ones.as_ptr().cast(), 4 * N, b.stream().raw()) }.unwrap();
        })?;
        result.copy_from(&lent)?;
        all_ones(&result)
    }
}
