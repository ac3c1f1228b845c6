//! Products of tiles on the host, through its own matrix product.

use super::Values;
use crate::kernel::tile::window::Plane;
use crate::{Const, Dim, Layout, Scalar, Shape, View, ViewMut};

/// How much of the inner axis `product` takes at once.
type Depth = Const<256>;

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    fn widened(&self) -> Values<f32, R, C> {
        Values::from_slots(
            #[inline(always)]
            |slot| self.get(slot).cast(),
        )
    }

    /// Adds `left` times `self` to `sums`.
    pub fn add_product<M: Dim, K: Dim>(self, left: Values<T, M, K>, sums: &mut Values<f32, M, C>) {
        let (left, right) = (left.widened(), self.widened());
        let mut product = Values::<f32, M, C>::from_slots(|_| 0.0);
        multiply::<T>(left.slice(), right.slice(), product.slice_mut(), Self::WIDTH)
            .expect("the extents of tiles agree in their types");
        *sums = Values::from_slots(
            #[inline(always)]
            |slot| sums.get(slot) + product.get(slot),
        );
    }
}

/// It is generic only so that a program with no such product does not compile it.
#[expect(clippy::extra_unused_type_parameters)]
fn multiply<T>(
    left: &[f32],
    right: &[f32],
    product: &mut [f32],
    columns: usize,
) -> crate::Result<()> {
    let (rows, inner) = (product.len() / columns, right.len() / columns);
    let (left, right) = (View::new(left, (rows, inner))?, View::new(right, (inner, columns))?);
    left.matmul_into(right, ViewMut::new(product, (rows, columns))?)
}

/// The tile at `origin` of the first plane times the transpose of the second.
///
/// # Safety
///
/// The planes' elements can be read.
#[expect(clippy::extra_unused_type_parameters, reason = "a GPU's code depends on the layouts")]
pub unsafe fn product<T: Scalar, R: Dim, C: Dim, A: Shape, LA: Layout, B: Shape, LB: Layout>(
    [left, right]: [Plane<T>; 2],
    [row, column]: [usize; 2],
) -> Values<f32, R, C> {
    let (mut sums, right) = (Values::from_slots(|_| 0.0), right.transposed());
    for at in (0..left.extents[1]).step_by(Values::<T, R, Depth>::WIDTH) {
        let left = left.window([row, at], Values::<T, R, Depth>::EXTENTS);
        let right = right.window([at, column], Values::<T, Depth, C>::EXTENTS);
        // SAFETY: the caller's promise, and the windows have these tiles' extents.
        let (left, right) = unsafe {
            (
                Values::<T, R, Depth>::load(left, T::zeroed()),
                Values::<T, Depth, C>::load(right, T::zeroed()),
            )
        };
        right.add_product(left, &mut sums);
    }
    sums
}
