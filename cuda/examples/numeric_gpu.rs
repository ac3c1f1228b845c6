//! Runs generic softmax, layer norm and post-processing on a GPU, and holds them against the host.

#[path = "../../core/examples/numeric/generic.rs"]
mod generic;

use generic::{IDS, LOGITS, layer_norm, postprocess, softmax};
use tenspan::Result;
use tenspan_cuda::prelude::*;

/// Prints a result from the GPU, which must be the host's up to rounding.
fn report<T: Float, S: Shape>(
    name: &str,
    device: &DeviceTensor<T, S>,
    host: &Tensor<T, S>,
) -> Result<()> {
    let device = device.download()?;
    let gap = (device.cast::<f64>() - host.cast()).abs().max(..)?.item()?;
    println!("{} {name}, at most {gap:.1e} from the host\n{device:.3}", T::DTYPE);
    assert!(gap <= 8.0 * T::epsilon().cast::<f64>(), "the back ends disagree");
    Ok(())
}

fn show<T: Float>(gpu: &Gpu) -> Result<()> {
    let x = LOGITS.cast::<T>().eval()?;
    let (weight, bias) = (Tensor::vector([T::of(2.0); 3]), Tensor::vector([T::of(0.5); 3]));
    let (gpu_x, gpu_weight, gpu_bias) = (gpu.upload(&x)?, gpu.upload(&weight)?, gpu.upload(&bias)?);
    report("softmax", &softmax(gpu_x.view())?, &softmax(x.view())?)?;
    report(
        "layer norm",
        &layer_norm(gpu_x.view(), gpu_weight.view(), gpu_bias.view())?,
        &layer_norm(x.view(), weight.view(), bias.view())?,
    )
}

fn main() -> Result<()> {
    let gpu = Gpu::open(0)?;
    show::<f16>(&gpu)?;
    show::<bf16>(&gpu)?;
    show::<f32>(&gpu)?;
    show::<f64>(&gpu)?;

    let (logits, ids) = (gpu.upload(&LOGITS)?, gpu.upload(&IDS)?);
    let device = postprocess(logits.view(), ids.view(), 0.5)?;
    let host = postprocess(LOGITS.view(), View::from(&IDS), 0.5)?;
    report("scores", &device.scores, &host.scores)?;
    let (labels, flagged) = (device.labels.download()?, device.flagged.download()?);
    println!("labels\n{labels}\nflagged\n{flagged}");
    assert_eq!(labels.as_slice(), host.labels.as_slice());
    assert_eq!(flagged.as_slice(), host.flagged.as_slice());
    Ok(())
}
