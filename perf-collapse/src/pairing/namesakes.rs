//! Distinguishes functions that share a name within a build: C++ overloads and static C functions.
//!
//! Recordings are merged by function name, so each of these needs a suffix, as in `f(int)` or `init
//! (net.c)`. Suffixes depend only on the symbols, so the order of the inputs does not matter.

use std::collections::BTreeSet;

use hists_core::demangle::{demangle, parameters};
use hists_core::model::*;
use hists_core::source::{MANGLED, SourceColumns, unqualified};
use rustc_hash::FxHashMap;

use super::labels;

/// What can distinguish a symbol of one object from its namesakes.
#[derive(Default)]
struct Distinguishers<'a> {
    mangled: Option<&'a str>,
    /// The `srcfile` of the function's own lines, as opposed to inlined ones.
    file: Option<&'a str>,
}

type Namesakes<'a> = Vec<((ObjectId, SymbolId), Distinguishers<'a>)>;

pub fn tell_apart(profile: &mut Profile) {
    let mut names: FxHashMap<(ObjectId, SymbolId), String> = FxHashMap::default();
    let tables = &profile.tables;
    for (stem, functions) in by_stem(profile).into_iter().filter(|(_, all)| all.len() > 1) {
        let is_cpp = functions.iter().any(|(_, function)| function.mangled.is_some());
        let suffixes = match is_cpp {
            true => by_parameters(stem, &functions, tables),
            false => by_place(&functions, tables),
        };
        for (&((object, symbol), _), suffix) in functions.iter().zip(suffixes) {
            let name = format!("{stem}{suffix}");
            if name != tables.strings[tables.symbols[symbol].name] {
                names.insert((object, symbol), name);
            }
        }
    }
    if names.is_empty() {
        return;
    }
    let Tables { locations, symbols, strings, .. } = &mut profile.tables;
    for location in locations.items_mut() {
        if let Some(name) = names.get(&(location.object, location.symbol)) {
            let name = strings.intern_ref(name);
            location.symbol = symbols.intern(Symbol { name, ..symbols[location.symbol] });
        }
    }
}

/// Groups C and C++ functions by their *stem*, which is the name without a suffix.
fn by_stem(Profile { meta, tables, .. }: &Profile) -> FxHashMap<&str, Namesakes<'_>> {
    let (mangled, source) = (meta.column_named(MANGLED), SourceColumns::of(meta));
    let mut functions: FxHashMap<_, Distinguishers> = FxHashMap::default();
    let stem = |symbol: SymbolId| unqualified(&tables.strings[tables.symbols[symbol].name]);
    for location in tables.locations.items().iter().filter(|it| it.symbol != SymbolId::NONE) {
        let text = |column| labels::text(tables, location.labels, column);
        let function = functions.entry((location.object, location.symbol)).or_default();
        function.mangled = function.mangled.or_else(|| text(mangled));
        if let Some(source) = source.filter(|it| text(it.function) == Some(stem(location.symbol))) {
            function.file = function.file.max(text(source.srcfile));
        }
    }
    let mut by_stem: FxHashMap<&str, Namesakes> = FxHashMap::default();
    for (id @ (object, symbol), function) in functions {
        let name = tables.strings[tables.symbols[symbol].name].as_str();
        let stem = match function.mangled {
            // `operator()` has parentheses of its own.
            Some(mangled) if stem(symbol) != name && demangle(mangled) == name => name,
            Some(_) => stem(symbol),
            None if is_c_function(
                stem(symbol),
                &tables.objects[object],
                tables.symbols[symbol],
            ) =>
            {
                stem(symbol)
            }
            None => continue,
        };
        by_stem.entry(stem).or_default().push((id, function));
    }
    by_stem
}

/// Only C is considered, because in other languages namesakes are copies of one generic function.
fn is_c_function(name: &str, object: &Object, symbol: Symbol) -> bool {
    let is_identifier = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_identifier
        && object.kind == ObjectKind::File
        && !object.build_id.is_empty()
        && symbol.size > 0
}

/// Whether any single build has two of the functions with different `marks`.
fn differ_in_a_build<T: Ord>(
    functions: &Namesakes,
    marks: impl Iterator<Item = Option<T>>,
) -> bool {
    let objects = functions.iter().map(|((object, _), _)| *object);
    let distinct: BTreeSet<_> = objects.zip(marks).filter(|(_, mark)| mark.is_some()).collect();
    distinct.iter().zip(distinct.iter().skip(1)).any(|(a, b)| a.0 == b.0)
}

/// Suffixes of parameter lists, for overloads. A function whose parameters merely change between
/// builds is still one function, and gets no suffix.
fn by_parameters(stem: &str, functions: &Namesakes, tables: &Tables) -> Vec<String> {
    let name = |symbol: SymbolId| &tables.strings[tables.symbols[symbol].name];
    let was_told_apart = functions.iter().any(|&((_, symbol), _)| name(symbol) != stem);
    if !was_told_apart && !differ_in_a_build(functions, functions.iter().map(|it| it.1.mangled)) {
        return Vec::new();
    }
    // A name that `--rewrite` or a script has changed is meant to cover many functions.
    let own = |function: &Distinguishers| {
        function.mangled.filter(|it| demangle(it) == stem).and_then(parameters)
    };
    let lists: Vec<Option<String>> = functions.iter().map(|(_, function)| own(function)).collect();
    if !was_told_apart && !differ_in_a_build(functions, lists.iter().map(Option::as_ref)) {
        return Vec::new();
    }
    let kept = |symbol| name(symbol)[stem.len()..].to_owned();
    let lists = functions.iter().zip(lists);
    lists.map(|(&((_, symbol), _), list)| list.unwrap_or_else(|| kept(symbol))).collect()
}

/// Suffixes that name the source file or, failing that and if there is only one build, the address.
fn by_place(functions: &Namesakes, tables: &Tables) -> Vec<String> {
    let start = |symbol: SymbolId| tables.symbols[symbol].start;
    if !differ_in_a_build(functions, functions.iter().map(|it| Some(start(it.0.1)))) {
        return Vec::new();
    }
    if let Some(files) = functions.iter().map(|it| it.1.file).collect::<Option<Vec<_>>>() {
        // Copies of a function from one header count as one function.
        let differ = differ_in_a_build(functions, files.iter().map(Some));
        return files
            .iter()
            .map(|it| if differ { format!(" ({it})") } else { String::new() })
            .collect();
    }
    let is_one_build = functions.iter().all(|it| it.0.0 == functions[0].0.0);
    let place =
        |symbol| if is_one_build { format!(" (at {:#x})", start(symbol)) } else { String::new() };
    functions.iter().map(|&((_, symbol), _)| place(symbol)).collect()
}
