//! Runs generic softmax, layer norm and post-processing on the host.
//!
//! The example `numeric_gpu` of `tenspan-cuda` runs the same functions on a GPU.

mod generic;

use generic::{IDS, LOGITS, layer_norm, postprocess, softmax};
use tenspan::prelude::*;

fn show<T: Float>() -> tenspan::Result<()> {
    let x = LOGITS.cast::<T>().eval()?;
    let (weight, bias) = (Tensor::vector([T::of(2.0); 3]), Tensor::vector([T::of(0.5); 3]));
    println!("{} softmax\n{:.3}", T::DTYPE, softmax(x.view())?);
    println!("{} layer norm\n{:.3}", T::DTYPE, layer_norm(x.view(), weight.view(), bias.view())?);
    Ok(())
}

fn main() -> tenspan::Result<()> {
    show::<f16>()?;
    show::<bf16>()?;
    show::<f32>()?;
    show::<f64>()?;

    let verdicts = postprocess(LOGITS.view(), View::from(&IDS), 0.5)?;
    println!("scores\n{:.3}", verdicts.scores);
    println!("labels\n{}\nflagged\n{}", verdicts.labels, verdicts.flagged);
    Ok(())
}
