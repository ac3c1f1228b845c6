//! What the planner chooses, and that NVRTC compiles it. The GPU tests check the results.

use std::collections::HashSet;

use tenspan::backend::{Function, Id, SUM, twins};
use tenspan::{DType, Extents};

use super::launch::Divisor;
use super::*;
use crate::kernel::{Arch, compile};
use crate::ops::formula::Step;

pub(super) const HOPPER: Chip =
    Chip { multiprocessors: 132, shared: 227 << 10, has_clusters: true };

/// The twin with this name for items of `dtype`.
fn twin(name: &str, dtype: DType) -> Twin {
    let found = twins(dtype).find(|(twin, _)| twin.name == name);
    found.unwrap().0
}

/// A row-major tensor, perhaps permuted or cut.
#[derive(Clone)]
struct Strided {
    dtype: DType,
    extents: Vec<usize>,
    strides: Vec<isize>,
    phase: usize,
}

fn packed(dtype: DType, extents: &[usize]) -> Strided {
    let stride =
        |axis: usize| (extents[axis + 1..].iter().product::<usize>() * dtype.size()) as isize;
    let strides = (0..extents.len()).map(stride).collect();
    Strided { dtype, extents: extents.to_vec(), strides, phase: 0 }
}

impl Strided {
    fn permuted(self, order: &[usize]) -> Self {
        let extents = order.iter().map(|&axis| self.extents[axis]).collect();
        Self { extents, strides: order.iter().map(|&axis| self.strides[axis]).collect(), ..self }
    }

    /// Without the first element along an axis.
    fn cropped(mut self, axis: usize) -> Self {
        self.extents[axis] -= 1;
        self.phase = (self.phase + self.strides[axis] as usize) % PHASES;
        self
    }

    fn task(&self, formula: Formula, kind: Kind, target: &Self) -> Task {
        let placement =
            |it: &Self| Placement { strides: padded(it.strides.clone()), phase: it.phase };
        let (output, extents) = (Type::Scalar(target.dtype), Extents::new(&self.extents).unwrap());
        let operands = [self, target].map(placement).into_iter().collect();
        Task { formula, kind, output, extents, operands }
    }

    fn read(&self) -> Formula {
        Formula::copy(Type::Scalar(self.dtype))
    }

    fn cast(&self, to: DType) -> Plan {
        let mut formula = self.read();
        if to != self.dtype {
            formula.push(Step::Cast, Type::Scalar(to), &[Id::FIRST]);
        }
        Plan::new(&self.task(formula, Kind::Map, &packed(to, &self.extents)), &HOPPER).unwrap()
    }

    /// Each element less the greatest of its row.
    fn centre(&self, axes: &[usize], chip: &Chip) -> Option<Plan> {
        let (mut formula, ty) = (self.read(), Type::Scalar(self.dtype));
        let max = formula.push(Step::Fold(twin("Greatest", self.dtype)), ty, &[Id::FIRST]);
        formula.apply(Function::Sub, &[Id::FIRST, max]);
        let (kind, target) = (Kind::Rows(AxisSet::of(axes)), packed(self.dtype, &self.extents));
        Plan::new(&self.task(formula, kind, &target), chip)
    }

    fn copy(&self) -> Plan {
        self.cast(self.dtype)
    }

    fn reduce(&self, name: &str, axes: &[usize], to: DType) -> Plan {
        let mut extents = self.extents.clone();
        axes.iter().for_each(|&axis| extents[axis] = 1);
        let mut target = packed(to, &extents);
        axes.iter().for_each(|&axis| target.strides[axis] = 0);
        let kind = Kind::Reduce(twin(name, self.dtype));
        Plan::new(&self.task(self.read(), kind, &target), &HOPPER).unwrap()
    }
}

pub(super) fn templates(plan: &Plan) -> Vec<&str> {
    plan.launches.iter().map(|launch| launch.code.template().trim_end_matches(".cuh")).collect()
}

pub(super) fn assert_compiles(code: &Code) {
    for arch in [75, 90] {
        if let Err(error) = compile(&code.source(), &[], Arch(arch)) {
            panic!("{code:?}: {error}");
        }
    }
}

#[track_caller]
fn assert_uses(plan: &Plan, template: &str, words: &[&str]) {
    assert_eq!(templates(plan)[0], template);
    let text = format!("{:?}", plan.launches[0].code);
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} in {text}");
}

#[test]
fn divisors_divide_every_number_below_two_to_the_31() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        let bits = random.u32(1..32);
        let value = random.u64(1..1 << bits);
        let Divisor { magic, shift, .. } = Divisor::new(value as usize);
        let (top, near) = ((1 << 31) - 1, random.u64(..1 << 31) / value * value);
        for number in [top, top / value * value - 1, near, near.saturating_sub(1)] {
            assert_eq!((((number * u64::from(magic)) >> 32) + number) >> shift, number / value);
        }
    }
}

#[test]
fn each_layout_takes_its_path() {
    let image = packed(DType::U8, &[4, 300, 400, 3]);
    assert_uses(&image.copy(), "direct", &["Packed", "VECTOR 16"]);
    assert_uses(&image.cast(DType::F32), "direct", &["VECTOR 4"]);
    let planes = image.clone().permuted(&[0, 3, 1, 2]);
    assert_uses(&planes.cast(DType::F16), "direct", &["CHANNELS 3", "VECTOR 8"]);
    assert_uses(&image.clone().cropped(2).copy(), "tile", &["Shifted", "VECTOR 16"]);
    assert_uses(&packed(DType::F32, &[999, 1001]).permuted(&[1, 0]).copy(), "tile", &["VECTOR 4"]);
    assert_uses(&packed(DType::F32, &[64, 64]).permuted(&[1, 0]).copy(), "direct", &["VECTOR 1"]);
    assert_uses(&image.reduce("Greatest", &[3], DType::U8), "tile", &["FOLD 1"]);
    let rows = packed(DType::U8, &[9000, 319]).reduce("Summing", &[1], DType::U64);
    assert_uses(&rows, "tile", &["PACKED_FOLD 1"]);
    let turned = packed(DType::U8, &[300, 100, 400]).permuted(&[2, 1, 0]);
    assert_eq!(templates(&turned.reduce("Greatest", &[1], DType::U8)), ["tile", "tile"]);
    let means = image.reduce("Summing", &[0, 1, 2], DType::U64);
    assert_uses(&means, "reduce", &["Packed", "VECTOR 16", "PLAIN_BYTES 1"]);
    assert_eq!(templates(&means), ["reduce", "reduce"]);
}

#[test]
fn only_large_work_pays_for_wide_indices() {
    let (large, small) = (packed(DType::U8, &[(1 << 32) + 5]), packed(DType::U8, &[1 << 30]));
    assert_eq!(templates(&large.copy()), ["direct"; 4]);
    assert_eq!(large.copy().launches[0].code, small.copy().launches[0].code);
    assert_uses(&large.reduce("Summing", &[0], DType::U64), "reduce", &["WIDE true"]);
    assert_uses(&small.reduce("Summing", &[0], DType::U64), "reduce", &["WIDE false"]);
}

/// The sum of a 9 GB tensor's six rotations, each of which reaches far along another axis.
fn rotations(reduction: Option<Twin>) -> Plan {
    let x = packed(DType::F32, &[36; 6]);
    let mut target = x.clone();
    if reduction.is_some() {
        target = packed(DType::F32, &[36, 36, 36, 36, 36, 36, 1]);
        target.strides[6] = 0;
    }
    let mut task = x.task(x.read(), reduction.map_or(Kind::Map, Kind::Reduce), &target);
    for by in 1..6 {
        let args = [task.formula.result(), task.formula.push(Step::Input, task.output, &[])];
        task.formula.apply(Function::Add, &args);
        let mut strides = task.operands[0].strides;
        strides[..6].rotate_left(by);
        task.operands.insert(by, Placement { strides, phase: 0 });
    }
    if reduction.is_some() {
        task.extents = Extents::new(&[36, 36, 36, 36, 36, 36, 2]).unwrap();
    }
    Plan::new(&task, &HOPPER).unwrap()
}

#[test]
fn operands_that_reach_far_along_different_axes_take_few_launches() {
    for (reduction, template) in [(None, "direct"), (Some(SUM), "reduce")] {
        let plan = rotations(reduction);
        assert!(plan.launches.len() <= 4, "{} launches", plan.launches.len());
        assert_uses(&plan, template, &["WIDE true"]);
    }
}

#[test]
fn a_thousand_sizes_need_few_variants() {
    let variants = |plan: &dyn Fn(Strided) -> Plan| {
        let mut random = fastrand::Rng::with_seed(2);
        let mut extent = || 2f64.powf(13.0 * random.f64()) as usize;
        let plans = (0..1000).map(|_| plan(packed(DType::F32, &[extent(), extent()])));
        plans.flat_map(|plan| plan.launches).map(|it| it.code).collect::<HashSet<_>>().len()
    };
    let counts = [
        variants(&|x| x.cast(DType::F16)),
        variants(&|x| x.permuted(&[1, 0]).copy()),
        variants(&|x| x.reduce("Summing", &[1], DType::F32)),
    ];
    assert!(counts[0] <= 2 && counts[1] <= 12 && counts[2] <= 12, "{counts:?}");
}

/// Every function that applies to `dtype`, in one formula.
fn all_functions(dtype: DType) -> Plan {
    let (x, ty) = (packed(dtype, &[5]), Type::Scalar(dtype));
    let mut formula = x.read();
    for &function in Function::ALL.iter().filter(|it| it.row().takes(dtype)) {
        let second = if function.row().takes_count { Type::Scalar(DType::I32) } else { ty };
        let args = [formula.result(), formula.push(Step::Constant, second, &[])];
        let result = formula.apply(function, &args[..function.row().arguments]);
        if function.row().is_test {
            formula.push(Step::Select, ty, &[result, args[0], args[1]]);
        }
    }
    Plan::new(&x.task(formula, Kind::Map, &x), &HOPPER).unwrap()
}

#[test]
fn every_function_compiles_for_old_and_new_gpus() {
    for dtype in [DType::Mask, DType::I8, DType::U64, DType::F16, DType::F64] {
        assert_compiles(&all_functions(dtype).launches[0].code);
    }
}

#[test]
fn rows_wait_in_the_nearest_memory_that_holds_them() {
    let rows = |dtype, extents: &[usize]| packed(dtype, extents).centre(&[1], &HOPPER).unwrap();
    assert_uses(
        &rows(DType::F16, &[9000, 4096]),
        "rows",
        &["HOLDS true", "VECTOR 8", "STAGED false"],
    );
    assert_uses(&rows(DType::F16, &[9000, 21]), "rows", &["HOLDS true", "STAGED true"]);
    assert_uses(&rows(DType::F16, &[9000, 197]), "rows", &["VECTOR 8", "EDGES 2", "STAGED false"]);
    assert_uses(&rows(DType::F32, &[24, 21, 4096]), "rows", &["HOLDS true", "ALONG false"]);
    assert_uses(&rows(DType::F32, &[900, 300_000]), "rows", &["STAGED true", "CLUSTER 8"]);
    let ampere = Chip { shared: 163 << 10, has_clusters: false, ..HOPPER };
    let vocabulary = packed(DType::BF16, &[900, 50_257]).centre(&[1], &ampere).unwrap();
    assert_uses(&vocabulary, "rows", &["HOLDS false", "STAGED true", "CLUSTER 1"]);
    assert!(packed(DType::F32, &[2, 1 << 26]).centre(&[1], &HOPPER).is_none());
}

#[test]
fn every_twin_compiles_with_the_size_of_the_host_s_total() {
    let mut code = Code::new("access.cuh").define("POINTER_COUNT", 1);
    for &dtype in DType::SCALARS {
        for (twin, output) in twins(dtype) {
            let fold = fold_type(twin, Type::Scalar(dtype), Type::Scalar(output));
            code = code.line(crate::ops::codegen::total_check(&fold, twin));
        }
    }
    compile(&code.source(), &[], Arch(90)).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn a_variant_of_each_kind_compiles_for_old_and_new_gpus() {
    let image = packed(DType::U8, &[4, 300, 400, 3]);
    let matrix = packed(DType::F16, &[999, 1001]);
    let mut plans = vec![
        image.clone().permuted(&[0, 3, 1, 2]).cast(DType::BF16),
        image.clone().cropped(2).copy(),
        image.reduce("FirstLeast", &[3], DType::I64),
        packed(DType::U8, &[9000, 24]).reduce("FirstGreatest", &[1], DType::I64),
        image.reduce("Summing", &[0, 1, 2], DType::U64),
        packed(DType::U8, &[999, 1001]).reduce("Least", &[0], DType::U8),
        matrix.clone().permuted(&[1, 0]).cast(DType::I8),
        matrix.reduce("Greatest", &[1], DType::F16),
        packed(DType::F64, &[1 << 20, 1 << 10]).reduce("FirstGreatest", &[0], DType::I64),
        packed(DType::F64, &[1 << 20, 64]).reduce("WideVariance", &[0], DType::F64),
        rotations(None),
    ];
    let turing = Chip { shared: 64 << 10, has_clusters: false, ..HOPPER };
    for extents in
        [[9000, 197, 1], [9000, 21, 1], [900, 4096, 1], [24, 300, 4096], [900, 99_999, 1]]
    {
        plans.extend(packed(DType::F16, &extents).centre(&[1], &turing));
    }
    let clustered = packed(DType::F32, &[900, 50_000]).centre(&[1], &HOPPER).unwrap();
    compile(&clustered.launches[0].code.source(), &[], Arch(90))
        .unwrap_or_else(|error| panic!("{error}"));
    plans.iter().flat_map(|it| &it.launches).for_each(|it| assert_compiles(&it.code));
}
