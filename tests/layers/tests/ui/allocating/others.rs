use tenspan::prelude::*;

fn main() {
    let a = Inline::vector([1.0f32, 2.0]);
    let _ = a.matmul(&a);
    let _ = (&a + 1.0).matmul_into(&a, &mut Inline::<f32, ()>::zeros());
    let _ = a.gather(&[0]);
    let _ = a.max_runs(&[0, 0]);
    let _ = a.concat(Last, &a);
    let _ = tenspan::concat(Last, [&a, &a]);
    let _ = tenspan::stack(Last, [&a, &a]);
    let _ = a.new_zeros::<u8, _>((2,));
}
