//! The three forms in which perf stores records, and their compression.

use std::collections::BTreeMap;
use std::io::Write;

use super::abi::{feature, record};
use super::{Fields, Recording, event_id};

const MAGIC: u64 = u64::from_le_bytes(*b"PERFILE2");
const HEADER_SIZE: usize = 104;
const SECTION_SIZE: usize = 16;

/// Uncompressed bytes for each compressed record. No record's size divides it, so records
/// straddle the chunks.
const CHUNK_SIZE: usize = 333;

/// The two types of record that hold zstd data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// Type 81.
    Unpadded,
    /// Type 83, of later perf.
    Padded,
}

impl Recording {
    /// What `perf record -o FILE` writes.
    pub fn file(&self) -> Vec<u8> {
        self.seekable(&self.records(&self.streams.concat()), self.all_features())
    }

    /// What a `perf record` that was killed leaves: a data size of zero, and no features.
    pub fn killed(&self) -> Vec<u8> {
        let features = self.all_features();
        [self.file_header(0, &features), self.records(&self.streams.concat())].concat()
    }

    /// What `perf record -o -` writes.
    pub fn pipe(&self) -> Vec<u8> {
        let mut start = Fields::new().u64(MAGIC).u64(16);
        for (index, event) in self.events.iter().enumerate() {
            let fields = event.attribute(self.attribute_size, self.byte_order).u64(event_id(index));
            start = start.and(fields.into_record(record::HEADER_ATTR, 0));
        }
        for (number, contents) in self.all_features() {
            start = start.and(match number {
                feature::BUILD_ID => contents,
                feature::TRACING_DATA => {
                    let size = Fields::new().u32(contents.size() as u32).u32(0);
                    size.into_record(record::HEADER_TRACING_DATA, 0).and(contents)
                }
                _ => Fields::new().u64(number).and(contents).into_record(record::HEADER_FEATURE, 0),
            });
        }
        [start.encode(self.byte_order), self.records(&self.streams.concat())].concat()
    }

    /// The names and contents of the files that `perf record --threads` writes.
    pub fn directory(&self) -> Vec<(String, Vec<u8>)> {
        let mut features = self.all_features();
        features.insert(feature::DIR_FORMAT, Fields::new().u64(1));
        let main = ("data".to_owned(), self.seekable(&self.records(&self.streams[0]), features));
        let parts = self.streams[1..].iter().enumerate();
        let parts = parts.map(|(number, part)| (format!("data.{number}"), self.records(part)));
        std::iter::once(main).chain(parts).collect()
    }

    fn seekable(&self, data: &[u8], features: BTreeMap<u64, Fields>) -> Vec<u8> {
        let header = self.file_header(data.len(), &features);
        let mut offset = header.len() + data.len() + SECTION_SIZE * features.len();
        let mut index = Fields::new();
        for contents in features.values() {
            index = index.u64(offset as u64).u64(contents.size() as u64);
            offset += contents.size();
        }
        let footer = features.into_values().fold(index, Fields::and);
        [&header, data, &footer.encode(self.byte_order)].concat()
    }

    /// All that precedes the data: the header, each event's id, and the attributes.
    fn file_header(&self, data_size: usize, features: &BTreeMap<u64, Fields>) -> Vec<u8> {
        let ids: Vec<_> = (0..self.events.len()).map(event_id).collect();
        let entry_size = self.attribute_size + SECTION_SIZE;
        let (entries, entries_size) = (HEADER_SIZE + 8 * ids.len(), entry_size * ids.len());
        let data = entries + entries_size;
        let layout = [HEADER_SIZE, entry_size, entries, entries_size, data, data_size, 0, 0];
        let mut present = [0; 4];
        for &number in features.keys() {
            present[number as usize / 64] |= 1 << (number % 64);
        }
        let mut fields =
            Fields::new().u64(MAGIC).u64s(&layout.map(|n| n as u64)).u64s(&present).u64s(&ids);
        for (index, event) in self.events.iter().enumerate() {
            let attribute = event.attribute(self.attribute_size, self.byte_order);
            fields = fields.and(attribute).u64((HEADER_SIZE + 8 * index) as u64).u64(8);
        }
        fields.encode(self.byte_order)
    }

    fn all_features(&self) -> BTreeMap<u64, Fields> {
        let mut features = self.features.clone();
        if self.events.iter().any(|event| event.format.is_some()) {
            features.insert(feature::TRACING_DATA, self.tracing_data());
        }
        if !self.build_ids.is_empty() {
            let table = self.build_ids.iter().cloned().fold(Fields::new(), Fields::and);
            features.insert(feature::BUILD_ID, table);
        }
        if self.names_events {
            let mut table = Fields::new().u32(self.events.len() as u32);
            table = table.u32(self.attribute_size as u32);
            for (index, event) in self.events.iter().enumerate() {
                table = table.and(event.attribute(self.attribute_size, self.byte_order));
                table = table.u32(1).sized_text(&event.name).u64(event_id(index));
            }
            features.insert(feature::EVENT_DESC, table);
        }
        if !self.groups.is_empty() {
            let mut table = Fields::new().u32(self.groups.len() as u32);
            for (name, members) in &self.groups {
                table = table.sized_text(name).u32(members.start).u32(members.end - members.start);
            }
            features.insert(feature::GROUP_DESC, table);
        }
        if self.compression.is_some() {
            let [version, zstd, level, ratio, buffer_size] = [1, 1, 1, 1, 1 << 19];
            let settings = Fields::new().u32(version).u32(zstd).u32(level).u32(ratio);
            features.insert(feature::COMPRESSED, settings.u32(buffer_size));
        }
        features
    }

    /// One stream of records. If it is compressed, its chunks form one zstd frame that never ends.
    fn records(&self, records: &[Fields]) -> Vec<u8> {
        let plain: Vec<u8> = records.iter().flat_map(|one| one.encode(self.byte_order)).collect();
        let Some(compression) = self.compression else { return plain };
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        let compress = |chunk| {
            encoder.write_all(chunk).and_then(|()| encoder.flush()).unwrap();
            let packed = std::mem::take(encoder.get_mut());
            let record = match compression {
                Compression::Unpadded => {
                    Fields::new().bytes(&packed).into_record(record::COMPRESSED, 0)
                }
                Compression::Padded => Fields::new()
                    .u64(packed.len() as u64)
                    .padded(&packed, packed.len().next_multiple_of(8))
                    .into_record(record::COMPRESSED2, 0),
            };
            record.encode(self.byte_order)
        };
        plain.chunks(CHUNK_SIZE).flat_map(compress).collect()
    }
}
