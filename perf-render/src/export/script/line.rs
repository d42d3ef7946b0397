//! One sample as perf script prints it.

use std::io::Write;

use hists_core::keys::{find_column, is_field_of_any_event};
use hists_core::model::*;
use hists_core::names::ShortNames;
use hists_core::stream::{ColumnReader, FieldId, FieldValue, Fields, Sample};
use hists_core::text::printable;

use super::fields::{Part, Parts};
use super::frames::{FrameTexts, write_symbol};

/// The reader of the column or field called `name`. Several events may each have a field of that
/// name.
pub fn reader(name: &str, profile: &Profile, fields: &Fields) -> ColumnReader {
    let fits = |known: &str| known == name || is_field_of_any_event(known, name);
    let declared = fields.declared().iter().enumerate();
    let ids = declared.filter(|(_, field)| fits(&field.name)).map(|(at, _)| FieldId::at(at));
    ColumnReader::new(profile, find_column(name, &profile.meta), fields, ids)
}

#[derive(Clone, Copy)]
pub struct ScriptSample<'a> {
    pub row: &'a Row,
    pub measures: &'a [Measured],
    pub values: &'a [FieldValue],
    /// The time to print.
    pub time: u64,
}

/// How the samples of one event are printed.
pub struct EventStyle<'a> {
    pub parts: Parts,
    pub has_stacks: bool,
    /// The event's name, padded and followed by a colon.
    pub event: &'a str,
    pub frames: &'a FrameTexts,
}

/// Formats the samples of one batch.
pub struct Printer<'a> {
    pub profile: &'a Profile,
    pub fields: &'a Fields,
    /// For each series, the style for samples without a tracepoint payload and for those with one.
    pub styles: Vec<[EventStyle<'a>; 2]>,
    pub nanoseconds: bool,
    pub trace: ColumnReader,
    /// The text of a row that stands for a record other than a sample.
    pub record: ColumnReader,
    pub address: ColumnReader,
    pub weight: ColumnReader,
    pub latency: ColumnReader,
    pub cgroup: ColumnReader,
    pub columns: Vec<(&'a str, ColumnReader)>,
}

impl Printer<'_> {
    pub fn write(&self, out: &mut Vec<u8>, sample: &ScriptSample, scratch: &mut String) {
        let (tables, row) = (&self.profile.tables, sample.row);
        if let Some(text) = self.value(&self.record, sample, scratch) {
            return self.write_record(out, sample, text);
        }
        let trace = self.value(&self.trace, sample, scratch);
        let EventStyle { parts, has_stacks, event, frames } =
            self.styles[row.series.index()][usize::from(trace.is_some())];
        let prints_stack = has_stacks && parts.has(Part::Ip);
        self.write_start(out, sample, parts, prints_stack);
        if parts.has(Part::Period) {
            padded(out, itoa::Buffer::new().format(row.period), 10);
            out.push(b' ');
        }
        if parts.has(Part::Event) {
            out.extend_from_slice(event.as_bytes());
        }
        if let Some(trace) = trace.filter(|_| parts.has(Part::Trace)) {
            out.extend_from_slice(printable(trace.trim_end_matches('\n')).as_bytes());
        }
        self.write_values(out, sample, parts, scratch);
        if prints_stack {
            out.push(b'\n');
            tables
                .frames(row.stack)
                .for_each(|frame| out.extend_from_slice(frames.line(self.profile, frame)));
        } else if parts.has(Part::Ip) {
            out.push(b' ');
            out.extend_from_slice(frames.bare(self.profile, row.location));
        }
        if parts.has(Part::BrStack) || parts.has(Part::BrStackSym) {
            tables.branches[row.branches]
                .iter()
                .for_each(|it| self.write_branch(out, it, parts, &frames.short_names, scratch));
        }
        out.push(b'\n');
    }

    fn write_record(&self, out: &mut Vec<u8>, sample: &ScriptSample, text: &str) {
        // The end of a round belongs to no thread.
        if text != "PERF_RECORD_FINISHED_ROUND" {
            let parts = self.styles[0][0].parts;
            self.write_start(out, sample, parts, false);
            if parts.has(Part::Time) && sample.row.time == 0 {
                let fraction = if self.nanoseconds { "000000000" } else { "000000" };
                append(out, format_args!("    0.{fraction}: "));
            }
        }
        append(out, format_args!("{}\n", printable(text)));
    }

    /// Writes the thread, the CPU and the time, leaving out any that was not recorded.
    fn write_start(
        &self,
        out: &mut Vec<u8>,
        sample: &ScriptSample,
        parts: Parts,
        prints_stack: bool,
    ) {
        let (tables, row, mut number) = (&self.profile.tables, sample.row, itoa::Buffer::new());
        let thread = &tables.threads[row.thread];
        if parts.has(Part::Comm) {
            let comm =
                Some(printable(&tables.strings[thread.comm])).filter(|comm| !comm.is_empty());
            padded(out, comm.as_deref().unwrap_or("[unknown]"), if prints_stack { 0 } else { 16 });
            out.push(b' ');
        }
        match (parts.has(Part::Pid), parts.has(Part::Tid)) {
            (true, true) => append(out, format_args!("{:7}/{:<7} ", thread.pid, thread.tid)),
            (false, false) => {}
            (is_pid, _) => {
                padded(out, number.format(if is_pid { thread.pid } else { thread.tid }), 7);
                out.push(b' ');
            }
        }
        if parts.has(Part::Cpu) && row.cpu != Row::NO_CPU {
            out.push(b'[');
            filled(out, number.format(row.cpu), 3, b'0');
            out.extend_from_slice(b"] ");
        }
        if parts.has(Part::Misc) {
            out.extend_from_slice(match tables.locations[row.location].level {
                Level::User => b"U     ",
                Level::Kernel => b"K     ",
                Level::Hypervisor => b"H     ",
                Level::Guest => b"G     ",
            });
        }
        if parts.has(Part::Time) && row.time != 0 {
            let (seconds, fraction) = (sample.time / 1_000_000_000, sample.time % 1_000_000_000);
            let (fraction, digits) =
                if self.nanoseconds { (fraction, 9) } else { (fraction / 1000, 6) };
            padded(out, number.format(seconds), 5);
            out.push(b'.');
            filled(out, number.format(fraction), digits, b'0');
            out.extend_from_slice(b": ");
        }
    }

    fn write_values(
        &self,
        out: &mut Vec<u8>,
        sample: &ScriptSample,
        parts: Parts,
        scratch: &mut String,
    ) {
        let numbers = [
            (Part::Addr, &self.address),
            (Part::Weight, &self.weight),
            (Part::InsLat, &self.latency),
        ];
        for (_, source) in numbers.into_iter().filter(|(part, _)| parts.has(*part)) {
            padded(
                out,
                &printable(
                    self.value(source, sample, scratch).unwrap_or("0").trim_start_matches("0x"),
                ),
                16,
            );
        }
        if parts.has(Part::Cgroup) {
            let cgroup = self.value(&self.cgroup, sample, scratch).unwrap_or("unknown");
            append(out, format_args!(" {}", printable(cgroup)));
        }
        for (name, source) in &self.columns {
            if let Some(value) = self.value(source, sample, scratch) {
                append(out, format_args!(" {name}={}", printable(value)));
            }
        }
    }

    fn write_branch(
        &self,
        out: &mut Vec<u8>,
        branch: &Branch,
        parts: Parts,
        short_names: &ShortNames,
        scratch: &mut String,
    ) {
        let tables = &self.profile.tables;
        for (end, before) in [(branch.from, " "), (branch.to, "/")] {
            if parts.has(Part::BrStack) {
                append(out, format_args!("{before}{:#x}", tables.locations[end].virtual_address()));
            } else {
                scratch.clear();
                write_symbol(scratch, tables, short_names, end, true)
                    .expect("a string takes any text");
                append(out, format_args!("{}{scratch}", before.trim()));
            }
        }
        let prediction =
            branch.mispredicted.map_or('-', |is_wrong| if is_wrong { 'M' } else { 'P' });
        let transaction = if branch.in_transaction { 'X' } else { '-' };
        let abort = if branch.aborted { 'A' } else { '-' };
        append(out, format_args!("/{prediction}/{transaction}/{abort}/{}//- ", branch.cycles));
    }

    #[inline]
    fn value<'s>(
        &self,
        source: &ColumnReader,
        sample: &ScriptSample,
        text: &'s mut String,
    ) -> Option<&'s str> {
        let (&Self { profile, fields, .. }, &ScriptSample { row, measures, values, .. }) =
            (self, sample);
        source.text(&Sample { profile, row, measures, fields, values }, text)
    }
}

#[inline]
fn padded(out: &mut Vec<u8>, text: &str, width: usize) {
    filled(out, text, width, b' ');
}

/// Appends `text`, after as many bytes of `filler` as bring it to `width`.
#[inline]
fn filled(out: &mut Vec<u8>, text: &str, width: usize, filler: u8) {
    out.resize(out.len() + width.saturating_sub(text.len()), filler);
    out.extend_from_slice(text.as_bytes());
}

#[inline]
fn append(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    out.write_fmt(text).expect("a vector takes any text");
}
