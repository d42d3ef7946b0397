//! The stage that reads a perf recording and writes one row for each sample.
//!
//! `input` cuts the records into chunks, and `format` parses them. Records other than samples go to
//! `machine`, which can tell what was mapped at any moment. `convert` turns chunks into rows,
//! `data_types` tells which field each sample touched, `durations` turns rows into waits and calls,
//! and `trust` sums up what the rows leave out. `session` drives them all. `foreign` reads other
//! tools' profiles instead, and `shrink` writes a recording anew without its copies of the stack.
//! docs/architecture.md follows one sample through the modules.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a stage
//! of your own on `hists-core`.

mod archive;
mod column_choice;
mod convert;
mod data_types;
mod date;
mod durations;
mod foreign;
mod format;
mod hardware;
mod input;
mod listing;
mod machine;
mod meta;
mod options;
mod pair;
mod planning;
mod progress;
mod sequence;
mod session;
mod shrink;
mod sources;
mod time_order;
mod tracepoint;
mod trust;
mod wording;

use hists_core::stream::{Form, Sink, Writer, feed_strictly};
use hists_core::ui::Ui;
use hists_core::{Error, Result, stage};

use input::Content;
pub use input::{FileKind, Input, identify, may_be_of_tracepoints, starts_a_stream};
pub use input::{MemoryPipeReader, MemoryPipeWriter, memory_pipe};
use options::Omission;
pub use options::{ARCHIVE_HEADING, Listing, Options};
use sequence::Sequence;
pub use shrink::{Shrunk, ShrunkOutput, shrink};
use time_order::{Horizon, TimeOrder};

/// Does what the command line says.
pub fn run(options: Options, ui: Ui) -> Result<()> {
    let options = &Options { ui, ..options };
    if options.json == Some(Form::JsonEntries) {
        return Err(Error::usage(
            "perf-ingest makes no entries; give --json=entries to perf-collapse",
        ));
    }
    if let Some(path) = &options.shrink {
        stage::refuse_to_replace_input(path, [options.path().unwrap_or("-".as_ref())])?;
        let output = ShrunkOutput::open(path)?;
        let shrunk = shrink(Input::open(options.path(), true)?, output, options)?;
        options.ui.warn(shrunk);
        return Ok(());
    }
    let input = Input::open(options.path(), options.interval.is_some())?;
    if let Some(listing) = options.listing {
        let mut out = std::io::BufWriter::new(std::io::stdout().lock());
        return listing::list(input, listing, options, &mut out);
    }
    if options.archive.is_some() {
        return ingest_into(input, options, &mut archive::Discard);
    }
    ingest(input, options, Writer::stdout(options.json.unwrap_or_default())?)
}

/// Writes the stream of one input.
pub fn ingest(input: Input, options: &Options, mut writer: Writer) -> Result<()> {
    ingest_into(input, options, &mut writer)
}

/// Opens the input that `options` name, and gives its rows to `sink`.
pub fn feed(options: &Options, sink: &mut dyn Sink) -> Result<()> {
    ingest_into(Input::open(options.path(), options.interval.is_some())?, options, sink)
}

/// Whether the file at `path` is a recording whose header shows that `--wall` can be asked of it.
pub fn tells_of_waits(path: &std::path::Path) -> bool {
    let mode = durations::TimeMode::Wall { times_waits: false, has_path: false };
    matches!(Input::open(Some(path), false), Ok(Input { content: Content::Recording(recording), .. })
        if durations::TimingPlan::new(mode, &recording.scanner).is_ok())
}

/// Gives the rows of one input to `sink`.
pub fn ingest_into(input: Input, options: &Options, sink: &mut dyn Sink) -> Result<()> {
    match options.strict {
        true => feed_strictly(&input.name.clone(), sink, |sink| read(input, options, sink)),
        false => read(input, options, sink),
    }
}

fn read(input: Input, options: &Options, sink: &mut dyn Sink) -> Result<()> {
    let lacks_addresses =
        [Omission::Addresses, Omission::Code].iter().any(|it| options.omit.contains(it));
    if options.types && lacks_addresses {
        return Err(Error::usage("--types needs addresses; give --omit only times and threads"));
    }
    let horizon = Horizon::default();
    let sink: &mut dyn Sink =
        if options.follows_sequence() { &mut Sequence::new(sink, options) } else { sink };
    let is_ordered = options.time_order || options.follows_sequence();
    let sink: &mut dyn Sink =
        if is_ordered { &mut TimeOrder::new(sink, horizon.clone()) } else { sink };
    match input.content {
        Content::Recording(recording) => {
            session::run(&input.name, *recording, options, horizon, sink)
        }
        _ if durations::TimeMode::of(options).is_some() => {
            let text = "--wall, --critical-path and --spans need a recording of perf record";
            Err(Error::failed(text).at(&input.name))
        }
        Content::Foreign(..) if options.archive.is_some() => {
            Err(Error::usage("it has its names already, and needs no archive").at(&input.name))
        }
        Content::Foreign(format, bytes) => {
            foreign::ingest(&input.name, format, bytes, options, sink)
        }
    }
}
