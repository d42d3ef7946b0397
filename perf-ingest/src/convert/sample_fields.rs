//! Reads the fields of samples: the parts of a tracepoint's payload, and keys such as `daddr`.

use std::sync::Arc;

use hists_core::model::{Level, Profile};
use hists_core::preset::Preset;
use hists_core::stream::{FieldId, Fields};

use super::mappings::Locator;
use super::payload_cache::{PayloadCache, PayloadKey};
use crate::Options;
use crate::column_choice::ColumnChoice;
use crate::format::{Attribute, Events, Record, Sample};
use crate::hardware::ExtraKey;
use crate::input::Scanner;
use crate::machine::Dsos;
use crate::tracepoint::print::Kernel;
use crate::tracepoint::{self, PayloadFault, PayloadReader, Style};

/// The fields to read from the samples of each event.
#[derive(Debug, Default)]
pub struct SampleFields {
    by_event: Vec<Option<EventFields>>,
    /// The [`Events::revision`] for which the readers were built.
    pub revision: usize,
}

#[derive(Debug)]
pub struct EventFields {
    event: usize,
    payload: Option<Arc<PayloadReader>>,
    extra_keys: Vec<(FieldId, ExtraKey)>,
}

impl SampleFields {
    /// Builds the readers, and declares their fields in `fields`.
    pub fn new(
        events: &Events,
        options: &Options,
        fields: &mut Fields,
        profile: &mut Profile,
    ) -> Self {
        let choice = ColumnChoice(options.columns.clone());
        let style = if options.raw_trace { Style::Raw } else { Style::Pretty };
        let payloads = tracepoint::readers(events, &choice, style, fields, profile);
        if options.raw_trace && !profile.meta.tracepoints.is_empty() {
            Preset::RawTraces.set(&mut profile.meta);
        }
        let by_event =
            events.list().iter().zip(payloads).enumerate().map(|(index, (event, payload))| {
                let extra_keys = ExtraKey::declare(&event.attribute, &choice, fields);
                (payload.is_some() || !extra_keys.is_empty()).then_some(EventFields {
                    event: index,
                    payload,
                    extra_keys,
                })
            });
        Self { by_event: by_event.collect(), revision: events.revision() }
    }

    #[inline]
    pub fn of_event(&self, event: usize) -> Option<&EventFields> {
        self.by_event.get(event)?.as_ref()
    }
}

/// The sample whose fields are made, and where to look its addresses up.
pub struct FieldInput<'a, 'chunk> {
    pub record: Record<'chunk>,
    pub thread_index: usize,
    pub attribute: &'a Attribute,
    pub cpu: i32,
    pub scanner: &'a Scanner,
    pub dsos: &'a Dsos,
    pub locator: &'a Locator<'a>,
}

pub enum FieldFault {
    /// The sample cannot be parsed, and gets no row.
    Malformed,
    /// The sample gets a row, with those fields that could be read.
    Payload(PayloadFault),
}

impl EventFields {
    /// Adds the sample's fields to `fields`, for the row at position `row`.
    #[inline(always)]
    pub fn read<'chunk>(
        &self,
        source: &FieldInput<'_, 'chunk>,
        row: usize,
        fields: &mut Fields,
        buffer: &mut Vec<u8>,
        cache: &mut PayloadCache<'chunk>,
    ) -> Result<(), FieldFault> {
        if !self.extra_keys.is_empty() {
            self.read_extra_keys(source, row, fields, buffer).ok_or(FieldFault::Malformed)?;
        }
        let Some(reader) = &self.payload else { return Ok(()) };
        let payload =
            Sample::payload(&source.record, source.attribute).ok_or(FieldFault::Malformed)?;
        // Bare numbers are faster to read again than to look up. Each branch has its own call, so
        // that the reading of numbers is inlined.
        let fault = if reader.has_text {
            let (event, thread_index) = (self.event, source.thread_index);
            let key = PayloadKey { event, thread_index, bytes: payload.rest() };
            cache.push_fields(key, row, fields, |fields| {
                reader.read(payload, source, buffer, |id, datum| fields.push(row, id, datum))
            })
        } else {
            reader.read(payload, source, buffer, |id, datum| fields.push(row, id, datum))
        };
        fault.map_or(Ok(()), |fault| Err(FieldFault::Payload(fault)))
    }

    #[inline(never)]
    fn read_extra_keys(
        &self,
        source: &FieldInput,
        row: usize,
        fields: &mut Fields,
        buffer: &mut Vec<u8>,
    ) -> Option<()> {
        let sample = Sample::parse(&source.record, source.attribute)?;
        for &(id, key) in &self.extra_keys {
            if let Some(datum) = key.read(&sample, source.cpu, &source.scanner.features, buffer) {
                fields.push(row, id, datum);
            }
        }
        Some(())
    }
}

impl Kernel for FieldInput<'_, '_> {
    fn write_function(&self, address: u64, out: &mut Vec<u8>) -> Option<u64> {
        let (dso, bias) = self.locator.find(address, Level::Kernel);
        let (binary, address) = (self.dsos.binary(dso).ok()?, address.wrapping_sub(bias));
        let function = binary.symbol_at(address)?;
        out.extend(function.name.text().as_bytes());
        Some(address.wrapping_sub(function.start))
    }

    fn string(&self, address: u64) -> Option<&str> {
        self.scanner.events.kernel_string(address)
    }
}
