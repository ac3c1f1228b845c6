//! Saving named tensors.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::format;
use std::io::Write;
use std::path::Path;
use std::string::String;
use std::vec::Vec;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::{DTYPES, MAX_HEADER};
use crate::dynamic::{DynShared, DynView};
use crate::interop::elements::{unpacked_view, with_bytes};
use crate::interop::file::{inside, io_error, malformed};
use crate::interop::replace::replace;
use crate::{Error, Result};

/// Borrowed host tensors of any layout, to be saved as one file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Writer<'a> {
    pub(super) tensors: Vec<(String, Entry<'a>)>,
    metadata: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub(super) enum Entry<'a> {
    Borrowed(DynView<'a>),
    /// A copy from a device.
    Owned(DynShared),
}

impl<'a> Writer<'a> {
    /// A file with no tensor.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a view, or a reference to a tensor.
    pub fn tensor(mut self, name: impl Into<String>, tensor: impl Into<DynView<'a>>) -> Self {
        self.tensors.push((name.into(), Entry::Borrowed(tensor.into())));
        self
    }

    /// Sets a line of text that is saved beside the tensors.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Saves the file.
    ///
    /// # Errors
    ///
    /// If a name occurs twice or is `__metadata__`, the format lacks an element type, or the file
    /// cannot be written. An old file then stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let op = "safetensors::save";
        replace(op, path.as_ref(), |writer| self.write_to(op, writer))
    }

    /// As [`save`](Self::save), to a stream.
    ///
    /// # Errors
    ///
    /// As for [`save`](Self::save).
    pub fn write(&self, mut writer: impl Write) -> Result<()> {
        self.write_to("safetensors::write", &mut writer)
    }

    fn write_to(&self, op: &'static str, writer: &mut dyn Write) -> Result<()> {
        let (mut entries, mut taken) = (Vec::new(), BTreeSet::from(["__metadata__"]));
        for (name, entry) in &self.tensors {
            let view = match entry {
                Entry::Borrowed(view) => view.view(),
                Entry::Owned(copy) => copy.view(),
            };
            if !taken.insert(name) {
                return Err(malformed(op, format!("the name {name:?} is already taken")));
            }
            let (dtype, view) =
                stored(op, view).map_err(inside(format_args!("tensor {name:?}")))?;
            entries.push((Reverse(dtype), name, view));
        }
        // The widest types go first, so that every tensor is aligned.
        entries.sort_by_key(|&(dtype, name, _)| (dtype, name));

        let (mut infos, mut end) = (Vec::new(), 0usize);
        for &(Reverse(dtype), name, view) in &entries {
            let data_offsets = (end, end.saturating_add(view.logical_bytes()));
            infos.push((
                name.clone(),
                TensorInfo { dtype, shape: view.shape().into(), data_offsets },
            ));
            end = data_offsets.1;
        }
        let text = (!self.metadata.is_empty()).then(|| self.metadata.clone().into_iter().collect());
        let mut header = Metadata::new(text, infos)
            .and_then(|header| Ok(serde_json::to_vec(&header)?))
            .map_err(|error| malformed(op, format!("{error}")))?;
        header.resize(header.len().next_multiple_of(8), b' ');
        let size = header.len() as u64;
        if size > MAX_HEADER {
            let reason = format!("the header takes {size} bytes, and the limit is {MAX_HEADER}");
            return Err(malformed(op, reason));
        }

        writer.write_all(&[&size.to_le_bytes(), &header[..]].concat()).map_err(io_error(op))?;
        for (_, _, view) in entries {
            with_bytes(view, |bytes| writer.write_all(bytes))?.map_err(io_error(op))?;
        }
        writer.flush().map_err(io_error(op))
    }
}

fn stored<'a>(op: &'static str, view: DynView<'a>) -> Result<(Dtype, DynView<'a>)> {
    let view = unpacked_view(op, view)?;
    let (dtype, expected) = (view.dtype(), "a type that safetensors has; save a struct's fields");
    let found = DTYPES.iter().find(|row| row.0 == dtype);
    Ok((found.ok_or(Error::UnsupportedDType { op, dtype, expected })?.1, view))
}
