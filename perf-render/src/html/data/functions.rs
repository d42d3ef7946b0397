//! The labels of bars and calls, which the page's script calls functions.

use std::borrow::Cow;

use hists_core::model::{Id, StrId, Table, Tables, typed_ids};

typed_ids! {
    /// Names a [`PageFunction`].
    #[derive(serde::Serialize)]
    FunctionId(
        /// Nothing to show.
        NONE
    );
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum PageFunction {
    None,
    /// All the threads that have this name.
    Command(StrId),
    Code(Code),
    /// One address or line of a function, with its label.
    Site(Code, String),
    /// The frames that were cut from a stack to make the page fit.
    Gap,
}

/// A function or, with an empty name, all of an object's unresolved addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Code {
    pub name: StrId,
    pub object: StrId,
    /// Its address, which tells overloads apart. Zero where functions go by their names alone.
    pub start: u64,
    pub inlined: bool,
    pub origin: Origin,
    /// Whether it is the program's own code.
    pub is_own: bool,
}

/// The kinds of code that are told apart by colour.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    User,
    Kernel,
    Jit,
}

pub struct Functions<'a> {
    tables: &'a Tables,
    list: Table<FunctionId, PageFunction>,
}

impl<'a> Functions<'a> {
    pub fn new(tables: &'a Tables) -> Self {
        Self { tables, list: vec![PageFunction::None].into() }
    }

    pub fn intern(&mut self, function: PageFunction) -> FunctionId {
        self.list.intern(function)
    }

    pub fn ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.list.len()).map(FunctionId::at)
    }

    pub fn code(&self, function: FunctionId) -> Option<Code> {
        match self.list[function] {
            PageFunction::Code(code) | PageFunction::Site(code, _) => Some(code),
            _ => None,
        }
    }

    pub fn name(&self, function: FunctionId) -> Cow<'_, str> {
        let strings = &self.tables.strings;
        match &self.list[function] {
            PageFunction::None => "".into(),
            PageFunction::Gap => "(frames left out)".into(),
            PageFunction::Site(_, label) => label.into(),
            PageFunction::Code(Code { name: StrId::EMPTY, object, .. }) => match *object {
                StrId::EMPTY => "[unknown]".into(),
                object => format!("[unknown in {}]", strings[object]).into(),
            },
            PageFunction::Code(Code { name, inlined: true, .. }) => {
                format!("{} (inlined)", self.tables.shown_name(*name)).into()
            }
            PageFunction::Code(Code { name, .. }) | PageFunction::Command(name) => {
                self.tables.shown_name(*name).into()
            }
        }
    }

    /// As [`name`](Self::name), with the function's full name in place of its short one.
    pub fn full_name(&self, function: FunctionId) -> String {
        let name = self.code(function).map_or(StrId::EMPTY, |code| code.name);
        self.name(function).replacen(self.tables.shown_name(name), self.symbol(function), 1)
    }

    /// The name that filters match. Empty for anything but resolved code.
    pub fn symbol(&self, function: FunctionId) -> &'a str {
        &self.tables.strings[self.code(function).map_or(StrId::EMPTY, |code| code.name)]
    }

    /// The name of the function's object, or an empty string.
    pub fn object(&self, function: FunctionId) -> &'a str {
        &self.tables.strings[self.code(function).map_or(StrId::EMPTY, |code| code.object)]
    }

    pub fn object_name(&self, object: StrId) -> &'a str {
        if object == StrId::EMPTY { "[unknown]" } else { &self.tables.strings[object] }
    }

    /// The function's `KIND` code in the page's script.
    pub fn kind(&self, function: FunctionId) -> u32 {
        match self.list[function] {
            PageFunction::None => 0,
            PageFunction::Command(_) => 1,
            PageFunction::Code(code) | PageFunction::Site(code, _) => 2 + u32::from(code.inlined),
            PageFunction::Gap => 4,
        }
    }
}
