//! Arithmetic on single values, by the rules of expressions: integers wrap, and nothing panics.

use crate::ops::map::kinds;
use crate::shape::ConstShape;
use crate::{Element, Inline, Number, Scalar};

macro_rules! binary {
    ($($name:ident $Op:ident),*) => {$(
        #[inline(always)]
        pub fn $name<T: Number>(a: T, b: T) -> T {
            T::run_body::<kinds::$Op>(a, b)
        }
    )*};
}

binary!(add Add, sub Sub, mul Mul, div Div);

#[inline(always)]
pub fn neg<T: Number>(value: T) -> T {
    T::run_body::<kinds::Neg>(value, value)
}

/// `a * b` in the accumulator's type.
#[inline(always)]
pub fn wide_mul<T: Number>(a: T, b: T) -> T::Accumulator {
    mul(a.cast(), b.cast())
}

/// The sum of `count` terms. It starts from the first, since adding a zero is not free for floats.
#[inline(always)]
pub fn sum<T: Number>(count: usize, term: impl Fn(usize) -> T) -> T {
    let mut total = if count == 0 { T::zero() } else { term(0) };
    for at in 1..count {
        total = add(total, term(at));
    }
    total
}

/// `f` of each element.
#[inline(always)]
pub fn each<T: Element, U: Element, S: ConstShape>(
    values: &Inline<T, S>,
    f: impl Fn(T) -> U,
) -> Inline<U, S> {
    pairs(values, values, |value, _| f(value))
}

/// `f` of the two elements at each index.
#[inline(always)]
pub fn pairs<T: Element, U: Element, S: ConstShape>(
    left: &Inline<T, S>,
    right: &Inline<T, S>,
    f: impl Fn(T, T) -> U,
) -> Inline<U, S> {
    let mut result = Inline::zeros();
    let (to, left, right) = (result.as_mut_slice(), left.as_slice(), right.as_slice());
    for at in 0..to.len() {
        to[at] = f(left[at], right[at]);
    }
    result
}

#[inline(always)]
pub fn cast<T: Scalar, U: Scalar, S: ConstShape>(values: &Inline<T, S>) -> Inline<U, S> {
    each(values, T::cast)
}
