//! Adds up the cost of samples by what is wrong with them.

use hists_core::model::Level;
use hists_symbols::Cause;
use rustc_hash::FxHashMap;

use super::heaviest::Heaviest;
use super::shares::{self, Costs, EventIndex};
use super::truncation::Truncation;

/// The limit on distinct reasons, as a live run meets new objects without end. Further objects
/// share one line.
const MAX_REASONS: usize = 4096;

/// A reason why addresses have no name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum UnresolvedReason {
    Unmapped(Level),
    /// `reason` is `None` if the object has symbols, but none covers these addresses.
    Unnamed {
        object: String,
        reason: Option<Cause>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReasonId(u32);

/// Several functions with equal code, which the compiler or the linker has folded into one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FoldedFunction {
    /// The one name that the profile has for them.
    pub shown: String,
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FoldedId(u32);

/// Stands for the name of an object in which stacks were cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct CutObjectId(usize);

/// What a worker finds out about the samples of a chunk while it parses them.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The number of samples that could not be parsed, and the offset of the first.
    pub malformed: Option<(u64, u64)>,
    /// The number of samples, by [`PayloadFault`](crate::tracepoint::PayloadFault).
    pub payloads: [u64; 3],
    /// The most frames in any call chain whose event states no limit.
    pub longest_chain: usize,
    /// The largest periods of the events whose period the kernel varies.
    pub heaviest: Heaviest,
}

/// The cost of samples, by what is wrong with them. A cost is a sum of periods or of nanoseconds.
#[derive(Default)]
pub struct TrustCounts {
    pub(super) samples: u64,
    pub(super) totals: Costs<()>,
    pub(super) ids: FxHashMap<UnresolvedReason, ReasonId>,
    pub(super) unnamed: Costs<ReasonId>,
    pub(super) folded_ids: FxHashMap<FoldedFunction, FoldedId>,
    pub(super) folded: Costs<FoldedId>,
    /// The cost in Python interpreters that have not named their functions, by their file names.
    pub(super) interpreted: Costs<String>,
    pub(super) cut_objects: FxHashMap<String, CutObjectId>,
    pub(super) cuts: Costs<(Truncation, Option<CutObjectId>)>,
    pub(super) skipped_callers: Costs<()>,
    pub(super) faults: Faults,
}

impl TrustCounts {
    pub fn reason_id(&mut self, mut reason: UnresolvedReason) -> ReasonId {
        if self.ids.len() >= MAX_REASONS && !self.ids.contains_key(&reason) {
            reason = UnresolvedReason::Unnamed { object: "other objects".into(), reason: None };
        }
        let next = ReasonId(self.ids.len() as u32);
        *self.ids.entry(reason).or_insert(next)
    }

    pub fn folded_id(&mut self, function: FoldedFunction) -> FoldedId {
        let next = FoldedId(self.folded_ids.len() as u32);
        *self.folded_ids.entry(function).or_insert(next)
    }

    /// Adds to the cost of all samples, with or without a fault.
    pub fn count_total(&mut self, event: EventIndex, cost: u64) {
        shares::add(&mut self.totals, (), event, cost);
    }

    pub fn count_unnamed(&mut self, event: EventIndex, reason: ReasonId, cost: u64) {
        shares::add(&mut self.unnamed, reason, event, cost);
    }

    pub fn count_interpreted(&mut self, event: EventIndex, interpreter: &str, cost: u64) {
        shares::add(&mut self.interpreted, interpreter.into(), event, cost);
    }

    pub fn count_folded(&mut self, event: EventIndex, function: FoldedId, cost: u64) {
        shares::add(&mut self.folded, function, event, cost);
    }

    /// Adds to the cost of cut stacks. `object` is the object at fault, if the `reason` has one.
    pub fn count_cut(
        &mut self,
        event: EventIndex,
        reason: Truncation,
        object: Option<&str>,
        cost: u64,
    ) {
        let next = CutObjectId(self.cut_objects.len());
        let object = object.map(|name| *self.cut_objects.entry(name.into()).or_insert(next));
        shares::add(&mut self.cuts, (reason, object), event, cost);
    }

    /// Adds to the cost of the samples whose call chain skips the caller of a frameless function.
    pub fn count_skipped_caller(&mut self, event: EventIndex, cost: u64) {
        shares::add(&mut self.skipped_callers, (), event, cost);
    }

    /// Whether no sample has been counted.
    pub fn is_empty(&self) -> bool {
        self.samples == 0
    }

    pub fn add(&mut self, samples: u64, more: &Faults) {
        self.samples += samples;
        let own = &mut self.faults;
        if let Some((count, offset)) = more.malformed {
            own.malformed.get_or_insert((0, offset)).0 += count;
        }
        own.payloads.iter_mut().zip(more.payloads).for_each(|(own, more)| *own += more);
        own.longest_chain = own.longest_chain.max(more.longest_chain);
        own.heaviest.merge(&more.heaviest, |event| event);
    }
}
