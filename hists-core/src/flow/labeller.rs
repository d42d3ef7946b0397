//! Fields as labels, for a stage that reads rows and knows nothing of fields.

use super::Batch;
use crate::engine::import::{Imported, Importer};
use crate::model::{Column, ColumnId, Id, Meta, Profile};

/// Keeps a copy of a profile that is being read. New labels cannot go into the original, as the
/// stream goes on to give out the ids that they would take.
pub(crate) struct Labeller {
    profile: Profile,
    imported: Imported,
}

impl Labeller {
    /// The ids that `original` has so far stay valid in the copy.
    pub fn new(original: &Profile) -> Self {
        Self { profile: original.clone(), imported: Imported::default() }
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn into_profile(self) -> Profile {
        self.profile
    }

    /// Brings the copy up to date, and gives `batch` its ids.
    pub fn convert(&mut self, original: &Profile, batch: &mut Batch) {
        let copy = &mut self.profile;
        copy.attachments_mut().merge(original.attachments());
        copy.meta =
            Meta { columns: std::mem::take(&mut copy.meta.columns), ..original.meta.clone() };
        let declare = |column: &Column| copy.meta.declare(column.clone());
        let columns: Vec<ColumnId> = original.meta.columns.iter().map(declare).collect();
        for (&task, &name) in &original.tables.last_names {
            let name = copy.tables.strings.intern_ref(original.tables.strings[name].as_str());
            copy.tables.last_names.insert(task, name);
        }
        let (from, to) = (&original.tables, &mut copy.tables);
        let mut importer =
            Importer::new(from, to, &mut self.imported, &columns, 0, copy.meta.detail);
        batch.rows.rows.iter_mut().for_each(|row| *row = importer.row(row));
        for measured in &mut batch.rows.measures {
            measured.column = columns[measured.column.index()];
        }
        batch.fields.move_to_labels(&mut batch.rows, copy);
    }
}
