//! The maximum over runs of equal ids, through `runs.cuh`.

use tenspan::backend::Region;
use tenspan::{Element, MAX_RANK, Result};

use super::call::Kernel;
use super::formula::Type;
use super::plan::{Axis, Base, Code, Launch, Operand, WideNest, padded};
use crate::storage::{Handle, Queue, Use};

const WARP: usize = 32;
const MOST_WARPS: usize = 2048;
const FOLD_THREADS: usize = 256;
/// The rows that a lane folds in a run of mean length.
const ROWS_PER_LANE: usize = 8;

/// `Runs` in `runs.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Runs {
    columns: WideNest,
    rows: u64,
    runs: u64,
    stretch: u64,
    lanes: u64,
}

#[derive(Clone, Copy, Default, Element)]
#[repr(C)]
struct Record {
    row: i64,
    columns: [i64; MAX_RANK],
}

impl Record {
    fn new(region: &Region<Handle>) -> Self {
        let columns = region.strides[1..region.extents.len()].iter().rev();
        Self { row: region.strides[0] as i64, columns: padded(columns.map(|&it| it as i64)) }
    }
}

/// The text of one pass: `COUNT`, `MARK` or `FOLD`.
pub(super) fn code(pass: &str, id: Type, value: Type) -> Code {
    let types = format!("typedef {id} Id;\ntypedef {value} Value;\nstruct Constants {{}};");
    Code::new("runs.cuh").line(types).define("PASS", pass)
}

/// # Safety
///
/// As for [`Space::max_runs`](tenspan::Space::max_runs).
pub(super) unsafe fn max_runs(
    op: &'static str,
    target: &mut dyn FnMut(usize) -> Result<Region<Handle>>,
    values: &Region<Handle>,
    ids: &Region<Handle>,
) -> Result<()> {
    let rows = ids.extents[0];
    if rows == 0 {
        return target(0).map(drop);
    }
    let mut uses = vec![Use::read(values.handle), Use::read(ids.handle)];
    // SAFETY: the allocations are alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &uses) }?;
    let stretch = rows.div_ceil(MOST_WARPS).next_multiple_of(4 * WARP);
    let mut counts = vec![0u64; rows.div_ceil(stretch)];
    let counted = queue.scratch(op, size_of_val(&counts[..]))?;
    uses.push(Use::write(counted.handle()));

    let axis = |&extent: &usize| Axis { extent, ..Axis::unit(0) };
    let columns: Vec<_> = values.extents[1..].iter().rev().map(axis).collect();
    let (rows, stretch) = (rows as u64, stretch as u64);
    let mut runs = Runs { columns: WideNest::new(&columns), rows, runs: 0, stretch, lanes: 1 };
    let none = Record::default();
    let mut records = [Record::new(ids), none, none, Record::new(values), none];
    let mut addresses =
        [ids.address, counted.address().as_ptr(), ids.address, values.address, ids.address];
    let operands = [0, 1, 2, 3, 4].map(|index| Operand::new(None, Base::Operand(index), 0));
    let launch =
        |code, grid, runs: &Runs, records: &[Record], addresses: [*mut u8; 5], uses: &[Use]| {
            let kernel = Kernel::new(queue.gpu, Launch::new(code, grid, runs, records, &operands))?;
            let addresses = addresses.map(<*mut u8>::cast_const);
            // SAFETY: each pass below is given the memory that it touches, at the size that the
            // header states. The ids are borrowed, so the second pass finds the runs of the first.
            unsafe {
                queue.submit(op, uses, |stream| {
                    kernel.enqueue(op, stream, &addresses, std::ptr::null(), &[0])
                })
            }
        };

    let (id, warps) = (Type::word(ids.dtype.size()), (counts.len(), WARP));
    launch(code("COUNT", id, id), warps, &runs, &records, addresses, &uses)?;
    // SAFETY: the launch writes a count for each warp.
    unsafe { super::download(op, &mut counts, addresses[1], counted.handle()) }?;
    runs.runs = counts.iter().sum();
    let target = target(runs.runs as usize)?;
    if target.count() == 0 {
        return Ok(());
    }

    let starts = queue.scratch(op, runs.runs as usize * size_of::<u64>())?;
    uses.extend([Use::write(starts.handle()), Use::write(target.handle)]);
    (addresses[2], addresses[4]) = (starts.address().as_ptr(), target.address);
    records[4] = Record::new(&target);
    launch(code("MARK", id, id), warps, &runs, &records, addresses, &uses)?;
    let lanes = ((rows / runs.runs) as usize / ROWS_PER_LANE).next_power_of_two().min(FOLD_THREADS);
    runs.lanes = lanes as u64;
    let grid = (target.count().div_ceil(FOLD_THREADS / lanes), FOLD_THREADS);
    let fold = code("FOLD", Type::U64, Type::Scalar(values.dtype));
    launch(fold, grid, &runs, &records, addresses, &uses)
}
