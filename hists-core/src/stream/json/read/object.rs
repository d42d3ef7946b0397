//! A JSON object whose fields are parsed as they are taken, with errors that name the field.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::limits::Limit;
use crate::{Error, Result};

/// The most fields in one object, and the most columns in a profile.
pub(super) const MAX_FIELDS: usize = 1000;
const LIST_ITEMS: Limit = Limit::new(1_000_000, "1,000,000 items in an array");
/// A value that is parsed whole can take a hundred times as much memory as its text.
const PARSED_BYTES: Limit = Limit::new(8 << 20, "8 MiB for such a field");

/// The fields that have not been taken yet. One whose value is `null` counts as absent.
#[derive(Default)]
pub(super) struct ParsedObject<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

/// The text of one valid JSON value.
#[derive(Clone, Copy)]
pub(super) struct Raw<'a>(pub &'a str);

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> ParsedObject<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    /// Takes the field called `name` and, if it is there, reads it with `read`.
    pub fn take<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Raw<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(at) = self.0.iter().position(|(found, _)| found == name) else { return Ok(None) };
        read(self.0.remove(at).1).map(Some).map_err(|error| in_field(name, error))
    }

    /// Like [`take`](Self::take), with the type's default for an absent field.
    pub fn or_default<T: Default>(
        &mut self,
        name: &str,
        read: impl FnOnce(Raw<'a>) -> Result<T>,
    ) -> Result<T> {
        self.take(name, read).map(Option::unwrap_or_default)
    }

    /// Like [`take`](Self::take), for a field that must be there.
    pub fn required<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Raw<'a>) -> Result<T>,
    ) -> Result<T> {
        self.take(name, read)?.ok_or_else(|| Error::failed(format!("field `{name}` is missing")))
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        self.0.iter().any(|(found, _)| names.contains(&&**found))
    }

    /// Takes each field for which `read` returns `Some`, and leaves the others.
    pub fn take_where<T>(
        &mut self,
        mut read: impl FnMut(&str, Raw<'a>) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        let mut taken = Vec::new();
        for (name, raw) in std::mem::take(&mut self.0) {
            match read(&name, raw).map_err(|error| in_field(&name, error))? {
                Some(item) => taken.push(item),
                None => self.0.push((name, raw)),
            }
        }
        Ok(taken)
    }

    /// Takes the fields of a `T`, each of which has a default. `adapt` may first edit each value.
    pub fn take_struct<T: Default + Serialize + DeserializeOwned>(
        &mut self,
        adapt: impl Fn(&str, &mut Value) -> Result<()>,
    ) -> Result<T> {
        let (mut whole, mut result) = (json!(T::default()), T::default());
        self.take_where(|name, raw| {
            let Some(slot) = whole.get_mut(name) else { return Ok(None) };
            *slot = raw.value()?;
            adapt(name, slot)?;
            // Deserialising after each field lets an error name the field that caused it.
            result = T::deserialize(&whole).map_err(|error| without_position(&error))?;
            Ok(Some(()))
        })?;
        Ok(result)
    }
}

impl<'a> Deserialize<'a> for ParsedObject<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for ParsedObject<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'a>>(mut self, mut map: Map) -> Result<Self, Map::Error> {
        while let Some((Text(name), value)) = map.next_entry::<_, &RawValue>()? {
            if self.has_any(&[&name]) {
                return Err(Map::Error::custom(format!("field `{}` occurs twice", short(&name))));
            }
            if self.0.len() == MAX_FIELDS {
                return Err(Map::Error::custom(format!("past the limit of {MAX_FIELDS} fields")));
            }
            if value.get() != "null" {
                self.0.push((name, Raw(value.get())));
            }
        }
        Ok(self)
    }
}

impl<'a> Raw<'a> {
    pub fn is_text(self) -> bool {
        self.0.starts_with('"')
    }

    pub fn is_number(self) -> bool {
        self.0.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    pub fn is_not(self, wanted: &str) -> Error {
        Error::failed(format!("{} is not {wanted}", short(self.0)))
    }

    pub fn text(self) -> Result<Cow<'a, str>> {
        serde_json::from_str(self.0).map(|Text(text)| text).map_err(|_| self.is_not("text"))
    }

    /// The value as a label: a string's content, or a number or a boolean as it is spelled.
    pub fn label(self) -> Result<Cow<'a, str>> {
        match self.0.as_bytes() {
            [b'"', ..] => self.text(),
            [b'[' | b'{', ..] => Err(self.is_not("text or a number, as a column's value must be")),
            _ => Ok(self.0.into()),
        }
    }

    pub fn flag(self) -> Result<bool> {
        self.0.parse().map_err(|_| self.is_not("true or false"))
    }

    /// A whole number, however it is spelled: jq writes large ones with an exponent, and
    /// databases put them in quotes.
    pub fn whole<T: TryFrom<i128>>(self) -> Result<T> {
        let number = self.0.trim_matches('"').parse().or_else(|_| match self.0.parse::<f64>() {
            Ok(float) if float.fract() == 0.0 => Ok(float as i128),
            _ if self.is_number() => Err(self.is_not("a whole number; scale it, or round it")),
            _ => Err(self.is_not("a number")),
        })?;
        T::try_from(number).map_err(|_| self.is_not("in range"))
    }

    pub fn address(self) -> Result<u64> {
        let digits = self.0.strip_prefix("\"0x").and_then(|rest| rest.strip_suffix('"'));
        let address = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        address.ok_or_else(|| self.is_not("a hex string such as \"0x4f0\""))
    }

    pub fn object(self) -> Result<ParsedObject<'a>> {
        ParsedObject::parse(self.0).map_err(|error| without_position(&error))
    }

    /// Reads each item of an array.
    pub fn list<T>(self, mut read: impl FnMut(Raw<'a>) -> Result<T>) -> Result<Vec<T>> {
        let items: Vec<&RawValue> =
            serde_json::from_str(self.0).map_err(|_| self.is_not("an array"))?;
        LIST_ITEMS.check(items.len())?;
        let read = |(item, number): (&&'a RawValue, usize)| {
            read(Raw(item.get())).map_err(|error| error.at(format_args!("item {number}")))
        };
        items.iter().zip(1..).map(read).collect()
    }

    /// Anything that the model knows how to deserialize.
    pub fn parsed<T: DeserializeOwned>(self) -> Result<T> {
        T::deserialize(self.value()?).map_err(|error| without_position(&error))
    }

    fn value(self) -> Result<Value> {
        PARSED_BYTES.check(self.0.len())?;
        let mut value = serde_json::from_str(self.0).map_err(|error| without_position(&error))?;
        restore_whole_numbers(&mut value);
        Ok(value)
    }
}

/// Turns floats such as `1e3`, which jq writes for large integers, back into integers. The parser
/// limits nesting, so the recursion is bounded.
fn restore_whole_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_whole_numbers),
        Value::Object(fields) => fields.values_mut().for_each(restore_whole_numbers),
        Value::Number(number) if number.is_f64() => {
            if let Ok(whole) = Raw(&number.to_string()).whole::<u64>() {
                *value = whole.into();
            }
        }
        _ => {}
    }
}

fn in_field(name: &str, error: Error) -> Error {
    error.at(format_args!("field `{}`", short(name)))
}

/// The parser's message without its position, which counts from the start of the value or line that
/// was parsed, and not of the file.
pub(super) fn without_position(error: &serde_json::Error) -> Error {
    let message = error.to_string();
    Error::failed(cut(message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause), 200))
}

/// The start of some input, to quote in a message.
pub(super) fn short(text: &str) -> String {
    cut(text, 40)
}

fn cut(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
