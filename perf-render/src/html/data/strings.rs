//! The page's string table, in which each name is stored once.

use hists_core::model::{StrId, Table};

pub struct Strings(Table<StrId, String>);

impl Default for Strings {
    fn default() -> Self {
        Self(vec![String::new()].into())
    }
}

impl Strings {
    /// The index of `text`, which is added if it is new. The empty string has index zero.
    pub fn add(&mut self, text: &str) -> u32 {
        self.0.intern_ref(text).0
    }

    pub fn into_list(mut self) -> Vec<String> {
        self.0.items_mut().iter_mut().map(std::mem::take).collect()
    }
}
