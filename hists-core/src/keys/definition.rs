//! One entry of the table of keys.

use crate::model::report::Key;
use crate::model::{BUILT_IN_PREFIX, Column, ColumnId, Meta, Scope, ValueType};

/// All that the stages know of a built-in key, apart from how to compute its values.
#[derive(Clone, Copy, Debug)]
pub struct KeyDefinition {
    /// Its full name in options.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// Its heading in a table.
    pub title: &'static str,
    /// Where its values come from.
    pub source: ValueSource,
    /// What it needs the samples to keep.
    pub needs: &'static [Need],
    /// What to tell a user whose stream lacks the key. It may be empty.
    pub remedy: &'static str,
    /// Whether it describes only the sampled frame, so that Children are off by default.
    pub is_of_self: bool,
    scope: Scope,
    value_type: ValueType,
    unit: &'static str,
    /// Whether its column's name starts with [`BUILT_IN_PREFIX`].
    is_prefixed: bool,
}

/// Where the values of a key come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueSource {
    /// The engine reads them from a row's thread, location or branch. The key has no column.
    Engine(Key),
    /// They are the values of another key, multiplied by the entry's samples.
    TotalOf(&'static KeyDefinition),
    /// perf-ingest makes them if the recording has the data, unless `--columns` leaves them out.
    Recording,
    /// perf-ingest makes them only if `--columns` names the key in full.
    RecordingIfNamed,
    /// perf-ingest reads them from debug information, if an option of its own says so.
    DebugInfo,
    /// perf-collapse computes them when one of its options names the key.
    Derived,
    /// Only perf has the key.
    Unsupported,
}

/// A part of the samples that perf-ingest may leave out, unless a key needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Call stacks.
    Stacks,
    /// The object and the function of each sample.
    Functions,
    /// Where in its function each sample was.
    Addresses,
    /// The time and the processor of each sample.
    Times,
    /// Process and thread ids.
    ThreadIds,
    /// The source line of each address.
    SourceLines,
    /// The innermost inlined function at each address.
    InnermostFunctions,
    /// The type of the data that each sample touched.
    DataTypes,
}

impl PartialEq for KeyDefinition {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for KeyDefinition {}

impl KeyDefinition {
    /// The declaration of the key's column.
    pub fn column(&self) -> Column {
        let prefix = if self.is_prefixed { BUILT_IN_PREFIX } else { "" };
        let column = Column::new(format!("{prefix}{}", self.name), self.title, self.scope);
        column.with_type(self.value_type).with_unit(self.unit)
    }

    /// The id of the key's column, if the stream has it.
    pub fn find(&self, meta: &Meta) -> Option<ColumnId> {
        match self.is_prefixed {
            true => meta.built_in_column(self.name),
            false => meta.column_named(self.name),
        }
    }

    /// The key whose column holds this key's values. That is the key itself, except for a total,
    /// which reads the column of the key that it multiplies.
    pub fn stored_as(&self) -> &Self {
        if let ValueSource::TotalOf(key) = self.source { key } else { self }
    }

    /// Whether `name` is the key's full name, or the name of its column.
    pub fn is_named(&self, name: &str) -> bool {
        name.strip_prefix(BUILT_IN_PREFIX).filter(|_| self.is_prefixed).unwrap_or(name) == self.name
    }
}

/// The builder methods with which `table.rs` defines the keys.
impl KeyDefinition {
    /// A key of the row whose values are text, and which needs nothing.
    pub(super) const fn new(name: &'static str, title: &'static str, source: ValueSource) -> Self {
        Self {
            name,
            aliases: &[],
            title,
            source,
            needs: &[],
            remedy: "",
            is_of_self: false,
            scope: Scope::Row,
            value_type: ValueType::Text,
            unit: "",
            is_prefixed: true,
        }
    }

    pub(super) const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub(super) const fn needs(self, needs: &'static [Need]) -> Self {
        Self { needs, ..self }
    }

    pub(super) const fn remedy(self, remedy: &'static str) -> Self {
        Self { remedy, ..self }
    }

    pub(super) const fn of_self(self) -> Self {
        Self { is_of_self: true, ..self }
    }

    pub(super) const fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    pub(super) const fn holds(self, value_type: ValueType) -> Self {
        Self { value_type, ..self }
    }

    pub(super) const fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    /// For the keys that scripts and saved streams already know by a column name without the
    /// prefix. A new key must have the prefix, or it could collide with a script's column.
    pub(super) const fn unprefixed(self) -> Self {
        Self { is_prefixed: false, ..self }
    }
}
