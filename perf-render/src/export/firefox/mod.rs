//! The Firefox Profiler's processed format: a track for each thread and event, with every sample at
//! its time. A wait becomes both a marker and a sample whose weight is its length.
//!
//! The format lists each track's samples together, so the rows are held until the last has come.
//! The tables of the format are then built and written for one track at a time.

mod functions;
mod thread;
mod tracks;

use std::io::{self, BufWriter, Write};

use hists_core::Result;
use hists_core::engine::JoinedSeries;
use hists_core::model::{Profile, Rows, Run, Stage};
use hists_core::stream::{Batch, Ending};
use hists_core::ui::Ui;
use serde_json::{Value, json};

use self::functions::Category;
use self::thread::{MILLISECOND, ThreadBuilder, milliseconds};
use self::tracks::{Part, Track};
use crate::export::sample_writer::SampleWriter;
use crate::output::Output;

/// The versions of the processed format and of the Gecko format that it comes from. The profiler
/// upgrades any older file.
const PROCESSED_VERSION: u32 = 55;
const GECKO_VERSION: u32 = 24;

#[derive(Default)]
pub struct Firefox {
    rows: Rows,
    parts: Vec<Part>,
    /// How many runs have ended.
    ended: usize,
    ui: Ui,
}

impl Firefox {
    pub fn new(ui: Ui) -> Self {
        Self { ui, ..Self::default() }
    }
}

impl SampleWriter for Firefox {
    fn rows(&mut self, _: &mut Output, _: &Profile, batch: &Batch) -> Result<()> {
        self.rows.extend_from(&batch.rows);
        self.rows.measures.clear();
        Ok(())
    }

    fn end_part(&mut self, _: &mut Output, profile: Profile, ending: Ending) -> Result<()> {
        let rows = std::mem::take(&mut self.rows);
        if profile.meta.detail.time.is_none() && ending == Ending::End {
            self.ui.warn(
                "the samples' times were merged away, so there is no timeline; save with --keep time",
            );
        }
        // A tick of a later stage replaces the one before it.
        if profile.meta.stage == Stage::Raw || ending == Ending::End {
            let mut profile = Profile { rows, report: None, ..profile };
            if let Some(joined) = JoinedSeries::of(&profile) {
                joined.apply(&mut profile)?;
            }
            self.parts.push(Part { profile, input: self.ended });
        }
        self.ended += usize::from(ending == Ending::End);
        Ok(())
    }

    fn close(self: Box<Self>, out: &mut Output) -> Result<()> {
        let (parts, mut out) = (&self.parts, BufWriter::new(out));
        let (tracks, mut builder) = (tracks::of(parts), ThreadBuilder::new(parts));
        write!(out, r#"{{"meta":{},"threads":["#, meta(parts, &tracks))?;
        for (number, track) in tracks.iter().enumerate() {
            out.write_all(if number == 0 { b"" } else { b"," })?;
            serde_json::to_writer(&mut out, &builder.build(track)?).map_err(io::Error::from)?;
        }
        write!(out, r#"],"libs":{},"#, builder.functions.describe_libraries())?;
        write!(out, r#""pages":[],"profilerOverhead":[],"counters":[]}}"#)?;
        Ok(out.flush()?)
    }
}

fn meta(parts: &[Part], tracks: &[Track]) -> Value {
    let runs = || parts.iter().flat_map(|part| &part.profile.meta.runs);
    let length = |run: &Run| run.span.map_or(0, |(first, last)| last.saturating_sub(first));
    let start = runs().find_map(|run| Some(run.written?.saturating_sub(length(run))));
    let product = runs().map(|run| run.label.as_str()).find(|label| !label.is_empty());
    let category =
        |(name, colour)| json!({ "name": name, "color": colour, "subcategories": ["Other"] });
    json!({
        "version": GECKO_VERSION,
        "preprocessedProfileVersion": PROCESSED_VERSION,
        "product": product.unwrap_or("perf"),
        "startTime": (start.unwrap_or(0) / MILLISECOND) as f64,
        "interval": milliseconds(usual_interval(tracks).unwrap_or(MILLISECOND)),
        "sampleUnits": { "time": "ms", "eventDelay": "ms", "threadCPUDelta": "µs" },
        "categories": Category::NAMES_AND_COLOURS.map(category),
        "markerSchema": [{
            "name": thread::WAIT_MARKER,
            "display": ["marker-chart", "marker-table"],
            "fields": [
                { "key": "waker", "label": "Woken by", "format": "unique-string", "searchable": true },
            ],
        }],
        // Otherwise the Firefox Profiler would ask a symbol server for the names.
        "symbolicated": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "debug": false,
        "processType": 0,
        "pausedRanges": [],
        "extensions": { "length": 0, "baseURL": [], "id": [], "name": [] },
    })
}

/// The median time between a track's samples, which the profiler uses as the length of a sample.
fn usual_interval(tracks: &[Track]) -> Option<u64> {
    let pairs = tracks.iter().flat_map(|track| track.samples.windows(2));
    let mut gaps = Vec::from_iter(pairs.map(|it| it[1].time - it[0].time).filter(|&gap| gap > 0));
    let middle = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable(middle).1)
}
