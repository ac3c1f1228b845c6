use tenspan::extents;
use tenspan::small::Matrix;

fn main() {
    Matrix::<f32, 4, 4>::identity().block(extents![0, 2], extents![3, 3]);
}
