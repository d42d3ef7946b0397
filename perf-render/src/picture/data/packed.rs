//! A column of numbers: LEB128, deflated, in base64. A browser inflates it natively.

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
    /// Whether its numbers may need more than 32 bits.
    wide: bool,
}

impl Packed {
    pub fn wide(numbers: impl IntoIterator<Item = u64>) -> Self {
        let mut column = Self { wide: true, ..Self::default() };
        numbers.into_iter().for_each(|number| column.encode(number));
        column
    }

    pub fn push(&mut self, number: u32) {
        self.encode(number.into());
    }

    fn encode(&mut self, number: u64) {
        prost::encoding::encode_varint(number, &mut self.bytes);
        self.length += 1;
    }
}

impl FromIterator<u32> for Packed {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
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
        json!({ "packed": packed, "length": self.length, "wide": self.wide }).serialize(out)
    }
}
