//! The labels of locations: a function's mangled name and tier, the inlined function, and the source line.

use std::path::Path;

use hists_core::demangle::{demangle, is_cpp};
use hists_core::model::*;
use hists_core::{keys, own_code, source};
use hists_symbols::{Binary, SourceFrame, split_tier};
use rustc_hash::FxHashMap;

use super::Settings;

/// A larger source file gets no line hashes, so a diff pairs its lines by their distance.
const LARGEST_HASHED_SOURCE: u64 = 16 << 20;
const MOST_HASHED_LINES: usize = 1 << 20;

const FUNCTION: (&str, &str) = (keys::FUNC.name, keys::FUNC.title);
const MANGLED: (&str, &str) = (source::MANGLED, "Linker Name");
const SYSTEM_SOURCE: (&str, &str) = (own_code::SYSTEM_SOURCE, "System Source");
const TIER: (&str, &str) = (keys::TIER.name, keys::TIER.title);
const SOURCE: [(&str, &str); 6] = [
    (keys::SRCLINE.name, keys::SRCLINE.title),
    (keys::SRCFILE.name, keys::SRCFILE.title),
    (source::PATH, "Source Path"),
    (source::FUNCTION, "Source Function"),
    (source::FIRST_LINE, "First Line"),
    (source::VERSION, "Source Hash"),
];

fn declare((name, title): (&str, &str), meta: &mut Meta) -> ColumnId {
    meta.column_named(name)
        .unwrap_or_else(|| meta.declare(Column::new(name, title, Scope::Location)))
}

impl Settings {
    /// Declares the columns, so that they exist even where no sample does.
    pub fn declare_columns(&self, meta: &mut Meta) {
        let source = SOURCE.into_iter().filter(|_| self.source_lines);
        for column in self.inline_all.then_some(FUNCTION).into_iter().chain(source) {
            declare(column, meta);
        }
    }
}

/// One of the frames that debug data has for an address.
#[derive(Clone, Copy)]
pub struct DebugFrame<'a> {
    pub binary: &'a Binary,
    pub address: u64,
    /// The frame's position among those of its address, from the innermost.
    pub depth: usize,
    pub frame: &'a SourceFrame,
}

/// What all the lines of one function in one file have in common, in the order of [`SOURCE`].
type SharedValues = [LabelValue; 5];
/// A label's text, and the line number in it.
type LabelValue = (StrId, Option<u32>);

#[derive(Default)]
pub struct LocationLabels {
    /// The linker names of C++ functions. Only they tell overloads apart across builds.
    mangled: FxHashMap<SymbolId, Label>,
    /// The tiers of generated functions.
    tiers: FxHashMap<SymbolId, Label>,
    /// By the binary's serial, the source path and the function.
    functions: FxHashMap<(u64, StrId, Option<String>), SharedValues>,
    /// The name of each source file's line hashes, by the binary's serial and the source path.
    versions: FxHashMap<(u64, StrId), StrId>,
    /// By symbol, the labels that all its addresses without debug data have.
    without_source: Vec<Option<LabelsId>>,
    scratch: Vec<Label>,
}

impl LocationLabels {
    /// Learns the linker name of a new symbol.
    pub fn name(&mut self, symbol: SymbolId, mangled: &str, profile: &mut Profile) {
        let tables = &mut profile.tables;
        if is_cpp(mangled) && tables.strings[tables.symbols[symbol].name] != mangled {
            let column = declare(MANGLED, &mut profile.meta);
            self.mangled.insert(symbol, Label::text(column, tables.strings.intern_ref(mangled)));
        }
    }

    /// Learns the tier of a new symbol.
    pub fn tier(&mut self, symbol: SymbolId, tier: &str, profile: &mut Profile) {
        let column = declare(TIER, &mut profile.meta);
        self.tiers.insert(symbol, Label::text(column, profile.tables.strings.intern_ref(tier)));
    }

    /// The labels of a location in `symbol`. `function` is the function whose code is there, which
    /// differs from `symbol` where it was inlined.
    pub fn labels(
        &mut self,
        symbol: SymbolId,
        function: SymbolId,
        source: Option<DebugFrame<'_>>,
        settings: &Settings,
        profile: &mut Profile,
    ) -> LabelsId {
        let source = source.filter(|it| it.frame.file.is_some() || it.frame.line.is_some());
        if source.is_some() || function != symbol {
            return self.new_labels(symbol, function, source, settings, profile);
        }
        self.without_source.resize(profile.tables.symbols.len(), None);
        let labels = self.without_source[symbol.index()]
            .unwrap_or_else(|| self.new_labels(symbol, symbol, None, settings, profile));
        *self.without_source[symbol.index()].insert(labels)
    }

    fn new_labels(
        &mut self,
        symbol: SymbolId,
        function: SymbolId,
        source: Option<DebugFrame<'_>>,
        settings: &Settings,
        profile: &mut Profile,
    ) -> LabelsId {
        self.scratch.clear();
        self.scratch.extend(self.mangled.get(&symbol));
        self.scratch.extend(self.tiers.get(&symbol));
        let value = profile.tables.symbols[function].name;
        if settings.inline_all && value != StrId::EMPTY {
            self.scratch.push(Label::text(declare(FUNCTION, &mut profile.meta), value));
        }
        let file = source.and_then(|source| source.frame.file.as_deref());
        if profile.tables.symbols[symbol].inlined && file.is_some_and(own_code::is_system_source) {
            let column = declare(SYSTEM_SOURCE, &mut profile.meta);
            self.scratch.push(Label::text(column, profile.tables.strings.intern_ref("yes")));
        }
        if settings.source_lines {
            self.push_source(source, settings, profile);
        }
        if self.scratch.is_empty() {
            return LabelsId::NONE;
        }
        self.scratch.sort_unstable();
        profile.tables.labels.intern_ref(self.scratch.as_slice())
    }

    fn push_source(
        &mut self,
        source: Option<DebugFrame>,
        settings: &Settings,
        profile: &mut Profile,
    ) {
        let shared = source.and_then(|source| self.shared_values(source, settings, profile));
        let shared = shared.unwrap_or_default();
        let strings = &mut profile.tables.strings;
        let file = if shared[0].0 == StrId::EMPTY { "??" } else { &strings[shared[0].0] };
        let line = source.and_then(|source| source.frame.line).unwrap_or(0);
        let srcline = (strings.intern(format!("{file}:{line}")), (line > 0).then_some(line));
        let values = [srcline].into_iter().chain(shared);
        for (position, (column, (value, line))) in SOURCE.into_iter().zip(values).enumerate() {
            // The keys `srcline` and `srcfile` always have a label.
            if position < 2 || value != StrId::EMPTY {
                let number = line.map(|line| u64::from(line).into());
                self.scratch.push(Label {
                    column: declare(column, &mut profile.meta),
                    value,
                    number,
                });
            }
        }
    }

    fn shared_values(
        &mut self,
        DebugFrame { binary, address, depth, frame }: DebugFrame<'_>,
        settings: &Settings,
        profile: &mut Profile,
    ) -> Option<SharedValues> {
        let full_path = frame.file.as_deref()?;
        let path = profile.tables.strings.intern_ref(full_path);
        let look_up = || {
            let version = *(self.versions.entry((binary.serial(), path)))
                .or_insert_with(|| add_hashes(full_path, binary, profile).unwrap_or_default());
            let name = full_path.rsplit('/').next().filter(|_| !settings.full_source_path);
            let function = frame.function.as_deref().map(demangle).unwrap_or_default();
            let (function, _tier) = split_tier(&function);
            let first_line = binary.first_line(address, depth);
            let digits = first_line.map(|line| line.to_string()).unwrap_or_default();
            let [file, function, digits] = [name.unwrap_or(full_path), &function, &digits]
                .map(|text| profile.tables.strings.intern_ref(text));
            [(file, None), (path, None), (function, None), (digits, first_line), (version, None)]
        };
        let key = (binary.serial(), path, frame.function.clone());
        Some(*self.functions.entry(key).or_insert_with(look_up))
    }
}

/// Adds the hashes of a file's lines and returns their name, unless the file is missing or has
/// changed since the binary was made.
fn add_hashes(path: &str, binary: &Binary, profile: &mut Profile) -> Option<StrId> {
    let found = binary.local_source(Some(Path::new(path)).filter(|path| path.is_absolute())?)?;
    if found.bytes.len() as u64 > LARGEST_HASHED_SOURCE || found.modified > binary.modified() {
        return None;
    }
    let (name, hashes) = source::line_hashes(&found.bytes);
    (hashes.len() <= MOST_HASHED_LINES).then(|| {
        profile.tables.line_hashes.insert(name.clone(), hashes);
        profile.tables.strings.intern(name)
    })
}
