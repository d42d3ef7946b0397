//! Turns the sample fields that the options need into labels, which survive merging. Other fields
//! are dropped.
//!
//! The input owns the tables until its run ends, so no label can be interned before then. Rows get
//! temporary ids, called stand-ins, which `finish` replaces with real ones.

use hists_core::Result;
use hists_core::keys::FieldColumn;
use hists_core::model::*;
use hists_core::stream::{Fields, Sample};

use super::sample::field_column;
use crate::needs;
use crate::options::Options;

/// Set in a [`LabelsId`] that is an index into the stand-ins.
const STAND_IN: u32 = 1 << 31;

/// An existing set of labels, `rest`, plus one label for a field's value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct StandIn {
    rest: LabelsId,
    /// A position in [`FieldLabels::columns`].
    column: u32,
    value_type: ValueType,
    number: u64,
    text: StrId,
}

pub struct FieldLabels<'a> {
    options: &'a Options,
    /// The fields of the current run, and how many columns it had when they were resolved.
    declared: Vec<Column>,
    resolved_columns: usize,
    columns: Vec<Column>,
    /// For each field, the columns that show it.
    shown_in: Vec<Vec<u32>>,
    stand_ins: Table<LabelsId, StandIn>,
    texts: Table<StrId, String>,
}

impl<'a> FieldLabels<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            declared: Vec::new(),
            resolved_columns: 0,
            columns: Vec::new(),
            shown_in: Vec::new(),
            stand_ins: Table::default(),
            texts: vec![String::new()].into(),
        }
    }

    /// Resolves the needed names again if the batch has declared new fields or columns.
    pub fn prepare(&mut self, profile: &Profile, fields: &Fields) -> Result<()> {
        let meta = &profile.meta;
        let has_new_declarations = fields.declared().len() > self.declared.len()
            || fields.declared().len() == self.declared.len()
                && meta.columns.len() != self.resolved_columns;
        if !has_new_declarations {
            return Ok(());
        }
        (self.declared, self.resolved_columns) = (fields.declared().to_vec(), meta.columns.len());
        self.shown_in = vec![Vec::new(); self.declared.len()];
        for name in needs::label_names(self.options, profile)? {
            let Some(FieldColumn { declaration, fields }) = field_column(&name, profile, fields)
            else {
                continue;
            };
            let known = self.columns.iter().position(|known| known.name == declaration.name);
            let column = known.unwrap_or(self.columns.len()) as u32;
            self.columns.extend(known.is_none().then_some(declaration));
            for field in fields {
                let columns = &mut self.shown_in[field.index()];
                columns.extend((!columns.contains(&column)).then_some(column));
            }
        }
        Ok(())
    }

    /// Whether no field is needed.
    pub fn is_idle(&self) -> bool {
        self.columns.is_empty()
    }

    /// The id of a sample's labels, which is a stand-in if the sample has a needed field.
    #[inline]
    pub fn of(&mut self, sample: &Sample) -> LabelsId {
        let mut rest = sample.row.labels;
        for value in sample.values {
            for &column in &self.shown_in[value.field.index()] {
                let Datum { number, text } = sample.fields.datum(value);
                let text = if text.is_empty() { StrId::EMPTY } else { self.texts.intern_ref(text) };
                let value_type = self.declared[value.field.index()].value_type;
                let id = self.stand_ins.intern(StandIn { rest, column, value_type, number, text });
                rest = LabelsId(id.0 | STAND_IN);
            }
        }
        rest
    }

    /// Replaces the stand-ins in the rows of `profile` with real labels, and resets for the next
    /// run.
    pub fn finish(&mut self, profile: &mut Profile) {
        let columns: Vec<_> =
            self.columns.iter().map(|field| profile.meta.declare(field.clone())).collect();
        if !self.stand_ins.is_empty() {
            let mut real = vec![None; self.stand_ins.len()];
            for row in profile.rows.rows.iter_mut().filter(|row| row.labels.0 & STAND_IN != 0) {
                let make = || self.real_labels(row.labels, &columns, &mut profile.tables);
                row.labels = *real[(row.labels.0 & !STAND_IN) as usize].get_or_insert_with(make);
            }
        }
        for (field, columns) in self.declared.iter().zip(&self.shown_in) {
            if columns.is_empty() {
                profile.meta.omitted.fields.insert(field.name.clone());
            }
        }
        *self = Self::new(self.options);
    }

    /// Adds the labels that the stand-in `id` stands for. Stand-ins are distinct, so there is no
    /// need to look for an equal list.
    fn real_labels(&self, mut id: LabelsId, columns: &[ColumnId], tables: &mut Tables) -> LabelsId {
        let (mut added, mut shown) = (Vec::new(), String::new());
        while id.0 & STAND_IN != 0 {
            let StandIn { rest, column, value_type, number, text } =
                self.stand_ins[LabelsId(id.0 & !STAND_IN)];
            let datum = Datum { number, text: &self.texts[text] };
            shown.clear();
            value_type.write(datum, &mut shown);
            added.push(Label {
                column: columns[column as usize],
                value: tables.strings.intern_ref(&*shown),
                number: value_type.label_number(datum),
            });
            id = rest;
        }
        let mut labels = [&tables.labels[id][..], &added].concat();
        labels.sort_unstable();
        tables.labels.push(labels)
    }
}
