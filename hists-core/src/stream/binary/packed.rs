//! Frames that are packed by column: rows, stack nodes and field values.
//!
//! A column is its least value, the *base*, and then each item's offset from the base in a fixed
//! width of 0, 1, 2, 4 or 8 bytes. The values 1000, 1003 and 1001 become the base 1000, the width
//! 1, and the bytes 0, 3 and 1.
//!
//! A column in which nothing varies has width 0, so a profile pays nothing for the parts of a row
//! that it does not use. Fixed widths also keep branches out of the loops.

use std::ops::Range;

use super::{MAX_PACKED, MAX_PAYLOAD, codec, unrolled};
use crate::model::*;
use crate::stream::{FieldValue, Fields};

/// Writes one field of all `items`, with at least `least_width` bytes for each.
#[inline]
fn put<T>(out: &mut Vec<u8>, items: &[T], least_width: u8, field: impl Fn(&T) -> u64) {
    let span = |(low, high): (u64, u64), value: u64| (low.min(value), high.max(value));
    let (base, high) = items.iter().map(&field).fold((u64::MAX, 0), span);
    let width = match high.saturating_sub(base) {
        0 => least_width,
        1..=0xff => 1,
        0x100..=0xffff => 2,
        0x1_0000..=0xffff_ffff => 4,
        _ => 8,
    };
    codec::put(out, (base, width));
    let start = out.len();
    out.resize(start + items.len() * usize::from(width), 0);
    let (bytes, offsets) = (&mut out[start..], items.iter().map(|item| field(item) - base));
    match width {
        0 => {}
        1 => narrow::<1>(bytes, offsets),
        2 => narrow::<2>(bytes, offsets),
        4 => narrow::<4>(bytes, offsets),
        _ => narrow::<8>(bytes, offsets),
    }
}

#[inline]
fn narrow<const WIDTH: usize>(bytes: &mut [u8], values: impl Iterator<Item = u64>) {
    for (slot, value) in bytes.as_chunks_mut::<WIDTH>().0.iter_mut().zip(values) {
        slot.copy_from_slice(&value.to_le_bytes()[..WIDTH]);
    }
}

/// One field of all items of a frame.
#[derive(Clone, Copy)]
struct PackedColumn<'a> {
    base: u64,
    width: u8,
    offsets: &'a [u8],
}

impl<'a> PackedColumn<'a> {
    #[inline]
    fn take(bytes: &mut &'a [u8], count: usize) -> Option<Self> {
        let (base, width): (u64, u8) = codec::take(bytes)?;
        Some(Self { base, width, offsets: bytes.split_off(..count * usize::from(width))? })
    }

    /// Sets the field in all `items`. It fails if a value is `bound` or more.
    #[inline]
    fn read<T>(self, items: &mut [T], bound: u128, set: impl Fn(&mut T, u64)) -> Option<()> {
        let set = |item: &mut T, offset: u64| set(item, self.base.wrapping_add(offset));
        let greatest = match self.width {
            0 => items.iter_mut().map(|item| set(item, 0)).fold(0, |zero, ()| zero),
            1 => widen::<1, T>(self.offsets, items, set),
            2 => widen::<2, T>(self.offsets, items, set),
            4 => widen::<4, T>(self.offsets, items, set),
            8 => widen::<8, T>(self.offsets, items, set),
            _ => return None,
        };
        (u128::from(self.base) + u128::from(greatest) < bound).then_some(())
    }
}

#[inline]
fn take<T>(
    bytes: &mut &[u8],
    items: &mut [T],
    bound: u128,
    set: impl Fn(&mut T, u64),
) -> Option<()> {
    PackedColumn::take(bytes, items.len())?.read(items, bound, set)
}

#[inline]
fn widen<const WIDTH: usize, T>(column: &[u8], items: &mut [T], set: impl Fn(&mut T, u64)) -> u64 {
    let mut greatest = 0;
    for (narrow, item) in column.as_chunks::<WIDTH>().0.iter().zip(items) {
        let mut wide = [0; 8];
        wide[..WIDTH].copy_from_slice(narrow);
        let offset = u64::from_le_bytes(wide);
        greatest = offset.max(greatest);
        set(item, offset);
    }
    greatest
}

/// Reads the number of items. Each item takes at least one byte, so a short damaged frame cannot
/// cause a large allocation.
fn take_count(bytes: &mut &[u8]) -> Option<usize> {
    codec::take(bytes).filter(|count| (1..=MAX_PACKED.min(bytes.len())).contains(count))
}

/// `first` is the position in the batch of `rows[0]`, which is subtracted from each measure's
/// index.
pub(super) fn put_rows(out: &mut Vec<u8>, rows: &[Row], measures: &[Measured], first: u32) {
    codec::put(out, rows.len());
    // Most columns never vary. One pass finds out which do, and the others are written from the
    // first row alone.
    let varying = differences(rows);
    let rows_to_scan = |varies: bool| if varies { rows } else { &rows[..1] };
    put(out, rows_to_scan(varying.series.0 != 0), 0, |row| row.series.0.into());
    put(out, rows_to_scan(varying.thread.0 != 0), 0, |row| row.thread.0.into());
    put(out, rows, 1, |row| row.location.0.into());
    put(out, rows_to_scan(varying.stack.0 != 0), 0, |row| row.stack.0.into());
    put(out, rows_to_scan(varying.branches.0 != 0), 0, |row| row.branches.0.into());
    put(out, rows_to_scan(varying.labels.0 != 0), 0, |row| row.labels.0.into());
    put(out, rows_to_scan(varying.cpu != 0), 0, |row| row.cpu.cast_unsigned().into());
    put(out, rows_to_scan(varying.time != 0), 0, |row| row.time);
    put(out, rows_to_scan(varying.count != 0), 0, |row| row.count);
    put(out, rows_to_scan(varying.period != 0), 0, |row| row.period);
    for measured in measures {
        unrolled::put_measured(out, Measured { index: measured.index - first, ..*measured });
    }
}

/// In each field but the location, the bits in which some row differs from the first.
#[inline(never)]
fn differences(rows: &[Row]) -> Row {
    let (first, mut all) = (rows[0], Row::default());
    for row in rows {
        all.series.0 |= row.series.0 ^ first.series.0;
        all.thread.0 |= row.thread.0 ^ first.thread.0;
        all.stack.0 |= row.stack.0 ^ first.stack.0;
        all.branches.0 |= row.branches.0 ^ first.branches.0;
        all.labels.0 |= row.labels.0 ^ first.labels.0;
        all.cpu |= row.cpu ^ first.cpu;
        all.time |= row.time ^ first.time;
        all.count |= row.count ^ first.count;
        all.period |= row.period ^ first.period;
    }
    all
}

/// Fills the empty `rows`, and leaves the measures in `bytes`.
pub(super) fn take_rows(bytes: &mut &[u8], rows: &mut Vec<Row>, profile: &Profile) -> Option<()> {
    let count = take_count(bytes)?;
    // The first row is decoded alone and copied to all, so that only the columns that vary need a
    // pass.
    let mut first = [Row::default()];
    read_rows(&mut &**bytes, count, &mut first, profile, |_| true)?;
    rows.resize(count, first[0]);
    read_rows(bytes, count, rows, profile, |column| column.width > 0)
}

/// Decodes the first `rows.len()` of the frame's `count` rows, and only the columns that are
/// `wanted`.
fn read_rows(
    bytes: &mut &[u8],
    count: usize,
    rows: &mut [Row],
    Profile { meta, tables, .. }: &Profile,
    wanted: fn(&PackedColumn) -> bool,
) -> Option<()> {
    macro_rules! column {
        ($bound:expr, $($field:tt)+) => {
            if let Some(column) = Some(PackedColumn::take(bytes, count)?).filter(wanted) {
                column.read(rows, $bound as u128, |row, value| row.$($field)+ = value as _)?;
            }
        };
    }
    column!(meta.series.len(), series.0);
    column!(tables.threads.len(), thread.0);
    column!(tables.locations.len(), location.0);
    column!(tables.stacks.len(), stack.0);
    column!(tables.branches.len(), branches.0);
    column!(tables.labels.len(), labels.0);
    column!(1_u64 << 32, cpu);
    column!(1_u128 << 64, time);
    column!(1_u128 << 64, count);
    column!(1_u128 << 64, period);
    Some(())
}

pub(super) fn put_stacks(out: &mut Vec<u8>, nodes: &[StackNode]) {
    codec::put(out, nodes.len());
    put(out, nodes, 0, |node| node.caller.0.into());
    put(out, nodes, 1, |node| node.location.0.into());
}

pub(super) fn take_stacks(mut bytes: &[u8], tables: &mut Tables) -> Option<()> {
    let mut nodes = vec![StackNode::default(); take_count(&mut bytes)?];
    let locations = tables.locations.len() as u128;
    take(&mut bytes, &mut nodes, 1 << 32, |node, id| node.caller.0 = id as u32)?;
    take(&mut bytes, &mut nodes, locations, |node, id| node.location.0 = id as u32)?;
    // Each caller must precede its callee, or the stacks could form a cycle.
    let descends =
        nodes.iter().zip(tables.stacks.len()..).all(|(node, id)| node.caller.index() < id);
    (descends && bytes.is_empty()).then(|| tables.stacks.extend(nodes))
}

/// The values that go in one frame, and the range of the batch's text that has all their texts.
pub(super) struct ValuesFrame<'a> {
    values: &'a [FieldValue],
    text: Range<usize>,
}

impl<'a> ValuesFrame<'a> {
    /// Takes as many as fit from the start of `values`, up to the row at position `end`. Returns
    /// `None` if no value is left before that row.
    pub fn take(values: &mut &'a [FieldValue], end: usize) -> Option<Self> {
        let (mut count, mut text, mut unshared) = (0, None::<Range<usize>>, 0);
        for value in values.iter().take(MAX_PACKED).take_while(|it| (it.row as usize) < end) {
            if value.text_length > 0 {
                let (own, known) = (value.text_range(), text.clone().unwrap_or(value.text_range()));
                let joined = known.start.min(own.start)..known.end.max(own.end);
                unshared += own.len();
                if count > 0 && joined.len().max(unshared) > MAX_PAYLOAD / 2 {
                    break;
                }
                text = Some(joined);
            }
            count += 1;
        }
        let values = values.split_off(..count).filter(|taken| !taken.is_empty())?;
        Some(Self { values, text: text.unwrap_or_default() })
    }

    /// The values belong to `fields`. `first` is subtracted from their row positions, to make them
    /// relative to the next frame of rows.
    pub fn put(&self, out: &mut Vec<u8>, fields: &Fields, first: u32) {
        let Self { values, text } = self;
        let start = |value: &FieldValue| match value.text_length {
            0 => 0,
            _ => u64::from(value.text_start) - text.start as u64,
        };
        codec::put(out, values.len());
        put(out, values, 1, |value| (value.row - first).into());
        put(out, values, 0, |value| value.field.0.into());
        put(out, values, 0, |value| value.number);
        put(out, values, 0, |value| value.text_length.into());
        put(out, values, 0, start);
        out.extend_from_slice(fields.text[text.clone()].as_bytes());
    }
}

/// How a frame of values tells where each value's text starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextStarts {
    /// It has a column for that, so values can share a text.
    Stated,
    /// Each text starts where the one before it ends, as in version 1.
    Implied,
}

/// Appends to `fields`. The row positions are checked later, when the frame of rows arrives.
pub(super) fn take_values(mut bytes: &[u8], starts: TextStarts, fields: &mut Fields) -> Option<()> {
    let Fields { declared, values, text } = fields;
    let before = values.len();
    values.resize(before + take_count(&mut bytes)?, FieldValue::default());
    let (new, bytes) = (&mut values[before..], &mut bytes);
    take(bytes, new, MAX_PACKED as u128, |value, row| value.row = row as u32)?;
    take(bytes, new, declared.len() as u128, |value, id| value.field.0 = id as u32)?;
    take(bytes, new, 1 << 64, |value, number| value.number = number)?;
    take(bytes, new, MAX_PAYLOAD as u128, |value, length| value.text_length = length as u32)?;
    if starts == TextStarts::Stated {
        take(bytes, new, MAX_PAYLOAD as u128, |value, start| value.text_start = start as u32)?;
    }
    let (own_text, first) = (str::from_utf8(bytes).ok()?, text.len());
    text.push_str(own_text);
    u32::try_from(text.len()).ok()?;
    let mut unshared = 0;
    for value in new {
        if starts == TextStarts::Implied {
            value.text_start = unshared as u32;
        }
        // Later stages may copy each value's text, so sharing must not let a frame grow without
        // end.
        unshared += own_text.get(value.text_range())?.len();
        if unshared > MAX_PAYLOAD {
            return None;
        }
        value.text_start += first as u32;
    }
    Some(())
}
