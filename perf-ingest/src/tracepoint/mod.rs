//! The payloads of tracepoints, kprobes and uprobes, as sample fields.
//!
//! A field is called `EVENT.FIELD`, where `EVENT` lacks its system, and the event's own line of
//! text is `trace`. Only those that `--columns` may mean are made.

pub mod print;
mod reader;

use std::sync::Arc;

use hists_core::keys;
use hists_core::model::{Column, Datum, Profile, Scope};
use hists_core::stream::{FieldId, Fields};
use rustc_hash::FxHashMap;

use self::print::{Kernel, Printer};
use self::reader::Reader;
pub use self::reader::Style;
use crate::column_choice::ColumnChoice;
use crate::format::{Cursor, Events, Field, PayloadField, Shape, Tracepoint};

/// The most fields that are declared, because declaring takes quadratic time. It is twice as many
/// as all of a kernel's tracepoints have.
const MAX_FIELDS: usize = 32_768;

/// Why a sample lacks fields that were asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PayloadFault {
    NoFormat,
    TooShort,
    NoPrintFormat,
}

/// Makes the wanted fields from the payloads of one event.
#[derive(Debug, Default)]
pub struct PayloadReader {
    readers: Vec<(FieldId, Reader)>,
    /// Whether any field is formatted as text, and is not just a number.
    pub has_text: bool,
    /// The bytes that the format's fields take, but for the dynamic ones.
    size: usize,
    /// A fault that all of the event's samples have.
    fault: Option<PayloadFault>,
}

/// A reader for each event that has anything to make. Each tracepoint's fields are also listed in
/// the meta, whether they are made or not.
pub fn readers(
    events: &Events,
    choice: &ColumnChoice,
    style: Style,
    fields: &mut Fields,
    profile: &mut Profile,
) -> Vec<Option<Arc<PayloadReader>>> {
    let (mut by_id, mut owners) = (FxHashMap::default(), FxHashMap::default());
    let mut readers = Vec::new();
    for event in events.list() {
        let has_payloads =
            event.attribute.tracepoint_id().is_some() && event.attribute.has(Field::Raw);
        let has_room = fields.declared().len() < MAX_FIELDS;
        let Some(tracepoint) = event.tracepoint.as_deref().filter(|_| has_payloads && has_room)
        else {
            let fault = Some(PayloadFault::NoFormat);
            let is_missed = has_payloads && choice.wants_any();
            readers
                .push(is_missed.then(|| Arc::new(PayloadReader { fault, ..Default::default() })));
            continue;
        };
        // Two systems may have events of one name, as the probes in two programs do.
        let prefix = match *owners.entry(&tracepoint.name).or_insert(tracepoint.id) {
            owner if owner == tracepoint.id => tracepoint.name.clone(),
            _ => tracepoint.full_name(),
        };
        let names = tracepoint.own_fields().iter().map(|field| format!("{prefix}.{}", field.name));
        profile.meta.tracepoints.insert(event.name.clone(), names.collect());
        let reader = by_id.entry(tracepoint.id).or_insert_with(|| {
            Arc::new(PayloadReader::new(tracepoint, &prefix, choice, style, fields))
        });
        readers.push((!reader.readers.is_empty()).then(|| reader.clone()));
    }
    readers
}

impl PayloadReader {
    fn new(
        tracepoint: &Tracepoint,
        prefix: &str,
        choice: &ColumnChoice,
        style: Style,
        fields: &mut Fields,
    ) -> Self {
        let (line, mut readers, mut fault) = (Printer::compile(tracepoint), Vec::new(), None);
        let mut add = |column: Column, reader: Reader| {
            let id = fields.declare(column.with_type(reader.value_type()));
            // A field that a format lists twice, or that was asked for in two ways.
            if readers.iter().all(|&(known, _)| known != id) {
                readers.push((id, reader));
            }
        };
        // The text is costly to make, so an abbreviation is not enough to ask for it.
        if choice.has_all() || choice.has(keys::TRACE) {
            let printer = match (style, &line) {
                (Style::Pretty, Some(line)) => line.clone(),
                (Style::Pretty, None) => {
                    // This is reported only if `trace` was asked for by name, as it may otherwise
                    // never be shown.
                    fault = choice.has(keys::TRACE).then_some(PayloadFault::NoPrintFormat);
                    Printer::of_fields("[FAILED TO PARSE]", tracepoint)
                }
                (Style::Raw, _) => Printer::of_fields("", tracepoint),
            };
            add(keys::TRACE.column(), Reader::Text(printer));
        }
        let common = tracepoint.fields.len() - tracepoint.own_fields().len();
        let wants_all = choice.has_all() || choice.names().any(means_all_fields);
        for (position, field) in tracepoint.fields.iter().enumerate() {
            let (name, unit) = (&field.name, unit(tracepoint, field));
            let asked = choice.names().filter_map(|asked| last_part(asked).strip_prefix(name));
            let all = (wants_all && position >= common).then_some("");
            for suffix in asked.chain(all) {
                let index =
                    suffix.strip_prefix('[').and_then(|it| it.strip_suffix(']')?.parse().ok());
                let reader = match (suffix, index, field.shape) {
                    ("", ..) => Reader::of_field(tracepoint, line.as_ref(), field, style),
                    ("/raw", ..) => Reader::of_field(tracepoint, line.as_ref(), field, Style::Raw),
                    (_, Some(index), Shape::Array(_)) => Reader::of_element(field, index),
                    _ => continue,
                };
                let title = format!("{name}{}", suffix.trim_end_matches("/raw"));
                let column = Column::new(format!("{prefix}.{name}{suffix}"), title, Scope::Row);
                add(column.with_unit(unit), reader);
            }
        }
        let size = tracepoint.fields.iter().map(PayloadField::end).max().unwrap_or(0);
        let has_text = readers.iter().any(|(_, it)| !matches!(it, Reader::Integer(.., None)));
        Self { readers, has_text, size, fault }
    }

    /// Passes to `push` each field that the payload has room for.
    #[inline(always)]
    pub fn read(
        &self,
        payload: Cursor,
        kernel: &dyn Kernel,
        buffer: &mut Vec<u8>,
        mut push: impl FnMut(FieldId, Datum),
    ) -> Option<PayloadFault> {
        let mut is_short = payload.rest().len() < self.size;
        for (id, reader) in &self.readers {
            match reader.read(payload, kernel, buffer) {
                Some(datum) => push(*id, datum),
                None => is_short = true,
            }
        }
        if is_short { Some(PayloadFault::TooShort) } else { self.fault }
    }
}

/// What follows the event in `EVENT.FIELD`. Which events are meant is left to `perf-collapse`.
fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn means_all_fields(name: &str) -> bool {
    [keys::TRACE_FIELDS.name, "*"].contains(&last_part(name))
}

/// Formats have no units, but the kernel is regular in how it declares sizes.
fn unit(tracepoint: &Tracepoint, field: &PayloadField) -> &'static str {
    let is_size = match field.name.as_str() {
        "bytes" | "bytes_req" | "bytes_alloc" => true,
        "count" | "len" | "length" | "size" => {
            tracepoint.system == "syscalls" && field.c_type == "size_t"
        }
        _ => false,
    };
    if is_size { "bytes" } else { "" }
}
