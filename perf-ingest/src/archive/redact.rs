//! A copy of a recording without the arguments of the recorded program.
//!
//! They are in two places. The header has perf's own command line. And a copy of a main thread's
//! stack mostly reaches the top of that stack, where the arguments and the environment lie.
//!
//! Unwinding reads only addresses from a stack, so the words that hold text can be zeroed without
//! changing any report. The unused end of each copy holds leftovers of earlier samples, and is cut
//! off. Compressed records are written back uncompressed, as the archive is compressed as a whole.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;

use hists_core::{Error, Result};
use zstd::stream::write::Decoder;

use crate::format::{
    Attribute, Cursor, FileHeader, Form, Order, PIPE_HEADER_SIZE, Record, Sample, feature, kind,
};
use crate::input::{Bytes, Framing, Scanner};

const RECORD_HEADER_BYTES: usize = 8;
/// Where the header of the file form has the offset of its events, and the size of its records.
const EVENTS_OFFSET_FIELD: u64 = 24;
const DATA_SIZE_FIELD: u64 = 48;
/// An entry of the table of features is the offset of a feature, and its size.
const TABLE_ENTRY_BYTES: usize = 16;

/// One file of the recording that `scanner` has read, without the arguments.
pub fn without_arguments(file: &Bytes, scanner: &Scanner) -> Result<Bytes> {
    let mut out = BufWriter::with_capacity(1 << 20, tempfile::tempfile().map_err(cannot_copy)?);
    let redactor = Redactor { scanner, order: scanner.order };
    let records_start = match Form::of(file) {
        Some((Form::File, _)) => None,
        Some((Form::Pipe, _)) => Some(PIPE_HEADER_SIZE),
        // The `data.N` files of a folder have no header.
        None => Some(0),
    };
    match records_start {
        None => redactor.copy_file_form(file, &mut out),
        Some(start) => out
            .write_all(&file[..start])
            .and_then(|()| redactor.copy_records(&file[start..], &mut out)),
    }
    .and_then(|()| out.flush())
    .map_err(cannot_copy)?;
    Ok(Bytes::map(out.get_ref())?)
}

fn cannot_copy(error: io::Error) -> Error {
    Error::failed(format!(
        "cannot make a copy without the program's arguments: {error}; set TMPDIR to a folder \
         with room for it, or pack the recording as it is with --arguments"
    ))
}

#[derive(Clone, Copy)]
struct Redactor<'a> {
    scanner: &'a Scanner,
    order: Order,
}

impl Redactor<'_> {
    /// The features follow the records, so they move by as much as the records shrink or grow.
    fn copy_file_form(self, file: &[u8], out: &mut BufWriter<File>) -> io::Result<()> {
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

    fn copy_records(self, mut rest: &[u8], out: &mut impl Write) -> io::Result<()> {
        let has_stack_copies = self.scanner.events.any(Attribute::has_stack_copies);
        let mut inflated = Decoder::new(Vec::new())?;
        while let Ok(Some(record)) = Record::first(rest, self.order) {
            let bytes = rest.split_off(..record.size()).unwrap_or_default();
            match Framing::of(&record) {
                Some(Framing::Compressed(payload)) if has_stack_copies => {
                    inflated.write_all(&bytes[payload]).and_then(|()| inflated.flush())?;
                    self.copy_whole_records(inflated.get_mut(), out)?;
                }
                Some(Framing::Payload(length)) => {
                    out.write_all(bytes)?;
                    out.write_all(
                        rest.split_off(..rest.len().min(length as usize)).unwrap_or_default(),
                    )?;
                }
                _ => self.copy_record(record, bytes, out)?,
            }
        }
        // What is left is damaged, and may hold anything. As zeros it is still seen to be damaged.
        io::copy(&mut io::Read::take(io::repeat(0), rest.len() as u64), out).map(drop)
    }

    /// Takes the whole records out of `inflated`. The last may go on in the next compressed record.
    fn copy_whole_records(self, inflated: &mut Vec<u8>, out: &mut impl Write) -> io::Result<()> {
        let mut end = 0;
        for (start, record) in Record::all(inflated, self.order) {
            end = start + record.size();
            self.copy_record(record, &inflated[start..end], out)?;
        }
        inflated.drain(..end);
        Ok(())
    }

    fn copy_record(self, record: Record, bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
        let mut body = record.body;
        match record.kind {
            kind::FEATURE if body.u64() == Some(feature::COMMAND_LINE) => {
                let kept = bytes.len() - body.rest().len();
                out.write_all(&[&bytes[..kept], &vec![0; body.rest().len()]].concat())
            }
            kind::SAMPLE => {
                out.write_all(self.redacted_sample(&record, bytes).as_deref().unwrap_or(bytes))
            }
            _ => out.write_all(bytes),
        }
    }

    /// `None` if the sample has no copy of a stack. A copy is its size, its bytes, and the number
    /// of those that are valid.
    fn redacted_sample(self, record: &Record, bytes: &[u8]) -> Option<Vec<u8>> {
        let events = &self.scanner.events;
        let attribute = &events.list()[events.of_sample(record)?].attribute;
        let stack =
            Sample::parse(record, attribute).filter(|_| attribute.has_stack_copies())?.stack;
        let start = stack.as_ptr().addr().checked_sub(bytes.as_ptr().addr());
        let start = start.filter(|start| (RECORD_HEADER_BYTES + 8..bytes.len()).contains(start))?;
        let old_size = Cursor::new(&bytes[start - 8..], self.order).u64()? as usize;
        // A size of zero would say that no count of valid bytes follows.
        let new_size = stack.len().next_multiple_of(8).max(8).min(old_size);

        let mut redacted = [&bytes[..start - 8], &self.order.u64_bytes(new_size as u64)].concat();
        for word in Cursor::new(stack, self.order).rest_as_words().iter() {
            redacted.extend(self.order.u64_bytes(if self.may_be_text(word) { 0 } else { word }));
        }
        redacted.resize(start + new_size, 0);
        redacted.extend(&bytes[start + old_size..]);
        let size = self.order.u16_bytes(redacted.len() as u16);
        redacted[RECORD_HEADER_BYTES - size.len()..RECORD_HEADER_BYTES].copy_from_slice(&size);
        Some(redacted)
    }

    /// The top two bytes of an address in user space are zero, whereas strings that follow each
    /// other have only one zero byte between them. aarch64 may sign a return address in those bytes,
    /// so there a word must also be made of what ASCII text has.
    fn may_be_text(self, word: u64) -> bool {
        let is_text =
            |byte: &u8| *byte == 0 || byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let bytes = word.to_le_bytes();
        let has_no_gap = !bytes.windows(2).any(|pair| pair == [0, 0]);
        let signs_addresses = matches!(&*self.scanner.features.arch, "aarch64" | "arm64")
            || (self.scanner.features.arch.is_empty() && cfg!(target_arch = "aarch64"));
        word >> 48 != 0 && (!signs_addresses || (has_no_gap && bytes.iter().all(is_text)))
    }
}
