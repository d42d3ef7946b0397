//! What simpleperf, Android's recorder, adds to perf.data: records and features of its own.
//!
//! Above all they hold the names of the sampled functions, so that a recording can be read without
//! the device's files. Its versions have kept those in three ways: in a record for each symbol, in
//! the feature [`FILES`], and in the feature [`FILES2`].

mod file;

use std::path::PathBuf;
use std::sync::Arc;

use hists_core::limits::Limit;
use hists_symbols::{EmbeddedSymbol, EmbeddedSymbols};
use rustc_hash::FxHashMap;

use self::file::{File, path};
use super::facts::{Fact, fact};
use super::feature::{FILES, FILES2};
use super::{Cursor, Events, Record, kind};

const SYMBOLS: Limit = Limit::new(10_000_000, "10,000,000 symbols in a recording of simpleperf");
const TABLE_BYTES: Limit = Limit::new(64 << 20, "64 MiB for a table or a record of simpleperf");
/// The parts of the feature `META_INFO` that are shown in a report's header.
const SHOWN_META_INFO: [&str; 5] =
    ["simpleperf_version", "product_props", "android_version", "app_package_name", "clockid"];

#[derive(Debug, Default)]
pub struct Simpleperf {
    pub symbols: Arc<EmbeddedSymbols>,
    symbol_count: usize,
    largest_table: usize,
    /// The paths of the objects that records have declared, by id.
    paths: FxHashMap<u64, PathBuf>,
    /// The pieces so far of a record that is too large for perf's header.
    pieces: Vec<u8>,
}

impl Simpleperf {
    /// Fails if a table has been left out for its size.
    pub fn check_limits(&self) -> hists_core::Result<()> {
        SYMBOLS.check(self.symbol_count)?;
        TABLE_BYTES.check(self.largest_table)
    }

    fn is_within_limits(&mut self, table_bytes: usize, more_symbols: usize) -> bool {
        self.largest_table = self.largest_table.max(table_bytes);
        self.symbol_count += more_symbols;
        self.check_limits().is_ok()
    }

    /// Reads a feature with symbol tables. Returns `None` if it is damaged.
    pub fn read_files(&mut self, feature: u64, mut list: Cursor) -> Option<()> {
        debug_assert!([FILES, FILES2].contains(&feature));
        while !list.rest().is_empty() {
            let size = list.u32()?;
            let body = list.take(size.into())?;
            if !self.is_within_limits(body.rest().len(), 0) {
                break;
            }
            let file = if feature == FILES { File::parse(body) } else { File::decode(body) }?;
            if self.is_within_limits(0, file.table.symbols.len()) {
                *Arc::make_mut(&mut self.symbols).table_mut(&file.path) = file.table;
            }
        }
        Some(())
    }

    /// Reads one of simpleperf's own records. Returns `None` if it is malformed.
    pub fn read_record(&mut self, record: &Record, events: &mut Events) -> Option<()> {
        match record.kind {
            kind::SIMPLEPERF_SPLIT => {
                let piece = record.body.rest();
                if self.is_within_limits(self.pieces.len() + piece.len(), 0) {
                    self.pieces.extend_from_slice(piece);
                }
                Some(())
            }
            kind::SIMPLEPERF_SPLIT_END => {
                let pieces = std::mem::take(&mut self.pieces);
                let mut whole = Cursor::new(&pieces, record.body.order());
                self.read_whole_record(whole.u32()?, whole.at(4)?, events)
            }
            kind => self.read_whole_record(kind, record.body, events),
        }
    }

    fn read_whole_record(
        &mut self,
        kind: u32,
        mut body: Cursor,
        events: &mut Events,
    ) -> Option<()> {
        match kind {
            kind::SIMPLEPERF_KALLSYMS => {
                Arc::make_mut(&mut self.symbols).set_kallsyms(body.counted()?.to_vec());
            }
            kind::SIMPLEPERF_OBJECT => {
                let (_type, id, code_address) = (body.u64()?, body.u64()?, body.u64()?);
                let path = path(body.until_nul());
                Arc::make_mut(&mut self.symbols).table_mut(&path).code_address = code_address;
                self.paths.insert(id, path);
            }
            kind::SIMPLEPERF_SYMBOL if self.is_within_limits(0, 1) => {
                let (start, size, id) = (body.u64()?, body.u64()?, body.u64()?);
                let table = Arc::make_mut(&mut self.symbols).table_mut(self.paths.get(&id)?);
                table.symbols.push(EmbeddedSymbol { start, size, name: body.until_nul().into() });
            }
            // The events that were opened later, on a processor that came online.
            kind::SIMPLEPERF_EVENT_IDS => {
                for _ in 0..body.u64()? {
                    events.add_id(usize::try_from(body.u64()?).ok()?, body.u64()?)?;
                }
            }
            kind::SIMPLEPERF_TRACING_DATA | kind::TRACING_DATA => {
                events.read_tracing_data(body.counted()?)?;
            }
            // The other records serve to debug simpleperf's unwinder.
            _ => {}
        }
        Some(())
    }
}

/// The lines of the header in the feature `META_INFO`, which is names and values that end in zeros.
pub fn facts(body: Cursor) -> Vec<Fact> {
    let mut texts = body.rest().split(|&byte| byte == 0).map(String::from_utf8_lossy);
    let pairs = std::iter::from_fn(|| texts.next().zip(texts.next()));
    let shown = pairs.filter(|(name, _)| SHOWN_META_INFO.contains(&name.as_ref()));
    shown.map(|(name, value)| fact(&name.replace('_', " "), value)).collect()
}
