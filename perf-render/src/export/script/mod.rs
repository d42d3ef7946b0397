//! The text of `perf script`: a sample at a time, in the order of the stream.

mod fields;
mod frames;
mod line;

use std::io::Write;

use hists_core::model::{Profile, Stage};
use hists_core::spelling::did_you_mean;
use hists_core::stream::{Batch, Ending};
use hists_core::text::printable;
use hists_core::{Error, Result, keys};
use rayon::prelude::*;

use self::fields::{EventKind, FieldChoices, Part};
use self::frames::FrameTexts;
use self::line::{EventStyle, Printer, ScriptSample};
use crate::export::sample_writer::SampleWriter;
use crate::options::Options;
use crate::options::call_graph::GraphStyle;
use crate::output::Output;
use crate::overview::header;

/// A worker formats one piece at a time, and `PIECES` pieces are written together. A piece must be
/// worth handing to a worker, and all of them must fit in the processor's cache.
const STACKS_PER_PIECE: usize = 32;
const PLAIN_SAMPLES_PER_PIECE: usize = 256;
const PIECES: usize = 8;

/// The stream column that a word of `-F` needs, if any.
pub fn column(word: &str) -> Option<&str> {
    match word {
        "addr" => Some("daddr"),
        "weight" => Some("local_weight"),
        "ins_lat" => Some("local_ins_lat"),
        "cgroup" => Some(word),
        "" | "hw" | "sw" | "raw" => None,
        _ => Some(word).filter(|word| !word.starts_with('-') && !fields::is_part(word)),
    }
}

pub struct Script<'a> {
    options: &'a Options,
    fields: FieldChoices,
    /// One cache for each frame format that an event uses.
    frames: Vec<FrameTexts>,
    pieces: Vec<Vec<u8>>,
    /// Whether the stream has had each of the columns that `-F` names.
    declared: Vec<bool>,
    run: RunState,
}

#[derive(Default)]
struct RunState {
    is_started: bool,
    /// The times of the first sample and of the latest.
    times: Option<(u64, u64)>,
    is_out_of_order: bool,
    has_merged_rows: bool,
}

impl<'a> Script<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let fields = FieldChoices::parse(&options.fields.join(" "))?;
        let (pieces, declared) = (vec![Vec::new(); 2 * PIECES], vec![false; fields.columns.len()]);
        Ok(Self { options, fields, frames: Vec::new(), pieces, declared, run: RunState::default() })
    }

    fn start_run(&mut self, out: &mut Output, profile: &Profile) -> Result<()> {
        if self.fields.names(Part::SrcLine) && profile.meta.column_named("srcline").is_none() {
            self.options.ui.warn("the stream has no source lines; add --srcline to perf-ingest");
        }
        if self.options.header || self.options.header_only {
            let lines = header::lines(profile).into_iter().map(|line| format!("# {line}\n"));
            write!(out, "# ========\n{}# ========\n#\n", lines.collect::<String>())?;
        }
        self.run.is_started = true;
        Ok(())
    }

    fn samples<'b>(&mut self, batch: &'b Batch) -> Vec<ScriptSample<'b>> {
        let rows = batch.rows.iter().zip(batch.fields.by_row());
        let sample = |((row, measures), values)| {
            let mut sample = ScriptSample { row, measures, values, time: 0 };
            let time = sample.row.time;
            // A record that the recorder made up has no time, and must not count as the first.
            if time == 0 && sample.row.period == 0 {
                return sample;
            }
            let (first, previous) = self.run.times.unwrap_or((time, time));
            self.run.times = Some((first, time));
            self.run.is_out_of_order |= time < previous;
            self.run.has_merged_rows |= sample.row.count > 1;
            sample.time =
                time.saturating_sub(match (self.options.reltime, self.options.deltatime) {
                    (true, _) => first,
                    (_, true) => previous,
                    _ => 0,
                });
            sample
        };
        rows.map(sample).collect()
    }
}

impl SampleWriter for Script<'_> {
    fn rows(&mut self, out: &mut Output, profile: &Profile, batch: &Batch) -> Result<()> {
        if !self.run.is_started {
            self.start_run(out, profile)?;
        }
        if self.options.header_only {
            return Ok(());
        }
        let samples = self.samples(batch);
        let (meta, shows_stacks) =
            (&profile.meta, self.options.call_graph.style != GraphStyle::None);
        let sampled = meta.series.iter().filter(|series| series.event != keys::RECORD.name);
        let width = sampled.map(|series| series.event.len()).max().unwrap_or(0);
        let events: Vec<_> = meta
            .series
            .iter()
            .map(|series| {
                let kinds = [EventKind::of_counter(&series.event), EventKind::Tracepoint];
                let has_stacks = series.call_stacks && shows_stacks;
                let name = format!(
                    "{:>width$}: ",
                    printable(&series.event),
                    width = width.min(usize::from(u16::MAX))
                );
                (name, has_stacks, kinds.map(|kind| self.fields.parts(kind, has_stacks)))
            })
            .collect();
        for parts in events.iter().flat_map(|(.., parts)| parts).map(|parts| parts.of_frames()) {
            if self.frames.iter().all(|texts| texts.parts != parts) {
                self.frames.push(FrameTexts::new(parts));
            }
        }
        self.frames
            .iter_mut()
            .filter(|texts| texts.parts.has(Part::Ip))
            .for_each(|texts| texts.catch_up(profile));
        for texts in self.frames.iter_mut().filter(|_| self.options.shortens_names()) {
            texts.short_names.catch_up(&profile.tables);
        }
        let styles = events.iter().map(|(event, has_stacks, parts)| {
            parts.map(|parts| {
                let frames = self.frames.iter().find(|texts| texts.parts == parts.of_frames());
                EventStyle {
                    parts,
                    has_stacks: *has_stacks,
                    event,
                    frames: frames.expect("they were just added"),
                }
            })
        });
        let source = |name: &str| line::reader(name, profile, &batch.fields);
        let printer = Printer {
            profile,
            fields: &batch.fields,
            styles: styles.collect(),
            nanoseconds: self.options.ns,
            trace: source("trace"),
            record: source("perf.record"),
            address: source("perf.daddr"),
            weight: source("local_weight"),
            latency: source("local_ins_lat"),
            cgroup: source("cgroup"),
            columns: self.fields.columns.iter().map(|name| (name.as_str(), source(name))).collect(),
        };
        for (declared, (_, source)) in self.declared.iter_mut().zip(&printer.columns) {
            *declared |= source.is_declared();
        }
        write_lines(out, &printer, &samples, &mut self.pieces)
    }

    fn end_part(&mut self, out: &mut Output, profile: Profile, ending: Ending) -> Result<()> {
        self.frames.clear();
        if ending == Ending::End {
            let run = std::mem::take(&mut self.run);
            if run.has_merged_rows || profile.meta.stage != Stage::Raw {
                self.options.ui.warn(
                    "the samples were merged, so a line may stand for many; add up their periods",
                );
            } else if run.is_out_of_order {
                self.options
                    .ui
                    .warn("the samples are not in time order; add --time-order to perf-ingest");
            }
        }
        Ok(out.flush()?)
    }

    fn close(self: Box<Self>, _: &mut Output) -> Result<()> {
        let missing =
            self.fields.columns.iter().zip(&self.declared).find(|(_, declared)| !**declared);
        match missing.filter(|_| !self.options.header_only) {
            Some((name, _)) => Err(Error::usage(format!(
                "-F: `{name}` is neither a field of perf script nor a column of the samples{}",
                did_you_mean(name, fields::part_names())
            ))),
            None => Ok(()),
        }
    }
}

/// One half of `pieces` is formatted while the other half is written, which takes about as long.
fn write_lines(
    out: &mut Output,
    printer: &Printer,
    samples: &[ScriptSample],
    pieces: &mut [Vec<u8>],
) -> Result<()> {
    let (mut printing, mut printed) = pieces.split_at_mut(PIECES);
    let has_stacks = printer.styles.iter().flatten().any(|style| style.has_stacks);
    let per_piece = if has_stacks { STACKS_PER_PIECE } else { PLAIN_SAMPLES_PER_PIECE };
    for samples in samples.chunks(per_piece * PIECES).chain([&[][..]]) {
        let write =
            || printed.iter_mut().try_for_each(|text| out.write_all(text).map(|()| text.clear()));
        let print = || {
            samples.par_chunks(per_piece).zip(&mut *printing).for_each(|(samples, piece)| {
                // The lengths of neighbouring pieces share a cache line, so a worker takes its
                // piece out of the list. Without this, printing samples that have no stacks takes
                // 5% longer.
                let (mut text, mut scratch) = (std::mem::take(piece), String::new());
                samples.iter().for_each(|sample| printer.write(&mut text, sample, &mut scratch));
                *piece = text;
            });
        };
        rayon::join(write, print).0?;
        std::mem::swap(&mut printing, &mut printed);
    }
    Ok(())
}
