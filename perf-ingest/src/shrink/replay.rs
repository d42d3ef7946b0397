//! Shrinks a recording that is in files, in two passes.
//!
//! The first pass reads all mappings, as a report does, because a late record can show that a file
//! was replaced. The second pass hands every record to the writer. Neither holds samples back.

use std::path::PathBuf;

use hists_core::{Error, Result};
use hists_symbols::Reason;

use super::writer::ShrunkWriter;
use crate::input::{DataFile, Scanner, Step};
use crate::machine::Machine;
use crate::progress::Progress;
use crate::sources::{self, Dates};
use crate::{Options, meta};

const BATCH_BYTES: usize = 32 << 20;

/// The first pass.
pub fn learn(
    files: &mut [DataFile],
    scanner: &mut Scanner,
    machine: &mut Machine,
    dates: Dates,
    options: &Options,
) -> Result<()> {
    scan(files, scanner, "reading", options, |scanner| {
        // The first chunk stays, as its time helps to tell whether the file's dates are true.
        scanner.chunks.truncate(1);
        Ok(())
    })?;
    for (moment, change) in Vec::from_iter(scanner.take_changes(u64::MAX)) {
        machine.apply(moment, change, &scanner.features);
    }
    let recording = sources::provenance(scanner, dates, &meta::settings(scanner, options), options);
    machine.dsos.refresh(&scanner.features, recording);
    Ok(())
}

/// The second pass. `scanner` and `machine` have been through all of `files`.
pub fn replay(
    files: &[DataFile],
    scanner: &mut Scanner,
    machine: &Machine,
    writer: &mut ShrunkWriter,
    options: &Options,
) -> Result<()> {
    scanner.start_again();
    writer.has_false_rounds = files.len() > 1;
    let mut write = |scanner: &mut Scanner| {
        let chunks = Vec::from_iter(std::iter::from_fn(|| scanner.take_chunk(|_| true)));
        writer.add(&chunks, scanner, machine)?;
        chunks.iter().for_each(|chunk| chunk.bytes.release());
        Ok(())
    };
    let mut files = Vec::from_iter(files.iter().map(DataFile::rewound));
    scan(&mut files, scanner, "shrinking", options, |scanner| {
        let waiting = scanner.chunks.front().zip(scanner.chunks.back());
        let bytes = waiting.map_or(0, |(first, last)| last.position - first.position);
        if bytes >= BATCH_BYTES as u64 { write(scanner) } else { Ok(()) }
    })?;
    write(scanner)
}

/// Scans `files`, and calls `after_step` after each chunk.
fn scan(
    files: &mut [DataFile],
    scanner: &mut Scanner,
    activity: &'static str,
    options: &Options,
    mut after_step: impl FnMut(&mut Scanner) -> Result<()>,
) -> Result<()> {
    let mut progress = Progress::new(files.iter().map(DataFile::size).sum(), options.ui.clone());
    let mut done = 0;
    for file in files {
        while file.advance(scanner, None)? == Step::More {
            if options.ui.is_interrupted() {
                return Err(Error::failed("interrupted, so nothing was written"));
            }
            progress.set(activity, done + file.offset());
            after_step(scanner)?;
        }
        done += file.size();
    }
    Ok(())
}

/// The paths whose file was replaced while it was recorded, so that perf has listed the build id of
/// a file that never ran.
pub fn paths_with_false_ids(machine: &Machine) -> Vec<PathBuf> {
    let dsos = &machine.dsos;
    let is_replaced = |id| dsos.binary(id).is_err_and(|cause| cause.reason == Reason::Replaced);
    let listed = dsos.with_listed_build_ids().filter(|&id| is_replaced(id));
    listed.map(|id| dsos.get(id).identity.path.clone()).collect()
}
