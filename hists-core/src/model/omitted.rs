//! What earlier stages left out of a profile.
//!
//! A later stage uses this to refuse a question that the profile can no longer answer, and to name
//! the option that was responsible.

use std::collections::BTreeSet;

use crate::{Error, Result};

/// The parts of the samples that a profile lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Omitted {
    /// Samples have no address, function or object.
    pub code: bool,
    /// Not empty if functions have one location each. Every merged input that lacks addresses adds
    /// the name of the one function whose addresses it kept, or the empty string if it kept none.
    pub addresses_except: BTreeSet<String>,
    /// The names of the fields that merging dropped.
    pub fields: BTreeSet<String>,
    /// A filter dropped rows that the Children of the selected frames would need.
    pub callees: bool,
}

impl Omitted {
    /// Notes that only the function `except`, if any, has the addresses of its samples.
    pub fn note_addresses(&mut self, except: Option<&str>) {
        self.addresses_except.insert(except.unwrap_or_default().to_owned());
    }

    /// Notes that samples have no address, function or object.
    pub fn note_code(&mut self) {
        self.note_addresses(None);
        self.code = true;
    }

    /// Fails unless samples have their functions and objects.
    pub(crate) fn check_code(&self) -> Result<()> {
        if self.code {
            return Err(Error::usage("this needs functions; run perf-ingest without --omit code"));
        }
        Ok(())
    }

    /// Fails unless samples have their addresses within `function` or, for `None`, within all.
    pub fn check_addresses(&self, function: Option<&str>) -> Result<()> {
        if self.addresses_except.iter().all(|kept| Some(kept.as_str()) == function) {
            return Ok(());
        }
        Err(Error::usage("this needs addresses within functions; run perf-ingest without --omit"))
    }

    /// Adds what another input lacks.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.code |= other.code;
        self.callees |= other.callees;
        self.addresses_except.extend(other.addresses_except.iter().cloned());
        self.fields.extend(other.fields.iter().cloned());
    }
}
