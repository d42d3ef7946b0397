//! The trust summary: what the numbers leave out, why, and what to do about it.

mod notes;
mod verdict;

use hists_core::model::Level;
use hists_core::objects::Cause;
use rustc_hash::FxHashMap;

pub use notes::notes;
pub use verdict::{verdict, warn};

/// A live run meets new objects without end. Any more than this share one line.
const MAX_REASONS: usize = 4096;

/// A reason why addresses have no name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum UnresolvedReason {
    Unmapped(Level),
    /// Without a reason, the object has symbols, but none for these addresses.
    Unnamed {
        object: String,
        reason: Option<Cause>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct ReasonId(u32);

/// A function that stands for several, whose code is the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FoldedFunction {
    /// The one name that the profile has for them.
    pub shown: String,
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct FoldedId(u32);

/// A reason why a stack lacks its outer frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truncation {
    CopyTooSmall,
    TooDeepToCopy,
    /// The kernel copied less of the stack than it was asked to.
    CopyIncomplete,
    NoBinary,
    NoUnwindRules,
    Astray,
    UnsupportedArchitecture,
    DeferredChainMissing,
    UnknownMarker,
}

/// What was wrong with samples.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The number of samples that could not be parsed, and the offset of the first.
    pub malformed: Option<(u64, u64)>,
    /// The number of stacks, by [`Truncation`].
    pub cuts: [u64; 9],
    /// The number of samples, by [`PayloadFault`](crate::tracepoint::PayloadFault).
    pub payloads: [u64; 3],
    /// The number of call chains that have just as many frames as the kernel allows, and that.
    at_limit: (u64, usize),
    /// Whether one has more. The limit was raised then, and the recording does not say how far.
    beyond_limit: bool,
}

impl Faults {
    #[inline]
    pub fn note_depth(&mut self, frames: usize, limit: usize) {
        if frames == limit {
            self.at_limit = (self.at_limit.0 + 1, limit);
        }
        self.beyond_limit |= frames > limit;
    }
}

/// Counts of samples by what is wrong with them.
#[derive(Default)]
pub struct TrustCounts {
    samples: u64,
    ids: FxHashMap<UnresolvedReason, ReasonId>,
    /// By [`ReasonId`].
    unnamed: Vec<u64>,
    folded_ids: FxHashMap<FoldedFunction, FoldedId>,
    /// By [`FoldedId`].
    folded: Vec<u64>,
    faults: Faults,
}

impl TrustCounts {
    pub fn reason_id(&mut self, mut reason: UnresolvedReason) -> ReasonId {
        if self.ids.len() >= MAX_REASONS && !self.ids.contains_key(&reason) {
            reason = UnresolvedReason::Unnamed { object: "other objects".into(), reason: None };
        }
        *self.ids.entry(reason).or_insert_with(|| {
            self.unnamed.push(0);
            ReasonId(self.unnamed.len() as u32 - 1)
        })
    }

    #[inline]
    pub fn count_unnamed(&mut self, reason: ReasonId, samples: u64) {
        self.unnamed[reason.0 as usize] += samples;
    }

    pub fn folded_id(&mut self, function: FoldedFunction) -> FoldedId {
        *self.folded_ids.entry(function).or_insert_with(|| {
            self.folded.push(0);
            FoldedId(self.folded.len() as u32 - 1)
        })
    }

    #[inline]
    pub fn count_folded(&mut self, function: FoldedId, samples: u64) {
        self.folded[function.0 as usize] += samples;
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
        own.cuts.iter_mut().zip(more.cuts).for_each(|(own, more)| *own += more);
        own.payloads.iter_mut().zip(more.payloads).for_each(|(own, more)| *own += more);
        own.at_limit = (own.at_limit.0 + more.at_limit.0, own.at_limit.1.max(more.at_limit.1));
        own.beyond_limit |= more.beyond_limit;
    }
}
