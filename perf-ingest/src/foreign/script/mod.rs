//! The text that `perf script` prints, from perf 3 on and with any usual `-F`.
//!
//! A sample is a [heading](Heading) with the sampled frame at its end, or with a line for each
//! frame below it. Every line is a part of a sample, a comment or a side-band record, or else it is
//! counted as not understood.

mod frame;
mod heading;
mod stack;
mod words;

use std::io::Read;

use hists_core::model::{LocationId, Row, SeriesId};
use hists_core::{Result, limits};
use rustc_hash::FxHashMap;

pub use self::heading::Anchor;
use self::heading::{Heading, starts_trailer};
use self::stack::Stack;
use self::words::{decimal, hex, words};
use super::builder::Builder;
use super::{folded, lines};

const SIDE_BAND: &str = "PERF_RECORD_";
const NO_BREAK_SPACE: char = '\u{a0}';
const QUOTED_LINES: usize = 3;
const QUOTED_CHARACTERS: usize = 80;
/// `--header -I` describes every processor. Files that were joined could add facts without end.
const MAX_FACTS: usize = 4096;

/// What the samples in `text`, the start of a file, begin with. `None` if it has none.
pub fn recognize(text: &str) -> Option<Anchor> {
    let (mut timed, mut with_event, mut frames, mut flat) = (0, 0, 0, 0);
    let text = text.replace(NO_BREAK_SPACE, " ");
    let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let (mut count, mut all_are_folded) = (0, true);
    for line in lines.filter(|line| !line.starts_with('#')) {
        count += 1;
        all_are_folded &= folded::has_count(line);
        let heading = Heading::parse(line);
        match heading.anchor {
            Anchor::Time => timed += 1,
            _ if line.starts_with(['\t', ' ']) && is_frame(line) => frames += 1,
            anchor => {
                with_event += usize::from(anchor == Anchor::Event);
                flat += usize::from(heading.frame.is_some());
            }
        }
    }
    // A source line may follow each frame, and a heading has few frames.
    let has_addresses = frames + flat > 0 && 4 * (frames + flat) >= count;
    match (timed, with_event) {
        _ if all_are_folded && timed < count => None,
        (1.., _) if timed >= with_event / 2 => Some(Anchor::Time),
        (_, 1..) if has_addresses && 2 * with_event >= flat => Some(Anchor::Event),
        _ if has_addresses => Some(Anchor::None),
        _ => text.starts_with("# ========").then_some(Anchor::Time),
    }
}

/// Whether a line is a frame of a stack, even if its tab has been turned into spaces.
fn is_frame(line: &str) -> bool {
    const FLAT_WIDTH: usize = 17;
    words(line).next().is_some_and(|first| {
        hex(first.text).is_some() && (line.starts_with('\t') || first.width > FLAT_WIDTH)
    })
}

pub(super) fn read(input: impl Read, anchor: Anchor, builder: &mut Builder) -> Result<()> {
    let mut reader = ScriptReader { anchor, ..ScriptReader::default() };
    lines::each(input, |number, line| {
        // Mail and web pages keep the padding with no-break spaces.
        if !line.is_ascii() && line.contains(NO_BREAK_SPACE) {
            return reader.line(number, &line.replace(NO_BREAK_SPACE, " "), builder);
        }
        reader.line(number, line, builder)
    })?;
    reader.end_sample(builder)?;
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
    stray_lines: u64,
    quotes: Vec<String>,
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
            // Nothing in it is read.
        } else if self.anchor > Anchor::None {
            self.stray(number, line);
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
        let heading = Heading::parse(&line);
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
            None => self.stray(number, &line),
        }
        self.heading.1 = line;
        Ok(())
    }

    fn push(&mut self, row: Row, heading: &Heading, builder: &mut Builder) -> Result<()> {
        let series = match heading.event {
            Some(event) => self.series(event, builder)?,
            // The header may have named it.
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

    fn stray(&mut self, number: u64, line: &str) {
        self.stray_lines += 1;
        if self.quotes.len() < QUOTED_LINES {
            let start: String = line.trim().chars().take(QUOTED_CHARACTERS).collect();
            self.quotes.push(format!("line {number} `{start}`"));
        }
    }

    fn conclude(self, builder: &mut Builder) {
        let run = builder.run();
        (run.span, run.lost_samples) = (self.span, self.lost_samples);
        if self.stray_lines > 0 {
            let count = match self.stray_lines {
                1 => "1 line is".to_owned(),
                count => format!("{count} lines are"),
            };
            let text = format!(
                "{count} not understood and left out: {}; send only the standard output of \
                 `perf script`, or the recording itself",
                self.quotes.join(", ")
            );
            builder.note("damaged", true, text);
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
        builder.note_unnamed("run `perf script` where the binaries are, or send the recording");
    }
}
