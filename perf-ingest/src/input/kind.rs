//! Tells what a file is by its content, whatever its name and however it is compressed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use hists_core::compression::{Input, decompressed, peek};
use hists_core::{Error, Result, magic};

use super::Bytes;
use crate::foreign::{Format, bpf, cpuprofile, folded, parquet, pprof, script, text_of};
use crate::format::{Cursor, FileHeader, Form, PIPE_HEADER_SIZE};

/// Enough to get past the header of `perf script --header -I`.
const PROBE_BYTES: usize = 256 << 10;
const CONVERT_PPROF: &str =
    "it is in one of pprof's old formats; convert it with `go tool pprof -proto`";

/// The first bytes of files that users give by mistake, each with the advice to show.
const MISTAKES: [(&[u8], &str); 9] = [
    (magic::ELF, "it is a program, not a recording; record it with `perf-hists record`"),
    (b"PERFFILE", "it is in the format of perf before 3.4; convert it with `perf inject`"),
    (b"PK\x03\x04", "it is a zip archive; unpack it, and name the profile in it"),
    (b"heap profile: ", CONVERT_PPROF),
    (b"heap_v2/", CONVERT_PPROF),
    (b"goroutine profile: ", CONVERT_PPROF),
    (b"--- contention", CONVERT_PPROF),
    (b"--- mutex", CONVERT_PPROF),
    (b"\0\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0", CONVERT_PPROF),
];

/// What a file holds. All but a stream are for perf-ingest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// What `perf record` wrote: a file or a folder.
    Recording,
    /// A tar archive.
    Archive,
    /// The output of a stage, binary or JSON Lines.
    Stream,
    /// Folded stacks with a count for each side of a diff.
    FoldedDiff,
    /// Any other profile of another tool.
    Foreign,
    /// None of these. perf-ingest says what it can about it.
    Unknown,
}

/// What the file or folder at `path` holds. It reads the start, so do not give it a pipe.
pub fn identify(path: &Path) -> Result<FileKind> {
    if path.is_dir() {
        return Ok(FileKind::Recording);
    }
    let probe = File::open(path).and_then(decompressed).and_then(probe);
    Ok(kind_of(&probe.map_err(|error| Error::from(error).at(path.display()))?.0))
}

/// Whether every event of the recording at `path` may be a tracepoint. Only the header of a plain
/// file can tell that it is not so.
pub fn may_be_of_tracepoints(path: &Path) -> bool {
    let is_of_others = || {
        let bytes = Bytes::map(&File::open(path).ok()?).ok()?;
        let (Form::File, order) = Form::of(&bytes)? else { return None };
        let events = FileHeader::parse(Cursor::new(&bytes, order)).ok()?.events;
        Some(events.any(|event| event.tracepoint_id().is_none() && !event.is_dummy()))
    };
    let is_recording = || matches!(identify(path), Ok(FileKind::Recording | FileKind::Archive));
    !path.is_file() || is_recording() && is_of_others() != Some(true)
}

/// Whether the first bytes of a pipe are those of a stream, which may be compressed.
pub fn starts_a_stream(start: Vec<u8>) -> bool {
    let mut plain = Vec::new();
    // Decompression fails where the bytes end, but has produced the start by then.
    let input = decompressed(io::Cursor::new(start));
    input.and_then(|input| input.take(PROBE_BYTES as u64).read_to_end(&mut plain)).ok();
    kind_of(&signature(&plain)) == FileKind::Stream
}

fn kind_of(signature: &Signature) -> FileKind {
    match signature {
        Signature::Recording(_) => FileKind::Recording,
        Signature::Archive => FileKind::Archive,
        Signature::Stream => FileKind::Stream,
        Signature::Foreign(Format::Folded { sides: 2.. }) => FileKind::FoldedDiff,
        Signature::Foreign(_) => FileKind::Foreign,
        Signature::Unknown(_) => FileKind::Unknown,
    }
}

/// What kind of input the first bytes announce.
pub(super) enum Signature {
    Recording(Form),
    Archive,
    Stream,
    Foreign(Format),
    /// Holds the advice to show to the user.
    Unknown(&'static str),
}

/// The signature of `input`, and the input from its first byte again.
pub(super) fn probe(input: Input) -> io::Result<(Signature, Input)> {
    // A recording is recognised from its first few bytes, as a live recorder may be slow to write
    // more.
    let (start, input) = peek(input, PIPE_HEADER_SIZE as u64)?;
    if let Some((form, _)) = Form::of(&start) {
        return Ok((Signature::Recording(form), input));
    }
    let (start, input) = peek(input, PROBE_BYTES as u64)?;
    Ok((signature(&start), input))
}

fn signature(start: &[u8]) -> Signature {
    if let Some((_, advice)) = MISTAKES.iter().find(|(prefix, _)| start.starts_with(prefix)) {
        return Signature::Unknown(advice);
    }
    let text = text_of(start);
    let is_json =
        text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    let is_whole = start.len() < PROBE_BYTES;
    if start.is_empty() {
        Signature::Unknown(
            "it is empty; name a recording, or record one with `perf-hists record -- COMMAND`",
        )
    } else if start.starts_with(magic::STREAM) {
        Signature::Stream
    } else if parquet::recognizes(start) {
        Signature::Foreign(Format::Parquet)
    } else if is_json {
        match cpuprofile::recognize(&text) {
            Some(Ok(())) => Signature::Foreign(Format::CpuProfile),
            Some(Err(advice)) => Signature::Unknown(advice),
            None => Signature::Stream,
        }
    } else if magic::is_tar(start) {
        Signature::Archive
    } else if pprof::recognizes(start) {
        Signature::Foreign(Format::Pprof)
    } else {
        text_format(&text, is_whole).map_or_else(Signature::Unknown, Signature::Foreign)
    }
}

/// The formats of text have no signatures, so the one with the most telling lines is tried first.
fn text_format(text: &str, is_whole: bool) -> Result<Format, &'static str> {
    let whole_lines = if is_whole { text } else { &text[..text.rfind('\n').unwrap_or(0)] };
    if bpf::bpftrace::recognizes(whole_lines) {
        Ok(Format::Bpftrace)
    } else if bpf::bcc::recognizes(whole_lines) {
        Ok(Format::Bcc)
    } else if let Some(layout) = script::recognize(whole_lines) {
        layout.map(Format::Script)
    } else if let Some(sides) = folded::recognize(text, is_whole) {
        sides.map(|sides| Format::Folded { sides })
    } else {
        Err("it is not a recording, nor the text of `perf script`, pprof, folded stacks, a \
             .cpuprofile or the stacks of bpftrace or bcc; record one with `perf-hists record -- \
             COMMAND`")
    }
}
