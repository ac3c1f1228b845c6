//! An extended Kalman filter, as a crate for a microcontroller would write it.

#![no_std]
#![forbid(unsafe_code)]

use tenspan::extents;
use tenspan::small::{Matrix, Vector};

/// An estimate of `N` states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Filter<const N: usize> {
    /// The states.
    pub x: Vector<f32, N>,
    /// Their covariance.
    pub p: Matrix<f32, N, N>,
}

impl<const N: usize> Filter<N> {
    /// Moves on to the states `x`, by a model with the Jacobian `f` and the noise `q`.
    pub fn predict(&mut self, x: Vector<f32, N>, f: &Matrix<f32, N, N>, q: &Matrix<f32, N, N>) {
        self.x = x;
        self.p = f.product(self.p).product(f.transpose()) + q;
    }

    /// Takes in a measurement that is `residual` away from its prediction, by a model with the
    /// Jacobian `h` and the noise `r`.
    ///
    /// It gives the residual's squared Mahalanobis distance. If the residual's covariance is not
    /// positive definite, it gives `None` and changes nothing.
    pub fn update<const M: usize>(
        &mut self,
        residual: Vector<f32, M>,
        h: &Matrix<f32, M, N>,
        r: &Matrix<f32, M, M>,
    ) -> Option<f32> {
        let hp = h.product(self.p);
        let s = (hp.product(h.transpose()) + r).cholesky()?;
        let gain = s.solve(hp).transposed();
        self.x += gain.product(residual);
        // Joseph's form, which keeps the covariance positive definite.
        let a = Matrix::<f32, N, N>::identity() - gain.product(h);
        self.p =
            a.product(self.p).product(a.transpose()) + gain.product(r).product(gain.transpose());
        Some(residual.dot(s.solve(residual)))
    }

    /// The covariance of the first three states.
    pub fn position(&self) -> Matrix<f32, 3, 3> {
        self.p.block(extents![0, 0], extents![3, 3])
    }
}

/// One step in following a point on a plane. The states are its position and its velocity.
pub fn track(filter: &mut Filter<4>, seen: Vector<f32, 2>, seconds: f32) -> Option<f32> {
    let identity = Matrix::<f32, 2, 2>::identity();
    let mut f = Matrix::<f32, 4, 4>::identity();
    f.set_block(extents![0, 2], identity * seconds);
    filter.predict(f.product(filter.x), &f, &Matrix::from_diagonal(Vector::full(1e-4)));

    let mut h = Matrix::<f32, 2, 4>::zeros();
    h.set_block(extents![0, 0], identity);
    filter.update(seen - h.product(filter.x), &h, &(0.01 * identity))
}
