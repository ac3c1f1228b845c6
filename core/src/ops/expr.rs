//! The methods of every expression.

use core::marker::PhantomData;

use super::lazy::{Joining, binary, is_tiny};
use super::map::{Call, CallWithCount, Convert, Mapping, Zipping, function_rows, kinds};
use super::node::{Binary, Node, Permuted, Select, Stretched, Unary};
use super::reduce::{
    self, IsMask, OnRows, Over, Reducer, Softmax, axis_set, reducers, reduction_rows, result_type,
};
use super::{Lazy, Operand, index, join, matmul, run};
use crate::memory::require_allocator;
use crate::program::{Serial, Target};
use crate::seal::Seal;
use crate::shape::position::{Position, number};
use crate::shape::rules::{self, prove};
use crate::shape::{
    AxisArg, Broadcast, Concat, ConstShape, MinRank, Permute, RankAtMost, Reduce, SameShape,
    Transposed,
};
use crate::{
    Element, Extents, Float, Inline, IntoViewMut, Keep, Mask, Number, OnHost, Result, Scalar,
    Shape, Space, Tensor,
};

pub(super) type ShapeOf<E> = <E as Expr>::Shape;
pub(super) type NodeOf<E> = <E as Expr>::Node;
pub(super) type Joined<A, B> = <A as Broadcast<B>>::Output;

/// `E` with the formula `N`, which keeps its shape.
type Then<E, T, N> = Lazy<T, ShapeOf<E>, <E as Expr>::Space, N>;
/// `E` with the formula `N`, which has the shape `S`.
type Shaped<E, S, N> = Lazy<<E as Expr>::Element, S, <E as Expr>::Space, N>;
/// The result of a reduction of `E` over the axes `A`.
type Reduced<E, T, A, P> =
    Result<Tensor<T, <ShapeOf<E> as Reduce<<A as AxisArg>::Key, P>>::Output, <E as Expr>::Space>>;

/// The shape of `E` with `Unit` on the axes `A`.
type Kept<E, A, P> = <ShapeOf<E> as Reduce<Keep<<A as AxisArg>::Key>, P>>::Output;

/// The method for a row of the table of functions.
macro_rules! function {
    ($(#[$doc:meta])* $method:ident $Kind:ident [$a:ident] $Bound:ident -> $T:ty) => {
        $(#[$doc])*
        #[inline(always)]
        fn $method(self) -> Then<Self, $T, Unary<Call<kinds::$Kind, Self::Element>, Self::Node>>
        where
            Self::Element: $Bound,
        {
            Lazy::new(Unary(Call::NEW, self.into_node()))
        }
    };
    ($(#[$doc:meta])* $method:ident $Kind:ident [$a:ident $b:ident] $Bound:ident -> $T:ty) => {
        $(#[$doc])*
        #[inline(always)]
        fn $method<B: Operand<Self::Element, Self::Space>>(
            self,
            other: B,
        ) -> Lazy<$T, Joined<Self::Shape, B::Shape>, Self::Space, Joining<kinds::$Kind, Self::Node, B::Node>>
        where
            Self::Element: $Bound,
            Self::Shape: Broadcast<B::Shape>,
        {
            const { prove(rules::operands(Self::Shape::OUTLINE, B::Shape::OUTLINE)) };
            Lazy::new(binary(Call::NEW, self.lazy(), other))
        }
    };
    ($(#[$doc:meta])* $method:ident $Kind:ident [$a:ident $b:ident i32] $Bound:ident) => {
        $(#[$doc])*
        #[inline(always)]
        fn $method<B: Operand<i32, Self::Space>>(
            self,
            other: B,
        ) -> Shaped<Self, Joined<Self::Shape, B::Shape>, Binary<CallWithCount<kinds::$Kind, Self::Element>, Self::Node, B::Node>>
        where
            Self::Element: $Bound,
            Self::Shape: Broadcast<B::Shape>,
        {
            const { prove(rules::operands(Self::Shape::OUTLINE, B::Shape::OUTLINE)) };
            Lazy::new(binary(CallWithCount(PhantomData), self.lazy(), other))
        }
    };
    ($(#[$doc:meta])* $method:ident $Kind:ident $arguments:tt $Bound:ident) => {
        function!($(#[$doc])* $method $Kind $arguments $Bound -> Self::Element);
    };
}

macro_rules! functions {
    (operators $operators:tt methods {$(
        $(#[$doc:meta])*
        $method:ident $Kind:ident($($argument:ident $(: $Count:ident)?),+) $(-> $Test:ident)?:
        $Bound:ident $(= $formula:literal)? { $($bodies:tt)* }
    )*}) => {
        $(function!($(#[$doc])* $method $Kind [$($argument $($Count)?)+] $Bound $(-> $Test)?);)*
    };
}

macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        $method:ident $Reducer:ident: $Bound:ident -> $Result:ident = $Recipe:ty $(, $picks:ident)?;
    )*) => {$(
        $(#[$doc])*
        #[inline]
        fn $method<A: AxisArg, P>(self, axes: A) -> Reduced<Self, result_type!($Result, Self::Element), A, P>
        where
            Self::Element: $Bound,
            Self::Shape: Reduce<A::Key, P>,
        {
            const { prove(reduce::rule::<Self::Shape, A::Key, P>()) };
            const { prove(run::rule::<Self::Node>()) };
            const { require_allocator::<Self::Space>() };
            let axes = axis_set::<Self::Shape, A::Key, P>(axes);
            reduce::to_new::<reducers::$Reducer, _, Self::Shape, _>(self.into_node(), axes)
        }
    )*};
}

macro_rules! softmaxes {
    ($($(#[$doc:meta])* $method:ident $log:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $method<A: AxisArg, P>(
            self,
            axes: A,
        ) -> Then<Self, Self::Element, OnRows<Softmax<Self::Element, $log>, Self::Node>>
        where
            Self::Element: Float,
            Self::Shape: Reduce<Keep<A::Key>, P>,
        {
            const { prove(reduce::rule::<Self::Shape, Keep<A::Key>, P>()) };
            Lazy::new(OnRows::new(self.into_node(), axis_set::<Self::Shape, Keep<A::Key>, P>(axes)))
        }
    )*};
}

/// A lazy computation: a [`View`](crate::View), a reference to a tensor, or a [`Lazy`]
/// that was built from those.
///
/// Operators, the elementwise methods and [`over`](Self::over) only build a formula.
/// [`eval`](Self::eval), a destination's
/// `assign` or a reduction runs it in one pass, on a GPU as one kernel. That call also reports
/// run-time extents that do not match.
///
/// ```
/// use tenspan::prelude::*;
///
/// fn softmax<T: Float, S: Shape, L: Layout, M: Space>(
///     x: View<T, S, L, M>,
/// ) -> tenspan::Result<Tensor<T, S, M>> {
///     let x = x.cast::<T::Accumulator>();
///     let e = (x - x.over(Last).max()).exp();
///     (e / e.over(Last).sum()).cast().eval()
/// }
/// assert_eq!(softmax(Tensor::vector([3.0f32, 3.0]).view())?.as_slice(), [0.5, 0.5]);
/// # Ok::<(), tenspan::Error>(())
/// ```
///
/// The axes of a reduction are one axis, [`axes![..]`](crate::axes!), a tuple of names or `..` for
/// all. Inside [`Keep`](crate::Keep) they stay, as [`Unit`](crate::Unit).
///
/// A function can take or return `impl Expr<Element = f32, Shape = S, Space = M>`. Call
/// [`lazy`](Self::lazy) on such a value to use it with an operator or as an argument.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an expression",
    note = "an owned tensor or a mutable view is written `&x`, and pinned or mapped memory needs \
            `host()` or `device()` first"
)]
pub trait Expr: Copy {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The type of the values.
    type Element: Element;
    /// The shape of the result.
    type Shape: Shape;
    /// Where the inputs are, and where the expression runs.
    type Space: Space;
    #[doc(hidden)]
    type Node: Node<Element = Self::Element, Memory = Self::Space>;

    #[doc(hidden)]
    fn into_node(self) -> Self::Node;

    /// The same expression as the type that has operators.
    #[inline(always)]
    fn lazy(self) -> Then<Self, Self::Element, Self::Node> {
        Lazy::new(self.into_node())
    }

    /// Runs the expression into a new row-major tensor, beside its first input.
    ///
    /// # Errors
    ///
    /// If run-time extents do not match, or there is no room.
    #[inline]
    fn eval(self) -> Result<Tensor<Self::Element, Self::Shape, Self::Space>> {
        const { prove(run::rule::<Self::Node>()) };
        const { require_allocator::<Self::Space>() };
        run::eval("eval", &self.into_node())
    }

    /// Runs the expression into a tensor that needs no heap.
    ///
    /// # Errors
    ///
    /// If an input's run-time extent is not the constant that it met.
    #[inline]
    fn eval_inline(self) -> Result<Inline<Self::Element, Self::Shape>>
    where
        Self::Shape: ConstShape,
        Self::Space: OnHost,
    {
        const { prove(run::rule::<Self::Node>()) };
        run::eval_inline(&self.into_node())
    }

    /// The only value of an expression of rank 0. On a GPU it waits for the work before it.
    ///
    /// # Errors
    ///
    /// If the device fails.
    #[inline]
    fn item(self) -> Result<Self::Element>
    where
        Self::Shape: crate::shape::HasRank<0>,
    {
        const { prove(run::rule::<Self::Node>()) };
        run::item(&self.into_node())
    }

    /// Converts each value as `as` does. To a narrow float it rounds once, to the nearest.
    #[inline(always)]
    fn cast<U: Scalar>(self) -> Then<Self, U, Unary<Convert<Self::Element, U>, Self::Node>>
    where
        Self::Element: Scalar,
    {
        Lazy::new(Unary(Convert::NEW, self.into_node()))
    }

    function_rows!(functions);

    /// `maximum(low)` and then `minimum(high)`. NaN stays NaN.
    #[inline(always)]
    #[expect(clippy::type_complexity, reason = "the formula is the type")]
    fn clamp<A: Operand<Self::Element, Self::Space>, B: Operand<Self::Element, Self::Space>>(
        self,
        low: A,
        high: B,
    ) -> Shaped<
        Self,
        Joined<Joined<Self::Shape, A::Shape>, B::Shape>,
        Binary<
            Call<kinds::Minimum, Self::Element>,
            Joining<kinds::Maximum, Self::Node, A::Node>,
            B::Node,
        >,
    >
    where
        Self::Element: Scalar,
        Self::Shape: Broadcast<A::Shape, Output: Broadcast<B::Shape>>,
    {
        const { prove(rules::three_operands::<Self::Shape, A::Shape, B::Shape>()) };
        let raised = Shaped::<Self, Joined<Self::Shape, A::Shape>, _>::new(binary(
            Call::NEW,
            self.lazy(),
            low,
        ));
        Lazy::new(binary(Call::NEW, raised, high))
    }

    /// `yes` where this mask is true, and `no` elsewhere. They may have any element type.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let x = Tensor::vector([-2.0f32, 3.0]);
    /// assert_eq!(x.greater(0.0).select(&x, &x * 0.5).eval()?.as_slice(), [-1.0, 3.0]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    #[expect(clippy::type_complexity, reason = "the formula is the type")]
    fn select<T: Element, A: Operand<T, Self::Space>, B: Operand<T, Self::Space>>(
        self,
        yes: A,
        no: B,
    ) -> Lazy<
        T,
        Joined<Joined<Self::Shape, A::Shape>, B::Shape>,
        Self::Space,
        Select<Self::Node, A::Node, B::Node>,
    >
    where
        Self: Expr<Element = Mask>,
        Self::Shape: Broadcast<A::Shape, Output: Broadcast<B::Shape>>,
    {
        const { prove(rules::three_operands::<Self::Shape, A::Shape, B::Shape>()) };
        let units = const {
            let first = [Self::Shape::OUTLINE.units(), A::Shape::OUTLINE.units()];
            [first, [Joined::<Self::Shape, A::Shape>::OUTLINE.units(), B::Shape::OUTLINE.units()]]
        };
        let serial = || Serial::unless(const { is_tiny::<Self::Node, Self::Shape>() });
        let (yes, no) = (yes.operand(serial), no.operand(serial));
        Lazy::new(Select { mask: self.into_node(), yes, no, units })
    }

    /// Applies a closure to each value, on the host, in no stated order and maybe on many threads.
    #[inline(always)]
    fn map<U: Element, F: Fn(Self::Element) -> U + Copy + Sync>(
        self,
        f: F,
    ) -> Then<Self, U, Unary<Mapping<F, Self::Element, U>, Self::Node>>
    where
        Self::Space: OnHost,
    {
        let serial = Serial::unless(const { is_tiny::<Self::Node, Self::Shape>() });
        Lazy::new(Unary(Mapping(f, serial, PhantomData), self.into_node()))
    }

    /// As [`map`](Self::map), for each pair. The element types may differ.
    #[inline(always)]
    #[expect(clippy::type_complexity, reason = "it shows how the shape comes about")]
    fn zip<
        B: Expr<Space = Self::Space>,
        U: Element,
        F: Fn(Self::Element, B::Element) -> U + Copy + Sync,
    >(
        self,
        other: B,
        f: F,
    ) -> Lazy<
        U,
        Joined<Self::Shape, B::Shape>,
        Self::Space,
        Binary<Zipping<F, Self::Element, B::Element, U>, Self::Node, B::Node>,
    >
    where
        Self::Space: OnHost,
        Self::Shape: Broadcast<B::Shape>,
    {
        const { prove(rules::operands(Self::Shape::OUTLINE, B::Shape::OUTLINE)) };
        let are_tiny =
            const { is_tiny::<Self::Node, Self::Shape>() && is_tiny::<B::Node, B::Shape>() };
        Lazy::new(binary(
            Zipping(f, Serial::unless(are_tiny), PhantomData),
            self.lazy(),
            other.lazy(),
        ))
    }

    /// Reorders the axes, as [`Span::permute`](crate::Span::permute) does.
    #[inline(always)]
    fn permute<O: AxisArg, P>(
        self,
        order: O,
    ) -> Shaped<Self, <Self::Shape as Permute<O::Key, P>>::Output, Permuted<Self::Node>>
    where
        Self::Shape: Permute<O::Key, P>,
    {
        const {
            prove(rules::reorder(
                Self::Shape::ORDER,
                Self::Shape::OUTLINE,
                Self::Node::CENSUS.in_place,
            ))
        };
        let (fixed, chosen) = (Self::Shape::ORDER, order.chosen());
        let order = Extents::from_fn(Self::Shape::RANK, |at| *fixed.get(at).unwrap_or(&chosen[at]));
        Lazy::new(Permuted { source: self.into_node(), order })
    }

    /// Exchanges the last two axes.
    #[inline(always)]
    fn transpose(self) -> Shaped<Self, Transposed<Self::Shape>, Permuted<Self::Node>>
    where
        Self::Shape: MinRank<2>,
    {
        const { prove(rules::reorder(&[], Self::Shape::OUTLINE, Self::Node::CENSUS.in_place)) };
        let mut order = Extents::from_fn(Self::Shape::RANK, |axis| axis);
        order.swap(Self::Shape::RANK - 2, Self::Shape::RANK - 1);
        Lazy::new(Permuted { source: self.into_node(), order })
    }

    /// Repeats the values to fill `shape`, by NumPy's rule: missing axes and any extent of 1 stretch.
    #[inline(always)]
    fn broadcast<To: Shape>(self, shape: To) -> Shaped<Self, To, Stretched<Self::Node>>
    where
        Self::Shape: RankAtMost<To>,
    {
        const { prove(rules::stretch(Self::Shape::OUTLINE, To::OUTLINE)) };
        Lazy::new(Stretched { source: self.into_node(), extents: shape.extents() })
    }

    /// A new tensor with these values and then those of `other` along `axis`.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let (a, b) = (Tensor::<u8, _>::zeros(extents![224, 3])?, Tensor::zeros(extents![4, 3])?);
    /// let _: Tensor<u8, shape![228, 3]> = a.concat(Axis::<0>, &b)?.into_shape();
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a run-time extent of another axis differs, or there is no room.
    fn concat<A: AxisArg, P, B: Operand<Self::Element, Self::Space>>(
        self,
        axis: A,
        other: B,
    ) -> Result<
        Tensor<Self::Element, <Self::Shape as Concat<B::Shape, A::Key, P>>::Output, Self::Space>,
    >
    where
        Self::Shape: Concat<B::Shape, A::Key, P>,
    {
        type At<S, B, A, P> = <S as Concat<B, <A as AxisArg>::Key, P>>::At;
        const {
            prove(rules::concat(
                Self::Shape::OUTLINE,
                B::Shape::OUTLINE,
                At::<Self::Shape, B::Shape, A, P>::INDEX,
            ))
        };
        const { prove(run::rule::<Self::Node>()) };
        const { prove(run::rule::<B::Node>()) };
        const { require_allocator::<Self::Space>() };
        join::two(
            number::<At<Self::Shape, B::Shape, A, P>>(axis),
            &self.into_node(),
            &other.operand(Serial::none),
            Self::Shape::RANK,
        )
    }

    matmul::methods! { fn(self: Self) -> Self::Element, Self::Shape, Self::Space, Self::Node = self.into_node() }
    index::methods! { fn(self: Self) -> Self::Element, Self::Shape, Self::Space, Self::Node = self.into_node() }

    /// Chooses axes to reduce lazily. The reduction is then a part of an expression, and keeps
    /// those axes as [`Unit`](crate::Unit).
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let mut x = Tensor::matrix([[1.0f32, 3.0], [10.0, 30.0]]);
    /// x.update(|x| (x - x.over(Last).mean()) / x.over(Last).std())?;
    /// assert_eq!(x.as_slice(), [-1.0, 1.0, -1.0, 1.0]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    ///
    /// Reductions over the same axes run together with the rest of the expression, a row at a time,
    /// and need no allocator. One over other axes runs first, into a scratch tensor.
    #[inline(always)]
    fn over<A: AxisArg, P>(
        self,
        axes: A,
    ) -> Over<Self::Element, Kept<Self, A, P>, Self::Space, Self::Node>
    where
        Self::Shape: Reduce<Keep<A::Key>, P>,
    {
        const { prove(reduce::rule::<Self::Shape, Keep<A::Key>, P>()) };
        Over::new(self.into_node(), axis_set::<Self::Shape, Keep<A::Key>, P>(axes))
    }

    softmaxes! {
        /// `exp(x)` over its sum along `axes`, lazily. It is computed in the accumulator type, and
        /// no power overflows.
        softmax false;
        /// The logarithm of [`softmax`](Self::softmax), which keeps its digits where that is tiny.
        log_softmax true;
    }

    reduction_rows!(reductions);

    /// Reduces into an existing tensor. On the host it needs no allocator.
    ///
    /// ```
    /// use tenspan::{prelude::*, reduce::Max};
    ///
    /// let mut peaks = [0; 2];
    /// Inline::matrix([[1, 5], [7, 2]]).reduce_into(Max, Last, &mut peaks)?;
    /// assert_eq!(peaks, [5, 7]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If run-time extents do not match, or there is no value to choose from.
    #[inline]
    fn reduce_into<'a, R: Reducer<Self::Element>, A: AxisArg, P, Out>(
        self,
        _reducer: R,
        axes: A,
        out: Out,
    ) -> Result<()>
    where
        Self::Element: Scalar,
        Self::Shape: Reduce<A::Key, P, Output: SameShape<Out::Shape>>,
        Out: IntoViewMut<'a, Element = R::Output, Memory = Self::Space>,
    {
        const { prove(reduce::rule::<Self::Shape, A::Key, P>()) };
        const { prove(run::rule::<Self::Node>()) };
        const {
            prove(rules::same(
                <Self::Shape as Reduce<A::Key, P>>::Output::OUTLINE,
                Out::Shape::OUTLINE,
            ))
        };
        let axes = axis_set::<Self::Shape, A::Key, P>(axes);
        reduce::to_view::<R, _, Self::Shape>(
            self.into_node(),
            axes,
            Target::of(out.into_view_mut()),
        )
    }

    /// Reduces all axes to one value. On the host it needs no allocator; on a GPU it waits.
    ///
    /// # Errors
    ///
    /// If run-time extents do not match, or there is no value to choose from.
    #[inline]
    fn reduce_all<R: Reducer<Self::Element>>(self, _reducer: R) -> Result<R::Output>
    where
        Self::Element: Scalar,
    {
        const { prove(run::rule::<Self::Node>()) };
        reduce::to_value::<R, _, Self::Shape>(self.into_node())
    }
}
