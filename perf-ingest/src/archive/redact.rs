//! A copy of a recording without the arguments of the recorded program.
//!
//! They are in two places. The header has perf's own command line. And a copy of a main thread's
//! stack mostly reaches the top of that stack, where the arguments and the environment lie; the
//! [`TextEraser`] takes them out of there. Compressed records are written back uncompressed, as the
//! archive is compressed as a whole.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use hists_core::{Error, Result};
use zstd::stream::write::Decoder;

use super::stack_text::TextEraser;
use crate::format::{
    Attribute, Change, Cursor, FileHeader, Form, Order, PIPE_HEADER_SIZE, Record, feature, kind,
};
use crate::input::{Bytes, Framing, Scanner};

/// Where the header of the file form has the offset of its events, and the size of its records.
const EVENTS_OFFSET_FIELD: u64 = 24;
const DATA_SIZE_FIELD: u64 = 48;
/// An entry of the table of features is the offset of a feature, and its size.
const TABLE_ENTRY_BYTES: usize = 16;

/// Replaces the `files` of the recording that `scanner` has read by copies without the arguments.
pub fn remove_arguments(files: &mut [(Option<String>, Bytes)], scanner: &Scanner) -> Result<()> {
    let redactor = Redactor::new(files, scanner).map_err(cannot_copy)?;
    for (_, file) in files {
        *file = redactor.copy(file).map_err(cannot_copy)?;
    }
    Ok(())
}

fn cannot_copy(error: io::Error) -> Error {
    Error::failed(format!(
        "cannot make a copy without the program's arguments: {error}; set TMPDIR to a folder \
         with room for it, or pack the recording as it is with --arguments"
    ))
}

/// A part of a file's sequence of records.
enum Piece<'a> {
    /// With all its bytes.
    Record(Record<'a>, &'a [u8]),
    /// What follows a record without being one, such as a hardware trace.
    Payload(&'a [u8]),
    /// So many bytes at the end that are no whole record.
    Damaged(usize),
}

/// Visits the pieces of `records`. If it `inflates`, those within compressed records take their place.
fn visit_pieces(
    mut records: &[u8],
    order: Order,
    inflates: bool,
    mut visit: impl FnMut(Piece) -> io::Result<()>,
) -> io::Result<()> {
    let mut decoder = Decoder::new(Vec::new())?;
    while let Ok(Some(record)) = Record::first(records, order) {
        let bytes = records.split_off(..record.size()).unwrap_or_default();
        match Framing::of(&record) {
            Some(Framing::Compressed(payload)) if inflates => {
                decoder.write_all(&bytes[payload]).and_then(|()| decoder.flush())?;
                // The last inner record may go on in the next compressed one.
                let (inflated, mut end) = (decoder.get_mut(), 0);
                for (start, record) in Record::all(inflated, order) {
                    end = start + record.size();
                    visit(Piece::Record(record, &inflated[start..end]))?;
                }
                inflated.drain(..end);
            }
            Some(Framing::Payload(length)) => {
                visit(Piece::Record(record, bytes))?;
                let payload = records.split_off(..records.len().min(length as usize));
                visit(Piece::Payload(payload.unwrap_or_default()))?;
            }
            _ => visit(Piece::Record(record, bytes))?,
        }
    }
    visit(Piece::Damaged(records.len()))
}

/// Where the records of a file start. The `data.N` files of a folder have no header.
fn records_start(file: &[u8]) -> usize {
    let start = match Form::of(file) {
        Some((Form::File, order)) => {
            FileHeader::parse(Cursor::new(file, order)).map_or(0, |it| it.data_offset as usize)
        }
        Some((Form::Pipe, _)) => PIPE_HEADER_SIZE,
        None => 0,
    };
    start.min(file.len())
}

struct Redactor<'a> {
    scanner: &'a Scanner,
    order: Order,
    /// There is none if no sample has a copy of a stack.
    eraser: Option<TextEraser>,
}

impl<'a> Redactor<'a> {
    /// A mapping may be written after the samples in it, so all are found before any is copied.
    fn new(files: &[(Option<String>, Bytes)], scanner: &'a Scanner) -> io::Result<Self> {
        let (order, mut code) = (scanner.order, Vec::new());
        if !scanner.events.any(Attribute::has_stack_copies) {
            return Ok(Self { scanner, order, eraser: None });
        }
        for (_, file) in files {
            visit_pieces(&file[records_start(file)..], order, true, |piece| {
                if let Piece::Record(record, _) = piece
                    && let Some(Change::Map(mmap)) = Change::parse(&record)
                    && mmap.executable
                {
                    code.push(mmap.start..mmap.start.saturating_add(mmap.size));
                }
                Ok(())
            })?;
        }
        Ok(Self {
            scanner,
            order,
            eraser: Some(TextEraser::new(order, scanner.features.likely_arch(), code)),
        })
    }

    fn copy(&self, file: &[u8]) -> io::Result<Bytes> {
        let mut out = BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
        if let Some((Form::File, _)) = Form::of(file) {
            self.copy_file_form(file, &mut out)?;
        } else {
            let (header, records) = file.split_at(records_start(file));
            out.write_all(header)?;
            self.copy_records(records, &mut out)?;
        }
        out.flush()?;
        Bytes::map(out.get_ref())
    }

    /// The features follow the records, so they move by as much as the records shrink or grow.
    fn copy_file_form(&self, file: &[u8], out: &mut BufWriter<File>) -> io::Result<()> {
        let whole = Cursor::new(file, self.order);
        let header = FileHeader::parse(whole).map_err(io::Error::other)?;
        let start = header.data_offset.min(file.len() as u64) as usize;
        let stated_end = header.data_offset.saturating_add(header.data_size);
        let has_features = header.data_size != 0 && stated_end <= file.len() as u64;
        let end = if has_features { stated_end as usize } else { file.len() };
        out.write_all(&file[..start])?;
        self.copy_records(&file[start..end], out)?;
        let new_end = out.stream_position()?;
        let moved = |offset: u64| offset.wrapping_add(new_end).wrapping_sub(end as u64);
        let events_offset = whole.at(EVENTS_OFFSET_FIELD).and_then(|mut field| field.u64());
        if new_end != end as u64 && events_offset.is_some_and(|offset| offset >= end as u64) {
            return Err(io::Error::other("its events follow its records"));
        }

        let mut features = file[end..].to_vec();
        let entries =
            (0..features.len() / TABLE_ENTRY_BYTES).map(|entry| entry * TABLE_ENTRY_BYTES);
        for (number, entry) in header.feature_table().zip(entries) {
            let mut fields = Cursor::new(&file[end + entry..], self.order);
            let (offset, size) = fields.u64().zip(fields.u64()).unwrap_or_default();
            features[entry..entry + 8].copy_from_slice(&self.order.u64_bytes(moved(offset)));
            if number == Some(feature::COMMAND_LINE) {
                let body = features.iter_mut().skip(offset.saturating_sub(end as u64) as usize);
                body.take(size as usize).for_each(|byte| *byte = 0);
            }
        }
        out.write_all(&features)?;
        out.flush()?;
        // A killed recording keeps its size of zero, and a cut one stays cut by as much.
        let data_size = if header.data_size == 0 { 0 } else { moved(header.data_size) };
        out.get_ref().write_all_at(&self.order.u64_bytes(data_size), DATA_SIZE_FIELD)
    }

    fn copy_records(&self, records: &[u8], out: &mut impl Write) -> io::Result<()> {
        visit_pieces(records, self.order, self.eraser.is_some(), |piece| match piece {
            Piece::Record(record, bytes) => {
                out.write_all(self.redacted(record, bytes).as_deref().unwrap_or(bytes))
            }
            Piece::Payload(bytes) => out.write_all(bytes),
            // Damaged bytes may hold anything. As zeros they are still seen to be damaged.
            Piece::Damaged(length) => {
                io::copy(&mut io::repeat(0).take(length as u64), out).map(drop)
            }
        })
    }

    /// The record that takes the place of this one, if any does.
    fn redacted(&self, record: Record, bytes: &[u8]) -> Option<Vec<u8>> {
        let (events, mut body) = (&self.scanner.events, record.body);
        match record.kind {
            kind::FEATURE if body.u64() == Some(feature::COMMAND_LINE) => {
                let length = body.rest().len();
                Some([&bytes[..bytes.len() - length], &vec![0; length]].concat())
            }
            kind::SAMPLE => {
                let attribute = &events.list()[events.of_sample(&record)?].attribute;
                self.eraser.as_ref()?.erased(&record, bytes, attribute)
            }
            _ => None,
        }
    }
}
