//! Every row of the table of functions against its exact value, and the manual against the table.

use tenspan::backend::{Function, for_each_dtype};
use tenspan::prelude::*;
use tenspan::{DType, Result, Scalar};
use tenspan_exact::{Arguments, assert_all_hold};

fn results<T: Scalar>(function: Function, arguments: &Arguments<T>) -> Vec<T> {
    let Arguments { a, b, counts } = arguments;
    let result = |at: usize| match function.row().takes_count {
        true => function.of(a[at], counts[at]),
        false => function.of(a[at], b[at]),
    };
    (0..a.len()).map(result).collect()
}

mod are_within_their_bounds {
    use super::*;

    macro_rules! test {
        ($variant:ident, $T:ty, $accumulator:ty) => {
            #[test]
            fn $variant() {
                let arguments = Arguments::<$T>::default();
                let worst = |function| arguments.worst(function, &results(function, &arguments));
                assert_all_hold(Arguments::<$T>::functions().map(worst));
            }
        };
    }
    for_each_dtype!(Scalar => test);
}

#[test]
fn the_check_finds_one_wrong_result() {
    let arguments = Arguments::<f32>::default();
    let holds = |function, at: f32, wrong: fn(f32) -> f32| {
        let mut results = results(function, &arguments);
        let at = arguments.a.iter().position(|a| a.to_bits() == at.to_bits()).unwrap();
        results[at] = wrong(results[at]);
        arguments.worst(function, &results).holds()
    };
    assert!(holds(Function::Exp, 3.0, |right| right));
    assert!(!holds(Function::Exp, 3.0, |right| f32::from_bits(right.to_bits() + 3)));
    assert!(!holds(Function::Exp, 1000.0, |_| f32::NAN));
    assert!(!holds(Function::Exp, f32::INFINITY, |_| f32::MAX));
    assert!(!holds(Function::Sqrt, 3.0, f32::next_up));
    assert!(!holds(Function::Sin, -0.0, f32::abs));
}

/// Both zeros count as different, and all NaNs as the same.
#[track_caller]
fn assert_gives<const N: usize, S: Shape>(
    found: impl Expr<Element = f32, Shape = S, Space = Host>,
    expected: [f32; N],
) {
    assert_eq!(format!("{:?}", found.eval().unwrap().as_slice()), format!("{expected:?}"));
}

#[test]
fn special_values_are_those_of_the_manual() -> Result<()> {
    const INF: f32 = f32::INFINITY;
    const NAN: f32 = f32::NAN;
    let x = Tensor::vector([-INF, -0.0, 0.0, INF, NAN]);
    assert_gives(x.signum(), [-1.0, -0.0, 0.0, 1.0, NAN]);
    assert_gives(x.gelu(), [-0.0, -0.0, 0.0, INF, NAN]);
    assert_gives(x.gelu_tanh(), [-0.0, -0.0, 0.0, INF, NAN]);
    assert_gives(x.silu(), [-0.0, -0.0, 0.0, INF, NAN]);
    assert_gives(x.exp(), [0.0, 1.0, 1.0, INF, NAN]);
    assert_gives(x.cos(), [NAN, 1.0, 1.0, NAN, NAN]);
    assert_gives(x.tanh(), [-1.0, -0.0, 0.0, 1.0, NAN]);
    assert_gives(x.erf(), [-1.0, -0.0, 0.0, 1.0, NAN]);
    assert_gives(x.powi(0), [1.0; 5]);
    assert_gives(x.logaddexp(-INF), [-INF, 0.0, 0.0, INF, NAN]);
    assert_gives(x.div_floor(2.0), [-INF, -0.0, 0.0, INF, NAN]);

    let a = Tensor::vector([1.0f32, -7.0, 7.0, 6.0, -1.0, 1.0]);
    let b = Tensor::vector([0.1, 2.0, -2.0, -2.0, INF, 0.0]);
    assert_gives(a.div_floor(&b), [9.0, -4.0, -4.0, -3.0, -0.0, INF]);
    assert_gives(a.rem_floor(&b), [1.0 % 0.1, 1.0, -1.0, -0.0, INF, NAN]);

    let whole = Tensor::vector([-1i8, 0, 1, 3]);
    assert_eq!(whole.pow(-3).eval()?.as_slice(), [-1, 0, 1, 0]);
    assert_eq!(whole.pow(5).eval()?.as_slice(), [-1, 0, 1, -13]);
    Ok(())
}

#[test]
fn an_exponent_keeps_the_digits_that_the_element_lacks() -> Result<()> {
    let exponents = Tensor::vector([256, 257, i32::MAX]);
    let powers = Tensor::vector([bf16::NEG_ONE; 3]).powi(&exponents).eval()?;
    assert_eq!(powers.as_slice(), [bf16::ONE, bf16::NEG_ONE, bf16::NEG_ONE]);
    Ok(())
}

#[test]
fn powers_of_the_base_have_whole_logarithms() {
    for n in -1074..=1023 {
        assert_eq!(Function::Log2.of(f64::from(n).exp2(), 0), f64::from(n));
    }
    for n in -37..=38 {
        let power: f64 = format!("1e{n}").parse().unwrap();
        assert_eq!(Function::Log10.of(power, 0), f64::from(n));
        assert_eq!(Function::Log10.of(power as f32, 0), n as f32);
    }
}

#[test]
fn the_manual_lists_every_function_with_its_types_and_bound() {
    let manual = include_str!("../../../docs/functions.md");
    let rows = manual.lines().filter_map(|line| line.strip_prefix("| `"));
    let mut listed = vec![];
    for cells in rows.map(|row| row.split(" | ").collect::<Vec<_>>()) {
        let [names, types, bound, _] = cells[..] else { continue };
        let bound = bound.parse().unwrap_or_else(|_| panic!("{names} has no bound"));
        listed.extend(
            names
                .split('`')
                .step_by(2)
                .filter(|it| !it.is_empty())
                .map(|name| (name, types, bound)),
        );
    }
    let actual = Function::ALL.iter().map(|function| function.row()).map(|row| {
        let types = match [DType::F32, DType::I32, DType::Mask].map(|dtype| row.takes(dtype)) {
            [true, true, true] => "`Scalar`",
            [true, true, false] => "`Number`",
            [true, false, _] => "`Float`",
            [false, _, true] => "`Bits`",
            [false, _, false] => "`Integer`",
        };
        (row.name, types, row.ulps)
    });
    let actual: Vec<_> = actual.collect();
    let missing: Vec<_> = actual.iter().filter(|row| !listed.contains(row)).collect();
    assert!(missing.is_empty(), "docs/functions.md lacks {missing:?}");
    assert_eq!(listed.len(), actual.len(), "docs/functions.md lists more than the table");
}
