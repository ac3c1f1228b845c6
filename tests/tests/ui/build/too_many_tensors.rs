// trybuild passes `--verbose`. Without it, the last note shortens the type to one line.
use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros((9,))?;
    let four = &x + &x + &x + &x;
    let sixteen = four * four * four * four;
    (sixteen + sixteen + sixteen + sixteen + &x).eval()?;
    Ok(())
}
