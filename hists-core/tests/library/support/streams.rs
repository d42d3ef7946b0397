//! Writes streams to bytes, reads them back, and takes them apart into frames.

use std::fs;
use std::io::Cursor;

use hists_core::Result;
use hists_core::model::{Profile, Stage};
use hists_core::stream::{Ending, Form, Reader, Writer};

pub fn written(form: Form, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(&mut Writer::new(file.reopen().unwrap(), form));
    fs::read(file.path()).unwrap()
}

pub fn decode(bytes: &[u8]) -> Result<Vec<(Profile, Ending)>> {
    let mut reader = Reader::new(Cursor::new(bytes.to_vec()), "test")?;
    std::iter::from_fn(|| reader.read_from(Stage::Raw).transpose()).collect()
}

/// The tag and the payload of each frame, as docs/stream.md lays them out.
pub fn frames(stream: &[u8]) -> Vec<(u8, Vec<u8>)> {
    let (mut rest, mut frames) = (&stream[12..], Vec::new());
    while let [tag, a, b, c, d, after @ ..] = rest {
        let (payload, after) = after.split_at(u32::from_le_bytes([*a, *b, *c, *d]) as usize);
        frames.push((*tag, payload.to_vec()));
        rest = &after[4..];
    }
    frames
}

pub fn framed(frames: &[(u8, Vec<u8>)]) -> Vec<u8> {
    framed_as(2, frames)
}

pub fn framed_as(version: u32, frames: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let mut stream = [&b"PERFHIST"[..], &version.to_le_bytes()].concat();
    for (tag, payload) in frames {
        let frame = [&[*tag][..], &(payload.len() as u32).to_le_bytes(), payload].concat();
        stream.extend([&frame[..], &crc32fast::hash(&frame).to_le_bytes()].concat());
    }
    stream
}
