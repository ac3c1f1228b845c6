//! The example's generic functions, held against `f64` formulas.

#[path = "../../../core/examples/numeric/generic.rs"]
mod example;

use tenspan::prelude::*;

use crate::sample::{Sample, cube, seeds};

fn check<T: Float>() {
    // A sum's bound, or a few roundings of the result.
    let slack = 4.0 * T::epsilon().cast::<f64>() + 2e-6 * f64::from(size_of::<T>() < 8);
    let slack = slack.max(1e-13);
    seeds(8, |random| {
        let (shape, value) = (cube(random), |random: &mut fastrand::Rng| T::of(random.f64() * 8.0));
        let x = Sample::new(random, shape, value);
        let weight = Tensor::from_fn((shape.2,), |_| T::of(random.f64()))?;
        let bias = Tensor::from_fn((shape.2,), |_| T::of(random.f64()))?;
        let soft = example::softmax(x.view())?;
        let normal = example::layer_norm(x.view(), weight.view(), bias.view())?;
        for [i, j] in (shape.0, shape.1).indices() {
            let row: Vec<f64> = x.view().at(i).at(j).iter().map(|&it| Scalar::cast(it)).collect();
            let (len, total) = (row.len() as f64, row.iter().map(|it| it.exp()).sum::<f64>());
            let mean = row.iter().sum::<f64>() / len;
            let spread =
                (row.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / len + 1e-5).sqrt();
            for (k, value) in row.iter().enumerate() {
                let exact =
                    (value - mean) / spread * weight[k].cast::<f64>() + bias[k].cast::<f64>();
                assert!((soft[[i, j, k]].cast::<f64>() - value.exp() / total).abs() <= slack);
                // The rounding of the mean is magnified as the values are.
                assert!(
                    (normal[[i, j, k]].cast::<f64>() - exact).abs()
                        <= slack * (2.0 + mean / spread)
                );
            }
        }
        Ok(())
    });
}

#[test]
fn softmax_and_layer_norm_run_for_every_float() {
    check::<f16>();
    check::<bf16>();
    check::<f32>();
    check::<f64>();
}

#[test]
fn postprocessing_flags_the_messages_with_a_likely_label() -> tenspan::Result<()> {
    let verdicts = example::postprocess(example::LOGITS.view(), View::from(&example::IDS), 0.5)?;
    assert!((verdicts.scores[[0, 0]] - 0.817_574_5).abs() < 1e-6);
    assert_eq!(verdicts.labels.cast::<u8>().eval()?.as_slice(), [1, 1, 0, 0, 0, 0, 0, 0, 1]);
    assert_eq!(verdicts.flagged.cast::<u8>().eval()?.as_slice(), [1, 0, 1]);
    Ok(())
}
