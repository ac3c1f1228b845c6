use tenspan::small::Matrix;

fn product(f: Matrix<f32, 3, 3>, p: Matrix<f32, 3, 3>) -> Matrix<f32, 3, 3> {
    f * p + p
}

fn main() {}
