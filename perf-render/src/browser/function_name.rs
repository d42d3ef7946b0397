//! The function that a line of the browser stands for.

use hists_core::model::{LocationId, Profile, StrId, SymbolId};
use hists_core::report::{Entry, Value};

/// Identifies a function by its name and its object's name. An empty object matches any object.
#[derive(Clone, Copy)]
pub struct FunctionName {
    pub name: StrId,
    object: StrId,
}

impl FunctionName {
    pub fn of_entry(entry: &Entry) -> Option<Self> {
        entry.values.iter().find_map(|value| match *value {
            Value::Symbol { name, object, .. } if name != StrId::EMPTY => {
                Some(Self { name, object })
            }
            _ => None,
        })
    }

    pub fn at(profile: &Profile, location: LocationId) -> Option<Self> {
        let (tables, location) = (&profile.tables, &profile.tables.locations[location]);
        let (name, object) =
            (tables.symbols[location.symbol].name, tables.objects[location.object].name);
        (location.symbol != SymbolId::NONE).then_some(Self { name, object })
    }

    pub fn is_at(self, profile: &Profile, location: LocationId) -> bool {
        Self::at(profile, location).is_some_and(|other| self.fits(other))
    }

    pub fn is_of(self, entry: &Entry) -> bool {
        Self::of_entry(entry).is_some_and(|other| self.fits(other))
    }

    fn fits(self, other: Self) -> bool {
        let objects = [self.object, other.object];
        self.name == other.name && (objects[0] == objects[1] || objects.contains(&StrId::EMPTY))
    }

    /// The arguments that make perf-annotate list the function.
    pub fn arguments(self, profile: &Profile) -> Vec<String> {
        let strings = &profile.tables.strings;
        let object =
            (self.object != StrId::EMPTY).then(|| format!("--object={}", strings[self.object]));
        object.into_iter().chain(["--".into(), strings[self.name].clone()]).collect()
    }
}
