//! A profile's table of strings.

use hists_core::model::{StrId, Table};
use hists_core::text::printable;

pub struct Strings(Table<StrId, String>);

impl Strings {
    pub fn new() -> Self {
        Self(vec![String::new()].into())
    }

    /// The index of `text`, which is escaped because pprof prints names to a terminal unchanged.
    pub fn of(&mut self, text: &str) -> u32 {
        self.0.intern_ref(&*printable(text)).0
    }

    pub fn into_bytes(self) -> Vec<Vec<u8>> {
        Vec::from(self.0).into_iter().map(String::into_bytes).collect()
    }
}
