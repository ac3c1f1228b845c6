//! Seeded tensors in random layouts.

use fastrand::Rng;
use tenspan::prelude::*;

pub type Cube = (usize, usize, usize);

/// Runs `check` with each seed, and names the seed if it panics.
pub fn seeds(count: u64, check: impl Fn(&mut Rng) -> tenspan::Result<()>) {
    struct Seed(u64);

    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("the seed was {}", self.0);
            }
        }
    }

    for seed in (0..count).map(Seed) {
        check(&mut Rng::with_seed(seed.0)).unwrap();
    }
}

/// Odd extents with no zero. A few shapes span several tiles, and some are small enough to inline.
pub fn cube(random: &mut Rng) -> Cube {
    let count = if random.u8(..24) == 0 { 40_000 } else { random.choice([24, 600, 2000]).unwrap() };
    let short = random.usize(1..5);
    let middle = random.usize(1..=(count / short).isqrt());
    let mut extents = [short, middle, count / short / middle];
    random.shuffle(&mut extents);
    extents.into()
}

/// Elements with gaps, an offset, flipped axes and any order of axes.
#[derive(Clone)]
pub struct Sample<T, S: Shape> {
    pub data: Vec<T>,
    offset: usize,
    shape: S,
    strides: S::Strides,
}

/// The offset, the length and the strides of a random layout.
fn layout(random: &mut Rng, extents: &[usize], strides: &mut [isize]) -> (usize, usize) {
    let mut order: Vec<_> = (0..extents.len()).rev().collect();
    if random.bool() {
        random.shuffle(&mut order);
    }
    let mut pitch = 1;
    for axis in order {
        pitch += usize::from(random.u8(..6) == 0);
        strides[axis] = if random.u8(..6) == 0 { -(pitch as isize) } else { pitch as isize };
        pitch *= extents[axis].max(1);
    }
    let offset = random.usize(..4);
    (offset, offset + pitch)
}

impl<T: Element, S: Shape> Sample<T, S> {
    pub fn new(random: &mut Rng, shape: S, value: fn(&mut Rng) -> T) -> Self {
        let mut strides = S::Strides::default();
        let (offset, len) = layout(random, &shape.extents(), strides.as_mut());
        Self { data: (0..len).map(|_| value(random)).collect(), offset, shape, strides }
    }

    pub fn view(&self) -> View<'_, T, S, Strided> {
        View::with_element_strides(&self.data[self.offset..], self.shape, self.strides).unwrap()
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T, S, Strided> {
        ViewMut::with_element_strides(&mut self.data[self.offset..], self.shape, self.strides)
            .unwrap()
    }

    /// A copy with these values in row-major order, and the same gaps.
    pub fn with(&self, values: impl IntoIterator<Item = T>) -> Self {
        let (mut copy, mut values) = (self.clone(), values.into_iter());
        copy.view_mut().iter_mut().for_each(|slot| *slot = values.next().unwrap());
        assert!(values.next().is_none());
        copy
    }
}

/// Any bits, so that floats are also huge, subnormal and NaN.
pub fn any<T: Element>(random: &mut Rng) -> T {
    let mut value = Inline::vector([T::zeroed()]);
    value.view_mut().bytes().iter_mut().for_each(|byte| *byte = random.u8(..));
    value[0]
}

/// A whole number from -8 to 8, wrapped if `T` has no sign. Sums of these are exact, and ties common.
pub fn small<T: Scalar>(random: &mut Rng) -> T {
    random.i64(-8..=8).cast()
}

/// Asserts that the values are equal, where NaN equals NaN.
#[track_caller]
pub fn assert_same<T: Scalar>(actual: &[T], expected: &[T]) {
    assert_eq!(actual.len(), expected.len());
    for (at, (a, b)) in actual.iter().zip(expected).enumerate() {
        let is_nan = |value: &T| value.partial_cmp(value).is_none();
        assert!(a == b || is_nan(a) && is_nan(b), "{} at {at}: {a:?} is not {b:?}", T::DTYPE);
    }
}
