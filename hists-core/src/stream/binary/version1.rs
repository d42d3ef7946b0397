//! Reads the frames in which version 1 differs from the current version, and converts them.
//!
//! Its series and columns had no units or types, and its fields had a declaration of their own.
//! Those facts, and several others, came as attachments. Its labels had no numbers, its layout had
//! no `top_each`, and its values could not share a text. Nothing writes this version any more.

use serde::Deserialize;

use super::wire::{DetailDef, ScopeDef, StageDef, ValueTypeDef};
use super::{codec, items, packed, tag};
use crate::model::*;
use crate::stream::Fields;
use crate::stream::attached_fields::AttachedFields;
use crate::stream::validate::Validate;
use crate::{Result, keys};

pub(super) const VERSION: u32 = 1;

/// A reader may skip a frame with this tag or a greater one, if it does not know the tag.
const FIRST_SKIPPABLE: u8 = 128;
const FIELDS: u8 = 145;
const FIELD_VALUES: u8 = 146;
const ATTACHMENT: u8 = 147;

#[derive(Deserialize)]
struct OldMeta {
    #[serde(with = "StageDef")]
    stage: Stage,
    live: bool,
    #[serde(with = "DetailDef")]
    detail: Detail,
    series: Vec<OldSeries>,
    columns: Vec<OldColumn>,
    sides: Vec<String>,
}

#[derive(Deserialize)]
struct OldSeries {
    event: String,
    group: Option<(SeriesId, String)>,
    side: u32,
    call_stacks: bool,
    branch_stacks: bool,
}

#[derive(Deserialize)]
struct OldColumn {
    name: String,
    title: String,
    #[serde(with = "ScopeDef")]
    scope: Scope,
}

#[derive(Deserialize)]
struct OldField {
    name: String,
    title: String,
    #[serde(with = "ValueTypeDef")]
    value_type: ValueType,
    unit: String,
}

/// What a [`Converter`] did with a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Converted {
    Added,
    Malformed,
    /// The caller must decode the frame, as it would in the current version.
    SameAsCurrent,
}

/// What has been read of the current run or tick, beyond the profile.
#[derive(Default)]
pub(super) struct Converter {
    attached: AttachedFields,
    /// The parts so far of an attachment.
    parts: Vec<u8>,
    /// Whether the meta or an attachment has come since the meta was last described.
    is_stale: bool,
}

impl Converter {
    /// Adds a frame to the profile if version 1 has a form of its own for it. Every frame of the
    /// run must be offered, in order.
    pub fn convert(
        &mut self,
        tag: u8,
        payload: &[u8],
        profile: &mut Profile,
        fields: &mut Fields,
    ) -> Result<Converted> {
        let added = match tag {
            tag::META => codec::take_each(payload, |meta| replace_meta(meta, profile)),
            tag::LABELS => codec::take_each(payload, |labels| add_labels(labels, profile)),
            // The layout comes last in its frame, and a zero byte gives it an absent `top_each`.
            tag::REPORT => items::add(tag, &[payload, &[0]].concat(), profile, fields),
            FIELDS => codec::take_each(payload, |OldField { name, title, value_type, unit }| {
                let field = Column::new(name, title, Scope::Row).with_type(value_type);
                field.is_valid(profile).then(|| fields.declared.push(field.with_unit(&unit)))
            }),
            FIELD_VALUES => packed::take_values(payload, packed::TextStarts::Implied, fields),
            ATTACHMENT => self.add_attachment(payload, profile)?,
            FIRST_SKIPPABLE.. => Some(()),
            _ => {
                // A stage may see the profile after this frame, so its meta must be complete.
                if std::mem::take(&mut self.is_stale) {
                    self.attached.describe(&mut profile.meta);
                }
                if tag == tag::TICK {
                    *self = Self::default();
                }
                return Ok(Converted::SameAsCurrent);
            }
        };
        self.is_stale |= matches!(tag, tag::META | ATTACHMENT);
        Ok(added.map_or(Converted::Malformed, |()| Converted::Added))
    }

    fn add_attachment(&mut self, mut payload: &[u8], profile: &mut Profile) -> Result<Option<()>> {
        let Some((kind, name, may_be_copied, is_last)) = codec::take(&mut payload) else {
            return Ok(None);
        };
        self.parts.extend_from_slice(payload);
        if is_last {
            let bytes = std::mem::take(&mut self.parts);
            // Version 1 marks the attachments that a stage may pass on without understanding them.
            // Every kind that this program knows has the mark, so an unmarked one is dropped.
            if may_be_copied {
                self.attached.add(profile, kind, name, &bytes)?;
            }
        }
        Ok(Some(()))
    }
}

fn add_labels(old: Vec<(ColumnId, StrId)>, profile: &mut Profile) -> Option<()> {
    let labels = Vec::from_iter(old.into_iter().map(|(column, text)| Label::text(column, text)));
    let mut labels = Some(labels).filter(|labels| labels.is_valid(profile))?;
    let Profile { meta, tables, .. } = profile;
    for Label { column, value, number } in &mut labels {
        *number = keys::number_in_text(&meta.columns[column.index()], &tables.strings[*value]);
    }
    tables.labels.push(labels);
    Some(())
}

fn replace_meta(old: OldMeta, profile: &mut Profile) -> Option<()> {
    let OldMeta { stage, live, detail, series, columns, sides } = old;
    let new_series = |OldSeries { event, group, side, call_stacks, branch_stacks }| Series {
        event,
        group,
        side,
        call_stacks,
        branch_stacks,
        ..Series::default()
    };
    let series = series.into_iter().map(new_series).collect();
    let columns = columns.into_iter().map(|it| Column::new(it.name, it.title, it.scope)).collect();
    let meta = Meta { stage, live, detail, series, columns, sides, ..Meta::default() };
    meta.is_valid(profile).then(|| {
        let Meta { runs, tracepoints, omitted, .. } = std::mem::take(&mut profile.meta);
        profile.meta = Meta { runs, tracepoints, omitted, ..meta };
    })
}
