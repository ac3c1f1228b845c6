use tenspan::prelude::*;
use tenspan::reduce::Sum;

fn main() -> tenspan::Result<()> {
    let a = Inline::matrix([[1.0f32, 2.0], [3.0, 4.0]]);
    let mut out = a;
    a.lazy().transpose().matmul_into(&a, &mut out)?;
    assert_eq!(out, Inline::matrix([[10.0, 14.0], [14.0, 20.0]]));
    a.gather_into(&[1, 1], &mut out)?;
    out.update(|x| x - x.over(Last).min())?;
    assert_eq!((&out * &a).reduce_all(Sum)?, 6.0);
    Ok(())
}
