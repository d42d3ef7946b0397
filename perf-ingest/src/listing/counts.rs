//! The listings that count: perf's `--stats` and `--threads`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use hists_core::report::percent;
use hists_core::text::printable;

use crate::format::{Events, Record, kind, kind_name, read_counters};
use crate::input::{Chunk, Scanner};

/// How many records a recording has of each type, and how many samples of each event.
#[derive(Default)]
pub struct RecordCounts {
    by_kind: BTreeMap<u32, u64>,
    samples_by_event: BTreeMap<usize, u64>,
}

impl RecordCounts {
    pub fn add(&mut self, record: &Record) {
        *self.by_kind.entry(record.kind).or_default() += 1;
    }

    pub fn add_samples(&mut self, chunk: &Chunk, scanner: &Scanner) {
        let records = Record::all(&chunk.bytes, scanner.order);
        for (_, sample) in records.filter(|(_, record)| record.kind == kind::SAMPLE) {
            self.add(&sample);
            if let Some(event) = scanner.events.of_sample(&sample) {
                *self.samples_by_event.entry(event).or_default() += 1;
            }
        }
    }

    pub fn write(&self, out: &mut dyn Write, events: &Events) -> io::Result<()> {
        let total = self.by_kind.values().sum();
        writeln!(out, "\nAggregated stats:\n{:>20} events: {total:10}", "TOTAL")?;
        for (&kind, &count) in &self.by_kind {
            let name = kind_name(kind).map_or_else(|| format!("TYPE_{kind}"), String::from);
            writeln!(out, "{name:>20} events: {count:10}  ({:4.1}%)", percent(count, total))?;
        }
        for (&event, count) in &self.samples_by_event {
            let name = printable(&events.list()[event].name);
            writeln!(out, "{name} stats:\n{:>20} events: {count:10}", "SAMPLE")?;
        }
        Ok(())
    }
}

/// Each thread's final count of each event, which `perf record -s` asks the kernel for.
#[derive(Default)]
pub struct ThreadCounters(BTreeMap<(i32, i32), BTreeMap<usize, u128>>);

impl ThreadCounters {
    /// Adds a READ record. A thread has one for each event and each processor.
    pub fn add(&mut self, record: &Record, events: &Events) -> Option<()> {
        let mut body = Some(record.body).filter(|_| record.kind == kind::READ)?;
        let thread = (body.i32()?, body.i32()?);
        for (id, count) in read_counters(body, events.list().first()?.attribute.read_format)? {
            let event = id.map_or(Some(0), |id| events.with_id(id))?;
            *self.0.entry(thread).or_default().entry(event).or_default() += u128::from(count);
        }
        Some(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn write(&self, out: &mut dyn Write, events: &Events) -> io::Result<()> {
        let counted = BTreeSet::from_iter(self.0.values().flat_map(BTreeMap::keys));
        let names = counted.iter().map(|&&event| printable(&events.list()[event].name).into());
        let mut lines =
            vec![Vec::from_iter(["PID", "TID"].map(String::from).into_iter().chain(names))];
        for (&(pid, tid), counts) in &self.0 {
            let counts = counted.iter().map(|event| counts.get(*event).unwrap_or(&0).to_string());
            lines.push([pid, tid].map(|id| id.to_string()).into_iter().chain(counts).collect());
        }
        let widest = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
        let widths = Vec::from_iter((0..lines[0].len()).map(widest));
        for (number, line) in lines.iter().enumerate() {
            let padded = |(cell, width): (&String, &usize)| " ".repeat(width - cell.len()) + cell;
            let cells = Vec::from_iter(line.iter().zip(&widths).map(padded));
            writeln!(out, "{} {}", if number == 0 { '#' } else { ' ' }, cells.join("  "))?;
        }
        Ok(())
    }
}
