//! Encodes a profile as binary frames.

use std::io::Write;

use serde::Serialize;

use super::adapter::{Wire, WireList};
use super::codec;
use super::{FRAME_HEAD, MAGIC, MAX_PACKED, MAX_PAYLOAD, VERSION, packed, tag, unrolled};
use crate::model::{Attachments, Meta, Profile, Rows, RunId, Tables};
use crate::prefetch::announced;
use crate::report::{Entry, Report};
use crate::stream::format::{self, Bulk, Output};
use crate::stream::{Ending, Fields};
use crate::{Error, Result};

/// Frames are cut, and written, at about this size: small enough to stay in the cache.
const CHUNK_BYTES: usize = 128 << 10;
/// A frame of rows ends after the row that takes it past this many measures.
const MAX_MEASURES: usize = 1 << 17;

pub(in crate::stream) struct Encoder {
    frames: FrameBuffer,
    sent: Sent,
}

/// What has been written of the current profile.
#[derive(Default)]
struct Sent {
    meta: Option<Meta>,
    attachments: Attachments,
    /// The number of declarations of fields.
    fields: usize,
    /// The number of items from each table, by tag.
    items: [usize; tag::BRANCHES as usize + 1],
}

struct FrameBuffer {
    output: Output,
    buffer: Vec<u8>,
    /// The number of frames in this run so far. The end frame repeats it, so that the reader
    /// notices a lost frame.
    count: u64,
}

impl FrameBuffer {
    fn put(&mut self, tag: u8, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let buffer = &mut self.buffer;
        if self.count == 0 {
            buffer.extend_from_slice(MAGIC);
            buffer.extend_from_slice(&VERSION.to_le_bytes());
        }
        let start = buffer.len();
        buffer.extend_from_slice(&[tag, 0, 0, 0, 0]);
        fill(buffer);
        let length = buffer.len() - start - FRAME_HEAD;
        if length > MAX_PAYLOAD {
            return Err(Error::failed("a name or a list is past the stream's limit of 8 MiB"));
        }
        buffer[start + 1..start + FRAME_HEAD].copy_from_slice(&(length as u32).to_le_bytes());
        let checksum = crc32fast::hash(&buffer[start..]);
        buffer.extend_from_slice(&checksum.to_le_bytes());
        self.count += 1;
        if buffer.len() >= CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Writes as many frames as the items need: none, if there are none.
    fn put_items(&mut self, tag: u8, items: impl IntoIterator<Item: Serialize>) -> Result<()> {
        self.put_items_by(codec::put, tag, items)
    }

    /// Like `put_items`, with `put` as the encoder of one item.
    fn put_items_by<T>(
        &mut self,
        put: impl Fn(&mut Vec<u8>, T),
        tag: u8,
        items: impl IntoIterator<Item = T>,
    ) -> Result<()> {
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            self.put(tag, |payload| {
                let full = payload.len() + CHUNK_BYTES;
                while let Some(item) = items.next_if(|_| payload.len() < full) {
                    put(payload, item);
                }
            })?;
        }
        Ok(())
    }

    /// Writes an attachment, in as many frames as its length needs.
    fn put_attachment(&mut self, kind: &str, name: &str, mut bytes: &[u8]) -> Result<()> {
        loop {
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(CHUNK_BYTES));
            self.put(tag::ATTACHMENT, |payload| {
                codec::put(payload, (kind, name, bytes.is_empty()));
                payload.extend_from_slice(part);
            })?;
            if bytes.is_empty() {
                return Ok(());
            }
        }
    }

    /// Writes the tables that no row refers to, and that may change until the run or tick ends.
    fn put_final_tables(&mut self, tables: &Tables) -> Result<()> {
        let last_names = tables.last_names.iter().map(|(&(run, tid), &name)| (run, tid, name));
        self.put_items(tag::LAST_NAMES, last_names)?;
        let segments = tables.code_segments.iter().map(|(object, list)| (object, WireList(list)));
        self.put_items(tag::CODE_SEGMENTS, segments)?;
        self.put_items(tag::MAPPED_SIZES, &tables.mapped_sizes)?;
        self.put_items(tag::JOINED_FUNCTIONS, &tables.joined_functions)?;
        let hashes = tables.line_hashes.iter().map(|(version, hashes)| (version, &**hashes));
        self.put_items(tag::LINE_HASHES, hashes)?;
        let origins = tables.origins.iter().map(|(object, origin)| (object, Wire(origin)));
        self.put_items(tag::ORIGINS, origins)?;
        self.put_items(tag::ARCHIVES, &tables.archives)?;
        if let Some(dropped) = &tables.dropped {
            self.put_items(tag::DROPPED, [Wire(dropped)])?;
            self.put_items(tag::DROPPED_ROWS, dropped.rows.iter().map(Wire))?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let written = self.output.write_all(&self.buffer).and_then(|()| self.output.flush());
        self.buffer.clear();
        written.map_err(|error| Error::from(error).at("cannot write the stream"))
    }
}

impl Sent {
    /// Returns the items of a table that have not been written, and marks them as written. Item 0
    /// is implied in every table but the threads, and is never written.
    fn take_unsent<'a, T>(&mut self, tag: u8, items: &'a [T]) -> &'a [T] {
        let sent = std::mem::replace(&mut self.items[usize::from(tag)], items.len());
        items.get(sent.max(usize::from(tag != tag::THREADS))..).unwrap_or_default()
    }
}

impl Encoder {
    pub fn new(output: Output) -> Self {
        Self { frames: FrameBuffer { output, buffer: Vec::new(), count: 0 }, sent: Sent::default() }
    }

    fn write_tables(&mut self, profile: &Profile) -> Result<()> {
        let (Self { frames, sent }, Profile { meta, tables, .. }) = (self, profile);
        if sent.meta.as_ref() != Some(meta) {
            frames.put_items(tag::META, [Wire(meta)])?;
            frames.put_items(tag::RUNS, (0..).map(RunId).zip(meta.runs.iter().map(Wire)))?;
            sent.meta = Some(meta.clone());
        }
        if sent.attachments != *profile.attachments() {
            for (kind, name, bytes) in profile.attachments().iter() {
                if sent.attachments.get(kind, name) != Some(bytes) {
                    frames.put_attachment(kind, name, bytes)?;
                }
            }
            sent.attachments = profile.attachments().clone();
        }
        frames.put_items(tag::STRINGS, sent.take_unsent(tag::STRINGS, tables.strings.items()))?;
        frames.put_items(
            tag::OBJECTS,
            sent.take_unsent(tag::OBJECTS, tables.objects.items()).iter().map(Wire),
        )?;
        frames.put_items(
            tag::SYMBOLS,
            sent.take_unsent(tag::SYMBOLS, tables.symbols.items()).iter().map(Wire),
        )?;
        frames.put_items(
            tag::LABELS,
            sent.take_unsent(tag::LABELS, tables.labels.items()).iter().map(WireList),
        )?;
        frames.put_items(
            tag::LOCATIONS,
            sent.take_unsent(tag::LOCATIONS, tables.locations.items()).iter().map(Wire),
        )?;
        frames.put_items(
            tag::THREADS,
            sent.take_unsent(tag::THREADS, tables.threads.items()).iter().map(Wire),
        )?;
        for nodes in sent.take_unsent(tag::STACKS, tables.stacks.items()).chunks(MAX_PACKED) {
            frames.put(tag::STACKS, |payload| packed::put_stacks(payload, nodes))?;
        }
        frames.put_items(
            tag::BRANCHES,
            sent.take_unsent(tag::BRANCHES, tables.branches.items()).iter().map(WireList),
        )
    }
}

impl format::Encoder for Encoder {
    fn write_rows(&mut self, profile: &Profile, rows: &Rows, fields: &Fields) -> Result<()> {
        self.write_tables(profile)?;
        if let Some(new) = fields.declared.get(self.sent.fields..) {
            self.frames.put_items(tag::FIELDS, new.iter().map(Wire))?;
            self.sent.fields = fields.declared.len();
        }
        let mut values = fields.values.as_slice();
        let (mut first, mut measures) = (0, rows.measures.as_slice());
        while first < rows.rows.len() {
            let end_by_measures =
                measures.get(MAX_MEASURES).map_or(usize::MAX, |m| m.index as usize + 1);
            let end = rows.rows.len().min(first + MAX_PACKED).min(end_by_measures);
            // Field values precede their rows, because a reader hands over a batch as soon as it
            // has the frame of rows.
            while let Some(frame) = packed::ValuesFrame::take(&mut values, end) {
                let fill = |payload: &mut _| frame.put(payload, fields, first as u32);
                self.frames.put(tag::FIELD_VALUES, fill)?;
            }
            let own;
            (own, measures) =
                measures.split_at(measures.partition_point(|m| (m.index as usize) < end));
            let fill = |payload: &mut _| {
                packed::put_rows(payload, &rows.rows[first..end], own, first as u32)
            };
            self.frames.put(tag::ROWS, fill)?;
            first = end;
        }
        Ok(())
    }

    fn write_bulk(&mut self, profile: &Profile, bulk: Bulk) -> Result<bool> {
        self.write_tables(profile)?;
        self.frames.put(bulk.tag, |payload| payload.extend_from_slice(bulk.payload))?;
        Ok(true)
    }

    fn finish(&mut self, profile: &Profile, report: Option<&Report>, ending: Ending) -> Result<()> {
        self.write_rows(profile, &profile.rows, &Fields::default())?;
        let frames = &mut self.frames;
        frames.put_final_tables(&profile.tables)?;
        if let Some(report) = report {
            frames.put_items(tag::REPORT, [Wire(report)])?;
            for section in &report.sections {
                frames.put_items(tag::SECTION, [Wire(section)])?;
                // Without the prefetch, perf-sort takes 55% longer for 100,000 entries.
                let entries = announced(&section.entries, Entry::prefetch);
                frames.put_items_by(unrolled::put_entry, tag::ENTRIES, entries)?;
            }
        }
        let count = frames.count;
        frames.put_items(if ending == Ending::End { tag::END } else { tag::TICK }, [count])?;
        if ending == Ending::End {
            frames.count = 0;
        }
        self.sent = Sent::default();
        frames.flush()
    }
}
