use tenspan::prelude::*;

dim!(Batch);

type Named<'a> = View<'a, f32, shape![Batch]>;

fn constant(a: Named, b: View<f32, shape![8]>) {
    let _ = a + b;
}

fn computed(a: Named, b: View<f32, shape![2, 4]>) {
    let _ = b.flatten() - a;
}

fn destination(a: Named, mut b: ViewMut<f32, shape![Unit]>) {
    let _ = b.assign(a);
}

fn join(a: View<f32, shape![Batch, 2]>, b: View<f32, shape![8, 2]>) {
    let _ = a.concat(Last, b);
}

fn main() {}
