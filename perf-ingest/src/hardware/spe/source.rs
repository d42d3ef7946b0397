//! Tells where an access found its data, as a `perf_mem_data_src` word.
//!
//! A load's data source packet says so in a code that the core's maker chooses. Where the core or
//! the code is unknown, the operation's events still tell which caches it hit and missed.

use super::packets::{Class, Operation, Outcome};

const OTHER_OPERATION: u64 = 0;
const LOAD: u64 = 1 << 1;
const STORE: u64 = 1 << 2;

const HIT: u64 = 1 << 6;
const MISS: u64 = 1 << 7;
const REMOTE: u64 = 1 << 37;
const NO_LEVEL: u64 = 1 << 5 | level(0xf);
const L1: u64 = level(1);
const L2: u64 = level(2);
const L3: u64 = level(3);
const IO: u64 = level(0xa);
const ANY_CACHE: u64 = level(0xb);
const FILL_BUFFER: u64 = level(0xc);
const RAM: u64 = level(0xd);

const SNOOP_UNKNOWN: u64 = 1 << 19;
const NO_SNOOP: u64 = 1 << 20;
const SNOOP_HIT: u64 = 1 << 21;
const HITM: u64 = 1 << 23;
const PEER: u64 = 1 << 39;

const TLB_HIT: u64 = 1 << 27;
const TLB_MISS: u64 = 1 << 28;
const TLB_WALKER: u64 = 1 << 31;

const fn level(number: u64) -> u64 {
    number << 33
}

/// The codes of a family of cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceCodes {
    /// Arm's Neoverse cores, and the others that follow them.
    Common,
    AmpereOne,
    HiSilicon,
    Unknown,
}

impl SourceCodes {
    /// `midr` is the core's main id register.
    pub fn of_core(midr: u64) -> Self {
        const ARM: u64 = 0x41;
        const HISILICON: u64 = 0x48;
        const NVIDIA: u64 = 0x4e;
        const AMPERE: u64 = 0xc0;
        let (implementer, part) = (midr >> 24 & 0xff, midr >> 4 & 0xfff);
        match (implementer, part) {
            // Neoverse N1, N2, V1, V2 and V3
            (ARM, 0xd0c | 0xd49 | 0xd40 | 0xd4f | 0xd84)
            // Cortex-A78C, A715, A720, A720AE and A725
            | (ARM, 0xd4b | 0xd4d | 0xd81 | 0xd89 | 0xd87)
            // Cortex-X1, X1C, X3, X4 and X925
            | (ARM, 0xd44 | 0xd4c | 0xd4e | 0xd82 | 0xd85)
            // Olympus
            | (NVIDIA, 0x010) => Self::Common,
            (AMPERE, 0xac4) => Self::AmpereOne,
            // HIP12
            (HISILICON, 0xd06) => Self::HiSilicon,
            _ => Self::Unknown,
        }
    }

    /// The level and the result of the snoop that `code` stands for.
    fn meaning(self, code: u64) -> Option<(u64, Option<u64>)> {
        use SourceCodes::{AmpereOne, Common, HiSilicon};
        Some(match (self, code) {
            (Common, 0) | (AmpereOne, 8) | (HiSilicon, 18) => (L1 | HIT, Some(NO_SNOOP)),
            (Common, 8) | (AmpereOne, 9) | (HiSilicon, 16) => (L2 | HIT, Some(NO_SNOOP)),
            (HiSilicon, 17) => (L2 | HIT, Some(HITM)),
            // Another core of the cluster
            (Common, 9) | (AmpereOne, 0) | (HiSilicon, 0) => (L2 | HIT | PEER, None),
            (HiSilicon, 1) => (L2 | HIT | PEER, Some(HITM)),
            // The cache of this cluster or of another
            (Common, 10 | 12) | (HiSilicon, 4) => (L3 | HIT | PEER, None),
            (HiSilicon, 5) => (L3 | HIT | PEER, Some(HITM)),
            // The system's cache
            (Common, 11) | (AmpereOne, 3) | (HiSilicon, 2) => (L3 | HIT, Some(SNOOP_HIT)),
            (HiSilicon, 3) => (L3 | HIT, Some(HITM)),
            // Another chip
            (Common, 13) | (AmpereOne, 5) => (NO_LEVEL | REMOTE | PEER, None),
            (HiSilicon, 6) => (ANY_CACHE | REMOTE | PEER, None),
            (HiSilicon, 7) => (ANY_CACHE | REMOTE | PEER, Some(HITM)),
            (Common, 14) | (AmpereOne, 7) | (HiSilicon, 8) => (RAM | HIT, Some(NO_SNOOP)),
            (HiSilicon, 9) => (RAM | HIT | REMOTE, None),
            (HiSilicon, 13) => (IO | HIT, Some(NO_SNOOP)),
            _ => return None,
        })
    }
}

/// The word for `operation`, on a core that has these `codes`.
pub fn data_source(operation: &Operation, codes: SourceCodes) -> u64 {
    let (kind, meaning) = match (operation.class, codes) {
        (Class::Other | Class::Branch, _) => return OTHER_OPERATION,
        (Class::Load, _) => (LOAD, operation.source.and_then(|code| codes.meaning(code))),
        (Class::Store, SourceCodes::Unknown) => (STORE, None),
        // A store retires before its line has come, so perf gives it no level on these cores.
        (Class::Store, _) => (STORE, Some((NO_LEVEL, Some(SNOOP_UNKNOWN)))),
    };
    let (level, snoop) = meaning.unwrap_or_else(|| (level_by_events(operation), None));
    let remote = if operation.had(Outcome::RemoteAccess) { REMOTE } else { 0 };
    kind | level | remote | snoop.unwrap_or_else(|| snoop_by_events(operation)) | tlb(operation)
}

/// A load belongs to the nearest cache that it hit, or else to the furthest that it missed. A store
/// belongs to the furthest cache that it reached.
fn level_by_events(operation: &Operation) -> u64 {
    let result = |level, access, miss| match (operation.had(access), operation.had(miss)) {
        (_, true) => Some(level | MISS),
        (true, _) => Some(level | HIT),
        _ => None,
    };
    let l1 = result(L1, Outcome::L1Access, Outcome::L1Miss);
    let l2 = result(L2, Outcome::L2Access, Outcome::L2Miss);
    let l3 = result(L3, Outcome::LastLevelAccess, Outcome::LastLevelMiss);
    let fill_buffer = operation.had(Outcome::RecentlyFetched).then_some(FILL_BUFFER | HIT);
    let nearest_hit = [l1, fill_buffer, l2, l3].into_iter().flatten().find(|it| it & HIT != 0);
    nearest_hit.filter(|_| operation.class == Class::Load).or(l3).or(l2).or(l1).unwrap_or(NO_LEVEL)
}

fn snoop_by_events(operation: &Operation) -> u64 {
    match (operation.had(Outcome::Snooped), operation.had(Outcome::Modified)) {
        (true, true) => HITM,
        (true, false) => SNOOP_HIT,
        (false, _) => SNOOP_UNKNOWN,
    }
}

fn tlb(operation: &Operation) -> u64 {
    match (operation.had(Outcome::TlbAccess), operation.had(Outcome::TlbMiss)) {
        (_, true) => TLB_WALKER | TLB_MISS,
        (true, false) => TLB_WALKER | TLB_HIT,
        (false, false) => 0,
    }
}
