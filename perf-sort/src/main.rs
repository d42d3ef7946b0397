//! `perf-sort` puts entries in the order, and the groups, in which they are to be shown.

mod layout;
mod options;

use std::process::ExitCode;

use hists_core::engine::arrange;
use hists_core::model::{Profile, Stage};
use hists_core::report::Method;
use hists_core::stream::{Ending, Form, Reader, Writer};
use hists_core::{Error, Result};

use crate::options::Options;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(|options| sort(&options))
}

fn sort(options: &Options) -> Result<()> {
    let mut writer = Writer::stdout(Form::json_if(options.json))?;
    let mut last = None;
    for path in &options.streams {
        let mut reader = Reader::open(Some(path))?;
        while let Some((mut profile, ending)) = read(&mut reader, &mut writer, options)? {
            let no_entries = || {
                Error::failed("it has no entries; pipe it through perf-collapse first")
                    .at(reader.name())
            };
            let mut report = profile.report.take().ok_or_else(no_entries)?;
            profile.meta.stage = Stage::Sorted;
            layout::apply(options, &profile.meta, &mut report)?;
            arrange(&profile, &mut report)?;
            profile.report = Some(report);
            writer.finish(&profile, ending)?;
            last = Some(profile);
        }
    }
    // The next stage waits for this process to end, and need not wait for each `free`.
    std::mem::forget(last);
    Ok(())
}

/// Only the Children of groups and the spread between runs come from rows.
fn read(
    reader: &mut Reader,
    writer: &mut Writer,
    options: &Options,
) -> Result<Option<(Profile, Ending)>> {
    let is_flat = options.group_by.is_empty() && !options.hierarchy;
    if is_flat && options.compute != Some(Method::Change) {
        reader.relay((Stage::Collapsed, Stage::Sorted), writer)
    } else {
        reader.read_from(Stage::Collapsed)
    }
}
