//! Matrix products in a tile kernel.

use super::window::Plane;
use super::{Block, Inside, Part, Staged, Tile, TileOperand, Values, rules, target};
use crate::seal::Seal;
use crate::shape::rules::prove;
use crate::shape::{BroadcastTo, SameDim, SameShape};
use crate::{Dim, Float, Layout, Scalar, Shape, View};

/// The right operand of a product of tiles: a [`Tile`] with two axes, or a [`Staged`] one.
#[diagnostic::on_unimplemented(
    message = "a tile of `{T}` cannot be multiplied by `{Self}`",
    note = "both operands have two axes and the same element type"
)]
pub trait Factor<T: Scalar>: Copy {
    #[doc(hidden)]
    const SEAL: Seal;
    /// Its first extent, over which the product sums.
    type Rows: Dim;
    /// Its second extent.
    type Columns: Dim;

    #[doc(hidden)]
    fn add_product<M: Dim, K: Dim>(
        self,
        left: Values<T, M, K>,
        sums: &mut Values<f32, M, Self::Columns>,
    );
}

#[diagnostic::do_not_recommend]
impl<T: Scalar, R: Dim, C: Dim> Factor<T> for Tile<'_, T, (R, C)> {
    const SEAL: Seal = Seal;
    type Rows = R;
    type Columns = C;

    #[inline(always)]
    fn add_product<M: Dim, K: Dim>(self, left: Values<T, M, K>, sums: &mut Values<f32, M, C>) {
        self.values.add_product(left, sums);
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar, R: Dim, C: Dim, const IS_TRANSPOSED: bool> Factor<T>
    for Staged<'_, T, R, C, IS_TRANSPOSED>
{
    const SEAL: Seal = Seal;
    type Rows = R;
    type Columns = C;

    #[inline(always)]
    fn add_product<M: Dim, K: Dim>(self, left: Values<T, M, K>, sums: &mut Values<f32, M, C>) {
        self.values.add_product(left, sums);
    }
}

impl<'k, T: Float, M: Dim, K: Dim> Tile<'k, T, (M, K)> {
    /// The matrix product, summed in `f32`. Half floats use the tensor cores if there are at least 16
    /// rows, 16 steps in the sum and 8 columns.
    #[inline(always)]
    pub fn matmul<B: Factor<T>>(self, right: B) -> Tile<'k, f32, (M, B::Columns)>
    where
        K: SameDim<B::Rows>,
    {
        const { prove(rules::product::<T, (M, B::Columns)>()) };
        let mut sums = Values::from_fn(|_| 0.0);
        right.add_product(self.values, &mut sums);
        Tile::new(sums)
    }

    /// `addend` plus the matrix product, at the cost of the product alone.
    #[inline(always)]
    pub fn matmul_add<B: Factor<T>, A: TileOperand<f32>>(
        self,
        right: B,
        addend: A,
    ) -> Tile<'k, f32, (M, B::Columns)>
    where
        K: SameDim<B::Rows>,
        A::Shape: BroadcastTo<(M, B::Columns)>,
    {
        const { prove(rules::product::<T, (M, B::Columns)>()) };
        let mut sums = addend.stretched(Inside);
        right.add_product(self.values, &mut sums);
        Tile::new(sums)
    }
}

impl<'k> Block<'k> {
    /// One tile of the matrix product of two views, summed in `f32` over the whole inner axis. Its
    /// first element is at `origin`, and the operands count as zero beyond their edges.
    ///
    /// On a GPU the operands stream through shared memory while the tensor cores work. That is fastest
    /// if each is packed along one axis in its type, and its lines start at multiples of 16 bytes. If
    /// the inner extents differ, the kernel traps.
    #[inline(always)]
    #[track_caller]
    pub fn product<T: Float, M: Dim, K, K2: Dim, N: Dim, R: Dim, C: Dim>(
        self,
        left: View<'_, T, (M, K), impl Layout>,
        right: View<'_, T, (K2, N), impl Layout>,
        origin: [usize; 2],
        _shape: (R, C),
    ) -> Tile<'k, f32, (R, C)>
    where
        K: Dim + SameDim<K2>,
    {
        const { prove(rules::streamed_product::<T, R, C>()) };
        product(left, right, origin)
    }
}

impl<'k, U: Scalar, S: Shape, R: Dim, C: Dim, L: Layout, const IS_OUTPUT: bool, const SPANS: usize>
    Part<'k, U, S, (R, C), L, IS_OUTPUT, SPANS>
{
    /// The tile of the matrix product of two views that lies at the same place as this one, as
    /// [`Block::product`] computes it. If the product is not as large as the tensor's last two axes,
    /// the kernel traps.
    #[inline(always)]
    #[track_caller]
    pub fn product<T: Float, M: Dim, K, K2: Dim, N: Dim>(
        &self,
        left: View<'_, T, (M, K), impl Layout>,
        right: View<'_, T, (K2, N), impl Layout>,
    ) -> Tile<'k, f32, (R, C)>
    where
        K: Dim + SameDim<K2>,
        (M, N): SameShape<(super::Rows<S>, super::Columns<S>)>,
    {
        const { prove(rules::streamed_product::<T, R, C>()) };
        let (origin, own, last) = (self.origin(), self.shape().values(), S::RANK - 1);
        let (rows, columns) = (left.shape().0.get(), right.shape().1.get());
        // If the inner extents differ too, `product` names that cause.
        assert!(
            left.shape().1.get() != right.shape().0.get()
                || rows == own[last - 1] && columns == own[last],
            "product: the result [{rows}, {columns}] does not fit the shape {}",
            self.shape().extents()
        );
        product(left, right, [origin.as_ref()[last - 1], origin.as_ref()[last]])
    }
}

#[inline(always)]
#[track_caller]
fn product<'k, T: Float, A: Shape, B: Shape, LA: Layout, LB: Layout, R: Dim, C: Dim>(
    left: View<'_, T, A, LA>,
    right: View<'_, T, B, LB>,
    origin: [usize; 2],
) -> Tile<'k, f32, (R, C)> {
    let planes = [Plane::<T>::of(left.raw(), 2, &[]), Plane::of(right.raw(), 2, &[]).transposed()];
    assert!(
        planes[0].extents[1] == planes[1].extents[1],
        "product: cannot multiply the shape {} by {}",
        left.extents(),
        right.extents()
    );
    // SAFETY: the views lend their elements for reading.
    Tile::new(unsafe { target::product::<T, R, C, A, LA, B, LB>(planes, origin) })
}
