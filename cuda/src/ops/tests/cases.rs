//! Runs one typed operation on the host and on a [`Backend`], over seeded extents and layouts.

use fastrand::Rng;
use tenspan::Extents;

use super::backend::Backend;
use super::shapes::{Drawn, spread};

/// A test gives up on a variant after this many cases.
const MOST_CASES: u64 = 400;

pub(super) struct Case {
    pub random: Rng,
    pub extents: Extents,
    /// One in this many inputs is permuted, and about as many are cropped or flipped.
    pub tidiness: u8,
    /// What to print if the case fails.
    pub notes: Vec<String>,
}

impl Case {
    /// The number of elements behind each result of a reduction.
    pub fn row(&self) -> usize {
        self.extents.iter().skip(1).step_by(2).product()
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.notes.join("\n"));
        }
    }
}

/// The cases of one test.
#[derive(Clone, Copy)]
pub(super) struct Cases {
    shapes: fn(&mut Rng) -> Drawn,
    /// The relative and the absolute error that a float may have.
    tolerance: Option<(f64, f64)>,
    variants: &'static [&'static str],
}

/// Cases whose results are the host's, bit for bit.
pub(super) fn over(shapes: fn(&mut Rng) -> Drawn) -> Cases {
    Cases { shapes, tolerance: None, variants: &[] }
}

impl Cases {
    pub fn within(self, relative: f64, absolute: f64) -> Self {
        Self { tolerance: Some((relative, absolute)), ..self }
    }

    /// The emulation goes on until a kernel of each variant has run. A variant lists what the
    /// kernel's text holds, as in `"tile.cuh, RAGGED true"`.
    pub fn reaching(self, variants: &'static [&'static str]) -> Self {
        Self { variants, ..self }
    }

    pub fn is_near(&self, actual: f64, expected: f64) -> bool {
        self.tolerance.is_some_and(|(relative, absolute)| {
            let allowed = absolute + relative * expected.abs();
            (actual.is_nan() && expected.is_nan())
                || (expected.is_finite() && (actual - expected).abs() <= allowed)
        })
    }

    pub fn run<M: Backend>(&self, name: &str, body: &dyn Fn(&M::Context, &mut Case)) {
        let context = M::open();
        let first = name.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31) ^ u64::from(byte));
        for number in 0.. {
            let missed: Vec<_> = self.variants.iter().filter(|it| M::has_missed(it)).collect();
            if number >= M::CASES && missed.is_empty() {
                return;
            }
            assert!(number < MOST_CASES, "no case has reached {missed:?}");
            let mut random = Rng::with_seed(first.wrapping_add(number));
            let (extents, tidiness) = (spread(&(self.shapes)(&mut random)), [2, 2, 8]);
            let tidiness = tidiness[random.usize(..tidiness.len())];
            M::reseed(random.u64(..));
            let notes = vec![format!("in case {number}")];
            body(&context, &mut Case { random, extents, tidiness, notes });
        }
    }
}

/// Each entry is `name: cases => |parameters| operation;`, and gives a test for each back end.
///
/// A parameter's type is an [`Operand`](super::operands::Operand), and its value a view. All of
/// them are compared afterwards, and so is what the operation returns.
macro_rules! cases {
    ($($name:ident: $cases:expr => |$($x:ident: $Operand:ty),*| $operation:expr;)*) => {$(
        pub(super) mod $name {
            use super::*;
            use $crate::ops::tests::{backend::Backend, twin::Twin};

            #[allow(unused_mut)]
            pub fn run<M: Backend>() {
                let cases = $cases;
                cases.run::<M>(stringify!($name), &|context, case| {
                    $(
                        let mut $x = Twin::<$Operand, M>::new(context, case);
                        case.notes.push(format!("{}: {:?}", stringify!($x), $x));
                    )*
                    let actual = {
                        $(let mut $x = $x.on_device();)*
                        $operation
                    };
                    let expected = {
                        $(let mut $x = $x.on_host();)*
                        $operation
                    };
                    assert_eq!(actual.unwrap(), expected.unwrap(), "wrong result");
                    $($x.assert_agrees(stringify!($x), &|a, b| cases.is_near(a, b));)*
                });
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn on_a_gpu() {
                run::<$crate::Device>();
            }
        }
    )*};
}
pub(super) use cases;
