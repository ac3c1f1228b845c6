//! Plans for `compress.cuh`.

use tenspan::DType;

use super::scan::Scan;
use super::{Array, Code, Plan, Type, common_power, unused};

/// The elements that a warp takes.
const TILE: usize = 512;

impl Plan {
    pub(super) fn compress(
        &mut self,
        mask: &Array,
        values: Option<&Array>,
        results: &Array,
        count: &Array,
    ) {
        let (len, size) = (mask.count(), results.dtype.size());
        let word = common_power([size, results.phase, values.map_or(0, |it| it.phase)], 8);
        let (tiles, header) =
            (len.div_ceil(TILE), [len, results.count(), size / word].map(|it| it as u64));
        let code = |word: usize, counts: bool| {
            (Code::new("compress.cuh").line(format_args!("typedef {} Value;", Type::word(word))))
                .define("COUNTS", counts)
                .define("HAS_VALUES", !counts && values.is_some())
                .define("ONE_WORD", counts || word == size)
        };
        let (tallies, ends) =
            (self.reserve(Type::Scalar(DType::U32), tiles), self.reserve(Type::U64, tiles));
        self.add_threads(
            code(1, true),
            32 * tiles,
            &header,
            &[mask.operand(), tallies, unused(), unused()],
        );
        self.scan(&Scan::of_counts([tallies, ends], 1, tiles));
        self.copy_last(ends, tiles, count);
        if results.count() * size > 0 {
            let operands = [
                mask.operand(),
                ends,
                values.map_or_else(unused, Array::operand),
                results.operand(),
            ];
            self.add_threads(code(word, false), 32 * tiles, &header, &operands);
        }
    }
}
