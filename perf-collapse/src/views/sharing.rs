//! Distinguishes true sharing, where threads contend for the same bytes of a cache line, from false
//! sharing, where they use different bytes.
//!
//! Samples record where an access starts but not its size, so the verdict is an estimate.

use std::collections::BTreeMap;

use hists_core::model::Amount;

/// A verdict holds if it accounts for this fraction of the HITM loads that can be explained.
const MOSTLY: f64 = 0.9;

/// The verdicts under which threads contend for different bytes.
pub const FALSE_SHARING: &str = "false sharing";
pub const BOTH: &str = "both";

/// What one thread did at one offset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accesses {
    pub loads: u64,
    pub stores: u64,
    /// The loads that found the line modified in another core's cache.
    pub hitm: u64,
    /// The HITM loads for which that core was on another socket.
    pub remote_hitm: u64,
}

impl Accesses {
    pub const HEADINGS: [(&str, &str); 4] =
        [("hitm", "HITM"), ("remote_hitm", "Remote"), ("loads", "Loads"), ("stores", "Stores")];

    /// Counts `count` samples whose key `access` has the given text. With `by_peers`, any load from
    /// another core's cache counts as a HITM.
    pub fn of(access: &str, count: u64, by_peers: bool) -> Option<Self> {
        let [loads, stores, hitm, remote_hitm] = match access {
            "peer" if by_peers => [count, 0, count, 0],
            "remote_peer" if by_peers => [count, 0, count, count],
            "load" | "peer" | "remote_peer" => [count, 0, 0, 0],
            "store" => [0, count, 0, 0],
            "hitm" => [count, 0, count, 0],
            "remote_hitm" => [count, 0, count, count],
            _ => return None,
        };
        Some(Self { loads, stores, hitm, remote_hitm })
    }

    /// In the order of the [`HEADINGS`](Self::HEADINGS).
    pub fn amounts(self) -> [Amount; 4] {
        [self.hitm, self.remote_hitm, self.loads, self.stores].map(Amount::from)
    }
}

/// For each offset of one line and each thread: its HITM loads, and whether it stores.
#[derive(Default)]
pub struct Sharing(BTreeMap<(u64, i32), (f64, bool)>);

/// The first thread of a set, and whether the set has any other.
#[derive(Clone, Copy, Default)]
struct Threads(Option<i32>, bool);

impl Threads {
    fn add(&mut self, thread: i32) {
        self.1 |= *self.0.get_or_insert(thread) != thread;
    }

    fn has_other_than(self, thread: i32) -> bool {
        self.1 || self.0.is_some_and(|only| only != thread)
    }
}

impl Sharing {
    pub fn add(&mut self, offset: u64, thread: i32, accesses: Accesses) {
        let (hitm, stores) = self.0.entry((offset, thread)).or_default();
        *hitm += accesses.hitm as f64;
        *stores |= accesses.stores > 0;
    }

    /// A HITM load is true sharing if another thread stores at its offset, and false sharing if
    /// other threads store only elsewhere. If no such store was sampled, their loads are used
    /// instead.
    pub fn verdict(&self) -> &'static str {
        // The threads that store and the threads that access at all, for the line and by offset.
        let (mut anywhere, mut at) = ([Threads::default(); 2], BTreeMap::<_, [Threads; 2]>::new());
        for (&(offset, thread), &(_, stores)) in &self.0 {
            for [storing, touching] in [&mut anywhere, at.entry(offset).or_default()] {
                touching.add(thread);
                if stores {
                    storing.add(thread);
                }
            }
        }
        let (mut same, mut apart, mut alone) = (0.0, 0.0, 0.0);
        for (&(offset, thread), &(hitm, _)) in &self.0 {
            match anywhere.iter().position(|threads| threads.has_other_than(thread)) {
                Some(evidence) if at[&offset][evidence].has_other_than(thread) => same += hitm,
                Some(_) => apart += hitm,
                None => alone += hitm,
            }
        }
        match same + apart {
            explained if explained + alone == 0.0 => "",
            explained if explained < alone => "unclear",
            explained if apart >= MOSTLY * explained => FALSE_SHARING,
            explained if same >= MOSTLY * explained => "true sharing",
            _ => BOTH,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(accesses: &[(u64, i32, &str)]) -> &'static str {
        let mut sharing = Sharing::default();
        for &(offset, thread, access) in accesses {
            sharing.add(offset, thread, Accesses::of(access, 10, false).unwrap());
        }
        sharing.verdict()
    }

    #[test]
    fn stores_decide_and_loads_stand_in_for_them() {
        let readers = [(0, 1, "hitm"), (0, 2, "hitm")];
        assert_eq!(verdict(&readers), "true sharing");
        assert_eq!(verdict(&[readers[0], readers[1], (8, 3, "store")]), "false sharing");
        assert_eq!(verdict(&[(0, 1, "hitm"), (8, 2, "hitm")]), "false sharing");
        assert_eq!(verdict(&[(0, 1, "hitm"), (8, 3, "hitm"), (0, 2, "store")]), "both");
        assert_eq!(verdict(&[(0, 1, "hitm"), (8, 1, "store")]), "unclear");
        assert_eq!(verdict(&[(0, 1, "load"), (0, 2, "store")]), "");
    }
}
