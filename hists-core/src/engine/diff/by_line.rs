//! The source lines of a diff's entries, each with its own change.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::engine::{arrange, collapse};
use crate::model::{Profile, SeriesId};
use crate::report::{Entry, Key, Layout, Method, Report, Section, Value};

/// The entries that a diff would have if `srcline` were added to its keys.
pub struct LineChanges {
    /// The line entries, by the first series of their section and the values of the entry that they
    /// divide.
    lines: FxHashMap<(SeriesId, Vec<Value>), Vec<Entry>>,
}

impl LineChanges {
    /// `None` if the profile has no source lines, or if its entries are lines already.
    pub fn new(profile: &Profile, report: &Report) -> Result<Option<Self>> {
        let key = profile.meta.column_named("srcline").map(Key::Column);
        let is_new =
            |key: &Key| key.is_of_location(&profile.meta) && !report.query.keys.contains(key);
        let Some(key) = key.filter(is_new) else { return Ok(None) };
        let mut query = report.query.clone();
        query.keys.push(key);
        let layout = Layout { method: Some(Method::Change), ..Layout::default() };
        let mut finer = Report { layout, ..collapse(profile, &query)?.report };
        arrange(profile, &mut finer)?;
        let mut lines: FxHashMap<_, Vec<Entry>> = FxHashMap::default();
        for section in finer.sections {
            for line in section.entries {
                let entry = line.values[..report.query.keys.len()].to_vec();
                lines.entry((section.series[0], entry)).or_default().push(line);
            }
        }
        Ok(Some(Self { lines }))
    }

    /// The lines of an entry, with the largest certain change first. The last value of each is its
    /// `srcline`.
    pub fn of(&self, section: &Section, entry: &Entry) -> &[Entry] {
        self.lines.get(&(section.series[0], entry.values.clone())).map_or(&[], Vec::as_slice)
    }
}
