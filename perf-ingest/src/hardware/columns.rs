//! The key columns and measures of a sample. Each is declared when a sample first has it.

use std::hash::{Hash, Hasher};

use hists_core::data_types::CACHE_LINE;
use hists_core::keys::{self, KeyDefinition};
use hists_core::model::*;
use hists_core::stream::{FieldId, Fields};
use rustc_hash::FxHashMap;

use super::data_address::DataAccess;
use super::data_source::DataSource;
use super::flags;
use crate::column_choice::ColumnChoice;
use crate::format::{Attribute, Field, Sample};

type Describe = fn(DataSource) -> String;

const ACCESS: [(&KeyDefinition, Describe); 9] = [
    (keys::MEM, DataSource::level),
    (keys::SNOOP, DataSource::snoop),
    (keys::TLB, DataSource::tlb),
    (keys::LOCKED, DataSource::locked),
    (keys::BLOCKED, DataSource::blocked),
    (keys::OP, DataSource::operation),
    (keys::CACHE, DataSource::cache),
    (keys::MEMORY, DataSource::memory),
    (keys::DTLB, DataSource::data_tlb),
];
const LATENCIES: [&KeyDefinition; 3] =
    [keys::LOCAL_WEIGHT, keys::LOCAL_INS_LAT, keys::LOCAL_P_STAGE_CYC];
const WEIGHTS: [&KeyDefinition; 3] = [keys::WEIGHT1, keys::WEIGHT2, keys::WEIGHT3];

/// The columns of [`DataAccess::address`] and [`DataAccess::line`].
const ADDRESSES: [&KeyDefinition; 2] = [keys::SYMBOL_DADDR, keys::DCACHELINE];

/// Whether any column needs the [`data_addresses`] of samples to be looked up.
pub fn wants_data(choice: &ColumnChoice) -> bool {
    ADDRESSES.iter().chain([&keys::DSO_DADDR]).any(|key| choice.wants(key))
}

/// Whether a sample has anything for [`Columns`].
#[inline]
pub fn has_columns(attribute: &Attribute, sample: &Sample) -> bool {
    has_weight(attribute)
        || attribute.has(Field::Transaction)
        || attribute.has(Field::Cgroup)
        || tells_of_memory(attribute, sample)
}

/// The data address and the start of its cache line, if the sample has them.
pub fn data_addresses(attribute: &Attribute, sample: &Sample) -> Option<[u64; 2]> {
    let has_address = attribute.has(Field::Address) && tells_of_memory(attribute, sample);
    has_address.then_some([sample.address, sample.address & !(CACHE_LINE - 1)])
}

#[inline]
fn has_weight(attribute: &Attribute) -> bool {
    attribute.has(Field::Weight) || attribute.has(Field::WeightStruct)
}

/// Whether a sample is of a memory access. Its values must decide, because
/// `perf record --call-graph dwarf` asks for the data address and the data source whatever the
/// event.
#[inline]
fn tells_of_memory(attribute: &Attribute, sample: &Sample) -> bool {
    sample.address != 0 || DataSource(sample.data_source).is_access() || has_weight(attribute)
}

/// The parts of a sample that its labels depend on. It is the key of a cache, and few distinct keys
/// occur.
#[derive(PartialEq, Eq)]
struct LabelKey {
    sample_type: u64,
    data_source: Option<u64>,
    weight: u64,
    transaction: u64,
    /// The control group's id, and whether its name is known yet.
    cgroup: (u64, bool),
    data_object: Option<ObjectId>,
}

/// Folds the fields that usually differ into two words. With a derived hash of every field, a
/// report of memory accesses takes 5% longer.
impl Hash for LabelKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let object = self.data_object.map_or(0, |object| u64::from(object.0));
        state.write_u64(self.weight ^ self.transaction ^ object << 32);
        state.write_u64(self.data_source.unwrap_or(0) ^ self.cgroup.0);
    }
}

/// Makes the labels, measures and address fields of samples.
pub struct Columns {
    choice: ColumnChoice,
    ids: FxHashMap<&'static str, Option<ColumnId>>,
    known: FxHashMap<LabelKey, LabelsId>,
    /// The labels of each `data_source` word. Few distinct words occur, and each takes nine texts
    /// to describe.
    accesses: FxHashMap<u64, Vec<Label>>,
    /// The ids of those [`WEIGHTS`] and [`ADDRESSES`] that are wanted, once a sample has them.
    weights: Option<[Option<ColumnId>; 3]>,
    addresses: Option<[Option<FieldId>; 2]>,
    labels: Vec<Label>,
    text: String,
}

impl Columns {
    pub fn new(choice: &ColumnChoice) -> Self {
        let (ids, known, accesses, labels, text) = Default::default();
        Self {
            choice: choice.clone(),
            ids,
            known,
            accesses,
            weights: None,
            addresses: None,
            labels,
            text,
        }
    }

    /// The labels of a sample. Its data addresses are fields instead, as they have too many values.
    #[inline]
    pub fn labels(
        &mut self,
        (attribute, sample): (&Attribute, &Sample),
        data: Option<&DataAccess>,
        cgroups: &FxHashMap<u64, String>,
        profile: &mut Profile,
    ) -> LabelsId {
        let facts = LabelKey {
            sample_type: attribute.sample_type,
            data_source: tells_of_memory(attribute, sample).then_some(sample.data_source),
            weight: sample.weight,
            transaction: sample.transaction,
            cgroup: (sample.cgroup, cgroups.contains_key(&sample.cgroup)),
            data_object: data.map(|data| data.object),
        };
        self.known.get(&facts).copied().unwrap_or_else(|| {
            let labels = self.new_labels((attribute, sample), data, cgroups, profile);
            self.known.insert(facts, labels);
            labels
        })
    }

    fn new_labels(
        &mut self,
        (attribute, sample): (&Attribute, &Sample),
        data: Option<&DataAccess>,
        cgroups: &FxHashMap<u64, String>,
        profile: &mut Profile,
    ) -> LabelsId {
        self.labels.clear();
        if attribute.has(Field::DataSource) && tells_of_memory(attribute, sample) {
            self.add_access(sample.data_source, profile);
        }
        if has_weight(attribute) {
            self.add_latencies(weights(attribute, sample), profile);
        }
        if let Some(data) = data {
            let object = profile.tables.object_name(data.object).to_owned();
            self.add(keys::DSO_DADDR, &object, profile);
        }
        if attribute.has(Field::Transaction) {
            self.add(keys::TRANSACTION, &flags::transaction(sample.transaction), profile);
        }
        if attribute.has(Field::Cgroup) {
            let unnamed = if sample.cgroup == 0 { "N/A" } else { "unknown" };
            let path = cgroups.get(&sample.cgroup).map_or(unnamed, String::as_str);
            self.add(keys::CGROUP, path, profile);
        }
        self.labels.sort_unstable();
        profile.tables.labels.intern_ref(self.labels.as_slice())
    }

    /// The measures of a sample.
    #[inline]
    pub fn measures(
        &mut self,
        (attribute, sample): (&Attribute, &Sample),
        meta: &mut Meta,
    ) -> impl Iterator<Item = (ColumnId, Amount)> + Clone + use<> {
        if self.weights.is_none() && has_weight(attribute) {
            self.weights = Some(WEIGHTS.map(|key| self.id(key, meta)));
        }
        let columns = self.weights.filter(|_| has_weight(attribute)).unwrap_or_default();
        let all = columns.into_iter().zip(weights(attribute, sample));
        all.filter_map(|(column, weight)| Some((column?, weight.into())))
    }

    /// Adds the data address and its cache line as fields of the row at `position`.
    #[inline]
    pub fn push_addresses(
        &mut self,
        data: &DataAccess,
        position: usize,
        fields: &mut Fields,
        tables: &Tables,
    ) {
        let declare =
            |key: &KeyDefinition| self.choice.wants(key).then(|| fields.declare(key.column()));
        let ids = *self.addresses.get_or_insert_with(|| ADDRESSES.map(declare));
        for (id, address) in ids.into_iter().zip([data.address, data.line]) {
            if let Some(id) = id {
                fields.push(position, id, address.datum(tables, &mut self.text));
            }
        }
    }

    fn add_access(&mut self, word: u64, profile: &mut Profile) {
        if let Some(known) = self.accesses.get(&word) {
            return self.labels.extend(known);
        }
        let first = self.labels.len();
        for (key, text) in ACCESS {
            self.add(key, &text(DataSource(word)), profile);
        }
        self.accesses.insert(word, self.labels[first..].to_vec());
    }

    fn add_latencies(&mut self, weights: [u64; 3], profile: &mut Profile) {
        for (key, weight) in LATENCIES.into_iter().zip(weights) {
            if let Some(column) = self.id(key, &mut profile.meta) {
                self.labels.push(Label::whole(column, weight, &mut profile.tables));
            }
        }
    }

    fn add(&mut self, key: &KeyDefinition, text: &str, profile: &mut Profile) {
        let column = self.id(key, &mut profile.meta);
        if let Some(column) = column.filter(|_| !text.is_empty()) {
            self.labels.push(Label::text(column, profile.tables.strings.intern_ref(text)));
        }
    }

    /// The id of a column, which is declared at its first use. `None` if the column is not wanted.
    fn id(&mut self, key: &KeyDefinition, meta: &mut Meta) -> Option<ColumnId> {
        let declare = || self.choice.wants(key).then(|| meta.declare(declaration(key, meta)));
        *self.ids.entry(key.name).or_insert_with(declare)
    }
}

/// The key's column, with the title that it has on the recorded processor.
fn declaration(key: &KeyDefinition, meta: &Meta) -> Column {
    let is_x86 = |run: &Run| run.arch == "x86_64" || run.arch.ends_with("86");
    match key == keys::LOCAL_P_STAGE_CYC && meta.runs.iter().any(is_x86) {
        true => Column { title: "Local Retire Latency".into(), ..key.column() },
        false => key.column(),
    }
}

/// The access's latency, the instruction's, and one that depends on the processor.
fn weights(attribute: &Attribute, sample: &Sample) -> [u64; 3] {
    match sample.weight {
        word if attribute.has(Field::WeightStruct) => {
            [word & 0xffff_ffff, word >> 32 & 0xffff, word >> 48]
        }
        word => [word, 0, 0],
    }
}
