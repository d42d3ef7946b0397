//! The names in a page, each of which is written once.

use hists_core::model::{StrId, Table};

pub struct Strings(Table<StrId, String>);

impl Default for Strings {
    fn default() -> Self {
        Self(vec![String::new()].into())
    }
}

impl Strings {
    /// The position of `text`, which is added if it is new. That of the empty one is zero.
    pub fn add(&mut self, text: &str) -> u32 {
        self.0.intern_ref(text).0
    }

    pub fn into_list(mut self) -> Vec<String> {
        self.0.items_mut().iter_mut().map(std::mem::take).collect()
    }
}
