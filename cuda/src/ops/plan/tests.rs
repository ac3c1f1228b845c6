//! What the planner chooses, and that NVRTC compiles it. The GPU tests check the results.

use std::collections::HashSet;

use tenspan::backend::{BinaryOp, Comparison, Step, UnaryOp};
use tenspan::{DType, Extents};

use super::launch::Divisor;
use super::*;
use crate::kernel::{Arch, compile};
use crate::ops::program::Token;

const MULTIPROCESSORS: usize = 132;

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

    fn task(&self, steps: &[Token], reduction: Option<Reduction>, target: &Self) -> Task {
        let mut program = Program::copy(Type::Scalar(self.dtype));
        program.0.extend_from_slice(steps);
        let placement =
            |it: &Self| Placement { strides: padded(it.strides.clone()), phase: it.phase };
        let (output, extents) = (Type::Scalar(target.dtype), Extents::new(&self.extents).unwrap());
        let operands = [self, target].map(placement).into_iter().collect();
        Task { program, reduction, output, extents, operands }
    }

    fn map(&self, steps: &[Token], to: DType) -> Plan {
        Plan::new(&self.task(steps, None, &packed(to, &self.extents)), MULTIPROCESSORS)
    }

    fn copy(&self) -> Plan {
        self.map(&[], self.dtype)
    }

    fn reduce(&self, reduction: Reduction, axes: &[usize], to: DType) -> Plan {
        let mut extents = self.extents.clone();
        axes.iter().for_each(|&axis| extents[axis] = 1);
        let mut target = packed(to, &extents);
        axes.iter().for_each(|&axis| target.strides[axis] = 0);
        Plan::new(&self.task(&[], Some(reduction), &target), MULTIPROCESSORS)
    }
}

fn cast(to: DType) -> Token {
    Token::Step(Step::Cast(to))
}

fn templates(plan: &Plan) -> Vec<&str> {
    plan.launches.iter().map(|launch| launch.code.template().trim_end_matches(".cuh")).collect()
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
    assert_uses(&image.map(&[cast(DType::F32)], DType::F32), "direct", &["VECTOR 4"]);
    let planes = image.clone().permuted(&[0, 3, 1, 2]);
    assert_uses(
        &planes.map(&[cast(DType::F16)], DType::F16),
        "direct",
        &["CHANNELS 3", "VECTOR 8"],
    );
    assert_uses(&image.clone().cropped(2).copy(), "tile", &["Shifted", "VECTOR 16"]);
    assert_uses(&packed(DType::F32, &[999, 1001]).permuted(&[1, 0]).copy(), "tile", &["VECTOR 4"]);
    assert_uses(&packed(DType::F32, &[64, 64]).permuted(&[1, 0]).copy(), "direct", &["VECTOR 1"]);
    assert_uses(&image.reduce(Reduction::Max, &[3], DType::U8), "tile", &["FOLD 1"]);
    let rows = packed(DType::U8, &[9000, 319]).reduce(Reduction::Sum, &[1], DType::U64);
    assert_uses(&rows, "tile", &["PACKED_FOLD 1"]);
    let turned = packed(DType::U8, &[300, 100, 400]).permuted(&[2, 1, 0]);
    assert_eq!(templates(&turned.reduce(Reduction::Max, &[1], DType::U8)), ["tile", "tile"]);
    let means = image.reduce(Reduction::Sum, &[0, 1, 2], DType::U64);
    assert_uses(&means, "reduce", &["Packed", "VECTOR 16", "PLAIN_BYTES 1"]);
    assert_eq!(templates(&means), ["reduce", "reduce"]);
}

#[test]
fn only_large_work_pays_for_wide_indices() {
    let (large, small) = (packed(DType::U8, &[(1 << 32) + 5]), packed(DType::U8, &[1 << 30]));
    assert_eq!(templates(&large.copy()), ["direct"; 4]);
    assert_eq!(large.copy().launches[0].code, small.copy().launches[0].code);
    assert_uses(&large.reduce(Reduction::Sum, &[0], DType::U64), "reduce", &["WIDE true"]);
    assert_uses(&small.reduce(Reduction::Sum, &[0], DType::U64), "reduce", &["WIDE false"]);
}

/// The sum of a 9 GB tensor's six rotations, each of which reaches far along another axis.
fn rotations(reduction: Option<Reduction>) -> Plan {
    let x = packed(DType::F32, &[36; 6]);
    let mut target = x.clone();
    if reduction.is_some() {
        target = packed(DType::F32, &[36, 36, 36, 36, 36, 36, 1]);
        target.strides[6] = 0;
    }
    let add = [Token::Input(Type::Scalar(DType::F32)), Token::Step(Step::Binary(BinaryOp::Add))];
    let mut task = x.task(&add.repeat(5), reduction, &target);
    for by in 1..6 {
        let mut strides = task.operands[0].strides;
        strides[..6].rotate_left(by);
        task.operands.insert(by, Placement { strides, phase: 0 });
    }
    if reduction.is_some() {
        task.extents = Extents::new(&[36, 36, 36, 36, 36, 36, 2]).unwrap();
    }
    Plan::new(&task, MULTIPROCESSORS)
}

#[test]
fn operands_that_reach_far_along_different_axes_take_few_launches() {
    for (reduction, template) in [(None, "direct"), (Some(Reduction::Sum), "reduce")] {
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
        variants(&|x| x.map(&[cast(DType::F16)], DType::F16)),
        variants(&|x| x.permuted(&[1, 0]).copy()),
        variants(&|x| x.reduce(Reduction::Sum, &[1], DType::F32)),
    ];
    assert!(counts[0] <= 2 && counts[1] <= 12 && counts[2] <= 12, "{counts:?}");
}

/// Every operation that applies to `dtype`, in one program.
fn all_steps(dtype: DType) -> Vec<Token> {
    use {BinaryOp as B, UnaryOp as U};
    let (unary, binary): (&[_], &[_]) = match dtype {
        DType::Mask => (&[U::Not], &[B::And, B::Or, B::Xor, B::Min, B::Max]),
        DType::F16 | DType::F64 => (
            &[
                U::Neg,
                U::Abs,
                U::Sqrt,
                U::Exp,
                U::Ln,
                U::Tanh,
                U::Sigmoid,
                U::Sin,
                U::Cos,
                U::Round,
            ],
            &[B::Add, B::Sub, B::Mul, B::Div, B::Rem, B::Pow, B::Min, B::Max],
        ),
        _ => (&[U::Neg, U::Not, U::Abs], &[B::Add, B::Mul, B::Div, B::Rem, B::Xor, B::Shl, B::Shr]),
    };
    let constant = Token::Constant(Type::Scalar(dtype));
    let unary = unary.iter().map(|&op| Token::Step(Step::Unary(op)));
    let binary = binary.iter().flat_map(|&op| [constant, Token::Step(Step::Binary(op))]);
    let compare = Token::Step(Step::Compare(Comparison::Le));
    unary
        .chain(binary)
        .chain([constant, compare, constant, constant, Token::Step(Step::Select)])
        .collect()
}

#[test]
fn a_variant_of_each_kind_compiles_for_old_and_new_gpus() {
    let image = packed(DType::U8, &[4, 300, 400, 3]);
    let matrix = packed(DType::F16, &[999, 1001]);
    let mut plans = vec![
        image.clone().permuted(&[0, 3, 1, 2]).map(&[cast(DType::BF16)], DType::BF16),
        image.clone().cropped(2).copy(),
        image.reduce(Reduction::ArgMin, &[3], DType::I64),
        packed(DType::U8, &[9000, 24]).reduce(Reduction::ArgMax, &[1], DType::I64),
        image.reduce(Reduction::Sum, &[0, 1, 2], DType::U64),
        packed(DType::U8, &[999, 1001]).reduce(Reduction::Min, &[0], DType::U8),
        matrix.clone().permuted(&[1, 0]).map(&[cast(DType::I8)], DType::I8),
        matrix.reduce(Reduction::Max, &[1], DType::F16),
        packed(DType::F64, &[1 << 20, 1 << 10]).reduce(Reduction::ArgMax, &[0], DType::I64),
        rotations(None),
    ];
    for dtype in [DType::Mask, DType::I8, DType::U64, DType::F16, DType::F64] {
        plans.push(packed(dtype, &[5]).map(&all_steps(dtype), dtype));
    }
    let mut codes: Vec<_> =
        plans.into_iter().flat_map(|it| it.launches).map(|it| it.code).collect();
    codes.extend(["MARK", "FOLD"].map(|pass| {
        let code = crate::ops::runs::code(pass, Type::U64, Type::Scalar(DType::BF16));
        code.define("THREADS", 256).define("POINTER_COUNT", 5)
    }));
    for code in &codes {
        for arch in [75, 90] {
            if let Err(error) = compile(&code.source(), &[], Arch(arch)) {
                panic!("{code:?}: {error}");
            }
        }
    }
}
