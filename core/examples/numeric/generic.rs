//! Numeric code that is written once, for every float type, shape, layout and back end.

use tenspan::Result;
use tenspan::prelude::*;

/// The softmax over the last axis. Half floats are worked on in `f32` and rounded once.
pub fn softmax<T: Float, S: Shape, L: Layout, M: Space>(
    x: View<T, S, L, M>,
) -> Result<Tensor<T, S, M>> {
    let x = x.cast::<T::Accumulator>();
    let powers = (x - x.over(Last).max()).exp();
    (powers / powers.over(Last).sum()).cast().eval()
}

/// Gives the last axis a mean of 0 and a variance of 1, then scales and shifts it.
pub fn layer_norm<T: Float, S: Shape, L: Layout, M: Space>(
    x: View<T, S, L, M>,
    weight: View<T, S::Row, RowMajor, M>,
    bias: View<T, S::Row, RowMajor, M>,
) -> Result<Tensor<T, S, M>> {
    let x = x.cast::<T::Accumulator>();
    let scale = (x.over(Last).var() + T::Accumulator::of(1e-5)).rsqrt();
    ((x - x.over(Last).mean()) * scale * weight.cast() + bias.cast()).cast().eval()
}

/// What a classifier says of each message.
pub struct Verdicts<T, Labels: Dim, M: Space> {
    /// The probability of each label.
    pub scores: Tensor<T, shape![_, Labels], M>,
    /// Whether each label applies.
    pub labels: Tensor<Mask, shape![_, Labels], M>,
    /// Whether any does.
    pub flagged: Tensor<Mask, shape![_], M>,
}

/// Morpheus's post-processing. A long message was cut into several rows of `logits`, which share
/// an id, and gets the highest score of any of them.
pub fn postprocess<T: Float, Rows: Dim, Labels: Dim, L: Layout, M: Space>(
    logits: View<T, shape![Rows, Labels], L, M>,
    ids: View<u32, shape![Rows], RowMajor, M>,
    limit: T,
) -> Result<Verdicts<T, Labels, M>> {
    let scores = logits.sigmoid().eval()?.max_runs(ids)?;
    let (labels, flagged) = (scores.threshold(limit).eval()?, scores.threshold_rows(limit)?);
    Ok(Verdicts { scores, labels, flagged })
}

/// The logits of five rows, for three labels.
pub const LOGITS: Inline<f32, shape![5, 3]> = Inline::matrix([
    [-2.0, 0.5, -1.0],
    [1.5, -3.0, -0.5],
    [-1.0, -2.0, -4.0],
    [-0.5, -1.5, 3.0],
    [-2.5, 0.0, 1.0],
]);

/// The message that each row belongs to.
pub const IDS: [u32; 5] = [7, 7, 8, 9, 9];
