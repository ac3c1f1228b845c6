use tenspan::small::{Matrix, Vector};

fn diagonal_as_a_vector(p: Matrix<f32, 3, 3>, r: Vector<f32, 3>) -> Matrix<f32, 3, 3> {
    p + r
}

fn right_side(a: Matrix<f32, 3, 3>, b: Matrix<f32, 2, 3>) {
    a.solve(b);
}

fn main() {}
