//! Where each event's samples land, relative to the instruction that caused them.

use hists_core::model::{Id, Series};
use hists_symbols::Architecture;
use hists_symbols::types::Landing;

use crate::format::{Attribute, Event, Field, Record, kind};
use crate::input::{Chunk, Scanner};

/// The flag in a sample's header by which the kernel says that its address has no skid.
const EXACT_IP: u16 = 1 << 14;

/// The landing of each series. It is `None` for an event that no instruction causes by its access.
#[derive(Default)]
pub struct Landings {
    of_series: Vec<Option<Landing>>,
    /// For each counter whose first sample has been seen, whether that had [`EXACT_IP`]. Nothing
    /// but that flag reveals AMD's IBS, or the Intel processors that are exact at any level of
    /// precision.
    is_exact: Vec<Option<bool>>,
}

impl Landings {
    #[inline]
    pub fn of_series(&self, series: usize) -> Option<Landing> {
        *self.of_series.get(series)?
    }

    /// Takes in the events that are known by now, and the first samples of counters in `chunk`.
    pub fn learn(&mut self, chunk: &Chunk, scanner: &Scanner, series: &[Series]) {
        let events = scanner.events.list();
        self.is_exact.resize(events.len(), None);
        let awaits_sample = |(event, is_exact): (&Event, &Option<bool>)| {
            is_exact.is_none() && event.attribute.is_counter()
        };
        if events.iter().zip(&self.is_exact).any(awaits_sample) {
            let records = Record::all(&chunk.bytes, scanner.order).map(|(_, record)| record);
            for record in records.filter(|record| record.kind == kind::SAMPLE) {
                if let Some(event) = scanner.events.of_sample(&record) {
                    self.is_exact[event].get_or_insert(record.has_flag(EXACT_IP));
                }
            }
        }
        let architecture = scanner.features.architecture();
        let landing = |own: usize| {
            // A counter that is only read with its leader's samples has the leader's addresses.
            let is_only_read = events[own].attribute.period == 0;
            let leader = series.get(own).and_then(|it| Some(it.group.as_ref()?.0.index()));
            let leader = leader.filter(|&it| is_only_read && events[it].attribute.has(Field::Read));
            let sampled = leader.unwrap_or(own);
            landing(&events[sampled].attribute, self.is_exact[sampled] == Some(true), architecture)
        };
        self.of_series = (0..events.len()).map(landing).collect();
    }
}

/// Whether an event's samples are caused by instructions and their accesses.
pub fn samples_instructions(attribute: &Attribute) -> bool {
    landing(attribute, false, None).is_some()
}

fn landing(
    attribute: &Attribute,
    has_exact_samples: bool,
    architecture: Option<Architecture>,
) -> Option<Landing> {
    Some(match attribute {
        _ if attribute.is_decoded || attribute.counts_faults() => Landing::Exact,
        // A clock's interrupt comes between two instructions, whatever precision was asked for.
        _ if attribute.is_clock() => Landing::AfterInstruction,
        _ if attribute.watches_data() && architecture == Some(Architecture::X86_64) => {
            Landing::AfterAccess
        }
        _ if attribute.is_breakpoint() => Landing::Exact,
        _ if !attribute.is_counter() => return None,
        _ if has_exact_samples || attribute.precision() >= 2 => Landing::Exact,
        // At the first level of precision, a sample is exactly one instruction late.
        _ if attribute.precision() == 1 && attribute.has(Field::DataSource) => Landing::AfterAccess,
        _ => Landing::AfterInstruction,
    })
}
