//! Adds the key `module`: the sampled function's name up to its first `_` or `::`, so that
//! `http_get` and `http_put` both count as `http`.
//!
//! ```text
//! perf-ingest perf.data | add_module | perf-collapse -s module | perf-sort | perf-render
//! ```
//!
//! Samples pass through in batches, so memory does not grow with their number.

use std::process::ExitCode;

use hists_core::model::{Column, Datum, Id, Profile, Scope, Stage};
use hists_core::stream::{Batch, Ending, Form, Reader, Sink, Writer};
use hists_core::{Error, Result};

struct AddModule {
    writer: Writer,
    /// The module of each symbol, by id. It is worked out once, and not for each sample.
    modules: Vec<String>,
}

fn module_of(function: &str) -> String {
    function.split(['_', ':']).find(|part| !part.is_empty()).unwrap_or_default().to_owned()
}

impl Sink for AddModule {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        if profile.meta.stage != Stage::Raw {
            return Err(Error::usage(
                "the samples are merged; put this stage before perf-collapse",
            ));
        }
        let tables = &profile.tables;
        let new_symbols = &tables.symbols.items()[self.modules.len()..];
        self.modules.extend(new_symbols.iter().map(|new| module_of(&tables.strings[new.name])));
        let field = Column::new("module", "Module", Scope::Row);
        let batch = batch.with_field(field, |row| {
            let symbol = tables.locations[row.location].symbol;
            Datum { number: 0, text: &self.modules[symbol.index()] }
        });
        self.writer.rows(profile, &batch)
    }

    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()> {
        // The next run or tick numbers its symbols afresh.
        self.modules.clear();
        self.writer.finish(&profile, ending)
    }
}

fn add_module() -> Result<()> {
    let writer = Writer::stdout(Form::Binary)?;
    Reader::open(None)?.pump(&mut AddModule { writer, modules: Vec::new() })
}

fn main() -> ExitCode {
    match add_module() {
        Err(error) if !error.is_closed_pipe() => {
            eprintln!("add_module: {error}");
            error.status().into()
        }
        _ => ExitCode::SUCCESS,
    }
}
