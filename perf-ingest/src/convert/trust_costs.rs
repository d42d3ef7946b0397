//! Adds up the costs that the trust summary warns of: cost in functions that have no name or whose
//! code was folded, and cost whose stack is cut or skips a caller.
//!
//! A sample weighs its period, as it does in a report. With `--wall` or `--spans`, a report shows
//! intervals of time that take their location and stack from samples, so those intervals are
//! weighed instead.

use hists_core::model::{Id, LocationId, ObjectId, Row, StackId, Tables};
use rustc_hash::{FxHashMap, FxHashSet};

use super::decoded::{Cut, Decoded};
use super::locations::LocationBuilder;
use super::sites::{PackedLocation, Region, Sites};
use crate::trust::{EventIndex, Truncation, TrustCounts};

/// Why a stack was cut, and in which object if that is known.
type CutCause = (Truncation, Option<ObjectId>);

#[derive(Clone, Copy, Default)]
struct RegionCost {
    all: u64,
    unnamed: u64,
}

/// The costs that have yet to be passed to [`TrustCounts`], under ids that last only for one tick.
#[derive(Default)]
pub struct PendingTrustCounts {
    /// The cost of all samples, by event.
    totals: Vec<u64>,
    /// For each region, the event of its latest samples and their cost. The cost moves to `regions`
    /// when the event changes, so a recording of one event needs no hashing.
    latest: Vec<(EventIndex, RegionCost)>,
    regions: FxHashMap<(Region, EventIndex), RegionCost>,
    folded: FxHashMap<(LocationId, EventIndex), u64>,
    cuts: FxHashMap<(CutCause, EventIndex), u64>,
    /// The cost of the samples whose call chain skips a caller, by event.
    skipping: Vec<u64>,
    /// With `--wall` or `--spans`, the locations and stacks of the samples that have one of these
    /// faults. An interval that takes its location or stack from such a sample has the same fault.
    flagged_locations: FxHashMap<LocationId, (PackedLocation, Region)>,
    cut_stacks: FxHashMap<StackId, CutCause>,
    skipping_stacks: FxHashSet<StackId>,
}

/// Samples without a period are still shown, and so must still weigh something.
#[inline(always)]
pub fn cost(count: u64, period: u64) -> u64 {
    period.max(count)
}

impl PendingTrustCounts {
    /// Counts samples at a `location`. The code does not branch on whether the location has a name,
    /// because the processor could not predict that branch.
    #[inline(always)]
    pub fn count(
        &mut self,
        event: EventIndex,
        location: PackedLocation,
        region: Region,
        cost: u64,
    ) {
        add_by_event(&mut self.totals, event, cost);
        if self.latest.get(region.index()).is_none_or(|latest| latest.0 != event) {
            self.change_event(region, event);
        }
        let latest = &mut self.latest[region.index()].1;
        add(&mut latest.all, cost);
        add(&mut latest.unnamed, cost * u64::from(location.is_unnamed()));
        if location.is_folded() {
            add(self.folded.entry((location.frame(), event)).or_default(), cost);
        }
    }

    fn change_event(&mut self, region: Region, event: EventIndex) {
        let (length, empty) = (self.latest.len().max(region.index() + 1), RegionCost::default());
        self.latest.resize(length, (event, empty));
        let (earlier, cost) = std::mem::replace(&mut self.latest[region.index()], (event, empty));
        if cost.all > 0 {
            let total = self.regions.entry((region, earlier)).or_default();
            add(&mut total.all, cost.all);
            add(&mut total.unnamed, cost.unnamed);
        }
    }

    pub fn count_cuts(&mut self, decoded: &Decoded, tables: &Tables) {
        for cut in &decoded.cuts {
            let sample = &decoded.samples[cut.sample];
            let total = self.cuts.entry((cause(cut, tables), sample.event)).or_default();
            add(total, cost(sample.count.into(), sample.period));
        }
        for sample in decoded.skipping.iter().map(|&position| &decoded.samples[position]) {
            add_by_event(
                &mut self.skipping,
                sample.event,
                cost(sample.count.into(), sample.period),
            );
        }
    }

    /// Remembers which locations and stacks of a chunk have a fault, for
    /// [`count_intervals`](Self::count_intervals).
    pub fn note_samples(&mut self, decoded: &Decoded, sites: &Sites, tables: &Tables) {
        for (sample, &location) in decoded.samples.iter().zip(&decoded.sampled.found) {
            if location.is_unnamed() || location.is_folded() {
                self.flagged_locations
                    .insert(sites.frames(location).sampled, (location, sample.region));
            }
        }
        for cut in &decoded.cuts {
            let stack = decoded.stacks.get(cut.sample).copied().unwrap_or(StackId::EMPTY);
            self.cut_stacks.insert(stack, cause(cut, tables));
        }
        self.skipping_stacks.extend(decoded.skipping.iter().map(|&at| decoded.stacks[at]));
    }

    /// Counts the rows of waits, running time or calls.
    pub fn count_intervals(&mut self, rows: &[Row]) {
        for row in rows {
            let event = row.series.index() as EventIndex;
            match self.flagged_locations.get(&row.location) {
                Some(&(location, region)) => self.count(event, location, region, row.period),
                None => add_by_event(&mut self.totals, event, row.period),
            }
            if let Some(&cause) = self.cut_stacks.get(&row.stack) {
                add(self.cuts.entry((cause, event)).or_default(), row.period);
            }
            if self.skipping_stacks.contains(&row.stack) {
                add_by_event(&mut self.skipping, event, row.period);
            }
        }
    }

    /// Moves all counts to `trust`. `counts_unnamed` is false if no address was looked up.
    pub fn flush(
        &mut self,
        names: &LocationBuilder,
        tables: &Tables,
        counts_unnamed: bool,
        trust: &mut TrustCounts,
    ) {
        for (event, cost) in self.totals.drain(..).enumerate() {
            trust.count_total(event as EventIndex, cost);
        }
        for (event, cost) in self.skipping.drain(..).enumerate() {
            trust.count_skipped_caller(event as EventIndex, cost);
        }
        let unresolved = names.unresolved_reasons().map(|(region, _)| region);
        for region in unresolved.chain(names.interpreters.keys().copied()) {
            self.change_event(region, 0);
        }
        for ((region, event), cost) in self.regions.drain().filter(|_| counts_unnamed) {
            if let Some(reason) = names.unresolved_reason(region).filter(|_| cost.unnamed > 0) {
                trust.count_unnamed(event, reason, cost.unnamed);
            }
            if let Some(interpreter) = names.interpreters.get(&region) {
                trust.count_interpreted(event, interpreter, cost.all);
            }
        }
        for ((location, event), cost) in self.folded.drain() {
            trust.count_folded(event, names.folded(tables.locations[location].symbol), cost);
        }
        for (((reason, object), event), cost) in self.cuts.drain() {
            let object = object.map(|object| &*tables.strings[tables.objects[object].name]);
            trust.count_cut(event, reason, object, cost);
        }
    }
}

fn cause(cut: &Cut, tables: &Tables) -> CutCause {
    (cut.reason, cut.location.map(|location| tables.locations[location].object))
}

#[inline(always)]
fn add_by_event(totals: &mut Vec<u64>, event: EventIndex, cost: u64) {
    if totals.len() <= usize::from(event) {
        totals.resize(usize::from(event) + 1, 0);
    }
    add(&mut totals[usize::from(event)], cost);
}

/// Saturating is enough, as a later stage refuses a profile whose periods overflow.
#[inline(always)]
fn add(total: &mut u64, cost: u64) {
    *total = total.saturating_add(cost);
}
