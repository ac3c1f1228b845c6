use tenspan::kernel;

#[kernel]
fn generic<T>(value: T) {}

#[kernel]
fn returns(value: f32) -> f32 {
    value
}

#[kernel]
async fn waits(value: f32) {}

#[kernel(T = [f32], U = [f32])]
fn unknown<T: tenspan::Element>(value: T) {}

#[kernel((T, N) = [(f32, 4), (f64)])]
fn uneven<T: tenspan::Element, const N: usize>(value: T) {}

fn main() {}
