//! Runs one typed operation on the host and on a [`Backend`], over seeded extents and layouts.

use fastrand::Rng;
use tenspan::Extents;

use super::backend::{Backend, missed};
use super::shapes::{Drawn, spread};
use crate::Gpu;

/// The cases that a test draws at least, unless `TENSPAN_CASES` gives a number.
const CASES: u64 = 48;
/// A test gives up on a variant after this many more.
const SEARCHED: u64 = 2000;

pub(super) struct Case {
    pub backend: Backend,
    pub gpu: Gpu,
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
    kernels: usize,
}

/// Cases whose results are the host's, bit for bit.
pub(super) fn over(shapes: fn(&mut Rng) -> Drawn) -> Cases {
    Cases { shapes, tolerance: None, variants: &[], kernels: 4 }
}

impl Cases {
    pub fn within(self, relative: f64, absolute: f64) -> Self {
        Self { tolerance: Some((relative, absolute)), ..self }
    }

    /// The emulation goes on until a kernel of each variant has run. A variant lists what the
    /// kernel's text holds, or after `!` lacks, as in `"rows.cuh, HOLDS true, !CLUSTER 1"`.
    pub fn reaching(self, variants: &'static [&'static str]) -> Self {
        Self { variants, ..self }
    }

    /// The emulation takes every case until it has compiled so many kernels. An operation of several
    /// steps needs more than others, since a search for a variant sees only the first step.
    pub fn compiling(self, kernels: usize) -> Self {
        Self { kernels, ..self }
    }

    pub fn is_near(&self, actual: f64, expected: f64) -> bool {
        self.tolerance.is_some_and(|(relative, absolute)| {
            let allowed = absolute + relative * expected.abs();
            (actual.is_nan() && expected.is_nan())
                || (expected.is_finite() && (actual - expected).abs() <= allowed)
        })
    }

    pub fn run(&self, backend: Backend, name: &str, body: &dyn Fn(&mut Case)) {
        let asked = std::env::var("TENSPAN_CASES").ok().map(|it| it.parse().expect("a number"));
        let (gpus, count) = (backend.open(), asked.unwrap_or(CASES));
        let first = name.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31) ^ u64::from(byte));
        for number in 0.. {
            let missed = if backend == Backend::Gpu { vec![] } else { missed(self.variants) };
            if number >= count && missed.is_empty() {
                return;
            }
            assert!(number < count + SEARCHED, "no case has reached {missed:?}");
            let mut random = Rng::with_seed(first.wrapping_add(number));
            let (extents, tidiness) = (spread(&(self.shapes)(&mut random)), [2, 2, 8]);
            let tidiness = tidiness[random.usize(..tidiness.len())];
            let gpu = backend.pick(&gpus, random.u64(..));
            if asked.is_none() || number >= count {
                backend.economise(missed, (number < count).then_some(self.kernels));
            }
            let notes = vec![format!("in case {number}")];
            body(&mut Case { backend, gpu, random, extents, tidiness, notes });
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
            pub fn run(backend: Backend) {
                let cases = $cases;
                cases.run(backend, stringify!($name), &|case| {
                    $(
                        let mut $x = Twin::<$Operand>::new(case);
                        case.notes.push(format!("{}: {:?}", stringify!($x), $x));
                    )*
                    let actual = {
                        $(let mut $x = $x.on_device();)*
                        $operation
                    };
                    if backend.has_skipped() {
                        return;
                    }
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
                run(Backend::Gpu);
            }

            #[test]
            #[ignore = "needs g++ and NVRTC"]
            fn emulated() {
                $crate::emulation::scope(None, || run(Backend::Emulation));
            }
        }
    )*};
}
pub(super) use cases;
