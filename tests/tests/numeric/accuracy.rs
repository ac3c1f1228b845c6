//! Values at which a plain formula goes wrong. The same checks run on a GPU.

#[path = "../../../cuda/tests/gpu/accuracy/checks.rs"]
mod checks;

use tenspan::prelude::*;

struct OnHost;

impl checks::Place for OnHost {
    type Space = Host;

    fn put<T: Scalar>(&self, values: &[T]) -> Tensor<T, (usize,)> {
        View::new(values, (values.len(),)).unwrap().eval().unwrap()
    }

    fn get<T: Scalar, S: Shape>(&self, values: tenspan::Result<Tensor<T, S>>) -> Vec<T> {
        values.unwrap().into_vec()
    }
}

checks::tests!(OnHost);

#[test]
fn small_constant_shapes_follow_the_same_rules() -> tenspan::Result<()> {
    use tenspan::reduce::{Max, Mean, Min, Std, Var};
    assert_eq!(Inline::vector([3e38f32; 2]).reduce_all(Mean)?, 3e38);
    assert_eq!(Inline::vector([0.1f64; 100]).reduce_all(Mean)?, 0.1);
    assert_eq!(Inline::vector([0.1f64; 100]).reduce_all(Var)?, 0.0);
    assert_eq!(Inline::vector([1e200f64, 3e200]).reduce_all(Std)?, 1e200);
    assert!(Inline::vector([-0.0f32, 0.0]).reduce_all(Max)?.is_sign_positive());
    assert!(Inline::vector([0.0f32, -0.0]).reduce_all(Min)?.is_sign_negative());
    assert_eq!(63_343.998_05f64.cast::<f16>().to_f32(), 63_328.0);
    Ok(())
}
