//! Adds the items of a frame to a profile, and validates each one first.
//!
//! Every function here returns `None` if the frame is malformed or refers to something unknown.

use serde::de::DeserializeOwned;

use super::adapter::{Wire, WireList};
use super::codec::{self, take_each};
use super::{packed, tag, unrolled};
use crate::model::{Column, Id, Meta, Profile, Run, RunId};

use crate::stream::validate::Validate;
use crate::stream::{Batch, Fields};

/// Decodes and validates each item of `payload`, and lets `keep` add it to the profile.
fn each<T: DeserializeOwned + Validate, Kept>(
    payload: &[u8],
    profile: &mut Profile,
    keep: impl FnMut(&mut Profile, T) -> Kept,
) -> Option<()> {
    each_by(codec::take, payload, profile, keep)
}

/// Like `each`, with `take` as the decoder of one item.
fn each_by<'a, T: Validate, Kept>(
    take: impl Fn(&mut &'a [u8]) -> Option<T>,
    mut payload: &'a [u8],
    profile: &mut Profile,
    mut keep: impl FnMut(&mut Profile, T) -> Kept,
) -> Option<()> {
    while !payload.is_empty() {
        let item = take(&mut payload).filter(|item| item.is_valid(profile))?;
        keep(profile, item);
    }
    Some(())
}

impl<T: Validate> Validate for Wire<T> {
    #[inline]
    fn is_valid(&self, profile: &Profile) -> bool {
        self.0.is_valid(profile)
    }
}

impl<T: Validate> Validate for WireList<T> {
    fn is_valid(&self, profile: &Profile) -> bool {
        self.0.is_valid(profile)
    }
}

/// Adds a frame of any kind but rows, attachments and endings.
pub(super) fn add(
    tag: u8,
    payload: &[u8],
    profile: &mut Profile,
    fields: &mut Fields,
) -> Option<()> {
    let tables = &mut profile.tables;
    match tag {
        tag::META => each(payload, profile, |to, Wire::<Meta>(meta)| {
            to.meta = Meta { runs: std::mem::take(&mut to.meta.runs), ..meta };
        }),
        tag::RUNS => take_each(payload, |(id, Wire(run))| add_run((id, run), profile)),
        tag::STRINGS => each(payload, profile, |to, item| to.tables.strings.push(item)),
        tag::OBJECTS => each(payload, profile, |to, Wire(item)| to.tables.objects.push(item)),
        tag::SYMBOLS => each(payload, profile, |to, Wire(item)| to.tables.symbols.push(item)),
        tag::LABELS => each(payload, profile, |to, WireList(item)| to.tables.labels.push(item)),
        tag::LOCATIONS => {
            each_by(unrolled::location, payload, profile, |to, item| to.tables.locations.push(item))
        }
        tag::THREADS => each(payload, profile, |to, Wire(item)| to.tables.threads.push(item)),
        tag::STACKS => packed::take_stacks(payload, tables),
        tag::BRANCHES => each(payload, profile, |to, WireList(item)| to.tables.branches.push(item)),
        tag::LAST_NAMES => each(payload, profile, |to, (run, tid, name)| {
            to.tables.last_names.insert((run, tid), name)
        }),
        tag::REPORT => each(payload, profile, |to, Wire(report)| to.report = Some(report)),
        tag::SECTION if profile.report.is_some() => each(payload, profile, |to, Wire(section)| {
            to.report.as_mut().map(|report| report.sections.push(section))
        }),
        tag::ENTRIES => each_by(unrolled::entry, payload, profile, |to, entry| {
            to.report.as_mut()?.sections.last_mut().map(|section| section.entries.push(entry))
        }),
        tag::FIELDS => {
            each(payload, profile, |_, Wire::<Column>(field)| fields.declared.push(field))
        }
        tag::FIELD_VALUES => packed::take_values(payload, packed::TextStarts::Stated, fields),
        tag::CODE_SEGMENTS => take_each(payload, |(object, WireList(segments))| {
            tables.code_segments.insert(object, segments);
            Some(())
        }),
        tag::MAPPED_SIZES => take_each(payload, |(path, size)| {
            tables.mapped_sizes.insert(path, size);
            Some(())
        }),
        tag::JOINED_FUNCTIONS => {
            each(payload, profile, |to, name| to.tables.joined_functions.insert(name))
        }
        tag::LINE_HASHES => take_each(payload, |(version, hashes): (_, Vec<u32>)| {
            tables.line_hashes.insert(version, hashes.into());
            Some(())
        }),
        tag::ORIGINS => take_each(payload, |(object, Wire(origin))| {
            tables.origins.insert(object, origin);
            Some(())
        }),
        tag::ARCHIVES => each(payload, profile, |to, path| to.tables.archives.insert(path)),
        // Dropped rows may outlive their series and columns, so they are checked when restored.
        tag::DROPPED => codec::take(&mut &*payload).map(|Wire(names)| tables.dropped = Some(names)),
        tag::DROPPED_ROWS => {
            take_each(payload, |Wire(row)| tables.dropped.as_mut().map(|all| all.rows.push(row)))
        }
        _ => None,
    }
}

fn add_run(numbered: (RunId, Run), profile: &mut Profile) -> Option<()> {
    let (id, run) = Some(numbered).filter(|numbered| numbered.is_valid(profile))?;
    match profile.meta.runs.get_mut(id.index()) {
        Some(older) => *older = run,
        None => profile.meta.runs.push(run),
    }
    Some(())
}

/// Adds a part of an attachment to the earlier `parts`. After the last, it attaches them all.
pub(super) fn add_attachment(
    mut payload: &[u8],
    parts: &mut Vec<u8>,
    profile: &mut Profile,
) -> Option<()> {
    let (kind, name, is_last) = codec::take(&mut payload)?;
    parts.extend_from_slice(payload);
    if is_last {
        profile.attach(kind, name, std::mem::take(parts));
    }
    Some(())
}

pub(super) fn add_rows(mut payload: &[u8], profile: &mut Profile, batch: &mut Batch) -> Option<()> {
    let Batch { rows, fields } = batch;
    packed::take_rows(&mut payload, &mut rows.rows, profile)?;
    each_by(unrolled::measured, payload, profile, |_, measured| rows.measures.push(measured))?;
    let count = rows.rows.len();
    let measured = are_sorted_and_below(rows.measures.iter().map(|measured| measured.index), count);
    (measured && are_sorted_and_below(fields.values.iter().map(|value| value.row), count))
        .then_some(())
}

fn are_sorted_and_below(
    positions: impl DoubleEndedIterator<Item = u32> + Clone,
    end: usize,
) -> bool {
    positions.clone().next_back().is_none_or(|last| (last as usize) < end) && positions.is_sorted()
}
