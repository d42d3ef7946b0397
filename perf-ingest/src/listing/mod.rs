//! Shows a recording's records other than samples. `--listing` prints a summary in place of a
//! stream, and `--records` makes rows of them, for the text of `perf script`.

mod counts;
mod rows;
mod tasks;
mod text;

use std::io::Write;

use hists_core::{Error, Result};

use self::counts::{RecordCounts, ThreadCounters};
pub use self::rows::RecordRows;
use self::tasks::Tasks;
use crate::Options;
use crate::format::{Change, Record};
use crate::input::{Content, Input, Step};
use crate::options::Listing;
use crate::trust::{self, CostUnit, Faults, TrustCounts};

/// Reads the whole of `input`, and writes the `listing` of it.
pub fn list(input: Input, listing: Listing, options: &Options, out: &mut dyn Write) -> Result<()> {
    let Content::Recording(recording) = input.content else {
        return Err(
            Error::usage("it is another tool's profile, and has no records").at(&input.name)
        );
    };
    let (mut scanner, files) = (recording.scanner, recording.files);
    let (mut records, mut counters) = (RecordCounts::default(), ThreadCounters::default());
    // The trust notes give lost samples as a share of all samples.
    let mut trust = TrustCounts::default();
    scanner.keeps_all_aside = true;
    for mut file in files {
        let mut step = Step::More;
        while step == Step::More {
            if options.ui.is_interrupted() && !file.is_pipe() {
                return Err(Error::failed("interrupted, so nothing was listed"));
            }
            step =
                file.advance(&mut scanner, None).map_err(|it| Error::from(it).at(&input.name))?;
            for (_, bytes) in scanner.kept_aside.drain(..) {
                for (_, record) in Record::all(&bytes, scanner.order) {
                    records.add(&record);
                    counters.add(&record, &scanner.events);
                }
            }
            while let Some(chunk) = scanner.take_chunk(|_| true) {
                trust.add(chunk.samples as u64, &Faults::default());
                if listing == Listing::Stats {
                    records.add_samples(&chunk, &scanner);
                }
            }
        }
    }
    let unit = CostUnit::Periods(&scanner.events);
    let notes = trust::notes(&scanner.incidents, &scanner.events, &trust, unit);
    options.ui.show_notes(&input.name, &notes);
    let changes = scanner.take_changes(u64::MAX).map(|(_, change)| change);
    let changes: Vec<Change> = changes.collect();
    match listing {
        Listing::Stats => records.write(out, &scanner.events)?,
        Listing::Tasks => Tasks::after(changes).write(out, None)?,
        Listing::Mmaps => Tasks::after(changes).write(out, Some(&scanner.features))?,
        Listing::Threads if counters.is_empty() => options.ui.warn(
            "no thread's counters were recorded; record with `perf record -s`, or sort by tid",
        ),
        Listing::Threads => counters.write(out, &scanner.events)?,
    }
    Ok(out.flush()?)
}
