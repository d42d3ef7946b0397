//! Writes perf.data's file form so that it is whole after every append.
//!
//! ```text
//! header | ids | attributes | records | table of features | features
//! ```
//!
//! perf writes the features and the size of the records only at the end, so a killed perf leaves a
//! file without event names that perf itself refuses. Here each append may bring the features with
//! it. New records must then take the place of the old features, and these steps keep the file
//! readable wherever they stop:
//!
//! 1. Write all that lies beyond the file's end. Only this step needs room on the disk.
//! 2. Write a header that lists no features.
//! 3. Write the rest, over the old features.
//! 4. Write the new header.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::description::{DescribedEvent, FeatureMap};
use crate::format::{Builder, ENDS_EARLY, FILE_HEADER_SIZE, MAGIC, Order, SECTION_SIZE};

/// How much of a file has been written, and where its parts are.
pub struct GrowingFile {
    order: Order,
    attribute_entry_bytes: u64,
    attributes_start: u64,
    records_start: u64,
    records_end: u64,
    end: u64,
}

impl GrowingFile {
    /// Writes all that comes before the records. The `events` have attributes of one size.
    pub fn start(file: &File, order: Order, events: &[DescribedEvent]) -> io::Result<Self> {
        let (mut ids, mut attributes) = (Builder::new(order), Builder::new(order));
        for event in events {
            let ids_start = FILE_HEADER_SIZE + ids.bytes.len() as u64;
            attributes.raw(&event.attribute).u64(ids_start).u64(event.ids.len() as u64);
            ids.raw(&event.ids);
        }
        let attributes_start = FILE_HEADER_SIZE + ids.bytes.len() as u64;
        let end = attributes_start + attributes.bytes.len() as u64;
        file.write_all_at(&ids.raw(&attributes.bytes).bytes, FILE_HEADER_SIZE)?;
        let attribute_bytes = events.first().map_or(0, |event| event.attribute.len() as u64);
        Ok(Self {
            order,
            attribute_entry_bytes: attribute_bytes + SECTION_SIZE,
            attributes_start,
            records_start: end,
            records_end: end,
            end,
        })
    }

    pub fn size(&self) -> u64 {
        self.end
    }

    /// Adds `records`, and replaces the features. If the disk is full, the file stays as it was.
    pub fn append(
        &mut self,
        file: &File,
        records: &[u8],
        features: &FeatureMap,
        ends_early: bool,
    ) -> io::Result<()> {
        let records_end = self.records_end + records.len() as u64;
        let mut new = Builder::new(self.order);
        new.raw(records);
        let mut offset = records_end + SECTION_SIZE * features.len() as u64;
        for contents in features.values() {
            new.u64(offset).u64(contents.len() as u64);
            offset += contents.len() as u64;
        }
        features.values().for_each(|contents| _ = new.raw(contents));

        let old_features = (self.end - self.records_end) as usize;
        let (over_old, beyond_end) = new.bytes.split_at(old_features.min(new.bytes.len()));
        file.write_all_at(beyond_end, self.end).inspect_err(|_| _ = file.set_len(self.end))?;
        if !over_old.is_empty() {
            file.write_all_at(&self.header([0; 4], true), 0)?;
            file.write_all_at(over_old, self.records_end)?;
        }
        let is_shorter = offset < self.end;
        (self.records_end, self.end) = (records_end, offset);
        let mut feature_bits = [0; 4];
        features
            .keys()
            .for_each(|&number| feature_bits[number as usize / 64] |= 1 << (number % 64));
        file.write_all_at(&self.header(feature_bits, ends_early), 0)?;
        if is_shorter { file.set_len(self.end) } else { Ok(()) }
    }

    fn header(&self, feature_bits: [u64; 4], ends_early: bool) -> Vec<u8> {
        let mut header = Builder::new(self.order);
        header.u64(MAGIC).u64(FILE_HEADER_SIZE).u64(self.attribute_entry_bytes);
        header.u64(self.attributes_start).u64(self.records_start - self.attributes_start);
        header.u64(self.records_start).u64(self.records_end - self.records_start);
        header.u64(if ends_early { ENDS_EARLY } else { 0 }).u64(0);
        feature_bits.into_iter().fold(&mut header, Builder::u64).take()
    }
}
