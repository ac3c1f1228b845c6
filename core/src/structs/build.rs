//! Making a value from named tensors.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::{Key, for_tuples};
use crate::shape::ConstShape;
use crate::{Element, Inline, Memory, Result, Shape, Tensor};

/// Named tensors, and a current name among them.
pub trait Source<M: Memory> {
    fn enter(&mut self, key: Key);
    fn leave(&mut self);
    /// Whether a tensor has the current name, or one below it.
    fn is_present(&self) -> bool;
    /// The number of items of a vector with the current name.
    fn items(&self) -> Result<usize>;
    fn on_host<T: Element, S: Shape>(&mut self) -> Result<Tensor<T, S>>;
    fn tensor<T: Element, S: Shape>(&mut self) -> Result<Tensor<T, S, M>>;
}

/// A value that can be made from a source of tensors in the memory `M`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be loaded into `{M}` memory",
    note = "a file fills `Inline`s and owned, row-major tensors in that memory",
    note = "tuples, arrays, vectors, options and structs with `#[derive(Tensors)]` group them, and \
            `#[tensors(skip)]` gives a field its default"
)]
pub trait Build<M: Memory>: Sized {
    fn build(source: &mut impl Source<M>) -> Result<Self>;
}

pub fn build_part<M: Memory, X: Build<M>>(key: Key, source: &mut impl Source<M>) -> Result<X> {
    source.enter(key);
    let part = X::build(source);
    source.leave();
    part
}

macro_rules! builds {
    ($([$($generics:tt)*] $ty:ty => |$source:ident| $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<M: Memory, $($generics)*> Build<M> for $ty {
            fn build($source: &mut impl Source<M>) -> Result<Self> {
                $body
            }
        }
    )*};
}

builds! {
    [T: Element, S: Shape] Tensor<T, S, M> => |source| source.tensor();
    [T: Element, S: ConstShape] Inline<T, S> => |source| Ok(source.on_host::<T, S>()?.view().into());
    [X: Build<M>] Box<X> => |source| X::build(source).map(Box::new);
    [X: Build<M>] Arc<X> => |source| X::build(source).map(Arc::new);
    [X: Build<M>] Option<X> => |source| source.is_present().then(|| X::build(source)).transpose();
    [X: Build<M>] Vec<X> => |source| {
        (0..source.items()?).map(|at| build_part(Key::Item(at), source)).collect()
    };
    [X: Build<M>, const N: usize] [X; N] => |source| {
        let items: Result<Vec<X>> = (0..N).map(|at| build_part(Key::Place(at), source)).collect();
        Ok(items?.try_into().ok().expect("there are `N` items"))
    };
}

macro_rules! tuple {
    ($($X:ident $at:tt)*) => {
        builds!([$($X: Build<M>),*] ($($X,)*) => |source| {
            Ok(($(build_part(Key::Place($at), source)?,)*))
        };);
    };
}

for_tuples!(tuple);
