//! Remembers the fields of the tracepoint payloads that a chunk has had so far.
//!
//! Formatting a payload as text takes far longer than looking it up, and programs repeat
//! themselves: a loop of `read(3, buffer, 4096)` has one payload for all its calls. Samples with
//! one payload also share its texts, so the stream has to carry those only once.

use std::ops::Range;

use hists_core::stream::Fields;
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

/// For each distinct payload of one chunk: the positions of its values among the chunk's fields, and
/// the reason why it lacks any.
#[derive(Default)]
pub struct PayloadCache<'a>(FxHashMap<PayloadKey<'a>, (Range<usize>, Option<PayloadFault>)>);

impl<'a> PayloadCache<'a> {
    /// Gives the payload's fields to the row at position `row`. Only for a new payload, `read` is
    /// called, and has to push them to `fields`.
    #[inline]
    pub fn push_fields(
        &mut self,
        key: PayloadKey<'a>,
        row: usize,
        fields: &mut Fields,
        read: impl FnOnce(&mut Fields) -> Option<PayloadFault>,
    ) -> Option<PayloadFault> {
        if let Some((earlier, fault)) = self.0.get(&key) {
            fields.repeat(earlier.clone(), row);
            return *fault;
        }
        let (first, fault) = (fields.len(), read(fields));
        self.0.insert(key, (first..fields.len(), fault));
        fault
    }
}
