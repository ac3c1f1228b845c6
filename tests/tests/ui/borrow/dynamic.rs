use tenspan::DType;
use tenspan::dynamic::{DynTensor, DynView};

fn outlives_its_tensor() -> DynView<'static> {
    let tensor = DynTensor::zeros(DType::F32, &[2]).unwrap();
    tensor.view()
}

fn writes_a_shared_tensor(tensor: DynTensor) {
    let _ = tensor.share().fill(1f32);
}

fn broadcasts_a_mutable_view(mut tensor: DynTensor) {
    let _ = tensor.view_mut().broadcast(&[3, 2]);
}

fn main() {}
