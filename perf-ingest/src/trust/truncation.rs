//! The reasons why a stack lacks its outer frames.

/// The default of `kernel.perf_event_max_stack`.
pub const USUAL_CHAIN_LIMIT: usize = 127;

/// The kernel unwinds a deferred chain into a page with room for so many frames, whatever the
/// sysctl says.
pub const DEFERRED_CHAIN_LIMIT: usize = 510;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Truncation {
    NoFramePointer,
    /// The chain has as many frames as its event allows.
    StatedLimit(usize),
    /// The chain has so many frames, which may be all that the sysctl allowed. A recording does not
    /// tell the sysctl, so the chain counts as cut only if no other is longer.
    UnstatedLimit(usize),
    DeferredLimit,
    NoBinary,
    CopyTooSmall,
    TooDeepToCopy,
    /// The kernel copied less of the stack than it was asked to.
    CopyIncomplete,
    NoUnwindRules,
    /// The unwind rules led to an unmapped address, or in a circle.
    Astray,
    UnsupportedArchitecture,
    DeferredChainMissing,
    UnknownMarker,
}

/// The reasons for which unwinding can end early. A shrunk recording saves a reason as its position
/// here plus one, so new reasons go at the end. There is room for 15.
const SAVED_REASONS: [Truncation; 7] = [
    Truncation::NoBinary,
    Truncation::CopyTooSmall,
    Truncation::TooDeepToCopy,
    Truncation::CopyIncomplete,
    Truncation::NoUnwindRules,
    Truncation::Astray,
    Truncation::UnsupportedArchitecture,
];

impl Truncation {
    /// The reason's number in a shrunk recording.
    pub fn code(self) -> u16 {
        SAVED_REASONS.iter().position(|&reason| reason == self).map_or(0, |at| at as u16 + 1)
    }

    pub fn of_code(code: u16) -> Option<Self> {
        SAVED_REASONS.get(usize::from(code).checked_sub(1)?).copied()
    }

    /// Whether only the chain's length suggests the cut. Such a chain may happen to be whole.
    pub fn is_by_depth(self) -> bool {
        matches!(self, Self::StatedLimit(_) | Self::UnstatedLimit(_) | Self::DeferredLimit)
    }
}
