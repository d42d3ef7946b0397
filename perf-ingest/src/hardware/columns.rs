//! The key columns and measures of a sample. Each is declared when a sample first has it.

use hists_core::model::*;
use rustc_hash::FxHashMap;

use super::data_source::DataSource;
use super::flags;
use crate::format::{Attribute, Field, Sample};

const CACHE_LINE: u64 = 64;

/// A column's name and title.
type Heading = (&'static str, &'static str);
type Describe = fn(DataSource) -> String;

const ACCESS: [(Heading, Describe); 5] = [
    (("mem", "Memory access"), DataSource::level),
    (("snoop", "Snoop"), DataSource::snoop),
    (("tlb", "TLB access"), DataSource::tlb),
    (("locked", "Locked"), DataSource::locked),
    (("blocked", "Blocked"), DataSource::blocked),
];
const WEIGHTS: [Heading; 3] =
    [("weight1", "Weight1"), ("weight2", "Weight2"), ("weight3", "Weight3")];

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

/// `perf record --call-graph dwarf` asks for both fields, whatever the event.
#[inline]
fn tells_of_memory(attribute: &Attribute, sample: &Sample) -> bool {
    sample.address != 0 || DataSource(sample.data_source).is_access() || has_weight(attribute)
}

/// Makes the labels and measures of samples.
#[derive(Default)]
pub struct Columns {
    ids: FxHashMap<&'static str, ColumnId>,
    /// Few words occur, and each has five texts.
    accesses: FxHashMap<u64, Vec<Label>>,
    labels: Vec<Label>,
}

impl Columns {
    /// The key columns of a sample. `places` are those of [`data_addresses`].
    pub fn labels(
        &mut self,
        (attribute, sample): (&Attribute, &Sample),
        places: Option<[LocationId; 2]>,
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
        if let Some(places) = places {
            self.add_data(sample, places, profile);
        }
        if attribute.has(Field::Transaction) {
            self.add(
                ("transaction", "Transaction"),
                &flags::transaction(sample.transaction),
                profile,
            );
        }
        if attribute.has(Field::Cgroup) {
            let unnamed = if sample.cgroup == 0 { "N/A" } else { "unknown" };
            let path = cgroups.get(&sample.cgroup).map_or(unnamed, String::as_str);
            self.add(("cgroup", "Cgroup"), path, profile);
        }
        self.labels.sort_unstable();
        profile.tables.labels.intern_ref(self.labels.as_slice())
    }

    /// The measures of a sample.
    pub fn measures(
        &mut self,
        (attribute, sample): (&Attribute, &Sample),
        meta: &mut Meta,
    ) -> Vec<(ColumnId, Amount)> {
        let all =
            WEIGHTS.into_iter().zip(weights(attribute, sample)).filter(|_| has_weight(attribute));
        let kind = ColumnKind::Measure(Merge::Sum);
        all.map(|(heading, weight)| (self.id(heading, kind, meta), weight.into())).collect()
    }

    fn add_access(&mut self, word: u64, profile: &mut Profile) {
        if let Some(known) = self.accesses.get(&word) {
            return self.labels.extend(known);
        }
        let first = self.labels.len();
        for (heading, text) in ACCESS {
            self.add(heading, &text(DataSource(word)), profile);
        }
        self.accesses.insert(word, self.labels[first..].to_vec());
    }

    fn add_latencies(&mut self, weights: [u64; 3], profile: &mut Profile) {
        let is_x86 = |run: &Run| run.arch == "x86_64" || run.arch.ends_with("86");
        let third = match profile.meta.runs.iter().any(is_x86) {
            true => "Local Retire Latency",
            false => "Local Pipeline Stage Cycle",
        };
        let headings = [
            ("local_weight", "Local Weight"),
            ("local_ins_lat", "Local INSTR Latency"),
            ("local_p_stage_cyc", third),
        ];
        for (heading, weight) in headings.into_iter().zip(weights) {
            self.add(heading, &weight.to_string(), profile);
        }
    }

    fn add_data(&mut self, sample: &Sample, places: [LocationId; 2], profile: &mut Profile) {
        let (tables, level) = (&profile.tables, sample.mode.level());
        // As in perf, the sample's level alone says where to look.
        let [datum, line] = places.map(|place| {
            Some(tables.locations[place])
                .filter(|it| it.level == level && it.object != ObjectId::UNKNOWN)
        });
        let text = |marker: char, place: Option<Location>, number: u64| match place
            .filter(|place| place.symbol != SymbolId::NONE)
        {
            Some(Location { symbol, address, .. }) => {
                let Symbol { name, start, .. } = tables.symbols[symbol];
                format!("[{marker}] {}+{:#x}", tables.strings[name], address.wrapping_sub(start))
            }
            None if number == 0 => format!("[{marker}] {number:016}"),
            None => format!("[{marker}] {number:#018x}"),
        };
        let object = tables.object_name(datum.map_or(ObjectId::UNKNOWN, |it| it.object)).to_owned();
        let symbol = text(level.marker(), datum, sample.address);
        // A line is named by its first byte, so that variables that share it share an entry.
        let line = match line {
            Some(place) => text(level.marker(), line, place.address),
            None => text('X', None, sample.address & !(CACHE_LINE - 1)),
        };
        self.add(("symbol_daddr", "Data Symbol"), &symbol, profile);
        self.add(("dso_daddr", "Data Object"), &object, profile);
        self.add(("dcacheline", "Data Cacheline"), &line, profile);
    }

    fn add(&mut self, heading: Heading, text: &str, profile: &mut Profile) {
        let column = self.id(heading, ColumnKind::RowKey, &mut profile.meta);
        if !text.is_empty() {
            self.labels.push(Label { column, value: profile.tables.strings.intern_ref(text) });
        }
    }

    fn id(&mut self, (name, title): Heading, kind: ColumnKind, meta: &mut Meta) -> ColumnId {
        let declare = || meta.declare(Column { name: name.into(), title: title.into(), kind });
        *self.ids.entry(name).or_insert_with(declare)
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
