//! Plans for `pad.cuh`.

use tenspan::backend::Border;
use tenspan::{Element, MAX_RANK};

use super::{Array, Axis, Code, Plan, THREADS, Walk, padded};

/// The elements that a thread takes.
const UNROLL: usize = 4;

/// `Pad` in `pad.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Pad {
    walk: Walk,
    before: [i64; MAX_RANK],
    len: [i64; MAX_RANK],
}

impl Plan {
    pub(super) fn pad(&mut self, border: Border, before: &[usize], source: &Array, result: &Array) {
        let mut order: Vec<_> =
            (0..result.extents.len()).filter(|&at| result.extents[at] > 1).collect();
        order.sort_by_key(|&at| result.strides[at].unsigned_abs());
        let axis = |&at: &usize| Axis {
            extent: result.extents[at],
            strides: [result.strides[at], source.strides[at]].into_iter().collect(),
        };
        let header = Pad {
            walk: Walk::new(&order.iter().map(axis).collect::<Vec<_>>()),
            before: padded(order.iter().map(|&at| before[at] as i64)),
            len: padded(order.iter().map(|&at| source.extents[at] as i64)),
        };
        let code = (Code::new("pad.cuh"))
            .line(format_args!("typedef Word<{}> Value;", source.dtype.size()))
            .define("BORDER", format_args!("{border:?}"))
            .define("RANK", order.len())
            .define("UNROLL", UNROLL);
        let threads = result.count().div_ceil(UNROLL * THREADS) * THREADS;
        self.add_threads(code, threads, &header, &[result.operand(), source.operand()]);
    }
}
