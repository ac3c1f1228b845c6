//! What the planner chooses for the algorithms, and that NVRTC compiles it.

use std::collections::HashSet;

use tenspan::backend::{Geometry, Lookup, SUM};

use super::super::tests::{HOPPER, assert_compiles, templates};
use super::*;

const F32: DType = DType::F32;
const I64: DType = DType::I64;
const SCAN: Algorithm = Algorithm::Scan { twin: SUM, is_exclusive: false, is_backward: true };
const SORT: Algorithm = Algorithm::Sort { is_descending: true, values: true, positions: true };
const ROWS: Lookup = Lookup { axis: 0, is_elementwise: false };

/// The plan for packed operands.
fn plan(algorithm: Algorithm, operands: &[(DType, &[usize])]) -> Plan {
    let array = |(number, &(dtype, extents)): (usize, &(DType, &[usize]))| {
        let extents = Extents::new(extents).unwrap();
        let strides = Geometry::row_major(extents, dtype.size() as isize).strides;
        Array { dtype, extents, strides, phase: 0, number }
    };
    Plan::solving(
        &Problem { algorithm, arrays: operands.iter().enumerate().map(array).collect() },
        &HOPPER,
    )
}

fn scan(extents: [usize; 3]) -> Plan {
    plan(SCAN, &[(F32, &extents), (F32, &extents)])
}

fn sort(dtype: DType, rows: usize, len: usize, k: usize) -> Plan {
    plan(SORT, &[(dtype, &[rows, len]), (dtype, &[rows, k]), (I64, &[rows, k])])
}

fn scatter(twin: Option<tenspan::backend::Twin>, count: usize) -> Plan {
    let algorithm = Algorithm::Scatter { lookup: ROWS, twin };
    plan(algorithm, &[(F32, &[count, 128]), (I64, &[count]), (F32, &[1 << 20, 128])])
}

#[test]
fn work_takes_few_launches_where_it_can() {
    assert_eq!(templates(&scan([70_000, 1920, 1])), ["scan"]);
    assert_eq!(templates(&scan([1, 64, 1 << 20])), ["scan"]);
    assert_eq!(templates(&scan([1, 1 << 27, 1])), ["scan"; 5]);
    assert_eq!(templates(&sort(F32, 9, 4096, 4096)), ["sort"]);
    assert_eq!(templates(&sort(DType::F16, 4096, 50_257, 50)), ["top"]);
    assert_eq!(templates(&sort(DType::F16, 1, 50_257, 50)), ["top"; 2]);
    assert_eq!(templates(&scatter(None, 1)), ["take"]);
}

#[test]
fn scratch_memory_grows_no_faster_than_the_input() {
    let plans: [fn(usize) -> Plan; 4] = [
        |len| scan([1, len, 1]),
        |len| sort(F32, 1, len, len),
        |len| sort(F32, 1, len, 100),
        |len| scatter(Some(SUM), len),
    ];
    for plan in plans {
        assert!(plan(1 << 26).scratch <= 17 * plan(1 << 22).scratch);
    }
}

#[test]
fn a_variant_of_each_kernel_compiles_for_old_and_new_gpus() {
    let (line, count): (&[usize], (DType, &[usize])) = (&[99], (I64, &[]));
    let plans = [
        scan([1, 9001, 1]),
        sort(DType::F64, 1, 300, 300),
        sort(DType::U8, 1, 5000, 5000),
        sort(DType::BF16, 1, 9000, 9),
        scatter(None, 1),
        scatter(None, 2),
        plan(
            Algorithm::Search { is_after: true },
            &[(F32, &[1, 9]), (F32, &[1, 9]), (I64, &[1, 9])],
        ),
        plan(Algorithm::Histogram, &[(DType::I8, &[1, 9]), (I64, &[1, 9])]),
        plan(Algorithm::Compress, &[(DType::Mask, line), (I64, line), count]),
        plan(
            Algorithm::Take { lookup: ROWS, waits: false },
            &[(F32, &[9, 4]), (I64, line), (F32, &[99, 4])],
        ),
        plan(Algorithm::Segments { twin: SUM }, &[(F32, line), (I64, &[4]), (F32, &[3])]),
        plan(Algorithm::Runs { twin: SUM }, &[(F32, line), (F32, line), (F32, &[0]), count]),
    ];
    let codes: HashSet<_> =
        plans.into_iter().flat_map(|it| it.launches).map(|it| it.code).collect();
    codes.iter().for_each(assert_compiles);
}
