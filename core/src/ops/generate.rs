//! Expressions that read no tensor: ramps, patterns and random numbers.

use core::marker::PhantomData;

use super::map::Philox;
use super::node::{Binary, Counter, Node, Stretched};
use super::{Expr, Lazy, Operand};
use crate::program::Serial;
use crate::shape::MinRank;
use crate::{Dim, Extents, Float, Mask, Number, Scalar, Shape, Space};

/// The position along the axis that is `from_end` before the last.
fn position<S: Shape, M: Space>(
    shape: S,
    from_end: usize,
) -> Lazy<u64, S, M, Stretched<Counter<M>>> {
    let extents = shape.extents();
    let own =
        Extents::from_fn(
            S::RANK,
            |axis| if axis + from_end + 1 == S::RANK { extents[axis] } else { 1 },
        );
    Lazy::new(Stretched { source: Counter(own, PhantomData), extents })
}

/// How far each element lies above the main diagonal of its matrix.
fn diagonal<S: Shape, M: Space>(shape: S) -> Lazy<i64, S, M, impl Node<Element = i64, Memory = M>> {
    (position::<S, M>(shape, 0) - position::<S, M>(shape, 1)).cast::<i64>()
}

/// One half of the 128 random bits of each element.
fn bits<const HIGH: bool, S: Shape, M: Space, K: Node<Element = u64, Memory = M>>(
    shape: S,
    seed: K,
) -> Lazy<u64, S, M, impl Node<Element = u64, Memory = M> + use<HIGH, S, M, K>> {
    let left = Counter::<M>(shape.extents(), PhantomData);
    Lazy::new(Binary { step: Philox::<HIGH>, left, right: seed, units: [0; 2] })
}

/// Lazy expressions in a memory, which read no tensor. Like [`Space::arange`], they are called on the
/// memory's type: `Host::identity(..)`, or `M::identity(..)` in generic code.
///
/// ```
/// use tenspan::prelude::*;
///
/// let scores = Tensor::matrix([[1.0, 2.0], [3.0, 4.0]]);
/// let causal = Host::lower_triangle(scores.shape(), 0).select(&scores, 0.0);
/// assert_eq!(causal.eval()?.as_slice(), [1.0, 0.0, 3.0, 4.0]);
/// assert_eq!(Host::linspace(0.0, 1.0, 3).eval()?.as_slice(), [0.0, 0.5, 1.0]);
///
/// let dropped = Host::uniform::<f32, _, _>(scores.shape(), 42).less(0.1);
/// let _noisy = dropped.select(0.0, &scores + Host::normal(scores.shape(), 43)).eval()?;
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Generating: Space {
    /// 1 on the diagonal of the last two axes, and 0 elsewhere.
    fn identity<T: Number, S: Shape + MinRank<2>>(
        shape: S,
    ) -> Lazy<T, S, Self, impl Node<Element = T, Memory = Self>> {
        diagonal::<S, Self>(shape).equal(0).cast::<T>()
    }

    /// True on and below a diagonal of the last two axes: where `column - row <= offset`.
    fn lower_triangle<S: Shape + MinRank<2>>(
        shape: S,
        offset: i64,
    ) -> Lazy<Mask, S, Self, impl Node<Element = Mask, Memory = Self>> {
        diagonal::<S, Self>(shape).less_equal(offset)
    }

    /// True on and above a diagonal of the last two axes: where `column - row >= offset`.
    fn upper_triangle<S: Shape + MinRank<2>>(
        shape: S,
        offset: i64,
    ) -> Lazy<Mask, S, Self, impl Node<Element = Mask, Memory = Self>> {
        diagonal::<S, Self>(shape).greater_equal(offset)
    }

    /// `count` evenly spaced values, of which the first is `start` and the last is `end`.
    fn linspace<T: Float, D: Dim>(
        start: T,
        end: T,
        count: D,
    ) -> Lazy<T, (D,), Self, impl Node<Element = T, Memory = Self>> {
        let (first, last, steps) = (start.cast::<f64>(), end.cast::<f64>(), count.get().max(2) - 1);
        // In halves, the distance between two finite ends is finite.
        let half_step = (last / 2.0 - first / 2.0) / steps as f64;
        let at = position::<(D,), Self>((count,), 0);
        let between = (at.cast::<f64>() * half_step + first / 2.0) * 2.0;
        let later = at.equal(steps as u64).select::<f64, f64, _>(last, between);
        let value = at.equal(0).select::<f64, f64, _>(first, later);
        Lazy::new(value.cast::<T>().into_node())
    }

    /// Random values from 0 up to but not including 1, in steps of half the type's epsilon.
    ///
    /// A value depends only on the seed and on its row-major position, so it is the same on the host
    /// and on a GPU. The seed is a `u64`, or a tensor or an expression of rank 0. A graph draws new
    /// values on each replay if it counts such a tensor up.
    fn uniform<T: Float, S: Shape, K: Operand<u64, Self, Shape = ()>>(
        shape: S,
        seed: K,
    ) -> Lazy<T, S, Self, impl Node<Element = T, Memory = Self>> {
        let step = T::epsilon().cast::<f64>() / 2.0;
        let digits = u64::from(((1.0 / step) as u64).ilog2());
        let whole = bits::<false, S, Self, _>(shape, seed.operand(Serial::next)) >> (64 - digits);
        (whole.cast::<T::Accumulator>() * step.cast::<T::Accumulator>()).cast::<T>()
    }

    /// Random values of the standard normal distribution, seeded as [`uniform`](Self::uniform) is.
    /// The host and a GPU agree but for the last places.
    fn normal<T: Float, S: Shape, K: Operand<u64, Self, Shape = ()>>(
        shape: S,
        seed: K,
    ) -> Lazy<T, S, Self, impl Node<Element = T, Memory = Self>> {
        const STEP: f64 = 1.0 / (1u128 << 64) as f64;
        let (seed, of) = (seed.operand(Serial::next), T::Accumulator::of);
        // The method of Box and Muller. An odd number is never 0, whose logarithm is infinite.
        let share =
            (bits::<false, S, Self, _>(shape, seed) | 1).cast::<T::Accumulator>() * of(STEP);
        let turn = bits::<true, S, Self, _>(shape, seed).cast::<T::Accumulator>();
        ((share.ln() * of(-2.0)).sqrt() * (turn * of(core::f64::consts::TAU * STEP)).cos())
            .cast::<T>()
    }
}

impl<M: Space> Generating for M {}
