//! The functions of a profile, and finding them by name.
//!
//! A function belongs to one build. Merged hosts that ran the same build share it, while two
//! builds under one name stay apart, since their offsets mean different instructions.

use std::collections::BTreeSet;

use hists_core::Error;
use hists_core::demangle::demangle;
use hists_core::listing::fixed_part;
use hists_core::model::{Id, LocationId, ObjectId, StrId, Symbol, SymbolId, Tables};
use hists_core::names::NamePattern;
use rustc_hash::FxHashMap;

const SUGGESTIONS: usize = 5;

/// A function of one build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// The object that holds the function's code.
    pub object: ObjectId,
    pub name: String,
    /// The first address, as the profile gives addresses in this kind of object.
    pub start: u64,
    /// The length in bytes, or zero if only the name is known.
    pub size: u64,
}

/// A position in [`Functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);

impl FunctionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every function that a location of the profile lies in.
pub struct Functions<'a> {
    tables: &'a Tables,
    /// For each object, the first object that is the same build.
    builds: Vec<ObjectId>,
    symbols: Vec<(ObjectId, Symbol)>,
    of_location: Vec<Option<FunctionId>>,
}

impl<'a> Functions<'a> {
    /// Groups the locations of `tables` into functions.
    pub fn new(tables: &'a Tables) -> Self {
        let (builds, mut symbols, mut known) = (builds(tables), Vec::new(), FxHashMap::default());
        let of_location = tables.locations.items().iter().map(|location| {
            let symbol = tables.symbols[location.symbol];
            if location.symbol == SymbolId::NONE || symbol.inlined {
                return None;
            }
            let build = builds[location.object.index()];
            let identity =
                (build, symbol.name, fixed_part(tables.objects[build].kind, symbol.start));
            Some(*known.entry(identity).or_insert_with(|| {
                symbols.push((location.object, symbol));
                FunctionId(symbols.len() as u32 - 1)
            }))
        });
        let of_location = of_location.collect();
        Self { tables, builds, symbols, of_location }
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        (0..self.symbols.len() as u32).map(FunctionId)
    }

    pub fn name(&self, id: FunctionId) -> &'a str {
        &self.tables.strings[self.symbols[id.index()].1.name]
    }

    /// The first object that is the same build as `object`.
    pub fn build(&self, object: ObjectId) -> ObjectId {
        self.builds[object.index()]
    }

    /// The function that holds a location.
    #[inline]
    pub fn holding(&self, location: LocationId) -> Option<FunctionId> {
        self.of_location[location.index()]
    }

    /// The offset of a location from the start of its function.
    pub fn offset(&self, location: LocationId) -> u64 {
        let location = &self.tables.locations[location];
        location.address.saturating_sub(self.tables.symbols[location.symbol].start)
    }

    /// The function with this id.
    pub fn get(&self, id: FunctionId) -> Function {
        let (object, Symbol { name, start, size, .. }) = self.symbols[id.index()];
        Function { object, name: self.tables.strings[name].clone(), start, size }
    }

    /// The function that starts at an address, if the profile has it.
    pub fn starting_at(&self, object: ObjectId, start: u64) -> Option<FunctionId> {
        self.matching(|other, symbol| {
            self.builds[other.index()] == self.builds[object.index()] && symbol.start == start
        })
        .next()
    }

    /// Whether a function is in the object that the user named, if they named one.
    pub fn is_in(&self, id: FunctionId, wanted: Option<&str>) -> bool {
        let object = self.symbols[id.index()].0;
        let path = &self.tables.strings[self.tables.objects[object].path];
        wanted.is_none_or(|wanted| self.tables.object_name(object) == wanted || path == wanted)
    }

    /// All functions called `name`, which may be mangled or short. There is at least one.
    pub fn named(&self, name: &str, object: Option<&str>) -> Result<Vec<FunctionId>, Error> {
        let plain = demangle(name);
        let abbreviated = NamePattern::of_short_name(name);
        let is_wanted = |id: StrId| {
            let full = self.tables.strings[id].as_str();
            [name, &plain].contains(&full)
                || abbreviated.as_ref().is_some_and(|it| it.is_match(full))
        };
        let anywhere = self.matching(|_, symbol| is_wanted(symbol.name));
        let (found, elsewhere): (Vec<_>, Vec<_>) = anywhere.partition(|&id| self.is_in(id, object));
        if !found.is_empty() {
            return Ok(found);
        }
        Err(Error::failed(if let (Some(object), false) = (object, elsewhere.is_empty()) {
            let objects = elsewhere.iter().map(|&id| self.tables.object_name(self.get(id).object));
            format!("`{name}` is not in {object}; give --object one of: {}", first_few(objects))
        } else if let callers = first_few(self.functions_that_inline(name).into_iter())
            && !callers.is_empty()
        {
            format!("`{name}` is inlined; annotate a function that holds it: {callers}")
        } else if self.symbols.is_empty() {
            "the profile names no function; see what perf-ingest said about symbols".to_owned()
        } else {
            let nearest = self.nearest(&plain);
            format!("the profile has no function `{name}`; the nearest names are: {nearest}")
        }))
    }

    fn matching(
        &self,
        test: impl Fn(ObjectId, &Symbol) -> bool,
    ) -> impl Iterator<Item = FunctionId> {
        let numbered = (0..).map(FunctionId).zip(&self.symbols);
        numbered.filter(move |(_, (object, symbol))| test(*object, symbol)).map(|(id, _)| id)
    }

    /// The names of the functions into which `name` was inlined.
    fn functions_that_inline(&self, name: &str) -> BTreeSet<&str> {
        let name = name.strip_suffix(" (inlined)").unwrap_or(name);
        let symbol = |location| &self.tables.symbols[self.tables.locations[location].symbol];
        let inlined = self.tables.stacks.items().iter().filter(|node| {
            symbol(node.location).inlined && self.tables.strings[symbol(node.location).name] == name
        });
        let callers = inlined.filter_map(|node| {
            self.tables.frames(node.caller).map(symbol).find(|symbol| !symbol.inlined)
        });
        callers.map(|caller| self.tables.strings[caller.name].as_str()).collect()
    }

    /// Names that contain `wanted`, the shortest first, and then those that are spelled like it.
    fn nearest(&self, wanted: &str) -> String {
        let wanted = wanted.to_lowercase();
        let rank = |name: &str| match name.to_lowercase() {
            name if name.contains(&wanted) => (false, name.len()),
            name => (true, ((1.0 - strsim::jaro_winkler(&name, &wanted)) * 1e6) as usize),
        };
        let names =
            self.symbols.iter().map(|(_, symbol)| self.tables.strings[symbol.name].as_str());
        let mut ranked: Vec<_> = names.map(|name| (rank(name), name)).collect();
        ranked.sort_unstable();
        first_few(ranked.into_iter().map(|(_, name)| name))
    }
}

/// For each object, the first one with the same build id or, lacking one, the same file.
fn builds(tables: &Tables) -> Vec<ObjectId> {
    let mut first = FxHashMap::default();
    let objects = tables.objects.iter().map(|(id, object)| {
        let file = object.build_id.is_empty().then_some((object.path, object.inode));
        *first.entry((object.name, &object.build_id, file)).or_insert(id)
    });
    objects.collect()
}

/// The first few distinct names, as a list in a message.
fn first_few<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut chosen = Vec::new();
    for name in names {
        if chosen.len() < SUGGESTIONS && !chosen.contains(&name) {
            chosen.push(name);
        }
    }
    chosen.join(", ")
}
