//! The maps that bpftrace prints. Each map that has stacks among its keys is an event.
//!
//! This is an entry of `@reads[comm, kstack, ustack] = count()`:
//!
//! ```text
//! @reads[shop,
//!     vfs_read+1
//!     entry_SYSCALL_64_after_hwframe+118
//! ,
//!     read+13
//!     main+40
//! ]: 3
//! ```

use std::collections::BTreeMap;
use std::io::Read;

use hists_core::limits::{self, Limit};
use hists_core::model::{LocationId, Row, SeriesId};
use hists_core::{Error, Result};

use super::frames::{FrameId, Frames};
use crate::foreign::builder::Builder;
use crate::foreign::lines;
use crate::foreign::strays::StrayLines;
use crate::foreign::uncounted::{Numbers, Uncounted};

const KEYS: Limit = Limit::new(64, "64 keys in a map");
const STACKLESS: Limit = Limit::new(1_000_000, "1,000,000 entries that have no stack");

/// Whether `text`, the start of a file, has an entry with a stack.
pub fn recognizes(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    lines
        .any(|line| split_map(line).is_some_and(|(_, keys)| keys.is_empty() || keys.ends_with(',')))
        && lines.any(|line| line.starts_with([']', ',']) && line.contains("]:"))
}

/// The map's name, and what follows its `[`.
fn split_map(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.trim_start_matches("^C").strip_prefix('@')?.split_once('[')?;
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some((name, rest))
}

pub(in crate::foreign) fn read(input: impl Read, builder: &mut Builder) -> Result<()> {
    let mut reader = MapReader::default();
    lines::each(input, |number, line| reader.line(number, line.trim_start(), builder))?;
    reader.finish(builder)
}

#[derive(Default)]
struct Entry {
    /// The number of its first line.
    line: u64,
    map: String,
    /// The keys that are no stacks.
    keys: Vec<String>,
    frames: Vec<FrameId>,
    /// Where each stack ends in `frames`.
    stack_ends: Vec<usize>,
}

#[derive(Default)]
struct MapReader {
    open: Option<Entry>,
    frames: Frames,
    series: BTreeMap<String, SeriesId>,
    /// Entries whose stacks are empty, with their values. They count if their map has stacks, which
    /// a later entry may show.
    stackless: Vec<(Entry, u64)>,
    uncounted: Uncounted,
    strays: StrayLines,
}

impl MapReader {
    fn line(&mut self, number: u64, line: &str, builder: &mut Builder) -> Result<()> {
        if let Some((map, keys)) = split_map(line) {
            self.abandon_entry();
            return self.keys(
                Entry { line: number, map: map.into(), ..Entry::default() },
                keys,
                builder,
            );
        }
        if let Some(entry) = self.open.take_if(|_| line.starts_with([']', ','])) {
            return self.keys(entry, line, builder);
        }
        match &mut self.open {
            _ if line.is_empty() => {}
            Some(entry) => {
                entry.frames.push(self.frames.intern(line));
                limits::STACK_DEPTH.check(entry.frames.len())?;
            }
            None if line == "^C" || line.starts_with("Attach") => {}
            None => self.strays.add(number, line),
        }
        Ok(())
    }

    /// Reads the part of an entry that stands before, between or after its stacks.
    fn keys(&mut self, mut entry: Entry, text: &str, builder: &mut Builder) -> Result<()> {
        if entry.frames.len() > entry.stack_ends.last().copied().unwrap_or(0) {
            entry.stack_ends.push(entry.frames.len());
        }
        let (keys, value) = text.rsplit_once("]:").map_or((text, None), |it| (it.0, Some(it.1)));
        let keys = keys.split(',').map(str::trim).filter(|key| !key.is_empty());
        entry.keys.extend(keys.take(KEYS.most() + 1).map(String::from));
        KEYS.check(entry.keys.len() + entry.stack_ends.len())?;
        match value.map(|value| (value, value.trim().parse())) {
            None => self.open = Some(entry),
            Some((_, Ok(value))) if entry.frames.is_empty() => {
                self.stackless.push((entry, value));
                STACKLESS.check(self.stackless.len())?;
            }
            Some((_, Ok(value))) => self.push(&entry, value, builder)?,
            Some((value, Err(_))) => {
                self.strays.add(entry.line, &format!("@{}[…]:{value}", entry.map))
            }
        }
        Ok(())
    }

    fn abandon_entry(&mut self) {
        if let Some(entry) = self.open.take() {
            self.strays.add(entry.line, &format!("@{}[", entry.map));
        }
    }

    fn push(&mut self, entry: &Entry, value: u64, builder: &mut Builder) -> Result<()> {
        let series = match self.series.get(&entry.map) {
            Some(&series) => series,
            None => {
                let event = if entry.map.is_empty() { "samples" } else { &entry.map };
                *self.series.entry(entry.map.clone()).or_insert(builder.series(event, None)?)
            }
        };
        let mut labels = Vec::new();
        for (index, key) in entry.keys.iter().enumerate() {
            labels.push((builder.key_column(&format!("key{}", index + 1))?, key.as_str()));
        }
        let name = entry.keys.iter().find(|key| key.parse::<i128>().is_err());
        let thread = builder.thread(name.map_or("", String::as_str), -1, -1);
        let (labels, stack) = (builder.labels(labels), self.joined_stacks(entry, builder));
        let row = Row { series, thread, labels, period: value, ..builder.row_of_stack(&stack)? };
        if value == 0 { Ok(()) } else { self.uncounted.push(row, Numbers::Unknown, builder) }
    }

    /// The kernel's stack is called from the program's, in whichever order the map has them.
    fn joined_stacks(&mut self, entry: &Entry, builder: &mut Builder) -> Vec<LocationId> {
        let mut start = 0;
        let mut stacks = Vec::from_iter(entry.stack_ends.iter().map(|&end| {
            let stack = &entry.frames[std::mem::replace(&mut start, end)..end];
            (stack, if self.frames.kernel_depth(stack) > 0 { stack.len() } else { 0 })
        }));
        stacks.sort_by_key(|&(_, kernel_depth)| kernel_depth == 0);
        let mut locations = Vec::with_capacity(entry.frames.len());
        for (stack, kernel_depth) in stacks {
            self.frames.locate(stack, kernel_depth, &mut locations, builder);
        }
        locations
    }

    fn finish(mut self, builder: &mut Builder) -> Result<()> {
        self.abandon_entry();
        if self.series.is_empty() {
            return Err(Error::failed(
                "none of its stacks has a whole number as its value; use count() or sum()",
            ));
        }
        for (entry, value) in std::mem::take(&mut self.stackless) {
            match self.series.contains_key(&entry.map) {
                true => self.push(&entry, value, builder)?,
                false => self.strays.add(entry.line, &format!("@{}[…]: {value}", entry.map)),
            }
        }
        self.uncounted.finish(builder)?;
        self.strays.report("only maps from stacks to count() or sum() are read", builder);
        builder.note_unnamed("let bpftrace print its maps while the program still runs");
        Ok(())
    }
}
