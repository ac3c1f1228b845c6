//! Holds a back end's results for each row of the table of functions to the exact ones.
//!
//! The exact result is that of the row's formula, or of the function with the row's name. This
//! crate is optimised even in a debug build, so little of it is generic.

mod arguments;
mod floats;
mod formula;
mod integers;
mod number;
mod series;

use std::fmt;

use tenspan::backend::{Function, FunctionRow};
use tenspan::{DType, Scalar};

use floats::Format;
use formula::Formula;
use number::Exact;

fn unknown(name: &str) -> ! {
    panic!("`{name}` has no exact value for this type: give its row a formula")
}

fn comparison<T: PartialOrd>(name: &str, a: T, b: T) -> Option<bool> {
    Some(match name {
        "equal" => a == b,
        "not_equal" => a != b,
        "less" => a < b,
        "less_equal" => a <= b,
        "greater" => a > b,
        "greater_equal" => a >= b,
        _ => return None,
    })
}

/// What the type is found to be by rounding to it. `None` if it is no float.
fn format<T: Scalar>() -> Option<Format> {
    let holds = |value: f64| value.cast::<T>().cast::<f64>() == value && value.is_finite();
    let power = |exponent| f64::from_bits((1023 + exponent as u64) << 52);
    let digits = (1..53).find(|&bits| !holds(power(bits) + 1.0)).unwrap_or(53);
    let greatest = (1..=1024).find(|&exponent| !holds(power(exponent)))? - 1;
    holds(0.5).then_some(Format { digits, greatest })
}

/// The arguments on which every function of `T` is tried.
pub struct Arguments<T> {
    /// The first ones.
    pub a: Vec<T>,
    /// The second ones.
    pub b: Vec<T>,
    /// The second ones, for a function that takes an `i32`.
    pub counts: Vec<i32>,
}

impl<T: Scalar> Default for Arguments<T> {
    fn default() -> Self {
        let (a, b, counts) = match format::<T>() {
            Some(format) => {
                let floats = arguments::floats(format).into_iter();
                floats.map(|(a, b, count)| (a.cast::<T>(), b.cast::<T>(), count)).collect()
            }
            None => {
                let integers = arguments::integers(8 * size_of::<T>() as u32).into_iter();
                integers.map(|(a, b)| (a.cast::<T>(), b.cast::<T>(), b as i32)).collect()
            }
        };
        Self { a, b, counts }
    }
}

impl<T: Scalar> Arguments<T> {
    /// The rows that take `T`.
    pub fn functions() -> impl Iterator<Item = Function> {
        Function::ALL.iter().copied().filter(|function| function.row().takes(T::DTYPE))
    }

    /// The worst of a function's results for these arguments. A test gives 1 or 0.
    pub fn worst(&self, function: Function, results: &[T]) -> Worst {
        assert_eq!(results.len(), self.a.len());
        let (row, cases) = (function.row(), 0..results.len());
        let (errors, bound) = if let Some(format) = format::<T>() {
            let b = |at: usize| {
                if row.takes_count { self.counts[at].into() } else { self.b[at].cast() }
            };
            let cases: Vec<_> =
                cases.map(|at| [self.a[at].cast(), b(at), results[at].cast()]).collect();
            // A half float is rounded from an `f32`.
            let in_half = 0.5 + f64::from(row.ulps) / f64::from(1 << (24 - format.digits).max(0));
            let bound = if size_of::<T>() == 2 && row.ulps > 0 { in_half } else { row.ulps.into() };
            (float_errors(row, format, &cases), bound)
        } else {
            let is_signed = (-1).cast::<T>() < T::default();
            let whole =
                |it: T| if is_signed { it.cast::<i64>().into() } else { it.cast::<u64>().into() };
            let b = |at: usize| {
                if row.takes_count { self.counts[at].into() } else { whole(self.b[at]) }
            };
            let cases: Vec<_> =
                cases.map(|at| [whole(self.a[at]), b(at), whole(results[at])]).collect();
            let bits = if T::DTYPE == DType::Mask { 1 } else { 8 * size_of::<T>() };
            (integer_errors(row, bits, &cases), 0.0)
        };
        let worst = errors.into_iter().enumerate().rev().max_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let (at, (error, exact)) = worst.expect("there are arguments");
        let b = if row.takes_count { self.counts[at].into() } else { self.b[at].cast::<f64>() };
        let second = if row.arguments == 2 { format!(", {b:e}") } else { String::new() };
        let (a, result) = (self.a[at].cast::<f64>(), results[at].cast::<f64>());
        let call =
            format!("{} {}({a:e}{second}) = {result:e}, exactly {exact:e}", T::DTYPE, row.name);
        Worst { error, bound, call }
    }
}

fn formula(row: &FunctionRow) -> Formula {
    row.formula.map_or_else(|| Formula::call(row.name, row.arguments), Formula::parse)
}

/// The error and the exact result for each `[a, b, result]`.
fn integer_errors(row: &FunctionRow, bits: usize, cases: &[[i128; 3]]) -> Vec<(f64, f64)> {
    let formula = formula(row);
    let judge = |&[a, b, result]: &[i128; 3]| {
        let exact = formula.at([a, b], &integers::known);
        (if (exact ^ result) << (128 - bits) == 0 { 0.0 } else { f64::INFINITY }, exact as f64)
    };
    cases.iter().map(judge).collect()
}

/// The error in last places and the exact result for each `[a, b, result]`.
fn float_errors(row: &FunctionRow, format: Format, cases: &[[f64; 3]]) -> Vec<(f64, f64)> {
    let (formula, scale) = (formula(row), row.scale.map(Formula::parse));
    let known = |name: &str, arguments: &[Exact]| format.known(name, arguments);
    let judge = |&[a, b, result]: &[f64; 3]| {
        let arguments = [a, b].map(Exact::from);
        let mut exact = formula.at(arguments, &known);
        if exact.near().is_nan() && row.formula.is_some() {
            // At an infinity a formula stands for its limit.
            exact = formula.at(arguments.map(|it| format.bounded(it)), &known);
        }
        if exact.near().is_nan() || result.is_nan() {
            let agree = exact.near().is_nan() && result.is_nan();
            return (if agree { 0.0 } else { f64::INFINITY }, exact.near());
        }
        let mut place = format.last_place(exact);
        let (mut expected, found) = (format.bounded(exact), format.bounded(result.into()));
        if row.ulps == 0 {
            expected = expected.rounded_to(place);
        }
        let error = if let Some(scale) = &scale {
            place = place.max(format.last_place(scale.at(arguments, &known)));
            (found - expected).abs().scaled(-place).near()
        } else if found.is_negative() != expected.is_negative() {
            f64::INFINITY
        } else {
            (found - expected).abs().scaled(-place).near()
        };
        // A zero or an infinity that comes from one among the arguments is a rule, with no error.
        let is_rule =
            exact.is_special() && arguments[..row.arguments].iter().any(|it| it.is_special());
        (if is_rule && error > 0.0 { f64::INFINITY } else { error }, exact.near())
    };
    cases.iter().map(judge).collect()
}

/// A function's worst result.
pub struct Worst {
    /// In last places. Infinite for a wrong sign, NaN or integer.
    pub error: f64,
    /// What the function's row allows.
    pub bound: f64,
    call: String,
}

impl Worst {
    /// Whether the error is within the bound.
    pub fn holds(&self) -> bool {
        self.error <= self.bound
    }
}

impl fmt::Display for Worst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.holds() { "ok   " } else { "WRONG" };
        write!(f, "{verdict} {:7.4} of {:7.4} last places: {}", self.error, self.bound, self.call)
    }
}

/// Prints every function's worst result, and then panics if any is out of its bound.
pub fn assert_all_hold(results: impl IntoIterator<Item = Worst>) {
    let results: Vec<_> = results.into_iter().inspect(|worst| println!("{worst}")).collect();
    let wrong: Vec<_> = results.iter().filter(|it| !it.holds()).map(Worst::to_string).collect();
    assert!(!results.is_empty() && wrong.is_empty(), "\n{}", wrong.join("\n"));
}
