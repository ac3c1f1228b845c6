//! Reductions as parts of an expression.

use core::fmt;
use core::marker::PhantomData;

use super::recipe::{Recipe, Rows};
use super::{IsMask, Reducer, reducers, reduction_rows, result_type};
use crate::layout::Region;
use crate::ops::Lazy;
use crate::ops::node::{Census, Handle, Lowered, Lowering, Node, Reader};
use crate::program::{AxisMap, AxisSet};
use crate::shape::each_axis;
use crate::{Error, Extents, Float, Number, Result, Scalar, Shape, Space};

/// The recipe `R` on each row of `N`.
#[derive(Clone, Copy)]
pub struct OnRows<R, N> {
    pub(super) source: N,
    pub(super) axes: AxisSet,
    /// The operation, if an empty row is an error.
    picks: Option<&'static str>,
    recipe: PhantomData<R>,
}

impl<R: Recipe, N: Node> OnRows<R, N> {
    #[inline(always)]
    pub(in crate::ops) fn new(source: N, axes: AxisSet) -> Self {
        Self { source, axes, picks: None, recipe: PhantomData }
    }

    #[inline(always)]
    pub(in crate::ops) fn of<K: Reducer<N::Element, Recipe = R>>(source: N, axes: AxisSet) -> Self {
        Self { picks: K::PICKS.then_some(K::NAME), ..Self::new(source, axes) }
    }

    /// The extents of the result for a source of these.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn result(&self, source: Extents) -> Result<Extents> {
        if R::KEEPS_ROW { Ok(source) } else { kept(source, self.axes, self.picks) }
    }

    /// Adds what `lower` makes of the source's rows.
    #[inline(always)]
    pub(super) fn finish<'a, 'p>(
        &self,
        source: Lowered,
        map: &AxisMap,
        to: &mut Lowering<'a, 'p, Handle<N>>,
        lower: fn(
            &mut Lowering<'a, 'p, Handle<N>>,
            crate::program::Id,
            &Rows,
        ) -> crate::program::Id,
    ) -> Lowered {
        let rows = Rows { extents: source.extents, axes: self.axes, map: *map };
        to.rows(source.id, &rows, (R::KEEPS_ROW, self.picks), lower)
    }
}

/// `source` with 1 on `axes`. None of those may be empty for an operation that `picks` an element.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::ops) fn kept(
    source: Extents,
    axes: AxisSet,
    picks: Option<&'static str>,
) -> Result<Extents> {
    let mut is_empty = false;
    each_axis!(axis < source.len() => is_empty |= axes.contains(axis) && source[axis] == 0);
    match picks {
        Some(op) if is_empty => Err(Error::EmptyReduction { op, shape: source.into() }),
        _ => Ok(Extents::from_fn(
            source.len(),
            |axis| if axes.contains(axis) { 1 } else { source[axis] },
        )),
    }
}

// SAFETY: the source's program and the recipe's, whose folds stay inside the source's extents.
// It has a fold, so `value` is never called.
unsafe impl<R: Recipe, N: Node<Element = R::Item>> Node for OnRows<R, N> {
    type Element = R::Output;
    type Memory = N::Memory;
    const CENSUS: Census = {
        let [inputs, values, folds] = R::ADDS;
        N::CENSUS.and(Census { values, folds, ..Census::of::<u64>(inputs) })
    };

    #[inline]
    fn extents(&self) -> Result<Extents> {
        self.result(self.source.extents()?)
    }

    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, Handle<N>>,
    ) -> Lowered {
        self.finish(self.source.lower::<LOOPS>(axes, to), axes, to, R::lower::<_, LOOPS>)
    }

    #[inline]
    fn updates_only(&self, target: &Region<Handle<N>>) -> bool {
        self.source.updates_only(target)
    }

    unsafe fn value<Any: Reader>(&self, _: Any) -> R::Output {
        unreachable!("a fold runs only in a program")
    }
}

/// An expression of `T` with some axes chosen, from [`Expr::over`](crate::Expr::over).
///
/// Each method reduces those axes lazily. Its result is an expression of shape `S`, in which they
/// are [`Unit`](crate::Unit).
#[must_use = "choose a reduction, such as `sum`"]
pub struct Over<T, S, M, N> {
    source: N,
    axes: AxisSet,
    types: PhantomData<(T, S, M)>,
}

impl<T, S, M, N: Copy> Clone for Over<T, S, M, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S, M, N: Copy> Copy for Over<T, S, M, N> {}

impl<T, S: Shape, M, N> fmt::Debug for Over<T, S, M, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lazy reduction to {}", S::OUTLINE)
    }
}

macro_rules! lazy_methods {
    ($(
        $(#[$doc:meta])*
        $method:ident $Reducer:ident: $Bound:ident -> $Result:ident = $Recipe:ty $(, $picks:ident)?;
    )*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(
            self,
        ) -> Lazy<result_type!($Result, T), S, M, OnRows<<reducers::$Reducer as Reducer<T>>::Recipe, N>>
        where
            T: $Bound,
        {
            Lazy::new(OnRows::of::<reducers::$Reducer>(self.source, self.axes))
        }
    )*};
}

impl<T, S: Shape, M: Space, N: Node<Element = T, Memory = M>> Over<T, S, M, N> {
    #[inline(always)]
    pub(in crate::ops) fn new(source: N, axes: AxisSet) -> Self {
        Self { source, axes, types: PhantomData }
    }

    reduction_rows!(lazy_methods);
}
