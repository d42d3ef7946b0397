//! How the values of keys are printed and ordered.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use crate::durations::DURATION;
use crate::model::report::{Entry, Key, Report, Value};
use crate::model::{Amount, Id, Level, Profile, StrId};
use crate::text::format_address;
use crate::units;

/// A [`Value`] with what it takes to print it. [`Display`](fmt::Display) gives perf's text, such
/// as `[.] main`. Nothing is escaped: see [`printable`](crate::text::printable).
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    profile: &'a Profile,
    /// The key.
    pub key: Key,
    /// Its value.
    pub value: Value,
    samples: u64,
    is_in_full: bool,
}

impl Report {
    /// The values of `entry`, ready to print.
    pub fn cells<'a>(
        &'a self,
        profile: &'a Profile,
        entry: &'a Entry,
    ) -> impl ExactSizeIterator<Item = Cell<'a>> {
        let samples = entry.costs.first().map_or(0, |cost| cost.samples);
        let pairs = self.query.keys.iter().zip(&entry.values);
        pairs.map(move |(&key, &value)| Cell { samples, ..Cell::new(profile, key, value) })
    }
}

impl<'a> Cell<'a> {
    /// The cell of a single sample that has `value` under `key`.
    pub fn new(profile: &'a Profile, key: Key, value: Value) -> Self {
        Self { profile, key, value, samples: 1, is_in_full: false }
    }

    /// The same cell with a function's full name, even if the profile has short names.
    pub fn in_full(self) -> Self {
        Self { is_in_full: true, ..self }
    }

    /// The bare text, without level marker or padding. It is empty for an unknown value.
    pub fn name(&self) -> Cow<'a, str> {
        let (tables, strings) = (&self.profile.tables, &self.profile.tables.strings);
        let shown = |name| if self.is_in_full { &strings[name] } else { tables.shown_name(name) };
        match (self.value, self.key) {
            (Value::Missing, _) => "".into(),
            (Value::Text(text), _) => shown(text).into(),
            (Value::Number(time), Key::Time) => {
                let (seconds, nanoseconds) = (time / 1_000_000_000, time % 1_000_000_000);
                match nanoseconds % 1000 {
                    0 => format!("{seconds}.{:06}", nanoseconds / 1000).into(),
                    _ => format!("{seconds}.{nanoseconds:09}").into(),
                }
            }
            (Value::Number(each), Key::Total(_)) => {
                (u128::from(each) * u128::from(self.samples)).to_string().into()
            }
            (Value::Number(number), _) => number.to_string().into(),
            (Value::Flag(true), Key::Abort) => "A".into(),
            (Value::Flag(true), Key::InTx) => "T".into(),
            (Value::Flag(false), Key::Abort | Key::InTx) => ".".into(),
            (Value::Flag(flag), _) => if flag { "Y" } else { "N" }.into(),
            (Value::Run(run), _) => self.profile.meta.runs[run.index()].label.as_str().into(),
            (Value::Task { id, name }, _) => format!("{id}:{}", strings[name]).into(),
            (Value::Symbol { name: StrId::EMPTY, .. }, _) => "".into(),
            (Value::Symbol { name, offset, .. }, Key::SymbolOffset) => {
                format!("{}+{offset:#x}", shown(name)).into()
            }
            (Value::Symbol { name, inlined: true, .. }, _) => {
                format!("{} (inlined)", shown(name)).into()
            }
            (Value::Symbol { name, .. }, _) => shown(name).into(),
            (Value::Address { address, .. }, _) => {
                format_address(address, &mut [0; _]).to_owned().into()
            }
        }
    }

    /// Orders two values of one key: names bytewise, numbers rising, and the unknown last.
    pub fn compare(&self, value: Value) -> Ordering {
        let numbers_first = |value| self.number(value).ok_or(());
        let by_number = if self.is_numeric() {
            numbers_first(self.value).cmp(&numbers_first(value))
        } else {
            Ordering::Equal
        };
        by_number.then_with(|| self.compare_spelling(value))
    }

    /// A sort key of at most 96 bits, which is much faster to compare than the value. If two cells
    /// have different abbreviations, their values are in the same order. Equal abbreviations decide
    /// nothing.
    #[inline]
    pub(crate) fn abbreviation(&self) -> u128 {
        if self.is_numeric() {
            const LIMIT: i128 = 1 << 94;
            let rising = |Amount(number)| (number.clamp(-LIMIT, LIMIT) + LIMIT) as u128;
            return self.number(self.value).map_or(3 * LIMIT as u128, rising);
        }
        let (kind, texts, (number, ..)) = rank(self.value);
        let (has_text, rest) = match texts {
            [StrId::EMPTY, StrId::EMPTY] => (0, (number - i128::from(i32::MIN)) as u128),
            [text, _] => (1, leading_bytes(self.profile.tables.strings[text].as_bytes())),
        };
        u128::from(kind << 1 | has_text) << (8 * LEADING_BYTES) | rest
    }

    /// The bytes by which alone the value is ordered, if it is plain text.
    #[inline]
    pub(crate) fn spelling(&self) -> Option<&'a [u8]> {
        let Value::Text(text) = self.value else { return None };
        (!self.is_numeric()).then(|| self.profile.tables.strings[text].as_bytes())
    }

    fn number(&self, value: Value) -> Option<Amount> {
        match value {
            Value::Text(text) => Amount::of_label(&self.profile.tables.strings[text]),
            Value::Number(number) => Some(number.into()),
            _ => None,
        }
    }

    fn is_numeric(&self) -> bool {
        matches!(self.key, Key::Column(id) if self.profile.is_numeric(id))
    }

    fn compare_spelling(&self, value: Value) -> Ordering {
        let ((kind, texts, rest), other) = (rank(self.value), rank(value));
        let strings = &self.profile.tables.strings;
        let by_text = |at: usize| match (texts[at], other.1[at]) {
            (own, other) if own == other => Ordering::Equal,
            (own, other) => strings[own].cmp(&strings[other]),
        };
        let label = |value| match value {
            Value::Run(run) => Some(&self.profile.meta.runs[run.index()].label),
            _ => None,
        };
        (kind.cmp(&other.0))
            .then_with(|| by_text(0))
            .then_with(|| by_text(1))
            .then_with(|| rest.cmp(&other.2))
            .then_with(|| label(self.value).cmp(&label(value)))
    }
}

/// How many bytes of a text its abbreviation holds.
pub(crate) const LEADING_BYTES: usize = 11;

/// The first [`LEADING_BYTES`] of `text`, padded with zeros, as a number that orders as they do.
#[inline]
pub(crate) fn leading_bytes(text: &[u8]) -> u128 {
    let mut start = [0; _];
    start.iter_mut().zip(text).for_each(|(to, &byte)| *to = byte);
    u128::from_be_bytes(start) >> (u128::BITS as usize - 8 * LEADING_BYTES)
}

/// Splits a value into the parts by which it is ordered: first its kind, then its texts, and then
/// its numbers.
#[inline]
fn rank(value: Value) -> (u8, [StrId; 2], (i128, u64, Level)) {
    let plain = |text, number| (0, [text, StrId::EMPTY], (number, 0, Level::User));
    match value {
        Value::Text(name) => plain(name, 0),
        Value::Number(number) => plain(StrId::EMPTY, number.into()),
        Value::Flag(flag) => plain(StrId::EMPTY, flag.into()),
        Value::Run(_) => plain(StrId::EMPTY, 0),
        Value::Task { id, .. } => plain(StrId::EMPTY, id.into()),
        Value::Symbol { level, inlined, object, name, start, offset } => {
            let detail = u64::from(offset) << 1 | u64::from(inlined);
            (u8::from(name == StrId::EMPTY), [name, object], (start.into(), detail, level))
        }
        Value::Address { level, address, bias } => {
            (1, [StrId::EMPTY; 2], (address.into(), bias, level))
        }
        Value::Missing => (2, [StrId::EMPTY; 2], (0, 0, Level::User)),
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out)
    }
}

impl Cell<'_> {
    /// Writes the same text as [`Display`](fmt::Display), without the overhead of a formatter.
    #[inline]
    pub fn write(&self, out: &mut impl fmt::Write) -> fmt::Result {
        if let Value::Symbol { level, .. } | Value::Address { level, .. } = self.value {
            out.write_str("[")?;
            out.write_char(level.marker())?;
            out.write_str("] ")?;
        }
        if let Value::Address { address, .. } = self.value {
            return out.write_str(format_address(address, &mut [0; _]));
        }
        let name = self.name();
        match (self.value, self.key) {
            (Value::Missing, Key::Cpu) => out.write_str("-001"),
            (Value::Missing, Key::Parent) => out.write_str("[other]"),
            (Value::Missing, Key::Mispredict) => out.write_str("N/A"),
            (Value::Missing, Key::Cycles) => out.write_str("-"),
            (Value::Missing, Key::Column(_)) => Ok(()),
            (Value::Text(_), Key::Column(column))
                if self.profile.meta.built_in_column(DURATION) == Some(column)
                    && let Ok(nanoseconds) = name.parse() =>
            {
                out.write_str(&units::time(nanoseconds))
            }
            (Value::Number(cpu), Key::Cpu) => write!(out, "{cpu:03}"),
            (Value::Task { id, name }, _) => {
                write!(out, "{id:7}:{}", self.profile.tables.strings[name])
            }
            _ => out.write_str(if name.is_empty() { "[unknown]" } else { &name }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abbreviations_never_contradict_the_order() {
        let mut profile = Profile::default();
        let names = ["", "a", "a\0", "eleven bytes", "eleven byte!", "z", "\u{e9}"];
        let names = names.map(|name| profile.tables.strings.intern_ref(name));
        let (level, numbers) = (Level::User, [0, 1, 1 << 63, u64::MAX]);
        let mut values = vec![Value::Missing, Value::Flag(true)];
        values.extend([i32::MIN, -1, 7].map(|id| Value::Task { id, name: names[1] }));
        values.extend(numbers.map(Value::Number));
        values.extend(numbers.map(|address| Value::Address { level, address, bias: 0 }));
        for (name, object) in
            names.into_iter().flat_map(|name| [(name, names[0]), (name, names[5])])
        {
            let symbol =
                |start| Value::Symbol { level, inlined: false, object, name, start, offset: 0 };
            values.extend(numbers.map(symbol).into_iter().chain([Value::Text(name)]));
        }
        let cells = || values.iter().map(|&value| Cell::new(&profile, Key::Symbol, value));
        for (a, b) in cells().flat_map(|a| cells().map(move |b| (a, b))) {
            let abbreviated = a.abbreviation().cmp(&b.abbreviation());
            assert!(abbreviated.is_eq() || abbreviated == a.compare(b.value), "{a} {b}");
            assert_eq!(a.abbreviation() >> 96, 0);
        }
    }
}
