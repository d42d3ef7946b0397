//! Faster readers for locations, entries and measures, the bincode items that come by the million,
//! and faster writers for entries and measures.
//!
//! They keep to exactly the bytes that [`wire`](super::wire) defines for serde. Through serde,
//! a location took 27 ns to decode and an entry 70 ns, against 3 ns and 35 ns for direct reads.
//! Everything uncommon within an entry still goes through serde.

use serde::de::DeserializeOwned;

use super::adapter::{Wire, WireList};
use super::codec;
use crate::model::{
    Amount, ColumnId, LabelsId, Level, Location, Measured, ObjectId, StrId, SymbolId,
};
use crate::report::{Cost, Entry, Value};

/// The numbers of the three commonest variants of a [`Value`].
const TEXT: u8 = 1;
const SYMBOL: u8 = 6;
const ADDRESS: u8 = 7;

/// An unsigned number in bincode's variable-length encoding.
#[inline]
fn number<T: TryFrom<u64>>(bytes: &mut &[u8]) -> Option<T> {
    let number: u64;
    (number, *bytes) = match **bytes {
        [a @ 0..=250, ref rest @ ..] => (a.into(), rest),
        [251, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
        [252, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]).into(), rest),
        [253, ref rest @ ..] => {
            rest.split_first_chunk().map(|(word, rest)| (u64::from_le_bytes(*word), rest))?
        }
        _ => return None,
    };
    number.try_into().ok()
}

/// Appends what [`number`] reads.
#[inline]
fn put_number(out: &mut Vec<u8>, number: u64) {
    let [a, b, c, d, e, f, g, h] = number.to_le_bytes();
    match number {
        0..=250 => out.push(a),
        251..=0xffff => out.extend_from_slice(&[251, a, b]),
        0x1_0000..=0xffff_ffff => out.extend_from_slice(&[252, a, b, c, d]),
        _ => out.extend_from_slice(&[253, a, b, c, d, e, f, g, h]),
    }
}

#[inline]
fn level(bytes: &mut &[u8]) -> Option<Level> {
    const LEVELS: [Level; 4] = [Level::User, Level::Kernel, Level::Hypervisor, Level::Guest];
    LEVELS.get(number::<usize>(bytes)?).copied()
}

#[inline]
pub(super) fn location(bytes: &mut &[u8]) -> Option<Location> {
    Some(Location {
        object: ObjectId(number(bytes)?),
        symbol: SymbolId(number(bytes)?),
        address: number(bytes)?,
        bias: number(bytes)?,
        level: level(bytes)?,
        labels: LabelsId(number(bytes)?),
    })
}

#[inline]
pub(super) fn measured(bytes: &mut &[u8]) -> Option<Measured> {
    let (index, column) = (number(bytes)?, ColumnId(number(bytes)?));
    Some(Measured { index, column, amount: amount(bytes)? })
}

/// Appends what [`measured`] reads. If bincode writes the measures instead, perf-ingest takes 10%
/// longer for two million memory loads.
#[inline]
pub(super) fn put_measured(out: &mut Vec<u8>, Measured { index, column, amount }: Measured) {
    put_number(out, index.into());
    put_number(out, column.0.into());
    match i64::try_from(amount.0) {
        Ok(small) => put_number(out, (small << 1 ^ small >> 63).cast_unsigned()),
        Err(_) => codec::put(out, amount),
    }
}

/// bincode writes the signed numbers 0, -1, 1, -2 as 0, 1, 2, 3. Few amounts need more than 64
/// bits.
#[inline]
fn amount(bytes: &mut &[u8]) -> Option<Amount> {
    match number::<u64>(bytes).map(i128::from) {
        Some(zigzag) => Some(Amount((zigzag >> 1) ^ -(zigzag & 1))),
        None => codec::take(bytes),
    }
}

#[inline]
pub(super) fn entry(bytes: &mut &[u8]) -> Option<Entry> {
    Some(Entry {
        values: list(bytes, value)?,
        costs: list(bytes, cost)?,
        measures: usually_empty(bytes)?,
        depth: number(bytes)?,
        comparisons: usually_empty(bytes)?,
    })
}

/// Appends what [`entry`] reads. If bincode writes the entries instead, perf-sort takes about 20%
/// longer for 110,000 of them.
#[inline]
pub(super) fn put_entry(out: &mut Vec<u8>, entry: &Entry) {
    let Entry { values, costs, measures, depth, comparisons } = entry;
    put_number(out, values.len() as u64);
    values.iter().for_each(|value| put_value(out, value));
    put_number(out, costs.len() as u64);
    for &Cost { samples, period, kernel, user, children_samples, children } in costs {
        put_numbers(out, [samples, period, kernel, user, children_samples, children]);
    }
    put_number(out, measures.len() as u64);
    measures.iter().for_each(|&measured| put_measured(out, measured));
    put_numbers(out, [(*depth).into(), comparisons.len() as u64]);
    comparisons.iter().for_each(|comparison| codec::put(out, Wire(comparison)));
}

#[inline]
fn put_value(out: &mut Vec<u8>, value: &Value) {
    match *value {
        Value::Text(text) => put_numbers(out, [TEXT.into(), text.0.into()]),
        Value::Symbol { level, inlined, object, name, start, offset } => {
            out.extend_from_slice(&[SYMBOL, level as u8, inlined.into()]);
            put_numbers(out, [object.0.into(), name.0.into(), start, offset.into()]);
        }
        Value::Address { level, address, bias } => {
            put_numbers(out, [ADDRESS.into(), level as u64, address, bias]);
        }
        _ => codec::put(out, Wire(value)),
    }
}

#[inline]
fn put_numbers<const COUNT: usize>(out: &mut Vec<u8>, numbers: [u64; COUNT]) {
    numbers.into_iter().for_each(|number| put_number(out, number));
}

#[inline]
fn list<T>(bytes: &mut &[u8], item: impl Fn(&mut &[u8]) -> Option<T>) -> Option<Vec<T>> {
    // A damaged length must not reserve much memory before the bytes run out.
    const MAX_RESERVED: usize = 1024;
    let length: usize = number(bytes)?;
    let mut items = Vec::with_capacity(length.min(MAX_RESERVED));
    for _ in 0..length {
        items.push(item(bytes)?);
    }
    Some(items)
}

#[inline]
fn usually_empty<T>(bytes: &mut &[u8]) -> Option<Vec<T>>
where
    WireList<Vec<T>>: DeserializeOwned,
{
    if let [0, rest @ ..] = *bytes {
        *bytes = rest;
        return Some(Vec::new());
    }
    codec::take(bytes).map(|WireList(items)| items)
}

#[inline]
fn value(bytes: &mut &[u8]) -> Option<Value> {
    match *bytes {
        [TEXT, rest @ ..] => {
            *bytes = rest;
            Some(Value::Text(StrId(number(bytes)?)))
        }
        [SYMBOL, rest @ ..] => {
            *bytes = rest;
            Some(Value::Symbol {
                level: level(bytes)?,
                inlined: bytes.split_off_first().filter(|&&flag| flag <= 1)? == &1,
                object: StrId(number(bytes)?),
                name: StrId(number(bytes)?),
                start: number(bytes)?,
                offset: number(bytes)?,
            })
        }
        [ADDRESS, rest @ ..] => {
            *bytes = rest;
            let level = level(bytes)?;
            Some(Value::Address { level, address: number(bytes)?, bias: number(bytes)? })
        }
        _ => codec::take(bytes).map(|Wire(value)| value),
    }
}

#[inline]
fn cost(bytes: &mut &[u8]) -> Option<Cost> {
    Some(Cost {
        samples: number(bytes)?,
        period: number(bytes)?,
        kernel: number(bytes)?,
        user: number(bytes)?,
        children_samples: number(bytes)?,
        children: number(bytes)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Comparison;

    #[test]
    fn measures_have_serdes_bytes() {
        for billionths in
            [0, 1, -1, 126, -126, i64::MAX.into(), i64::MIN.into(), 1 << 63, i128::MIN]
        {
            let written = Measured { index: 300, column: ColumnId(2), amount: Amount(billionths) };
            let (mut by_serde, mut direct) = (Vec::new(), Vec::new());
            codec::put(&mut by_serde, Wire(&written));
            put_measured(&mut direct, written);
            assert_eq!(direct, by_serde);
            assert_eq!(measured(&mut &by_serde[..]), Some(written));
            assert_eq!(measured(&mut &by_serde[..by_serde.len() - 1]), None);
        }
    }

    #[test]
    fn entries_have_serdes_bytes() {
        let (object, name) = (StrId(3), StrId(70_000));
        let at_level = |level| {
            let symbol =
                Value::Symbol { level, inlined: true, object, name, start: 1 << 40, offset: 300 };
            [symbol, Value::Address { level, address: u64::MAX, bias: 251 }]
        };
        let levels = [Level::User, Level::Kernel, Level::Hypervisor, Level::Guest];
        let others = [Value::Text(name), Value::Missing, Value::Task { id: -1, name }];
        let cost =
            Cost { samples: 1, period: 2, kernel: 3, user: 4, children_samples: 5, children: 600 };
        let written = Entry {
            values: levels.into_iter().flat_map(at_level).chain(others).collect(),
            costs: vec![cost, Cost::default()],
            measures: vec![Measured { index: 1, column: ColumnId(2), amount: Amount(-7) }],
            depth: 1000,
            comparisons: vec![Comparison { value: Some(1.5), interval: Some((0.5, None)) }],
        };
        let (mut by_serde, mut direct) = (Vec::new(), Vec::new());
        codec::put(&mut by_serde, Wire(&written));
        put_entry(&mut direct, &written);
        assert_eq!(direct, by_serde);
        assert_eq!(entry(&mut &by_serde[..]), Some(written));
    }

    #[test]
    fn numbers_have_bincodes_bytes() {
        for written in [0, 250, 251, 0xffff, 0x1_0000, 0xffff_ffff, 0x1_0000_0000, u64::MAX] {
            let mut bytes = Vec::new();
            codec::put(&mut bytes, written);
            let mut direct = Vec::new();
            put_number(&mut direct, written);
            assert_eq!(direct, bytes);
            assert_eq!(number(&mut &bytes[..]), Some(written));
            assert_eq!(number(&mut &bytes[..]), u32::try_from(written).ok());
            assert_eq!(number::<u64>(&mut &bytes[..bytes.len() - 1]), None);
        }
    }
}
