use tenspan::kernel;

#[kernel]
fn generic<T>(value: T) {}

#[kernel]
fn returns(value: f32) -> f32 {
    value
}

#[kernel]
async fn waits(value: f32) {}

fn main() {}
