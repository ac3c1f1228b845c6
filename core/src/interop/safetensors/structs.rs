//! Saving and loading whole structs of tensors, under the names of their fields.

use std::collections::BTreeSet;
use std::format;
use std::string::String;
use std::vec::Vec;

use super::writer::Entry;
use super::{Reader, Writer};
use crate::dynamic::{DynShared, DynView};
use crate::interop::file::malformed;
use crate::layout::Region;
use crate::structs::{Build, Key, Source, VisitIn, Visitor, Walk};
use crate::{Element, Error, Machine, Memory, Result, Shape, Space, Tensor};

/// What [`Writer::tensors`] takes: host and device tensors and [`Inline`](crate::Inline)s, and
/// references, tuples, arrays, vectors, options, boxes and `Arc`s of them, and structs that derive
/// `Tensors`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved as tensors",
    note = "a file takes whole host and device tensors, and a struct of them needs `#[derive(Tensors)]`"
)]
pub trait Save: Walk<Saver> {}
impl<X: Walk<Saver> + ?Sized> Save for X {}

/// What [`Reader::load_tensors`] makes in the memory `M`: as [`Save`], but all is owned, and the
/// tensors are typed and row-major.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be loaded into `{M}` memory",
    note = "a file fills owned, row-major tensors in that memory, and a struct of them needs \
            `#[derive(Tensors)]`"
)]
pub trait Load<M: Memory>: Build<M> {}
impl<M: Memory, X: Build<M>> Load<M> for X {}

/// The name of a part: the keys that lead to it, joined by dots.
struct Name {
    text: String,
    /// The length of the text before each key.
    starts: Vec<usize>,
}

impl Name {
    fn new(prefix: &str) -> Self {
        Self { text: prefix.trim_end_matches('.').into(), starts: Vec::new() }
    }

    fn push(&mut self, key: Key) {
        self.starts.push(self.text.len());
        match key {
            Key::Field("") => {}
            Key::Field(name) => self.text = self.stem() + name,
            Key::Place(at) | Key::Item(at) => self.text = format!("{}{at}", self.stem()),
        }
    }

    fn pop(&mut self) {
        self.text.truncate(self.starts.pop().expect("a key was pushed"));
    }

    /// How the names below this one start.
    fn stem(&self) -> String {
        if self.text.is_empty() { String::new() } else { format!("{}.", self.text) }
    }
}

const SAVE: &str = "safetensors::tensors";

impl<'a> Writer<'a> {
    /// Adds each tensor of `value` under its path from `prefix`, such as `model.layers.0.weight`.
    /// The prefix may be empty. Host tensors are borrowed, and device tensors are downloaded now.
    ///
    /// # Errors
    ///
    /// If a download fails, or an item of a vector holds no tensor and so could not be loaded.
    pub fn tensors(mut self, prefix: &str, value: &'a (impl Save + ?Sized)) -> Result<Self> {
        let mut saver = Saver { name: Name::new(prefix), open: Vec::new(), found: Ok(Vec::new()) };
        // SAFETY: the walk begins here, and is not exclusive.
        unsafe { value.walk(&mut saver, false) };
        self.tensors.extend(saver.found?.into_iter().map(|(name, found)| match found {
            Found::OnHost(region) => {
                // SAFETY: the region can be read while `value` is borrowed, which is for `'a`.
                (name, Entry::Borrowed(unsafe { DynView::from_region(region) }))
            }
            Found::Downloaded(copy) => (name, Entry::Owned(copy)),
        }));
        Ok(self)
    }
}

enum Found {
    OnHost(Region<()>),
    Downloaded(DynShared),
}

pub struct Saver {
    name: Name,
    /// Each key that was entered, and the number of tensors before it.
    open: Vec<(Key, usize)>,
    found: Result<Vec<(String, Found)>>,
}

impl Saver {
    fn count(&self) -> usize {
        self.found.as_ref().map_or(0, Vec::len)
    }

    fn add(&mut self, entry: impl FnOnce() -> Result<Found>) {
        let Ok(found) = &mut self.found else { return };
        match entry() {
            Ok(entry) => found.push((self.name.text.clone(), entry)),
            Err(error) => self.found = Err(error),
        }
    }
}

impl Visitor for Saver {
    fn enter(&mut self, key: Key) {
        self.name.push(key);
        self.open.push((key, self.count()));
    }

    fn leave(&mut self) {
        if matches!(self.open.pop(), Some((Key::Item(_), before)) if before == self.count()) {
            let reason = format!("{:?} holds no tensor, so it could not be loaded", self.name.text);
            self.add(|| Err(malformed(SAVE, reason)));
        }
        self.name.pop();
    }

    unsafe fn inline(&mut self, region: Region<()>) {
        self.add(|| Ok(Found::OnHost(region)));
    }
}

impl<M: Space> VisitIn<M> for Saver {
    unsafe fn tensor(&mut self, region: Region<M::Handle>, _: bool) {
        let Region { address, dtype, extents, strides, .. } = region;
        // SAFETY: the caller's promise. Only a region of the host's is used as one.
        unsafe {
            if M::HOST.is_some() {
                self.inline(Region { address, dtype, extents, strides, handle: () });
            } else {
                self.add(|| {
                    Ok(Found::Downloaded(DynView::<M>::from_region(region).to_host()?.share()))
                });
            }
        }
    }
}

impl Reader<'_> {
    /// Makes a value from the tensors whose names start with `prefix`, which may be empty, and puts
    /// them on a machine: `&Host` or `&gpu`.
    ///
    /// A vector gets as many items as the file has, and an option is `None` if the file lacks it.
    ///
    /// # Errors
    ///
    /// If a tensor is missing, has another element type or shape, or cannot be read or uploaded. If
    /// a tensor below the prefix belongs to no field, since a misspelt option would go unnoticed.
    pub fn load_tensors<X: Load<M>, M: Memory>(
        &self,
        on: &impl Machine<M>,
        prefix: &str,
    ) -> Result<X> {
        let op = "safetensors::load_tensors";
        let (value, loader) = Loader::run(op, self, on, prefix)?;
        let left: Vec<_> = loader.present().filter(|name| !loader.used.contains(*name)).collect();
        if left.is_empty() {
            return Ok(value);
        }
        Err(Error::Unexpected {
            op,
            expected: "a field for each tensor (`load_subset` allows others)".into(),
            actual: format!("{} with none, such as {:?}", left.len(), &left[..left.len().min(3)]),
        })
    }

    /// As [`load_tensors`](Self::load_tensors), but tensors that belong to no field are passed over.
    ///
    /// # Errors
    ///
    /// If a tensor is missing, has another element type or shape, or cannot be read or uploaded.
    pub fn load_subset<X: Load<M>, M: Memory>(
        &self,
        on: &impl Machine<M>,
        prefix: &str,
    ) -> Result<X> {
        Ok(Loader::run("safetensors::load_subset", self, on, prefix)?.0)
    }
}

struct Loader<'a, On> {
    op: &'static str,
    reader: &'a Reader<'a>,
    on: &'a On,
    /// The file's, sorted.
    names: Vec<&'a str>,
    used: BTreeSet<String>,
    name: Name,
}

impl<'a, On> Loader<'a, On> {
    fn run<X: Build<M>, M: Memory>(
        op: &'static str,
        reader: &'a Reader<'a>,
        on: &'a On,
        prefix: &str,
    ) -> Result<(X, Self)>
    where
        On: Machine<M>,
    {
        let (names, used) = (reader.names().collect(), BTreeSet::new());
        let mut loader = Self { op, reader, on, names, used, name: Name::new(prefix) };
        let value = X::build(&mut loader)?;
        // A value of vectors and options alone would come back empty from a wrong prefix.
        if !prefix.is_empty() && !loader.is_present() {
            let some = &loader.names[..loader.names.len().min(3)];
            let actual = format!("{} others, such as {some:?}", loader.names.len());
            return Err(Error::Unexpected {
                op,
                expected: format!("tensors below {prefix:?}"),
                actual,
            });
        }
        Ok((value, loader))
    }

    fn below(&self) -> impl Iterator<Item = &'a str> {
        let stem = self.name.stem();
        let first = self.names.partition_point(|name| *name < stem.as_str());
        self.names[first..].iter().copied().take_while(move |name| name.starts_with(&stem))
    }

    /// The current name if the file has it, and the names below it.
    fn present(&self) -> impl Iterator<Item = &'a str> {
        let own = self.names.binary_search(&self.name.text.as_str()).map(|at| self.names[at]);
        own.into_iter().chain(self.below())
    }
}

impl<M: Memory, On: Machine<M>> Source<M> for Loader<'_, On> {
    fn enter(&mut self, key: Key) {
        self.name.push(key);
    }

    fn leave(&mut self) {
        self.name.pop();
    }

    fn is_present(&self) -> bool {
        self.present().next().is_some()
    }

    fn items(&self) -> Result<usize> {
        let stem = self.name.stem();
        let number = |name: &str| name[stem.len()..].split('.').next()?.parse::<usize>().ok();
        let numbers: BTreeSet<_> = self.below().filter_map(number).collect();
        match numbers.iter().enumerate().find(|&(at, &number)| at != number) {
            None => Ok(numbers.len()),
            Some((missing, next)) => Err(Error::Unexpected {
                op: self.op,
                expected: format!("the item \"{stem}{missing}\""),
                actual: format!("a gap before \"{stem}{next}\""),
            }),
        }
    }

    fn on_host<T: Element, S: Shape>(&mut self) -> Result<Tensor<T, S>> {
        self.used.insert(self.name.text.clone());
        self.reader.load(&self.name.text)
    }

    fn tensor<T: Element, S: Shape>(&mut self) -> Result<Tensor<T, S, M>> {
        self.on.receive(self.on_host()?)
    }
}
