//! Names the fields behind the accesses to a cache line, if `perf-ingest --types` has found them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hists_core::data_types::KNOWN;
use hists_core::keys;
use hists_core::model::{ColumnId, Profile, Row, Tables};

use super::sharing::Accesses;

/// How many of the offsets that disturb the most contended one are named.
const MOST_RIVALS: usize = 2;

/// The columns of the keys `typecause`, `type` and `typefield`.
#[derive(Clone, Copy)]
pub struct FieldColumns([ColumnId; 3]);

impl FieldColumns {
    /// `None` unless the type of some row is known.
    pub fn of(Profile { meta, tables, rows, .. }: &Profile) -> Option<Self> {
        let [cause, of_type, field] =
            [keys::TYPECAUSE, keys::TYPE, keys::TYPEFIELD].map(|key| key.find(meta));
        let columns = Self([cause?, of_type?, field?]);
        rows.rows.iter().any(|row| columns.field(row, tables).is_some()).then_some(columns)
    }

    /// The field that a row touched, such as `stats.hits`, after a flag that is false if only the
    /// type is known and not the field.
    fn field<'a>(self, row: &Row, tables: &'a Tables) -> Option<(bool, &'a str)> {
        let [cause, of_type, field] = self.0.map(|column| tables.label(row.labels, column));
        (tables.strings[cause?] == KNOWN)
            .then_some((field != of_type, tables.strings[field?].as_str()))
    }
}

/// What is known of one offset of a cache line.
#[derive(Default)]
struct Offset<'a> {
    /// The samples of each name that the offset has. Different instructions may know the same bytes
    /// as different types or fields.
    fields: BTreeMap<(bool, &'a str), u64>,
    hitm: u64,
    stores: u64,
    threads: BTreeSet<i32>,
}

impl<'a> Offset<'a> {
    /// A function that was handed a `long*` knows less than one that has the structure, so a field
    /// wins over a bare type, however many samples that has.
    fn field(&self) -> Option<&'a str> {
        let best = self.fields.iter().max_by_key(|&(&(is_field, _), &samples)| (is_field, samples));
        best.map(|(&(_, name), _)| name)
    }
}

/// The fields of one cache line, by offset.
#[derive(Default)]
pub struct LineFields<'a>(BTreeMap<u64, Offset<'a>>);

impl<'a> LineFields<'a> {
    pub fn add(
        &mut self,
        offset: u64,
        row: &Row,
        counts: Accesses,
        columns: FieldColumns,
        tables: &'a Tables,
    ) {
        let own = self.0.entry(offset).or_default();
        if let Some(field) = columns.field(row, tables) {
            let samples = own.fields.entry(field).or_default();
            *samples = samples.saturating_add(row.count);
        }
        own.hitm = own.hitm.saturating_add(counts.hitm);
        own.stores = own.stores.saturating_add(counts.stores);
        own.threads.insert(tables.threads[row.thread].tid);
    }

    /// The field at each offset that has one.
    pub fn names(&self) -> BTreeMap<u64, String> {
        self.0.iter().filter_map(|(&offset, own)| Some((offset, own.field()?.to_owned()))).collect()
    }

    /// The most contended field and, if the sharing `is_false`, those against which it contends, in
    /// the order of their offsets. It is empty if none of them has a name.
    pub fn contention(&self, is_false: bool) -> String {
        let contended = self.0.iter().filter(|(_, own)| own.hitm > 0);
        let Some((&worst, victim)) = contended.max_by_key(|&(&at, own)| (own.hitm, Reverse(at)))
        else {
            return String::new();
        };
        let has_other_thread =
            |own: &Offset| own.threads.len() > 1 || own.threads != victim.threads;
        let is_rival =
            |&(&at, own): &(&u64, &Offset)| is_false && at != worst && has_other_thread(own);
        let mut rivals = Vec::from_iter(self.0.iter().filter(is_rival));
        // As for the verdict, loads count only where no store was sampled.
        let has_stores = rivals.iter().any(|(_, own)| own.stores > 0);
        rivals.retain(|(_, own)| if has_stores { own.stores > 0 } else { own.hitm > 0 });
        rivals.sort_by_key(|(_, own)| Reverse((own.stores, own.hitm)));
        let named =
            BTreeMap::from_iter(rivals.into_iter().take(MOST_RIVALS).chain([(&worst, victim)]));
        if named.values().all(|own| own.field().is_none()) {
            return String::new();
        }
        let name = |(at, own): (&u64, &Offset)| {
            own.field().map_or_else(|| format!("{at:#x}"), String::from)
        };
        Vec::from_iter(named.into_iter().map(name)).join(" against ")
    }
}
