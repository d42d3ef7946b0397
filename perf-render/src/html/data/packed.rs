//! Packs a column of numbers as LEB128, deflated, in base64. Browsers can inflate that natively.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::{Serialize, Serializer, ser};
use serde_json::json;

#[derive(Default)]
pub struct Packed {
    bytes: Vec<u8>,
    length: usize,
    /// Lets the page choose the narrowest typed array that holds the column.
    largest: u64,
}

impl Packed {
    pub fn push(&mut self, number: impl Into<u64>) {
        let number = number.into();
        prost::encoding::encode_varint(number, &mut self.bytes);
        self.length += 1;
        self.largest = self.largest.max(number);
    }
}

impl<Number: Into<u64>> FromIterator<Number> for Packed {
    fn from_iter<I: IntoIterator<Item = Number>>(numbers: I) -> Self {
        let mut column = Self::default();
        numbers.into_iter().for_each(|number| column.push(number));
        column
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut deflater = ZlibEncoder::new(Vec::new(), Compression::default());
        let deflated = deflater.write_all(&self.bytes).and_then(|()| deflater.finish());
        let packed = STANDARD.encode(deflated.map_err(ser::Error::custom)?);
        json!({ "packed": packed, "length": self.length, "largest": self.largest }).serialize(out)
    }
}
