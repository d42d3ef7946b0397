//! Sets up the search for a recording's binaries and debug files, and tells that search where and
//! when the recording was made.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hists_core::Result;
use hists_symbols::{Finder, RecordingContext, SearchOptions};

use crate::convert::{Addresses, Settings};
use crate::input::{Recording, Scanner};
use crate::{Options, meta};

/// perf's clock may differ from the time since boot by this offset, plus one part in `CLOCK_DRIFT`.
const CLOCK_OFFSET: Duration = Duration::from_secs(1);
const CLOCK_DRIFT: u32 = 10_000;
/// Files are dated by a clock that may tick this slowly.
const DATE_ERROR: Duration = Duration::from_millis(20);

/// When a recording's file was created, and last written. A pipe has neither.
#[derive(Clone, Copy)]
pub struct Dates {
    created: Option<SystemTime>,
    pub written: Option<SystemTime>,
}

impl Dates {
    pub fn of(recording: &Recording) -> Self {
        match (&recording.archive, &recording.metadata) {
            (Some(archive), _) => Self { created: None, written: archive.written() },
            (None, metadata) => Self {
                created: metadata.as_ref().and_then(|metadata| metadata.created().ok()),
                written: metadata.as_ref().and_then(|metadata| metadata.modified().ok()),
            },
        }
    }
}

pub fn finder(recording: &Recording, options: &Options) -> Result<Finder> {
    let dates = Dates::of(recording);
    let mut finder = Finder::new(SearchOptions {
        kallsyms: options.kallsyms.clone().or_else(|| recording.kallsyms.clone()),
        like_perf: options.like_perf,
        ..options.search.clone()
    });
    finder.set_recording(RecordingContext {
        started_at: dates.created,
        written_at: dates.written,
        kernel_release: kernel_release(&recording.scanner),
        ..RecordingContext::default()
    });
    if let Some(live) = &options.live_kallsyms {
        finder.share_live_kallsyms(live);
    }
    if let Some(archive) = &recording.archive {
        finder.add_archive(Arc::clone(archive), true);
    }
    finder.open_named_sources(&options.ui)?;
    // Only the types of data need the kernel's code.
    if let Some(kcore) = kcore_folder(recording).filter(|_| options.types) {
        finder.add_files_from(Path::new(&kcore))?;
    }
    Ok(finder)
}

/// The full path of the folder in which `perf record --kcore` has saved the kernel's code.
pub fn kcore_folder(recording: &Recording) -> Option<String> {
    let folder = recording.kallsyms.as_ref()?.parent()?.canonicalize().ok()?;
    hists_symbols::is_kcore_folder(&folder).then(|| folder.to_string_lossy().into_owned())
}

/// Starts reading the running kernel's symbols on a worker, if the rows will need them.
pub fn read_kallsyms_early(finder: &Finder, scanner: &Scanner, options: &Options) {
    if scanner.events.any(|attribute| !attribute.excludes_kernel())
        && meta::settings(scanner, options).addresses != Addresses::None
        && rayon::current_num_threads() > 1
        && let Some(read) = finder.live_kallsyms_reader()
    {
        rayon::spawn(read);
    }
}

/// Where and when the recording was made, as far as the records so far show. In the pipe form, even
/// the machine's description comes as records.
pub fn provenance(
    scanner: &Scanner,
    dates: Dates,
    settings: &Settings,
    options: &Options,
) -> RecordingContext {
    let host = rustix::system::uname();
    let is_of_this_host = host.nodename().to_bytes() == scanner.features.host_name.as_bytes();
    let is_copy = is_copy(scanner, dates);
    let boot = SystemTime::now() - hists_symbols::uptime();
    // A copy's dates are later than the recording. But perf's clock counts from a boot, which was
    // the current boot or an earlier one, and that bounds when the recording ended.
    let since_boot = Duration::from_nanos(scanner.latest());
    let ended_by = boot.checked_add(since_boot + since_boot / CLOCK_DRIFT + CLOCK_OFFSET);
    let wants_kernel_lines = settings.source_lines || settings.inline_all || options.types;
    RecordingContext {
        started_at: dates.created,
        written_at: dates.written,
        kernel_release: kernel_release(scanner),
        kernel_size: 0,
        ended_by: ended_by.filter(|_| is_of_this_host && is_copy),
        latest_record: if scanner.events.are_timed() { scanner.latest() } else { 0 },
        is_of_this_host,
        is_original: is_of_this_host && !is_copy && dates.created > Some(boot),
        wants_lines: wants_kernel_lines || settings.inline_user || options.archive.is_some(),
        wants_kernel_lines,
    }
}

/// Whether the file is a copy, which shows by its having been written in much less time than its
/// samples span.
fn is_copy(scanner: &Scanner, dates: Dates) -> bool {
    let Some((created, written)) = dates.created.zip(dates.written) else { return false };
    let first = scanner.chunks.front().filter(|_| scanner.events.are_timed());
    let span = first.map_or(0, |chunk| scanner.latest().saturating_sub(chunk.moments.0));
    let life = written.duration_since(created);
    scanner.events.are_timed()
        && life.ok().is_none_or(|life| life + DATE_ERROR < Duration::from_nanos(span) / 2)
}

fn kernel_release(scanner: &Scanner) -> Option<String> {
    Some(scanner.features.os_release.clone()).filter(|text| !text.is_empty())
}
