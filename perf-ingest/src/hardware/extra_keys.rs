//! Keys such as `socket` and `daddr`, each of which is one word of a sample. They are written as
//! fields.

use std::io::Write;

use hists_core::model::{BUILT_IN_PREFIX, Column, Datum, Scope, ValueType};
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
}

/// Each key with its name, its title, and the part of a sample that it is read from.
const KEYS: [(ExtraKey, &str, &str, Field); 7] = [
    (ExtraKey::Socket, "socket", "Socket", Field::Cpu),
    (ExtraKey::Address, "addr", "Address", Field::Ip),
    (ExtraKey::DataAddress, "daddr", "Data Address", Field::Address),
    (ExtraKey::Access, "access", "Access", Field::DataSource),
    (ExtraKey::PhysicalAddress, "phys_daddr", "Data Physical Address", Field::PhysicalAddress),
    (ExtraKey::DataPageSize, "data_page_size", "Data Page Size", Field::DataPageSize),
    (ExtraKey::CodePageSize, "code_page_size", "Code Page Size", Field::CodePageSize),
];

impl ExtraKey {
    /// Declares the keys that are wanted and that the event's samples have.
    pub fn declare(
        attribute: &Attribute,
        choice: &ColumnChoice,
        fields: &mut Fields,
    ) -> Vec<(FieldId, Self)> {
        let wanted = KEYS.into_iter().filter(|&(key, name, _, source)| {
            // Many recordings have these four, so they are made only if named. A recording has the
            // other keys only if the user asked the recorder for them.
            let is_ordinary =
                matches!(key, Self::Socket | Self::Address | Self::DataAddress | Self::Access);
            attribute.has(source) && if is_ordinary { choice.has(name) } else { choice.wants(name) }
        });
        let declare = |(key, name, title, _): (Self, _, &str, _)| {
            let (value_type, unit) = match key {
                Self::Socket => (ValueType::Unsigned, ""),
                Self::Address | Self::DataAddress => (ValueType::Hex, ""),
                Self::Access => (ValueType::Text, ""),
                Self::PhysicalAddress => (ValueType::Address, ""),
                Self::DataPageSize | Self::CodePageSize => (ValueType::Unsigned, "bytes"),
            };
            let column = Column::new(format!("{BUILT_IN_PREFIX}{name}"), title, Scope::Row);
            (fields.declare(column.with_type(value_type).with_unit(unit)), key)
        };
        wanted.map(declare).collect()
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
