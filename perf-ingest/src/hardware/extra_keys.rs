//! Keys such as `socket` and `daddr`, each of which is one word of a sample. They are written as
//! fields.

use std::io::Write;

use hists_core::keys::{self, KeyDefinition};
use hists_core::model::Datum;
use hists_core::stream::{FieldId, Fields};

use super::data_source::DataSource;
use crate::column_choice::ColumnChoice;
use crate::format::{Attribute, Features, Field, Sample};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtraKey {
    Socket,
    Address,
    DataAddress,
    Access,
    PhysicalAddress,
    DataPageSize,
    CodePageSize,
    Simd,
}

/// Each key with its definition, and the part of a sample that it is read from.
const KEYS: [(ExtraKey, &KeyDefinition, Field); 8] = [
    (ExtraKey::Socket, keys::SOCKET, Field::Cpu),
    (ExtraKey::Address, keys::ADDR, Field::Ip),
    (ExtraKey::DataAddress, keys::DADDR, Field::Address),
    (ExtraKey::Access, keys::ACCESS, Field::DataSource),
    (ExtraKey::PhysicalAddress, keys::PHYS_DADDR, Field::PhysicalAddress),
    (ExtraKey::DataPageSize, keys::DATA_PAGE_SIZE, Field::DataPageSize),
    (ExtraKey::CodePageSize, keys::CODE_PAGE_SIZE, Field::CodePageSize),
    (ExtraKey::Simd, keys::SIMD, Field::Raw),
];

impl ExtraKey {
    /// Declares the keys that are wanted and that the event's samples have.
    pub fn declare(
        attribute: &Attribute,
        choice: &ColumnChoice,
        fields: &mut Fields,
    ) -> Vec<(FieldId, Self)> {
        let wanted =
            KEYS.iter().filter(|(_, key, source)| attribute.has(*source) && choice.wants(key));
        // Only in a sample of Arm SPE does the payload describe a vector operation.
        let wanted = wanted.filter(|(extra, ..)| *extra != Self::Simd || attribute.is_decoded);
        wanted.map(|&(extra, key, _)| (fields.declare(key.column()), extra)).collect()
    }

    /// The key's value for a sample on `cpu`. `text` is the buffer for the value's text.
    pub fn read<'a>(
        self,
        sample: &Sample,
        cpu: i32,
        features: &Features,
        text: &'a mut Vec<u8>,
    ) -> Option<Datum<'a>> {
        text.clear();
        let (number, written) = match self {
            Self::Socket => {
                let socket = features.socket_of(cpu)?;
                (socket.into(), write!(text, "{socket:03}"))
            }
            Self::Address => (sample.ip, Ok(())),
            Self::DataAddress => (sample.address, Ok(())),
            Self::Access => {
                (0, text.write_all(DataSource(sample.data_source).access()?.as_bytes()))
            }
            Self::PhysicalAddress => {
                (sample.physical_address, write!(text, "[{}] ", sample.mode.level().marker()))
            }
            Self::DataPageSize => (sample.data_page_size, page_size(sample.data_page_size, text)),
            Self::CodePageSize => (sample.code_page_size, page_size(sample.code_page_size, text)),
            Self::Simd => {
                let (&letter, extension) = sample.payload.until_nul().split_first()?;
                (0, text.write_all(&[b'[', letter, b']', b' ']).and(text.write_all(extension)))
            }
        };
        written.ok()?;
        Some(Datum { number, text: str::from_utf8(text).ok()? })
    }
}

fn page_size(bytes: u64, text: &mut Vec<u8>) -> std::io::Result<()> {
    match bytes.checked_ilog2().map(|bits| (bits / 10).min(3)) {
        Some(power) => {
            write!(text, "{}{}", bytes >> (10 * power), ["B", "K", "M", "G"][power as usize])
        }
        None => write!(text, "N/A"),
    }
}
