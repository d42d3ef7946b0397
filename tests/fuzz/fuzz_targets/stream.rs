//! The stream reader does not panic, and whatever it accepts is safe to use.
#![no_main]

use std::io;

use hists_core::model::Stage;
use hists_core::stream::{Form, Reader, Writer};

/// The magic and the version.
const HEADER: usize = 12;
/// A frame's tag and length.
const HEAD: usize = 5;

/// Makes the checksums right, or no change would get past them.
fn mend(stream: &mut [u8]) -> Option<()> {
    let mut rest = stream.get_mut(HEADER..)?;
    loop {
        let length = u32::from_le_bytes(*rest.get(1..)?.first_chunk()?) as usize;
        let frame = rest.split_off_mut(..HEAD + length)?;
        rest.split_off_mut(..4)?.copy_from_slice(&crc32fast::hash(frame).to_le_bytes());
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut stream = bytes.to_vec();
    if stream.starts_with(b"PERFHIST") {
        mend(&mut stream);
    }
    let Ok(mut reader) = Reader::new(io::Cursor::new(stream), "input") else { return };
    while let Ok(Some((profile, ending))) = reader.read_from(Stage::Raw) {
        // Writing JSON follows every id.
        Writer::new(io::sink(), Form::Json).finish(&profile, ending).ok();
    }
});
