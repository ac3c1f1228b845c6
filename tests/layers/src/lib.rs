//! Layers that state their own shape rules, as a crate downstream of tenspan would.

#![no_std]

use tenspan::prelude::*;
use tenspan::reduce;
use tenspan::shape::{Difference, Quotient, Sum};

/// `y = W x + b` for each row `x`.
pub struct Linear<const IN: usize, const OUT: usize> {
    /// One row for each output.
    pub weight: Inline<f32, shape![{ OUT }, { IN }]>,
    /// One value for each output.
    pub bias: Inline<f32, shape![{ OUT }]>,
}

impl<const IN: usize, const OUT: usize> Linear<IN, OUT> {
    /// Applies the layer to a batch of any kind of extent.
    ///
    /// # Errors
    ///
    /// If `x` and `y` have different run-time batch sizes.
    pub fn forward<B: Dim>(
        &self,
        x: View<f32, shape![B, { IN }], impl Layout>,
        mut y: ViewMut<f32, shape![B, { OUT }], impl Layout>,
    ) -> tenspan::Result<()> {
        (x.insert_axis(Axis::<1>) * &self.weight).reduce_into(reduce::Sum, Last, &mut y)?;
        y.update(|y| y + &self.bias)
    }
}

/// A square convolution of one channel, with zeros around the picture.
pub struct Convolution<const KERNEL: usize, const STRIDE: usize, const PADDING: usize> {
    kernel: Inline<f32, shape![{ KERNEL }, { KERNEL }]>,
}

type Padded<D, const PADDING: usize> = Sum<D, Sum<Const<PADDING>, Const<PADDING>>>;

/// `(D + 2 PADDING - KERNEL) / STRIDE + 1`, which is a constant if `D` is.
pub type Convolved<D, const KERNEL: usize, const STRIDE: usize, const PADDING: usize> =
    Sum<Quotient<Difference<Padded<D, PADDING>, Const<KERNEL>>, Const<STRIDE>>, Const<1>>;

impl<const K: usize, const S: usize, const P: usize> Convolution<K, S, P> {
    /// The convolution with these weights.
    pub const fn new(kernel: Inline<f32, shape![{ K }, { K }]>) -> Self {
        shape_assert!(S > 0, "a convolution cannot have a stride of ", S);
        Self { kernel }
    }

    /// The shape of the result, or `None` if the kernel does not fit in a run-time extent.
    pub fn output_shape<H: Dim, W: Dim>(
        &self,
        (height, width): (H, W),
    ) -> Option<(Convolved<H, K, S, P>, Convolved<W, K, S, P>)> {
        shape_assert!(
            Self::may_fit::<H>() && Self::may_fit::<W>(),
            "a kernel of ",
            K,
            " does not fit in the shape ",
            <(H, W)>::OUTLINE,
            " with a padding of ",
            P
        );
        let extent = |input: usize| Some((input + 2 * P).checked_sub(K)? / S + 1);
        Some((Dim::new(extent(height.get())?)?, Dim::new(extent(width.get())?)?))
    }

    const fn may_fit<D: Dim>() -> bool {
        !matches!(D::STATIC, Some(extent) if extent + 2 * P < K)
    }

    /// Convolves `x` into `y`.
    ///
    /// # Panics
    ///
    /// If a run-time extent of `y` is not that of [`output_shape`](Self::output_shape).
    pub fn forward<H: Dim, W: Dim>(
        &self,
        x: View<f32, (H, W), impl Layout>,
        mut y: ViewMut<f32, (Convolved<H, K, S, P>, Convolved<W, K, S, P>), impl Layout>,
    ) {
        assert_eq!(self.output_shape(x.shape()), Some(y.shape()));
        for [row, column] in y.shape().indices() {
            let taps = self.kernel.shape().indices().filter_map(|[down, across]| {
                let at = [(row * S + down).checked_sub(P)?, (column * S + across).checked_sub(P)?];
                Some(x.get(at)? * self.kernel[[down, across]])
            });
            y[[row, column]] = taps.sum();
        }
    }
}

/// Views `[tokens, FEATURES]` as `[HEADS, tokens, FEATURES / HEADS]`, in any memory.
pub fn split_heads<
    const HEADS: usize,
    const FEATURES: usize,
    T: Element,
    N: Dim,
    L: Layout,
    M: Space,
>(
    x: View<T, shape![N, { FEATURES }], L, M>,
) -> View<T, shape![{ HEADS }, N, Quotient<Const<FEATURES>, Const<HEADS>>], Strided, M> {
    shape_assert!(
        HEADS > 0 && FEATURES.is_multiple_of(HEADS),
        "cannot split the ",
        FEATURES,
        " features of the shape ",
        <shape![N, { FEATURES }]>::OUTLINE,
        " into ",
        HEADS,
        " heads"
    );
    // The `try_` twin keeps tenspan's own message from following the one above.
    let split =
        x.try_unflatten(Last, extents![{ HEADS }, _]).expect("the heads divide the features");
    split.permute(axes![1, 0, 2]).into_strided().into_shape()
}
