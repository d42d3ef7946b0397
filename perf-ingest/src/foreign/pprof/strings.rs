//! A pprof file's table of strings. Each use of a string counts towards a limit, because a small
//! file can refer to a long one millions of times.

use std::borrow::Cow;
use std::cell::Cell;

use hists_core::{Result, pprof};

use super::limits;
use super::wire::damaged;

pub struct Strings<'a> {
    texts: Vec<Cow<'a, str>>,
    /// The lengths of all the strings that have been looked up, added up.
    bytes_used: Cell<usize>,
}

impl<'a> Strings<'a> {
    pub fn of(profile: &'a pprof::Profile) -> Self {
        let texts = profile.strings.iter().map(|text| String::from_utf8_lossy(text)).collect();
        Self { texts, bytes_used: Cell::new(0) }
    }

    pub fn get(&self, position: u32) -> Result<&str> {
        let text =
            self.texts.get(position as usize).ok_or_else(|| damaged("a string is missing"))?;
        self.bytes_used.set(self.bytes_used.get() + text.len());
        limits::TEXT.check(self.bytes_used.get()).map(|()| &**text)
    }
}
