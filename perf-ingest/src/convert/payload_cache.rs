//! Remembers the fields of the tracepoint payloads that a chunk has had so far.
//!
//! Formatting a payload as text takes far longer than looking it up, and programs repeat
//! themselves: a loop of `read(3, buffer, 4096)` has one payload for all its calls.

use std::ops::Range;

use hists_core::model::Datum;
use hists_core::stream::{FieldId, Fields};
use rustc_hash::FxHashMap;

use crate::tracepoint::PayloadFault;

/// Everything on which a payload's text depends.
#[derive(PartialEq, Eq, Hash)]
pub struct PayloadKey<'a> {
    pub event: usize,
    /// The thread's index in its chunk, which determines the mappings that name kernel addresses.
    pub thread_index: usize,
    pub bytes: &'a [u8],
}

/// The fields of each distinct payload of one chunk.
#[derive(Default)]
pub struct PayloadCache<'a> {
    /// Each payload's range of `values`, and the reason why it lacks any fields.
    payloads: FxHashMap<PayloadKey<'a>, (Range<usize>, Option<PayloadFault>)>,
    /// Each field with its number and its range of `text`.
    values: Vec<(FieldId, u64, Range<usize>)>,
    text: String,
}

impl<'a> PayloadCache<'a> {
    /// Gives the payload's fields to the row at position `row`. Only for a new payload, `read` is
    /// called, and has to pass each field to the function that it is given.
    pub fn push_fields(
        &mut self,
        key: PayloadKey<'a>,
        row: usize,
        fields: &mut Fields,
        read: impl FnOnce(&mut dyn FnMut(FieldId, Datum)) -> Option<PayloadFault>,
    ) -> Option<PayloadFault> {
        let Self { payloads, values, text } = self;
        let (known, fault) = payloads.entry(key).or_insert_with(|| {
            let first = values.len();
            let fault = read(&mut |id, datum| {
                values.push((id, datum.number, text.len()..text.len() + datum.text.len()));
                text.push_str(datum.text);
            });
            (first..values.len(), fault)
        });
        for (id, number, range) in &values[known.clone()] {
            fields.push(row, *id, Datum { number: *number, text: &text[range.clone()] });
        }
        *fault
    }
}
