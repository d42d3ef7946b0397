//! Columns: the named values that a profile has beside its threads, locations and stacks.
//!
//! One [`Column`] declares every such value, with a scope, a type and a unit. The scope says what
//! a value belongs to, and how it is stored follows from that:
//!
//! | Example | Scope | Stored as |
//! |---|---|---|
//! | `srcline` | a location | a [`Label`](super::Label) of the location |
//! | the memory level of a load | a row | a label of the row, because few values recur often |
//! | a tracepoint's `bytes_req` | a row | a [field](crate::stream::Fields) of the batch, because nearly every sample differs |
//! | the longest wait | a measure | a [`Measured`](super::Measured) beside the row, which merging combines |
//!
//! [`ColumnReader`](crate::stream::ColumnReader) reads a sample's value from any of these.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::amount::Amount;
use crate::text::format_address;

/// Starts the name of each column that stands for a built-in key, so that it cannot collide with a
/// script's. The rest of the name is enough wherever no other column has that.
pub const BUILT_IN_PREFIX: &str = "perf.";

/// perf's latency keys. JSON Lines write them as strings, and never declare them to be numbers.
const LATENCIES: [&str; 3] = ["local_weight", "local_ins_lat", "local_p_stage_cyc"];

/// The declaration of a named value of rows or locations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// What options and JSON call it. `EVENT.FIELD` also answers to `FIELD`.
    pub name: String,
    /// Its heading in a table.
    pub title: String,
    /// What its values belong to, and how they merge.
    pub scope: Scope,
    /// Whether its values are numbers, and how they are printed.
    pub value_type: ValueType,
    /// What its numbers count, such as `bytes`.
    pub unit: Option<String>,
}

impl Column {
    /// A column without a unit. Measures and perf's latencies hold numbers, and the rest hold text.
    pub fn new(name: impl Into<String>, title: impl Into<String>, scope: Scope) -> Self {
        let name = name.into();
        let value_type = match scope {
            Scope::Measure(_) => ValueType::Number,
            _ if LATENCIES.contains(&name.as_str()) => ValueType::QuotedNumber,
            _ => ValueType::Text,
        };
        Self { name, title: title.into(), scope, value_type, unit: None }
    }

    /// The same column with another type.
    pub fn with_type(self, value_type: ValueType) -> Self {
        Self { value_type, ..self }
    }

    /// The same column with a unit. The empty string stands for no unit.
    pub fn with_unit(self, unit: &str) -> Self {
        Self { unit: (!unit.is_empty()).then(|| unit.to_owned()), ..self }
    }

    /// Whether only the stages use it, as a name that starts with `perf._` says. Reports and
    /// exports leave it out.
    pub fn is_internal(&self) -> bool {
        self.name.strip_prefix(BUILT_IN_PREFIX).is_some_and(|name| name.starts_with('_'))
    }

    /// Takes the type and the unit from another declaration of this column, if this one lacks them.
    pub(super) fn complete_from(&mut self, other: Self) {
        if !self.value_type.is_numeric() && other.value_type.is_numeric() {
            self.value_type = other.value_type;
        }
        self.unit = self.unit.take().or(other.unit);
    }
}

/// What the values of a [`Column`] belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A key of the row. Rows that differ in it do not merge.
    Row,
    /// A key of the location, so each frame of a stack has its own value.
    Location,
    /// A number that covers all samples of the row. Rows merge whatever its value is.
    Measure(Merge),
}

/// How two values of a measure become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Merge {
    /// Their sum.
    Sum,
    /// The smaller.
    Min,
    /// The greater.
    Max,
}

/// The type of a column's values. A number may come with text, such as a task state and its
/// letter, and a table then shows the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// Text alone.
    Text,
    /// A whole number in decimal.
    Unsigned,
    /// A whole number with a sign. A [`Datum`] holds the bits of an `i64`.
    Signed,
    /// A whole number, printed as `0x1f`.
    Hex,
    /// A data address as perf prints it: the text, then an offset if the text ends in `+`, and
    /// otherwise 16 digits.
    Address,
    /// An array. A [`Datum`] has the text that a table shows, which is as long as its number says,
    /// followed by a JSON array of numbers.
    List,
    /// Any number. Labels and measures may have a sign and a fraction, and a [`Datum`] is unsigned.
    Number,
    /// A [`Number`](Self::Number) that JSON Lines write as a string.
    QuotedNumber,
}

/// The value of one field of one sample. The column's [`ValueType`] says how to read it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Datum<'a> {
    /// Its number, or zero.
    pub number: u64,
    /// Its text, or nothing.
    pub text: &'a str,
}

impl ValueType {
    /// Whether values of this type order and compare as numbers.
    pub fn is_numeric(self) -> bool {
        !matches!(self, Self::Text | Self::Address | Self::List)
    }

    /// The number that filters and weights use, if there is one.
    #[inline]
    pub fn number(self, datum: Datum) -> Option<i128> {
        match self {
            Self::Signed => Some(datum.number.cast_signed().into()),
            _ => self.is_numeric().then_some(datum.number.into()),
        }
    }

    /// The number that a field's value keeps when it becomes a label. That includes an address.
    pub fn label_number(self, datum: Datum) -> Option<Amount> {
        let address = (self == Self::Address).then_some(datum.number.into());
        self.number(datum).or(address).map(Amount::of_whole)
    }

    /// Appends the text that a table shows.
    pub fn write(self, Datum { number, text }: Datum, out: &mut String) {
        let written = match self {
            Self::Text => out.write_str(text),
            Self::List => out.write_str(text.get(..number as usize).unwrap_or(text)),
            Self::Address if text.ends_with('+') => write!(out, "{text}{number:#x}"),
            Self::Address => write!(out, "{text}{}", format_address(number, &mut [0; _])),
            _ if !text.is_empty() => out.write_str(text),
            Self::Unsigned | Self::Number | Self::QuotedNumber => write!(out, "{number}"),
            Self::Signed => write!(out, "{}", number.cast_signed()),
            Self::Hex => write!(out, "{number:#x}"),
        };
        written.expect("a string takes any text");
    }
}
