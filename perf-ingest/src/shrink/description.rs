//! What a shrunk recording says about itself: its events, and its features.
//!
//! They come from the original's header or, in the pipe form, from its first records. Features are
//! kept byte for byte, but for those that the shrinking has made untrue.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::format::{
    Attribute, BuildIdEntry, Builder, Cursor, FileHeader, Form, KeptFiles, Order, Record, feature,
};
use crate::input::Scanner;

/// The contents of each feature, by its number, which is below 256.
pub type FeatureMap = BTreeMap<u64, Vec<u8>>;

/// The largest attribute that perf 6.1 reads. A larger one is cut to this if it loses only zeros.
const PORTABLE_ATTRIBUTE_BYTES: usize = 128;

/// An event in the recording's byte order.
pub struct DescribedEvent {
    pub attribute: Vec<u8>,
    pub ids: Vec<u8>,
}

#[derive(Default)]
pub struct Description {
    order: Order,
    pub events: Vec<DescribedEvent>,
    features: FeatureMap,
    /// The files that the recorder has found since, for perf and for us.
    pub build_ids: BTreeSet<BuildIdEntry>,
    pub kept_files: KeptFiles,
    /// The paths whose listed build id is not that of the file that ran.
    false_ids: Vec<PathBuf>,
}

impl Description {
    /// What the header of `original` says. The pipe form has no such header.
    pub fn new(order: Order, original: Option<&[u8]>) -> Self {
        let mut description = Self { order, ..Self::default() };
        let file = original.filter(|file| matches!(Form::of(file), Some((Form::File, _))));
        if let Some(file) = file
            && let Ok(header) = FileHeader::parse(Cursor::new(file, order))
        {
            for (attribute, ids) in header.event_bytes {
                description.add_event(&[&file[attribute], &file[ids]].concat());
            }
            let features = header.feature_bytes.into_iter();
            description.features.extend(features.map(|(number, at)| (number, file[at].to_vec())));
        }
        description
    }

    /// Adds the event whose attribute and ids are in `bytes`.
    pub fn add_event(&mut self, bytes: &[u8]) {
        let mut ids = Cursor::new(bytes, self.order);
        let Some(attribute) = Attribute::shrunk(&mut ids) else { return };
        let ids = ids.rest().as_chunks::<8>().0.as_flattened().to_vec();
        self.events.push(DescribedEvent { attribute, ids });
    }

    /// Gives all attributes one size, as the file form demands.
    pub fn level_attributes(&mut self) {
        let attributes = || self.events.iter().map(|event| &event.attribute);
        let is_portable =
            |bytes: &Vec<u8>| bytes.iter().skip(PORTABLE_ATTRIBUTE_BYTES).all(|&byte| byte == 0);
        let mut size = attributes().map(Vec::len).max().unwrap_or(0);
        if attributes().all(is_portable) {
            size = size.min(PORTABLE_ATTRIBUTE_BYTES);
        }
        for DescribedEvent { attribute, .. } in &mut self.events {
            attribute.resize(size, 0);
            attribute[4..8].copy_from_slice(&Builder::new(self.order).u32(size as u32).bytes);
        }
    }

    /// Adds the feature that a record of the pipe form holds. An empty one only ends their list.
    pub fn add_feature(&mut self, record: &Record) {
        let mut body = record.body;
        if let Some(number) = body.u64().filter(|&number| number < 64 && !body.rest().is_empty()) {
            self.features.insert(number, body.rest().to_vec());
        }
    }

    /// Adds `bytes` to the end of a feature.
    pub fn extend_feature(&mut self, number: u64, bytes: &[u8]) {
        self.features.entry(number).or_default().extend_from_slice(bytes);
    }

    pub fn remove_feature(&mut self, number: u64) {
        self.features.remove(&number);
    }

    /// Makes sure that no file is accepted for these `paths`. A report of the original rejects
    /// those files by comparing their dates with the original's, and the shrunk recording does not
    /// keep all of those dates.
    pub fn void_build_ids(&mut self, paths: Vec<PathBuf>) {
        self.false_ids = paths;
    }

    /// The features as they are now. `span` has the times of the first and the last sample.
    pub fn features(&self, scanner: &Scanner, span: Option<(u64, u64)>) -> FeatureMap {
        let (mut features, mut new) = (self.features.clone(), Builder::new(self.order));
        features.remove(&feature::DIRECTORY);
        features.remove(&feature::COMPRESSED);
        // The index of hardware traces has offsets in the original. perf does without an index.
        features.entry(feature::TRACE_INDEX).and_modify(|index| *index = new.u64(0).take());
        if let Some((first, last)) = span.filter(|_| scanner.features.span.is_none()) {
            features.insert(feature::SAMPLE_TIMES, new.u64(first).u64(last).take());
        }
        features.insert(feature::EVENT_NAMES, self.event_names(scanner));
        for entry in &self.build_ids {
            entry.write(&mut new);
            features.entry(feature::BUILD_IDS).or_default().extend(new.take());
        }
        if let Some(table) = features.get_mut(&feature::BUILD_IDS) {
            let is_false =
                |path: &[u8]| self.false_ids.iter().any(|it| it.as_os_str().as_bytes() == path);
            BuildIdEntry::void(table, self.order, is_false);
        }
        if !self.kept_files.is_empty() {
            self.kept_files.write(&mut new);
            features.insert(feature::KEPT_FILES, new.take());
        }
        features
    }

    fn event_names(&self, scanner: &Scanner) -> Vec<u8> {
        let mut table = Builder::new(self.order);
        let events = self.events.iter().zip(scanner.events.list());
        let attribute_bytes = self.events.first().map_or(0, |event| event.attribute.len());
        table.u32(events.len() as u32).u32(attribute_bytes as u32);
        for (DescribedEvent { attribute, ids }, event) in events {
            table.raw(attribute).u32(ids.len() as u32 / 8).counted_text(&event.name).raw(ids);
        }
        table.take()
    }
}
