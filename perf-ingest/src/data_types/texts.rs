//! The values of the keys of data types. `type`, `typeoff` and `typecln` have perf's text.

use hists_core::data_types::{CACHE_LINE, KNOWN, NO_ACCESS, ON_STACK, Operation, without_keyword};
use hists_core::keys::{self, KeyDefinition};
use hists_symbols::types::{Data, Direction, Target};

pub const KEYS: [&KeyDefinition; 5] =
    [keys::TYPE, keys::TYPEOFF, keys::TYPECLN, keys::TYPEFIELD, keys::TYPECAUSE];

/// The value of each of the [`KEYS`].
pub fn texts(target: &Target) -> [String; KEYS.len()] {
    let name = target.type_name();
    let offset = if let Target::Data(data) = target { data.offset } else { 0 };
    let (field, cause) = match target {
        Target::Data(data) => (qualified_field(data), KNOWN),
        Target::Stack | Target::Canary => (name.to_owned(), ON_STACK),
        Target::Nothing => (name.to_owned(), NO_ACCESS),
        Target::Unknown(cause) => (name.to_owned(), cause.describe()),
    };
    let line = format!("{name}: cache-line {}", offset / CACHE_LINE);
    [name.to_owned(), target.to_string(), line, field, cause.to_owned()]
}

/// Such as `order.quantity`, or just the type's name if no field is touched.
fn qualified_field(data: &Data) -> String {
    let (name, field) = (&data.ty.name, data.field());
    if field.is_empty() {
        return name.clone();
    }
    let bare = without_keyword(name);
    let outside_braces = field.split('{').next().unwrap_or_default();
    match outside_braces.contains([',', '|']) || outside_braces.contains("..") {
        true => format!("{bare}.{{{field}}}"),
        false => format!("{bare}.{field}"),
    }
}

pub fn operation(direction: Direction) -> Operation {
    match direction {
        Direction::Load => Operation::Load,
        Direction::Store => Operation::Store,
        Direction::Update => Operation::Update,
    }
}
