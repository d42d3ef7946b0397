//! Decides which locations a call graph shows as one frame, and how that frame is labelled.

use std::borrow::Cow;

use super::preorder::FrameId;
use crate::engine::classify::Classifier;
use crate::engine::values::ByFunction;
use crate::model::*;
use crate::report::{Cell, Key, Value};

/// What two locations must share to be shown as one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKey {
    /// The function.
    Function,
    /// The address.
    Address,
    /// The function and the value of the column `srcline`.
    SourceLine,
}

/// A frame's label as perf writes it, unescaped. In a diff, an unresolved address is labelled with
/// its object, because addresses cannot be matched between sides.
pub fn frame_label(profile: &Profile, frame: LocationId, key: FrameKey) -> Cow<'_, str> {
    let tables = &profile.tables;
    let location = &tables.locations[frame];
    let symbol = &tables.symbols[location.symbol];
    if symbol.name == StrId::EMPTY && !profile.meta.sides.is_empty() {
        return object_label(tables, location.object);
    }
    if key == FrameKey::Function || location.symbol == SymbolId::NONE {
        return tables.frame_name(frame);
    }
    let name = tables.shown_name(symbol.name);
    let column = profile.meta.column_named("srcline");
    match (column.and_then(|column| tables.label(location.labels, column)), symbol.inlined) {
        (Some(line), true) => format!("{name} {} (inlined)", tables.strings[line]).into(),
        (Some(line), false) => format!("{name} {}", tables.strings[line]).into(),
        (None, true) => tables.frame_name(frame),
        (None, false) => format!("{name} +{}", location.address.wrapping_sub(symbol.start)).into(),
    }
}

/// The label for all the unresolved addresses of an object, such as `[libc.so.6]`.
pub fn object_label(tables: &Tables, object: ObjectId) -> Cow<'_, str> {
    let name = tables.object_name(object);
    if name.starts_with('[') { name.into() } else { format!("[{name}]").into() }
}

/// The frames of a profile, numbered in the order of their names, so that ties never depend on the
/// order of the input.
pub(super) struct FrameIds {
    pub of_location: Table<LocationId, FrameId>,
    /// One example location for each frame.
    pub locations: Table<FrameId, LocationId>,
}

/// A frame's function, its object, and its address or line where those count.
type Identity = (Value, Value, u64);

impl FrameIds {
    pub fn new(classifier: &Classifier<'_>, key: FrameKey) -> Self {
        let (profile, values) = (classifier.profile, &classifier.values);
        let srcline = profile.meta.column_named("srcline");
        // A diff ignores the object unless `dso` is a key. Frames then match between sides as
        // entries do, even if the two builds have different file names.
        let by_object = profile.meta.sides.is_empty() || classifier.query.keys.contains(&Key::Dso);
        let mut identities: Table<FrameId, Identity> = Table::default();
        let mut examples = Vec::new();
        let mut of_function = ByFunction::new(&profile.tables);
        let mut unranked = Vec::with_capacity(profile.tables.locations.len());
        for (id, location) in profile.tables.locations.iter() {
            let line = || srcline.and_then(|column| profile.tables.label(location.labels, column));
            let finer = match key {
                FrameKey::Function => 0,
                FrameKey::Address => location.address,
                FrameKey::SourceLine => line().unwrap_or_default().0.into(),
            };
            let mut identify = || {
                let object =
                    if by_object { values.of_location(Key::Dso, id) } else { Value::Missing };
                identities.intern((values.branch_end(id), object, finer))
            };
            unranked.push(match key {
                FrameKey::Address => identify(),
                _ => of_function.get_or_insert_with(location, identify),
            });
            examples.resize(identities.len(), id);
        }

        let compare = |a: Value, b| Cell::new(profile, Key::Symbol, a).compare(b);
        let mut by_name: Vec<(FrameId, &Identity)> = identities.iter().collect();
        by_name.sort_unstable_by(|(_, a), (_, b)| {
            compare(a.0, b.0).then_with(|| compare(a.1, b.1)).then(a.2.cmp(&b.2))
        });
        let mut ranks = vec![FrameId(0); by_name.len()];
        let mut locations = Table::default();
        for (frame, _) in by_name {
            ranks[frame.index()] = locations.push(examples[frame.index()]);
        }
        let ranked: Vec<FrameId> = unranked.into_iter().map(|frame| ranks[frame.index()]).collect();
        Self { of_location: ranked.into(), locations }
    }
}
