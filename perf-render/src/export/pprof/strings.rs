//! A profile's table of strings.

use hists_core::model::{StrId, Table};
use hists_core::text::printable;

pub struct Strings(Table<StrId, String>);

impl Strings {
    pub fn new() -> Self {
        Self(vec![String::new()].into())
    }

    /// The position of `text`. It is escaped, as pprof prints names on a terminal as they are.
    pub fn of(&mut self, text: &str) -> u32 {
        self.0.intern_ref(&*printable(text)).0
    }

    pub fn into_bytes(self) -> Vec<Vec<u8>> {
        Vec::from(self.0).into_iter().map(String::into_bytes).collect()
    }
}
