//! Reads text line by line, with line numbers for messages.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use hists_core::{Error, Result};

const MAX_LINE: u64 = 64 << 20;
const BUFFER_BYTES: usize = 128 << 10;

/// A reader that gives `input` as UTF-8. It converts UTF-16 that starts with a byte-order mark, as
/// PowerShell's `>` writes it.
pub fn utf8<R: Read>(input: R) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// The first bytes of a file as text.
pub fn text_of(start: &[u8]) -> String {
    let mut bytes = Vec::new();
    utf8(start).read_to_end(&mut bytes).expect("a slice can be read");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Calls `visit` with the number and the text of each line, less the space at its end.
pub fn each(input: impl Read, mut visit: impl FnMut(u64, &str) -> Result<()>) -> Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, utf8(input));
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        match input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut bytes)? as u64 {
            0 => break,
            1..=MAX_LINE => {}
            _ => return Err(fault(number, "it is past the limit of 64 MiB")),
        }
        // `from_utf8` is tried first, because it is several times faster than the lossy conversion.
        let text =
            str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Cow::from);
        // Files that were joined with `cat` have byte-order marks in the middle.
        let line = text.trim_start_matches('\u{feff}').trim_end();
        if memchr::memchr(b'\r', line.as_bytes()).is_some() {
            let cause = "it holds a bare CR; turn those into line ends with `tr '\\r' '\\n'`";
            return Err(fault(number, cause));
        }
        visit(number, line)?;
    }
    Ok(())
}

/// What is wrong with a line.
pub fn fault(number: u64, cause: &str) -> Error {
    Error::failed(format!("line {number}: {cause}"))
}
