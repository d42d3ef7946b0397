//! The limits on what an input may describe.
//!
//! A few bytes can stand for very much: a compressed file expands, and a pprof file refers to its
//! tables by number. Each limit lies far beyond any real profile, and is low enough that the
//! refusal comes before memory runs out. `docs/limits.md` lists them.

use crate::model::Tables;
use crate::{Error, Result};

/// An upper limit on a count.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    most: usize,
    /// The limit as an error message words it.
    description: &'static str,
}

impl Limit {
    /// `description` gives the number and what is counted, as in `1,000 columns`.
    pub const fn new(most: usize, description: &'static str) -> Self {
        Self { most, description }
    }

    /// The greatest count that passes.
    pub const fn most(self) -> usize {
        self.most
    }

    /// Fails, and names the limit, if `count` is past it.
    #[inline]
    pub fn check(self, count: usize) -> Result<()> {
        if count <= self.most { Ok(()) } else { Err(self.error()) }
    }

    #[cold]
    fn error(self) -> Error {
        Error::failed(format!("it is past the limit of {}", self.description))
    }
}

/// The most events in a profile, or in each side of a diff. A recording of every tracepoint has far
/// fewer.
pub const EVENTS: Limit = Limit::new(65_536, "65,536 events");
/// The most frames in a stack that comes from text or from a pprof file.
pub const STACK_DEPTH: Limit = Limit::new(1_000_000, "1,000,000 frames in a stack");
/// The most cells in a table: its entries times its keys, or times its events.
pub(crate) const TABLE_CELLS: Limit =
    Limit::new(32_000_000, "32,000,000 cells in a table of many keys or events");
/// The most runs in one stream or file.
pub const RUNS: Limit = Limit::new(1_000_000, "1,000,000 runs in one stream");

pub(crate) const LOCATIONS: Limit = Limit::new(10_000_000, "10,000,000 distinct frames");
const STACK_NODES: Limit = Limit::new(50_000_000, "50,000,000 distinct call paths");

/// Checks the tables that text or a pprof file has filled so far.
#[inline]
pub fn check_tables(tables: &Tables) -> Result<()> {
    LOCATIONS.check(tables.locations.len())?;
    STACK_NODES.check(tables.stacks.len())
}
