//! How threads share a row, and where it waits between the rounds of folds.

use super::lines::RowLines;
use crate::ops::plan::{Chip, SMALL};

/// The threads of a block, unless a row needs more.
pub const ROW_THREADS: usize = 256;
const MOST_THREADS: usize = 1024;
/// The most registers of a thread that hold a row. With more, too few threads fit on the chip.
pub const HELD_WORDS: usize = 40;
/// The same where joining totals costs so much that half as many threads are worth it.
const ROOMY_WORDS: usize = 64;
/// The elements that a thread holds where that is the fastest.
const LIGHT: usize = 16;
/// The most blocks in a cluster that every GPU with clusters takes.
const MOST_BLOCKS: usize = 8;
/// Neighbouring threads read at least a sector of global memory together.
const SECTOR: usize = 32;
/// The vectors in flight for each thread, in a row that is not held.
const LOOPED: usize = 4;

/// The held vectors are a multiple of this, so that nearby lengths share a kernel.
fn grain(held: usize) -> usize {
    (held.next_power_of_two() / 8).max(1)
}

#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    /// The elements of a vector.
    pub vector: usize,
    /// The neighbouring threads that take neighbouring rows.
    pub across: usize,
    /// The threads of a block that share a row, and the blocks.
    pub team: usize,
    pub cluster: usize,
    /// The vectors that a thread takes at a time, and whether those are all that it takes.
    pub held: usize,
    pub holds: bool,
    /// Whether the operands that lie flat go through shared memory.
    pub staged: bool,
}

impl Sharing {
    /// Holds a row in registers if it can, with `words` for each element, or else in shared memory.
    /// Any other is read again, if there are enough such rows to fill the GPU.
    pub fn new(lines: &RowLines, words: usize, chip: &Chip) -> Option<Self> {
        let small = lines.rows * lines.len < SMALL;
        let few = || Self::scalars(lines).filter(|_| small && words * LOOPED <= HELD_WORDS);
        few()
            .or_else(|| Self::in_registers(lines, words, chip, lines.along && lines.is_flat))
            .or_else(|| Self::in_shared(lines, chip))
            .or_else(|| Self::in_registers(lines, words, chip, false))
            .or_else(|| Self::read_again(lines, chip, small))
    }

    pub fn threads(&self) -> usize {
        (self.team * self.across).max(ROW_THREADS)
    }

    /// The teams of a block.
    pub fn teams(&self) -> usize {
        self.threads() / self.team
    }

    /// The vectors along a row, of which a peeled one may lack the last.
    pub fn steps(&self, lines: &RowLines) -> usize {
        if lines.along { lines.len / self.vector } else { lines.len }
    }

    pub fn fewest_steps(&self, lines: &RowLines) -> usize {
        self.steps(lines) - lines.edges(self.vector) / self.vector
    }

    /// The held vectors that every member has. Nearby lengths agree on it.
    pub fn sure(&self, lines: &RowLines) -> usize {
        let segment = self.steps(lines).div_ceil(self.cluster);
        let last_block = self.fewest_steps(lines) - segment * (self.cluster - 1);
        let is_small = lines.rows * lines.len < SMALL;
        let most = if self.holds && !is_small { self.held - grain(self.held) } else { 0 };
        most.min(last_block / self.team)
    }

    /// Small work takes few kinds of kernel, and many threads so that it ends soon.
    fn scalars(lines: &RowLines) -> Option<Self> {
        let team = lines.len.div_ceil(LOOPED).next_power_of_two();
        let plain = Self {
            vector: 1,
            across: 1,
            team,
            cluster: 1,
            held: LOOPED,
            holds: true,
            staged: false,
        };
        (team <= ROW_THREADS).then_some(plain)
    }

    /// With `in_one_block` it declines a row that needs a cluster, which shared memory serves better.
    fn in_registers(
        lines: &RowLines,
        words: usize,
        chip: &Chip,
        in_one_block: bool,
    ) -> Option<Self> {
        let staged = lines.wants_staging() && lines.is_flat;
        let is_heavy = lines.has_heavy_totals();
        let is_roomy =
            !staged && (!lines.along || lines.is_reduction() || is_heavy && lines.size == 8);
        let most = (if is_roomy { ROOMY_WORDS } else { HELD_WORDS } / words).max(1);
        let (vector, widths) = match (staged, lines.along) {
            (true, _) => (1, [1; 3]),
            (false, true) => (lines.vector.min(1 << most.ilog2()), [1; 3]),
            (false, false) => {
                // Each row of a thread pays for joining its totals, so a long row gets a short vector.
                let is_short = lines.len * lines.vector * words <= HELD_WORDS;
                let vector = lines.vector.min(if is_short { 16 } else { 2 });
                let vector = vector.min(1 << most.ilog2());
                let widest = lines.widest_across();
                let least = (SECTOR / (vector * lines.size)).clamp(1, widest);
                (vector, [widest, (2 * least).min(widest), least])
            }
        };
        let base = Self { vector, across: 1, team: 1, cluster: 1, held: 1, holds: true, staged };
        let steps = base.steps(lines);
        let fewest = if lines.along && !staged {
            (SECTOR / (vector * lines.size)).min(steps.next_power_of_two())
        } else {
            1
        };
        let fit = |across: usize, elements: usize, threads: usize, blocks: usize| {
            let members =
                steps.div_ceil((elements / vector).max(1)).next_power_of_two().max(fewest);
            let team = members.min(threads / across);
            let (cluster, held) = (members / team, steps.div_ceil(members));
            let held = held.next_multiple_of(grain(held));
            let may_split = chip.has_clusters
                && !in_one_block
                && (!staged || lines.inner == 1)
                && cluster <= team;
            let sharing = Self { across, team, cluster, held, ..base };
            ((cluster == 1 || may_split && cluster <= blocks) && lines.fits(&sharing, chip))
                .then_some(sharing)
        };
        let ([wide, middle, narrow], large) = (widths, 2 * ROW_THREADS);
        if !lines.along && lines.is_reduction() {
            return fit(narrow, most, ROW_THREADS, 1);
        }
        // Few elements for each thread let more threads fit on the chip. Wide vectors must fill them.
        let is_full = |it: &Self| it.team == ROW_THREADS && 4 * steps > 3 * it.team * it.held;
        let light = fit(1, LIGHT.min(most), ROW_THREADS, 1)
            .filter(|it| lines.along && !is_heavy && (vector <= 4 || is_full(it)));
        let ways = [
            (wide, ROW_THREADS, 1),
            (middle, ROW_THREADS, 1),
            (middle, large, 1),
            (wide, ROW_THREADS, MOST_BLOCKS),
            (wide, large, MOST_BLOCKS),
            (middle, ROW_THREADS, MOST_BLOCKS),
            (narrow, ROW_THREADS, MOST_BLOCKS),
            (narrow, large, MOST_BLOCKS),
        ];
        let mut ways = ways.into_iter();
        light
            .or_else(|| {
                ways.find_map(|(across, threads, blocks)| fit(across, most, threads, blocks))
            })
            .or_else(|| {
                let most = (HELD_WORDS / words).max(1);
                fit(narrow, most, MOST_THREADS, MOST_BLOCKS).filter(|_| !in_one_block)
            })
    }

    fn in_shared(lines: &RowLines, chip: &Chip) -> Option<Self> {
        let most = if chip.has_clusters && lines.inner == 1 { MOST_BLOCKS } else { 1 };
        let vector = if lines.along && !lines.wants_staging() { lines.vector } else { 1 };
        let fit = |cluster: usize, team: usize, share: usize| {
            let held = if vector == 1 { 2 * LOOPED } else { LOOPED / 2 };
            let sharing =
                Self { vector, across: 1, team, cluster, held, holds: false, staged: true };
            let part = Chip { shared: chip.shared / share, ..*chip };
            (lines.is_flat && sharing.steps(lines) >= team * cluster && lines.fits(&sharing, &part))
                .then_some(sharing)
        };
        // Several blocks on one multiprocessor let one compute while another loads.
        let clusters = || (0..=most.ilog2()).map(|log| 1 << log);
        let in_clusters = |share| clusters().find_map(|cluster| fit(cluster, ROW_THREADS, share));
        // Two blocks are enough for that if no round waits for global memory.
        (fit(1, ROW_THREADS, 2).filter(|_| lines.moving_inputs() == 1))
            .or_else(|| in_clusters(4))
            .or_else(|| in_clusters(2))
            .or_else(|| fit(most, MOST_THREADS, 1))
    }

    fn read_again(lines: &RowLines, chip: &Chip, small: bool) -> Option<Self> {
        let (vector, across) = if lines.along {
            (lines.vector, 1)
        } else {
            (lines.vector.min(2), lines.widest_across())
        };
        let base =
            Self { vector, across, team: 1, cluster: 1, held: LOOPED, holds: false, staged: false };
        let team =
            base.steps(lines).div_ceil(LOOPED).next_power_of_two().min(2 * ROW_THREADS / across);
        let sharing = Self { team, ..base };
        let blocks = lines.rows / if lines.along { 1 } else { vector } / sharing.teams();
        ((small || blocks >= 2 * chip.multiprocessors) && lines.fits(&sharing, chip))
            .then_some(sharing)
    }
}
