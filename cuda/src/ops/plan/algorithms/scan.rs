//! Plans for `scan.cuh`.

use tenspan::backend::{SUM, Twin};

use super::{Code, Operand, Plan, Type, common_power, type_of, unused};
use crate::ops::codegen::{fold_type, total_check};

/// With this many threads on each multiprocessor, and 64 bytes under way for each, one pass is
/// faster than two with more threads.
const ENOUGH: usize = 192;
/// The threads for each multiprocessor that two passes aim at.
const PLENTY: usize = 8192;
/// A row of at most so many turns of a team ends sooner than three launches do.
const FEW_TURNS: usize = 8;
/// The elements that a lane takes at a time from a misaligned row.
const NEIGHBOURS: usize = 4;

#[derive(Clone)]
pub(super) struct Scan {
    /// The C++ of `Fold`, `Input` and `Output`.
    pub types: String,
    pub total: Type,
    /// Whether the items and the results are totals.
    pub of_totals: bool,
    pub items: Operand,
    pub results: Operand,
    /// `[outer, len, inner]`
    pub extents: [usize; 3],
    pub is_exclusive: bool,
    pub is_backward: bool,
}

/// The C++ names for a fold from one type to another.
pub(super) fn fold_types(twin: Twin, input: Type, output: Type) -> String {
    let (fold, check) = (fold_type(twin, input, output), total_check("Fold", twin));
    format!("typedef {fold} Fold;\ntypedef {input} Input;\ntypedef {output} Output;\n{check}")
}

impl Scan {
    /// Inclusive and forwards.
    pub fn new(twin: Twin, [items, results]: [Operand; 2], extents: [usize; 3]) -> Self {
        let (types, total) = (
            fold_types(twin, type_of(&items), type_of(&results)),
            Type::Total { size: twin.total_bytes },
        );
        Self {
            types,
            total,
            of_totals: false,
            items,
            results,
            extents,
            is_exclusive: false,
            is_backward: false,
        }
    }

    /// The running sums of rows of counts.
    pub fn of_counts(sides: [Operand; 2], rows: usize, len: usize) -> Self {
        Self::new(SUM, sides, [rows, len, 1])
    }

    /// The most elements in a vector that is aligned on both sides.
    fn vector(&self) -> usize {
        let [outer, len, inner] = self.extents;
        let sides = [self.items, self.results];
        let widest = if self.of_totals { 1 } else { 16 / sides[0].size().max(sides[1].size()) };
        let pitch = if inner > 1 {
            inner
        } else if outer > 1 {
            len
        } else {
            0
        };
        common_power(
            sides.map(|side| side.phase() / side.size()).into_iter().chain([pitch]),
            widest.min(8),
        )
    }
}

impl Plan {
    pub(super) fn scan(&mut self, scan: &Scan) {
        let ([outer, len, inner], aligned) = (scan.extents, scan.vector());
        let (along, enough) = (inner == 1, ENOUGH * self.multiprocessors);
        // A lane that takes several neighbours, even by single accesses, shuffles less often.
        let gathers = along && aligned == 1 && !scan.of_totals && len >= 16 * NEIGHBOURS;
        let vector = if gathers { NEIGHBOURS } else { aligned };
        let (steps, columns) =
            if along { (len.div_ceil(vector), 1) } else { (len, inner / vector) };
        // Where columns are few or narrow, the other lanes of a warp share each one's length.
        let line = (128 / (vector * scan.items.size())).clamp(1, 32);
        let is_wide = columns >= line && outer * columns >= 4 * enough;
        let across = if is_wide { 1 } else { columns.next_power_of_two().min(line) };
        let most = if is_wide { 1 } else { 32 / across };
        let team = steps.div_ceil(2).next_power_of_two().min(most);
        let longest = match vector {
            1 => 8,
            _ if along || is_wide => 4,
            _ => 2,
        };
        let unroll = steps.div_ceil(team).next_power_of_two().min(longest);
        let (groups, turn) = (columns.div_ceil(across), team * unroll);
        let threads = outer * groups * across * team;
        let is_busy = threads * (longest * vector * scan.items.size()).min(64) >= 64 * enough;
        let chunk = match is_busy || steps <= FEW_TURNS * turn {
            true => steps,
            false => (steps * threads)
                .div_ceil(PLENTY * self.multiprocessors)
                .max(4 * turn)
                .next_multiple_of(turn),
        };
        let chunks = steps.div_ceil(chunk);
        let header =
            [outer * groups * chunks, len, inner, groups, chunks, chunk].map(|it| it as u64);
        let carries =
            if chunks > 1 { self.reserve(scan.total, outer * chunks * inner) } else { unused() };
        let pass = |plan: &mut Self, only_totals: bool| {
            let code = (Code::new("scan.cuh").line(&scan.types))
                .define("OF_TOTALS", scan.of_totals)
                .define("ONLY_TOTALS", only_totals)
                .define("CARRIED", chunks > 1 && !only_totals)
                .define("EXCLUSIVE", scan.is_exclusive && !only_totals)
                .define("BACKWARD", scan.is_backward)
                .define("ALONG", along)
                .define("RAGGED", along && len % vector != 0)
                .define("VECTOR", vector)
                .define("ALIGNED", !gathers)
                .define("ACROSS", across)
                .define("TEAM", team)
                .define("UNROLL", unroll);
            plan.add_threads(code, threads * chunks, &header, &[scan.items, scan.results, carries]);
        };
        if chunks > 1 {
            pass(self, true);
            self.scan(&Scan {
                of_totals: true,
                items: carries,
                results: carries,
                extents: [outer, chunks, inner],
                is_exclusive: true,
                is_backward: false,
                ..scan.clone()
            });
        }
        pass(self, false);
    }
}
