use tenspan_cuda::kernel::{In, Kernel, Out};
use tenspan_cuda::prelude::*;

type Row = shape![_, 3];
type Scale = Kernel<(f32, In<f32, Row>, Out<f32, Row>)>;

unsafe fn element(scale: &Scale, x: DeviceView<f64, Row>, y: DeviceViewMut<f32, Row>) {
    let _ = unsafe { scale.launch((2.0, x, y)) };
}

unsafe fn shape(scale: &Scale, x: DeviceView<f32, shape![_, 4]>, y: DeviceViewMut<f32, Row>) {
    let _ = unsafe { scale.launch((2.0, x, y)) };
}

unsafe fn layout(scale: &Scale, x: DeviceView<f32, Row, Pitched>, y: DeviceViewMut<f32, Row>) {
    let _ = unsafe { scale.launch((2.0, x, y)) };
}

unsafe fn space(scale: &Scale, x: View<f32, Row>, y: DeviceViewMut<f32, Row>) {
    let _ = unsafe { scale.launch((2.0, x, y)) };
}

unsafe fn mutability(scale: &Scale, x: DeviceView<f32, Row>, y: DeviceView<f32, Row>) {
    let _ = unsafe { scale.launch((2.0, x, y)) };
}

unsafe fn scalar(scale: &Scale, x: DeviceView<f32, Row>, y: DeviceViewMut<f32, Row>) {
    let _ = unsafe { scale.launch((2, x, y)) };
}

unsafe fn count(scale: &Scale, x: DeviceView<f32, Row>) {
    let _ = unsafe { scale.launch((2.0, x)) };
}

fn main() {}
