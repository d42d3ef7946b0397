//! `--types`: gives each sample's row the type and the field that its instruction touched.
//!
//! The labels belong to the row and not to its location, because the same address means another
//! instruction under a clock than under a precise event, and because the callers in a stack touched
//! nothing. Each distinct address is analysed once for each kind of [`Landing`].

mod landing;
mod layout;
mod shortfall;
mod texts;

use std::sync::Arc;

use hists_core::data_types::{AccessColumns, Extent};
use hists_core::keys;
use hists_core::model::*;
use hists_symbols::Binary;
use hists_symbols::types::{Access, Data, Landing, Target, Type, Unknown};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::landing::Landings;
use self::shortfall::Shortfall;
use crate::input::{Chunk, Scanner};
use crate::machine::{DsoId, Dsos};

/// A sampled address, and how its event's samples land.
type SampledAt = (LocationId, Landing);

/// What is known of the access behind one [`SampledAt`].
#[derive(Clone, Copy)]
struct Described {
    labels: LabelsId,
    /// Whether the binary was found, but lacks the code or the debug data that types need.
    lacks_debug_data: bool,
}

/// Adds the labels of data types to rows.
pub struct TypeLabels {
    /// In the order of [`texts::KEYS`].
    columns: [ColumnId; texts::KEYS.len()],
    operation: ColumnId,
    access_columns: AccessColumns,
    landings: Landings,
    /// The kernel and its modules with their code and BTF, which are costly to open.
    kernel_binaries: FxHashMap<DsoId, Arc<Binary>>,
    cache: Cache,
}

/// The state that holds ids. It is emptied at each tick of a live run, because ids then start
/// afresh.
#[derive(Default)]
struct Cache {
    described: FxHashMap<SampledAt, Described>,
    /// A row's own labels and ours, joined.
    joined: FxHashMap<(LabelsId, LabelsId), LabelsId>,
    /// The name of each type's layout, by the type's address. The type is held so that no other
    /// gets that address.
    layouts: FxHashMap<usize, (Arc<Type>, StrId)>,
    shortfall: Shortfall,
}

impl TypeLabels {
    /// Declares the keys. `None` if no event samples instructions, as with tracepoints, many of
    /// which have a field of their own that is called `type`.
    pub fn new(scanner: &Scanner, meta: &mut Meta) -> Option<Self> {
        scanner.events.any(landing::samples_instructions).then(|| Self {
            columns: texts::KEYS.map(|key| meta.declare(key.column())),
            operation: meta.declare(keys::TYPEOP.column()),
            access_columns: AccessColumns::declare(meta),
            landings: Landings::default(),
            kernel_binaries: FxHashMap::default(),
            cache: Cache::default(),
        })
    }

    pub fn forget_ids(&mut self) {
        self.cache = Cache::default();
    }

    /// The line of the trust summary for code that lacks what types need.
    pub fn note(&self, tables: &Tables) -> Option<Note> {
        self.cache.shortfall.note(tables)
    }

    /// Learns from `chunk` how precise the counters are. It must see a chunk before its rows come.
    pub fn learn_landings(&mut self, chunk: &Chunk, scanner: &Scanner, meta: &Meta) {
        self.landings.learn(chunk, scanner, &meta.series);
    }

    /// Labels `rows`. `dso_of` finds the DSO that an object stands for.
    pub fn add_to(
        &mut self,
        rows: &mut [Row],
        profile: &mut Profile,
        dsos: &Dsos,
        dso_of: impl Fn(ObjectId) -> Option<DsoId>,
    ) {
        let sampled = rows.iter().filter_map(|row| self.sampled_at(row));
        let mut new = Vec::from_iter(sampled.filter(|at| !self.cache.described.contains_key(at)));
        let locations = &profile.tables.locations;
        new.sort_unstable_by_key(|&at @ (id, _)| (locations[id].object, locations[id].address, at));
        new.dedup();
        let accesses = self.analyse(&new, &profile.tables, dsos, dso_of);
        for (at, (access, has_binary)) in new.into_iter().zip(accesses) {
            let lacks =
                matches!(access.target, Target::Unknown(Unknown::NoCode | Unknown::NoDebugData));
            let labels = self.labels(&access, profile);
            self.cache
                .described
                .insert(at, Described { labels, lacks_debug_data: lacks && has_binary });
        }
        for row in rows {
            let Some(at) = self.sampled_at(row) else { continue };
            let Described { labels, lacks_debug_data } = self.cache.described[&at];
            let lacking = lacks_debug_data.then(|| profile.tables.locations[row.location].object);
            self.cache.shortfall.count(lacking, row.count);
            row.labels = self.joined(row.labels, labels, &mut profile.tables);
        }
    }

    #[inline]
    fn sampled_at(&self, row: &Row) -> Option<SampledAt> {
        Some((row.location, self.landings.of_series(row.series.index())?))
    }

    /// The access behind each of `new`, which are sorted by object, and whether its object has
    /// names.
    fn analyse(
        &mut self,
        new: &[SampledAt],
        tables: &Tables,
        dsos: &Dsos,
        dso_of: impl Fn(ObjectId) -> Option<DsoId>,
    ) -> Vec<(Access, bool)> {
        let location = |&(id, _): &SampledAt| &tables.locations[id];
        let by_object = new.chunk_by(|a, b| location(a).object == location(b).object);
        let tasks = Vec::from_iter(by_object.map(|sampled| {
            let samples = Vec::from_iter(sampled.iter().map(|at| (location(at).address, at.1)));
            let dso = dso_of(location(&sampled[0]).object);
            (dso.and_then(|dso| self.binary(dso, &samples, dsos)), samples)
        }));
        let of_object = |(binary, samples): (Option<Arc<Binary>>, Vec<(u64, Landing)>)| {
            let unknown =
                |&(address, _): &(u64, Landing)| Access::unknown(address, Unknown::NoCode);
            let accesses = match &binary {
                Some(binary) => binary.accesses_of_samples(&samples),
                None => samples.iter().map(unknown).collect(),
            };
            Vec::from_iter(accesses.into_iter().map(|access| (access, binary.is_some())))
        };
        tasks.into_par_iter().flat_map_iter(of_object).collect()
    }

    /// The binary to analyse. The kernel's names mostly come from a file that has no code.
    fn binary(
        &mut self,
        dso: DsoId,
        samples: &[(u64, Landing)],
        dsos: &Dsos,
    ) -> Option<Arc<Binary>> {
        let named = dsos.binary(dso).ok()?;
        if !matches!(dsos.get(dso).identity.kind, ObjectKind::Kernel | ObjectKind::Module) {
            return Some(named);
        }
        if let Some(known) = self.kernel_binaries.get(&dso) {
            return Some(Arc::clone(known));
        }
        // A function that was sampled tells whether a copy of the kernel's memory is of this boot.
        let Some(function) = samples.iter().find_map(|&(address, _)| named.symbol_at(address))
        else {
            return Some(named);
        };
        let mut identity = dsos.identity(dso);
        identity.anchor = Some((function.name.text().into_owned(), function.start));
        let with_code = (!named.has_code()).then(|| dsos.finder().find_code(&identity).ok());
        let binary = with_code.flatten().map_or_else(|| Arc::clone(&named), Arc::new);
        if binary.has_code() {
            dsos.finder().add_btf(&identity, &binary);
        }
        self.kernel_binaries.insert(dso, Arc::clone(&binary));
        Some(binary)
    }

    fn labels(&mut self, access: &Access, profile: &mut Profile) -> LabelsId {
        let mut labels = Vec::new();
        if let Target::Data(Data { ty, offset, size, mask, .. }) = &access.target {
            let extent = Extent { offset: *offset, size: *size, mask: *mask };
            let &mut (_, name) =
                self.cache.layouts.entry(Arc::as_ptr(ty).addr()).or_insert_with(|| {
                    let name = layout::layout(ty).attach_to(profile);
                    (Arc::clone(ty), profile.tables.strings.intern(name))
                });
            labels = self.access_columns.labels(name, extent, &mut profile.tables);
        }
        let texts = self.columns.into_iter().zip(texts::texts(&access.target));
        let operation =
            access.direction.map(|it| (self.operation, texts::operation(it).name().into()));
        let strings = &mut profile.tables.strings;
        labels.extend(
            texts.chain(operation).map(|(column, text)| Label::text(column, strings.intern(text))),
        );
        labels.sort_unstable();
        profile.tables.labels.intern(labels)
    }

    #[inline]
    fn joined(&mut self, own: LabelsId, ours: LabelsId, tables: &mut Tables) -> LabelsId {
        if own == LabelsId::NONE {
            return ours;
        }
        *self.cache.joined.entry((own, ours)).or_insert_with(|| tables.join_labels(own, ours))
    }
}
