//! Writing at indices.

use super::argument::{Argument, arguments};
use super::packing::Packing;
use super::reduce::{Fold, Total, picks::Extreme};
use super::stored::Stored;
use super::take::has_room;
use super::{IntoExpr, Operand, run};
use crate::host::algorithms::scatter as host;
use crate::memory::require_allocator;
use crate::ops::map::kinds::{Maximum, Minimum};
use crate::program::{
    Algorithm, Bounds, HostLoop, Lookup, Routine, Serial, Source, Target, Twin, on_host,
};
use crate::shape::position::number;
use crate::shape::rules::{self, prove};
use crate::shape::{AxisArg, BroadcastTo, HasAxis, Replaced, SameOffAxis};
use crate::{
    Element, Integer, Layout, Memory, Number, Result, Scalar, Shape, Space, Tensor, ViewMut,
};

/// Scatters values whose missing axes and `units` stretch.
///
/// # Safety
///
/// The target is initialised and holds the values' type. The twin and the loop are for that type and
/// for that of the indices, and the ranks suit the lookup.
unsafe fn scatter<M: Space>(
    op: &'static str,
    target: Target<'_, M::Handle>,
    (lookup, indices): (Lookup, Argument<'_, M::Handle>),
    (values, units): (Argument<'_, M::Handle>, u8),
    (twin, host): (Option<Twin>, Option<HostLoop>),
) -> Result<()> {
    let (of_indices, _) = indices.survey()?;
    let extents = lookup.result(op, &target.extents, &of_indices)?;
    // A device sorts the indices.
    super::sort::expect_sortable(op, of_indices.count().unwrap_or(usize::MAX))?;
    // SAFETY: the target is initialised, and is not written before the operands are stored.
    let like = Some(unsafe { Source::new(*target) });
    let [values, indices] =
        Stored::<M>::pair(op, [(values, Packing::Any), (indices, Packing::Any)], like)?;
    run::fits(op, values.region.extents, units, extents)?;
    let stretched = values.region.geometry().broadcast(op, extents, target.dtype.size())?;
    if indices.region.count() == 0 {
        return Ok(());
    }
    let routine = Routine { op, algorithm: Algorithm::Scatter { lookup, twin }, host };
    let bounds = Bounds::indices(op, lookup.axis, target.extents);
    // SAFETY: the values have the lookup's extents, and a target overlaps no shared view.
    unsafe {
        routine.run::<M>(&[values.region.part(stretched), indices.region], &[*target], Some(bounds))
    }
}

/// One method for indices whose axes replace `axis`, and one for an index for each value.
macro_rules! scatters {
    ($(
        $(#[$doc:meta])*
        $method:ident $along:ident: $Bound:ident, $twin:expr, $host:expr;
    )*) => {$(
        $(#[$doc])*
        pub fn $method<'i, A: AxisArg, P, I, V>(&mut self, axis: A, indices: I, values: V) -> Result<()>
        where
            T: $Bound,
            M: Space,
            S: HasAxis<A::Key, P>,
            I: IntoExpr<'i, Element: Integer, Memory = M>,
            V: Operand<T, M, Shape: BroadcastTo<Replaced<S, A::Key, I::Shape, P>>>,
        {
            const { prove(has_room(S::RANK, I::Shape::RANK)) };
            const { prove(rules::assign(V::Shape::OUTLINE, Replaced::<S, A::Key, I::Shape, P>::OUTLINE)) };
            let lookup = Lookup { axis: number::<S::At>(axis), is_elementwise: false };
            scatters!(@run $method self lookup indices values, $twin, $host)
        }

        #[doc = concat!(
            "As [`", stringify!($method), "`](Self::", stringify!($method), "), with an index for \
            each value, as `take_along` has."
        )]
        pub fn $along<'i, A: AxisArg, P, I, V>(&mut self, axis: A, indices: I, values: V) -> Result<()>
        where
            T: $Bound,
            M: Space,
            S: SameOffAxis<I::Shape, A::Key, P>,
            I: IntoExpr<'i, Element: Integer, Memory = M>,
            V: Operand<T, M, Shape: BroadcastTo<I::Shape>>,
        {
            const { prove(rules::assign(V::Shape::OUTLINE, I::Shape::OUTLINE)) };
            let lookup = Lookup { axis: number::<S::At>(axis), is_elementwise: true };
            scatters!(@run $along self lookup indices values, $twin, $host)
        }
    )*};
    (@run $method:ident $this:ident $lookup:ident $indices:ident $values:ident, $twin:expr, $host:expr) => {{
        const { prove(run::rule::<V::Node>()) };
        const { require_allocator::<M>() };
        arguments!(@erase indices = $indices.into_tree(), I);
        let node = $values.operand(Serial::none);
        let values = (Argument(&node, V::Shape::RANK), const { V::Shape::OUTLINE.units() });
        let (target, how) = (Target::of($this.view_mut()), ($twin, on_host!(M, $host)));
        // SAFETY: the target is a mutable view, and the signature gives the types and the ranks.
        unsafe { scatter::<M>(stringify!($method), target, ($lookup, indices), values, how) }
    }};
}

macro_rules! destinations {
    ($($ty:ty;)*) => {$(
        impl<T: Element, S: Shape, L: Layout, M: Memory> $ty {
            scatters! {
                /// Writes `values` where [`take`](crate::Taking::take) would read them, and leaves
                /// the other elements alone. Of several writes to one place, the last wins. Bad
                /// indices are treated as in `take`.
                ///
                /// ```
                /// use tenspan::prelude::*;
                ///
                /// let mut x = Tensor::vector([0, 0, 0]);
                /// x.scatter(Last, &[2, 0], &Tensor::vector([7, 8]))?;
                /// x.scatter_add(Last, &[1, 1], 1)?;
                /// assert_eq!(x.as_slice(), [8, 2, 7]);
                /// # Ok::<(), tenspan::Error>(())
                /// ```
                scatter scatter_along: Element, None, host::replace::<I::Element>;
                /// As [`scatter`](Self::scatter), but adds each value. Floats are summed as `f64`, in
                /// a fixed order, and rounded once.
                scatter_add scatter_add_along: Number, Some(Total::<T>::TWIN), host::add::<T, I::Element>;
                /// As [`scatter`](Self::scatter), but keeps the least value. NaN wins.
                scatter_min scatter_min_along: Scalar, Some(Extreme::<T, false>::TWIN), host::pick::<Minimum, T, I::Element>;
                /// As [`scatter`](Self::scatter), but keeps the greatest value. NaN wins.
                scatter_max scatter_max_along: Scalar, Some(Extreme::<T, true>::TWIN), host::pick::<Maximum, T, I::Element>;
            }
        }
    )*};
}

destinations! {
    ViewMut<'_, T, S, L, M>;
    Tensor<T, S, M, L>;
}
