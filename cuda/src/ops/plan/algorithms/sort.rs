//! Plans for `sort.cuh`, `top.cuh`, `radix.cuh` and `search.cuh`.

use tenspan::DType;

use super::scan::Scan;
use super::{Array, Code, Operand, Plan, THREADS, Type, type_of, unused};

/// The longest row that one block sorts.
const SHORT_ROW: usize = 4096;
/// The first `k` are chosen without a whole sort if they are at most this many, and a row has
/// `SPARSE` times as many.
const FEW: usize = 1024;
const SPARSE: usize = 16;
/// The most piles that a row is dealt into for that, and the most entries in one.
const MOST_PILES: usize = 2 * FEW;
const MOST_READ: usize = 256;
const DIGITS: usize = 256;

/// The first `k` of each sorted row of packed items.
pub(super) struct Sort {
    pub items: Operand,
    pub values: Option<Operand>,
    /// `i64` or `u32`.
    pub positions: Option<Operand>,
    pub rows: usize,
    pub len: usize,
    pub k: usize,
    /// The low bytes in which the keys differ.
    pub digits: usize,
    pub is_descending: bool,
}

impl Sort {
    /// The size of a key with a position.
    fn entry_bytes(&self) -> usize {
        match self.items.size() {
            8 => 12,
            size if size < 4 && self.len < 1 << (32 - 8 * size) => 4,
            _ => 8,
        }
    }

    fn code(&self, template: &'static str, [values, positions]: [Option<Operand>; 2]) -> Code {
        let position = positions.as_ref().map_or(Type::U64, type_of);
        (Code::new(template))
            .line(format_args!(
                "typedef {} Item;\ntypedef {position} Position;",
                type_of(&self.items)
            ))
            .define("DESCENDING", self.is_descending)
            .define("HAS_VALUES", values.is_some())
            .define("HAS_POSITIONS", positions.is_some())
    }
}

fn or_unused(operand: Option<Operand>) -> Operand {
    operand.unwrap_or_else(unused)
}

impl Plan {
    pub(super) fn sort(&mut self, sort: &Sort) {
        if sort.k <= FEW && sort.len >= SPARSE * sort.k.max(8) {
            self.choose_first(sort);
        } else if sort.len <= SHORT_ROW {
            self.sort_in_blocks(sort);
        } else {
            self.sort_by_radix(sort);
        }
    }

    fn sort_in_blocks(&mut self, sort: &Sort) {
        let Sort { items, values, positions, rows, len, k, .. } = *sort;
        let (entry, padded) = (sort.entry_bytes(), len.next_power_of_two());
        // Entries in one thread meet most cheaply, but few rows end sooner on many threads.
        let is_busy = rows * padded >= 4096 * self.multiprocessors;
        let most = if is_busy && entry <= 8 { 16 } else { 8 };
        let held = (padded / if is_busy { 4 } else { 512 }).clamp(4, most).min(padded);
        let (team, threads) = (padded / held, (padded / held).max(THREADS / 2));
        let shared = threads * (4 * (held + 1)).max(if team > 32 { held * entry } else { 0 });
        let code = (sort.code("sort.cuh", [values, positions]))
            .define("ENTRY_BYTES", entry)
            .define("HELD", held)
            .define("TEAM", team);
        let operands = [items, or_unused(values), or_unused(positions)];
        let header = [rows, len, k].map(|it| it as u64);
        self.add(code, ((rows * team).div_ceil(threads), threads, shared), &header, &operands);
    }

    fn choose_first(&mut self, sort: &Sort) {
        let Sort { items, rows, len, k, .. } = *sort;
        let (entry, mut count, mut earlier) = (sort.entry_bytes(), len, None);
        loop {
            let piles = (4 * k).max((count / 64).min(THREADS)).next_power_of_two();
            let piles = piles.clamp(32, MOST_PILES);
            let threads = piles.min(THREADS);
            // Few rows are cut further, to fill the GPU.
            let read = (rows * count / (4 * self.multiprocessors * piles)).clamp(32, MOST_READ);
            let chunks = count.div_ceil(read * piles);
            let later =
                (chunks > 1).then(|| self.reserve(Type::Total { size: entry }, rows * chunks * k));
            let results = if chunks > 1 { [None; 2] } else { [sort.values, sort.positions] };
            let code = (sort.code("top.cuh", results))
                .define("ENTRY_BYTES", entry)
                .define("HELD", piles / threads)
                .define("OF_ENTRIES", earlier.is_some());
            let header = [len, k, count, chunks, count.div_ceil(chunks)].map(|it| it as u64);
            let operands = [Some(items), results[0], results[1], earlier, later].map(or_unused);
            self.add(code, (rows * chunks, threads, (2 * piles + 2) * entry), &header, &operands);
            if chunks == 1 {
                return;
            }
            (count, earlier) = (chunks * k, later);
        }
    }

    fn sort_by_radix(&mut self, sort: &Sort) {
        let Sort { rows, len, digits, .. } = *sort;
        let (size, word) = (sort.items.size(), Type::Scalar(DType::U32));
        let is_busy = rows * len >= 16_384 * self.multiprocessors && len >= 1 << 15;
        let threads = if is_busy { 2 * THREADS } else { THREADS };
        let held = if size == 8 || sort.positions.is_some() && !is_busy { 8 } else { 16 };
        let tiles = len.div_ceil(threads * held);
        let places = self.reserve(word, rows * DIGITS * tiles);
        let mut spare = |wanted: bool, ty| wanted.then(|| self.reserve(ty, rows * len));
        let spares = [1, 2].map(|used_from| {
            let is_used = digits > used_from;
            [spare(is_used, type_of(&sort.items)), spare(is_used && sort.positions.is_some(), word)]
        });

        let mut from = [Some(sort.items), None];
        for digit in 0..digits {
            let is_last = digit + 1 == digits;
            let (to, k) = if is_last {
                ([sort.values, sort.positions], sort.k)
            } else {
                (spares[digit % 2], len)
            };
            let header = [len, k, tiles, 8 * digit].map(|it| it as u64);
            let operands = [from[0], Some(places), to[0], from[1], to[1]].map(or_unused);
            let code = |to, counts: bool| {
                sort.code("radix.cuh", to).define("HELD", held).define("COUNTS", counts)
            };
            self.add(
                code([None; 2], true),
                (rows * tiles, threads, 4 * DIGITS),
                &header,
                &operands,
            );
            self.scan(&Scan {
                is_exclusive: true,
                ..Scan::of_counts([places; 2], rows, DIGITS * tiles)
            });
            let counters = 4 * (DIGITS * (threads / 32 + 1) + DIGITS / 32);
            let shared = counters + threads * held * size.max(4);
            let code = code(to, false).define("RESIDENT", 1024 / threads);
            self.add(code, (rows * tiles, threads, shared), &header, &operands);
            from = to;
        }
    }

    pub(super) fn search(&mut self, [sorted, values, results]: [&Array; 3], is_after: bool) {
        let code = Code::new("search.cuh").line(format_args!("typedef {} Item;", values.dtype));
        let header = [sorted.extents[1], values.extents[1], values.count()].map(|it| it as u64);
        let operands = [sorted, values, results].map(Array::operand);
        self.add_threads(code.define("AFTER", is_after), values.count(), &header, &operands);
    }
}
