//! The tensors of a file, by name.

use std::collections::BTreeMap;
use std::format;
use std::string::String;
use std::sync::OnceLock;
use std::vec::Vec;

use crate::{Error, Result};

/// How many other names an error suggests.
const SUGGESTED: usize = 3;

pub(super) struct Catalog<T> {
    entries: BTreeMap<String, T>,
    /// The names spelled backwards and sorted, from the first miss on.
    backwards: OnceLock<Vec<String>>,
}

impl<T> Catalog<T> {
    pub fn get(&self, op: &'static str, name: &str) -> Result<&T> {
        self.entries.get(name).ok_or_else(|| Error::Unexpected {
            op,
            expected: format!("a tensor named {name:?}"),
            actual: format!("{} others, such as {:?}", self.entries.len(), self.alike(name)),
        })
    }

    /// Sorted by name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &T)> {
        self.entries.iter().map(|(name, entry)| (name.as_str(), entry))
    }

    /// The names that end most like `name`: a wrong prefix is the usual mistake.
    fn alike(&self, name: &str) -> Vec<String> {
        let all = self.backwards.get_or_init(|| {
            let mut all: Vec<_> = self.entries.keys().map(|name| reversed(name)).collect();
            all.sort_unstable();
            all
        });
        let name = reversed(name);
        let at = all.partition_point(|other| *other < name);
        let mut near: Vec<_> =
            all.iter().take(at + SUGGESTED).skip(at.saturating_sub(SUGGESTED)).collect();
        near.sort_by_key(|other| {
            core::cmp::Reverse(other.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count())
        });
        near.into_iter().take(SUGGESTED).map(|other| reversed(other)).collect()
    }
}

impl<T> FromIterator<(String, T)> for Catalog<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect(), backwards: OnceLock::new() }
    }
}

fn reversed(name: &str) -> String {
    name.chars().rev().collect()
}
