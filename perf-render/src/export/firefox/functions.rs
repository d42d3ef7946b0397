//! The functions and the libraries that samples refer to. Locations in the same function share one
//! frame.

use std::borrow::Cow;

use hists_core::model::{Id, Level, LocationId, ObjectId, ObjectKind, Table, typed_ids};
use serde_json::{Value, json};

use super::tracks::Part;

typed_ids! {
    /// Names a [`Function`].
    FunctionId;
}

/// A position in the profile's list of categories, which begins with the default that the profiler
/// requires.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Category {
    User = 1,
    Kernel,
    Jit,
    Waiting,
}

impl Category {
    pub const NAMES_AND_COLOURS: [(&str, &str); 5] = [
        ("Other", "grey"),
        ("User", "yellow"),
        ("Kernel", "orange"),
        ("JIT", "green"),
        ("Waiting", "lightblue"),
    ];
}

#[derive(PartialEq, Eq, Hash)]
pub struct Function<'a> {
    pub name: Cow<'a, str>,
    /// `None` for the frame that names the state of a wait.
    pub library: Option<ObjectId>,
    pub category: Category,
}

pub struct Functions<'a> {
    parts: &'a [Part],
    pub list: Table<FunctionId, Function<'a>>,
    /// The name and the path of each library.
    pub libraries: Table<ObjectId, (&'a str, &'a str)>,
    /// Indexed by part and then by location.
    at_location: Vec<Vec<Option<FunctionId>>>,
}

impl<'a> Functions<'a> {
    pub fn new(parts: &'a [Part]) -> Self {
        let unknown = parts.iter().map(|part| vec![None; part.profile.tables.locations.len()]);
        let (list, libraries) = Default::default();
        Self { parts, list, libraries, at_location: unknown.collect() }
    }

    #[inline]
    pub fn at(&mut self, part: usize, id: LocationId) -> FunctionId {
        *self.at_location[part][id.index()].get_or_insert_with(|| {
            let tables = &self.parts[part].profile.tables;
            let location = &tables.locations[id];
            let object = &tables.objects[location.object];
            let library = (tables.object_name(location.object), &*tables.strings[object.path]);
            let category = match (location.level, object.kind) {
                (Level::User, ObjectKind::Jit) => Category::Jit,
                (Level::User, _) => Category::User,
                _ => Category::Kernel,
            };
            let library = Some(self.libraries.intern(library));
            self.list.intern(Function { name: tables.frame_name(id), library, category })
        })
    }

    /// The frame that stands on top of the stack of a wait.
    pub fn of_state(&mut self, state: &'a str) -> FunctionId {
        self.list.intern(Function {
            name: state.into(),
            library: None,
            category: Category::Waiting,
        })
    }

    /// The format's list of the libraries so far.
    pub fn describe_libraries(&self) -> Value {
        let library = |(name, path): &(&str, &str)| {
            json!({
                "name": name,
                "path": path,
                "debugName": name,
                "debugPath": path,
                // Frames have no addresses, so there is no code to fetch by a real id.
                "breakpadId": "0".repeat(33),
                "codeId": null,
                "arch": null,
            })
        };
        self.libraries.items().iter().map(library).collect()
    }
}
