//! The text that `perf script` prints, from perf 3 on and with any usual `-F`.
//!
//! A sample is a [heading](Heading) with the sampled frame at its end, or with a line for each
//! frame below it. Every line is a part of a sample, a comment or a side-band record, or else it is
//! counted as not understood.

mod deferred;
mod frame;
mod heading;
mod layout;
mod mail;
mod stack;
mod words;

use std::io::Read;

use hists_core::model::{LocationId, Row, SeriesId};
use hists_core::{Result, limits};
use rustc_hash::FxHashMap;

use self::deferred::{WaitingSample, WaitingSamples};
use self::heading::{Anchor, Heading, starts_trailer};
use self::layout::is_frame;
pub use self::layout::{Layout, recognize};
use self::stack::Stack;
use self::words::{decimal, hex, words};
use super::builder::Builder;
use super::lines;
use super::strays::StrayLines;

const SIDE_BAND: &str = "PERF_RECORD_";
/// `--header -I` describes every processor. Files that were joined could add facts without end.
const MAX_FACTS: usize = 4096;

pub(super) fn read(input: impl Read, layout: Layout, builder: &mut Builder) -> Result<()> {
    let Layout { anchor, mut mender } = layout;
    let mut reader = ScriptReader { anchor, ..ScriptReader::default() };
    lines::each(input, |number, line| reader.line(number, &mender.mend(line), builder))?;
    reader.end_sample(builder)?;
    reader.give_up_waiting(builder)?;
    reader.conclude(builder);
    Ok(())
}

/// What the next line may be, given the lines so far.
#[derive(Clone, Copy, Default, PartialEq)]
enum ReaderState {
    #[default]
    BetweenSamples,
    /// Frames may follow the heading.
    InStack,
    /// The heading had the sampled frame, so only its source line may follow.
    AfterFlatSample,
    /// A side-band record may go on for some indented lines.
    InSideBand,
}

#[derive(Default)]
struct ScriptReader {
    anchor: Anchor,
    state: ReaderState,
    /// The open sample's heading, and the number of its line.
    heading: (u64, String),
    stack: Stack,
    series: FxHashMap<String, SeriesId>,
    span: Option<(u64, u64)>,
    samples: u64,
    samples_without_period: u64,
    lost_samples: u64,
    waiting: WaitingSamples,
    samples_without_chain: u64,
    strays: StrayLines,
}

impl ScriptReader {
    fn line(&mut self, number: u64, line: &str, builder: &mut Builder) -> Result<()> {
        limits::STACK_DEPTH.check(self.stack.depth())?;
        let text = line.trim_ascii_start();
        // Nearly every line is a frame.
        if self.state == ReaderState::InStack && line.starts_with('\t') && is_frame(line) {
            self.stack.push(text);
            return Ok(());
        }
        // A payload that holds a line end leaves an empty line between a heading and its stack.
        if text.is_empty() && self.may_be_in_payload() {
            return Ok(());
        }
        if text.is_empty() || line == "#" || line.starts_with("# ") {
            self.end_sample(builder)?;
            return self.comment(line, builder);
        }
        let heading = Heading::parse(line);
        let is_anchored = heading.anchor >= self.anchor.max(Anchor::Event);
        let starts_with_hex = words(text).next().is_some_and(|word| hex(word.text).is_some());
        if text.starts_with(SIDE_BAND) || heading.payload.starts_with(SIDE_BAND) {
            self.end_sample(builder)?;
            self.side_band(text);
        } else if deferred::split_heading(line).is_some() {
            self.start_sample(number, line, None, builder)?;
        } else if is_anchored && !is_frame(line) {
            self.start_sample(number, line, heading.frame, builder)?;
        } else if !self.stack.is_empty()
            && !is_frame(line)
            && frame::is_source_line(text)
            && (line.starts_with("  ") || !starts_with_hex)
            && (self.anchor > Anchor::None || heading.frame.is_none())
        {
            self.stack.add_source_line(text);
        } else if self.state == ReaderState::InStack
            && starts_with_hex
            && text.contains([' ', '\t'])
            && (is_frame(line) || text.ends_with(')') || !self.may_be_in_payload())
        {
            self.stack.push(text);
        } else if self.is_continuation(line) {
            // The line continues a sample or a record, and has nothing that is needed.
        } else if self.anchor > Anchor::None {
            self.strays.add(number, line);
        } else if is_frame(line) {
            // `-F ip,sym` prints stacks under empty headings.
            self.start_sample(number, "", None, builder)?;
            self.stack.push(text);
        } else {
            self.start_sample(number, line, heading.frame, builder)?;
        }
        Ok(())
    }

    /// Whether the open sample has a payload, and no frame yet.
    fn may_be_in_payload(&self) -> bool {
        self.state == ReaderState::InStack
            && self.stack.is_empty()
            && Heading::parse(&self.heading.1).trace().is_some()
    }

    /// Source code, instructions, registers and branches after a sample, or the rest of a record.
    fn is_continuation(&self, line: &str) -> bool {
        match self.state {
            ReaderState::BetweenSamples => false,
            ReaderState::InSideBand => line.starts_with(['\t', ' ']) && !is_frame(line),
            ReaderState::InStack | ReaderState::AfterFlatSample => {
                let is_code =
                    line.strip_prefix('|').is_some_and(|rest| rest.starts_with(char::is_numeric));
                is_code || starts_trailer(line.trim_start()) || line.contains(")/0x")
            }
        }
    }

    fn start_sample(
        &mut self,
        number: u64,
        heading: &str,
        frame: Option<&str>,
        builder: &mut Builder,
    ) -> Result<()> {
        self.end_sample(builder)?;
        self.heading.0 = number;
        heading.clone_into(&mut self.heading.1);
        self.state = ReaderState::InStack;
        if let Some(frame) = frame {
            self.stack.push(frame);
            self.state = ReaderState::AfterFlatSample;
        }
        Ok(())
    }

    fn end_sample(&mut self, builder: &mut Builder) -> Result<()> {
        let state = std::mem::take(&mut self.state);
        if matches!(state, ReaderState::BetweenSamples | ReaderState::InSideBand) {
            return Ok(());
        }
        let (number, line) = std::mem::take(&mut self.heading);
        if let Some((fields, cookie)) = deferred::split_heading(&line) {
            let chain = self.stack.take(builder).to_vec();
            let mut samples = self.waiting.take((Heading::parse(fields).tid, cookie)).into_iter();
            return samples.try_for_each(|sample| self.push_joined(sample, &chain, builder));
        }
        let heading = Heading::parse(&line);
        if let Some(cookie) = self.stack.pop_cookie() {
            let (key, frames) = ((heading.tid, cookie), self.stack.take(builder).to_vec());
            self.waiting.add(key, WaitingSample { heading: line, frames });
            return if self.waiting.is_full() { self.give_up_waiting(builder) } else { Ok(()) };
        }
        let is_bare = heading.time.is_none() && heading.tid.is_none();
        let row = match (self.stack.take(builder), state) {
            // A message such as `Warning:` would pass for a heading.
            ([], _) if is_bare => None,
            ([], _) => Some(builder.row_at(LocationId::UNKNOWN)),
            (&[frame], ReaderState::AfterFlatSample) => Some(builder.row_at(frame)),
            (frames, _) => Some(builder.row_of_stack(frames)?),
        };
        match row {
            Some(row) => self.push(row, &heading, builder)?,
            None => self.strays.add(number, &line),
        }
        self.heading.1 = line;
        Ok(())
    }

    fn push_joined(
        &mut self,
        mut sample: WaitingSample,
        chain: &[LocationId],
        builder: &mut Builder,
    ) -> Result<()> {
        sample.frames.extend(chain);
        self.push(builder.row_of_stack(&sample.frames)?, &Heading::parse(&sample.heading), builder)
    }

    /// Lets the samples whose deferred chains have not come count with the frames that they have.
    fn give_up_waiting(&mut self, builder: &mut Builder) -> Result<()> {
        self.waiting.take_all().try_for_each(|sample| {
            self.samples_without_chain += 1;
            self.push_joined(sample, &[], builder)
        })
    }

    fn push(&mut self, row: Row, heading: &Heading, builder: &mut Builder) -> Result<()> {
        let series = match heading.event {
            Some(event) => self.series(event, builder)?,
            // The heading has no event, but the header may have named the only one.
            None if self.series.len() == 1 => SeriesId(0),
            None => self.series("samples", builder)?,
        };
        let trace = heading.trace();
        if let Some(trace) = trace {
            builder.field("perf.trace", "Trace output", trace);
        }
        self.samples += 1;
        // perf prints no period for a tracepoint. It is 1, except in those that count time.
        let counts_time = heading.event.is_some_and(|it| it.starts_with("sched:sched_stat_"));
        let has_weight = trace.is_none() || counts_time;
        self.samples_without_period += u64::from(heading.period.is_none() && has_weight);
        if let Some(time) = heading.time {
            let (first, last) = self.span.get_or_insert((time, time));
            (*first, *last) = (time.min(*first), time.max(*last));
        }
        let (pid, tid) = (heading.pid.unwrap_or(-1), heading.tid.unwrap_or(-1));
        let thread = builder.thread(heading.comm, pid, tid);
        builder.push(Row {
            series,
            thread,
            cpu: heading.cpu.unwrap_or(Row::NO_CPU),
            time: heading.time.unwrap_or(0),
            period: heading.period.unwrap_or(1),
            ..row
        })
    }

    fn series(&mut self, event: &str, builder: &mut Builder) -> Result<SeriesId> {
        if let Some(&known) = self.series.get(event) {
            return Ok(known);
        }
        let series = builder.series(event, None)?;
        self.series.insert(event.into(), series);
        Ok(series)
    }

    /// The lines of `--header` are the run's facts.
    fn comment(&mut self, line: &str, builder: &mut Builder) -> Result<()> {
        let fact = line.strip_prefix("# ").and_then(|fact| fact.split_once(": "));
        let Some((name, value)) = fact else { return Ok(()) };
        let (name, value) = (name.trim(), value.trim());
        match name {
            "hostname" => builder.run().label = value.into(),
            "arch" => builder.run().arch = value.into(),
            "event" => {
                let event = value.strip_prefix("name = ").and_then(|rest| rest.split(", ").next());
                event.map(|event| self.series(event, builder)).transpose()?;
            }
            _ => {}
        }
        let facts = &mut builder.run().facts;
        if facts.len() < MAX_FACTS {
            facts.push((name.into(), value.into()));
        }
        Ok(())
    }

    /// perf has applied the side-band records already, so only the counts of lost samples are read.
    fn side_band(&mut self, line: &str) {
        self.state = ReaderState::InSideBand;
        if line.contains("PERF_RECORD_LOST") {
            let lost = line.rsplit([' ', ':']).next().and_then(decimal);
            self.lost_samples = self.lost_samples.saturating_add(lost.unwrap_or(0));
        }
    }

    fn conclude(self, builder: &mut Builder) {
        let run = builder.run();
        (run.span, run.lost_samples) = (self.span, self.lost_samples);
        let remedy = "save only the standard output of `perf script`, without its standard error";
        self.strays.report(remedy, builder);
        if self.samples_without_chain > 0 {
            let text = format!(
                "{} samples have no user frames, as their deferred call chains are missing; give \
                 the whole text",
                self.samples_without_chain
            );
            builder.note("cut", false, text);
        }
        if self.lost_samples > 0 {
            let text = format!(
                "the kernel dropped {} samples; record with a larger buffer (-m), or at a lower rate",
                self.lost_samples
            );
            builder.note("lost", self.lost_samples >= self.samples.div_ceil(99), text);
        }
        if self.samples_without_period > 0 {
            let text = format!(
                "{} samples have no period, so each counts as 1; print them with `perf script -F +period`",
                self.samples_without_period
            );
            builder.note("unweighted", false, text);
        }
        builder.note_unnamed("run `perf script` or `perf-hists archive` where the binaries are");
    }
}
