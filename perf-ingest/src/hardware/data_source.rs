//! `perf_mem_data_src` of `linux/perf_event.h`, in the words that perf prints for it.

use super::flags::names_of;

const UNKNOWN: &str = "N/A";
/// The last class of the keys that sort accesses into a few classes.
const OTHER: &str = "Other";
/// The older field's levels, after its bits for "unknown", "hit" and "miss".
const LEVEL_BITS: [&str; 11] = [
    "L1",
    "LFB/MAB",
    "L2",
    "L3",
    "Local RAM",
    "Remote RAM (1 hop)",
    "Remote RAM (2 hops)",
    "Remote Cache (1 hop)",
    "Remote Cache (2 hops)",
    "I/O",
    "Uncached",
];
/// The newer field's levels, from number 1.
const LEVEL_NUMBERS: [&str; 14] = [
    "L1",
    "L2",
    "L3",
    "L4",
    "L2 MHB",
    "Memory-side Cache",
    "Unknown level 7",
    "Uncached",
    "CXL",
    "I/O",
    "Any cache",
    "LFB/MAB",
    "RAM",
    "PMEM",
];
/// How far away the data was, for the values of `mem_hops` from 1 on.
const HOPS: [&str; 4] = ["core, same node", "node, same socket", "socket, same board", "board"];

/// Where a sampled access found its data.
#[derive(Clone, Copy, Debug)]
pub struct DataSource(pub u64);

impl DataSource {
    /// Whether the sample is of a memory access. Other events fill the field in too.
    #[inline]
    pub fn is_access(self) -> bool {
        self.field(0, 5) > 1 || self.field(5, 14) > 1
    }

    /// The key `access`. A HITM is a load that found its line modified in another core's cache.
    /// Arm tells only that the line came from a peer's cache.
    pub fn access(self) -> Option<&'static str> {
        let (is_load, is_store, is_hitm) = (self.field(1, 1), self.field(2, 1), self.field(23, 1));
        // The older fields have remote caches as levels, and the newer have a bit for them.
        let is_remote = self.field(15, 2) | self.field(37, 1);
        match (is_load, is_hitm, self.field(39, 1), is_remote) {
            (0, ..) => (is_store != 0).then_some("store"),
            (_, 0, 0, _) => Some("load"),
            (_, 0, _, 0) => Some("peer"),
            (_, 0, ..) => Some("remote_peer"),
            (.., 0) => Some("hitm"),
            _ => Some("remote_hitm"),
        }
    }

    /// The key `mem`.
    pub fn level(self) -> String {
        let numbered = |names: &[&'static str], number: u64| {
            number.checked_sub(1).and_then(|at| names.get(at as usize)).copied()
        };
        let mut words = Vec::new();
        let levels = names_of(self.field(8, 11), &LEVEL_BITS).join(" or ");
        if let Some(level) = numbered(&LEVEL_NUMBERS, self.field(33, 4)) {
            words.extend(names_of(self.field(37, 1), &["Remote"]));
            words.extend(numbered(&HOPS, self.field(43, 3)));
            words.push(level);
        } else if levels.is_empty() {
            return UNKNOWN.to_owned();
        } else {
            words.push(&levels);
        }
        words.extend(names_of(self.field(6, 2), &["hit", "miss"]).first());
        words.join(" ")
    }

    /// The key `tlb`.
    pub fn tlb(self) -> String {
        let bits = self.field(26, 7);
        let levels = any_of(bits & 1 | bits >> 3 << 1, &[UNKNOWN, "L1", "L2", "Walker", "Fault"]);
        [vec![levels.as_str()], names_of(bits >> 1, &["hit", "miss"])].concat().join(" ")
    }

    /// The key `snoop`.
    pub fn snoop(self) -> String {
        let bits = self.field(19, 5) | self.field(38, 2) << 5;
        any_of(bits, &[UNKNOWN, "None", "Hit", "Miss", "HitM", "Fwd", "Peer"])
    }

    /// The key `locked`.
    pub fn locked(self) -> String {
        ["No", UNKNOWN, "Yes", UNKNOWN][self.field(24, 2) as usize].to_owned()
    }

    /// The key `blocked`.
    pub fn blocked(self) -> String {
        match self.field(40, 3) {
            bits if bits == 0 || bits & 1 != 0 => UNKNOWN.to_owned(),
            bits => names_of(bits >> 1, &["Data", "Addr"]).join(" "),
        }
    }

    /// The key `op`.
    pub fn operation(self) -> String {
        let class = match self.field(0, 5) {
            0b0_0010 => "Load",
            0b0_0100 => "Store",
            0b0_0110 => "Ld+St",
            bits if bits & 0b0_1000 != 0 => "Pfetch",
            bits if bits & 0b1_0000 != 0 => "Exec",
            _ => OTHER,
        };
        class.to_owned()
    }

    /// The key `cache`.
    pub fn cache(self) -> String {
        self.class_of_level(&[
            (1, "L1"),
            (2, "L2"),
            (3, "L3"),
            (4, "L4"),
            (12, "L1-buf"),
            (5, "L2-buf"),
        ])
    }

    /// The key `memory`.
    pub fn memory(self) -> String {
        self.class_of_level(&[
            (13, "RAM"),
            (6, "MSC"),
            (8, "Uncach"),
            (9, "CXL"),
            (10, "IO"),
            (14, "PMEM"),
        ])
    }

    fn class_of_level(self, classes: &[(u64, &str)]) -> String {
        let class = classes.iter().find(|(number, _)| *number == self.field(33, 4));
        class.map_or(OTHER, |(_, name)| name).to_owned()
    }

    /// The key `dtlb`.
    pub fn data_tlb(self) -> String {
        let (is_hit, is_miss, levels) = (self.field(27, 1), self.field(28, 1), self.field(29, 2));
        let class = match (is_hit, is_miss, levels) {
            (1, _, 0b01) => "L1-Hit",
            (1, _, 0b10) => "L2-Hit",
            (1, _, 0b11) => "L?-Hit",
            (_, 1, _) => "Miss",
            _ => OTHER,
        };
        class.to_owned()
    }

    #[inline]
    fn field(self, lowest: u32, width: u32) -> u64 {
        self.0 >> lowest & ((1 << width) - 1)
    }
}

fn any_of(bits: u64, names: &[&str]) -> String {
    if bits == 0 { UNKNOWN.to_owned() } else { names_of(bits, names).join(" or ") }
}

/// The expected texts are what perf 6.12 printed for recordings with these words.
#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_texts(text: fn(DataSource) -> String, cases: &[(u64, &str)]) {
        for &(word, expected) in cases {
            assert_eq!(text(DataSource(word)), expected, "{word:#x}");
        }
    }

    #[test]
    fn the_level_s_number_wins_over_its_bits() {
        assert_texts(
            DataSource::level,
            &[
                (0, "N/A"),
                (0x40, "N/A"),
                (0x120, "L1"),
                (0x180, "L1 miss"),
                (0x1c0, "L1 hit"),
                (0x340, "L1 or LFB/MAB hit"),
                (0x1_0040, "Remote Cache (2 hops) hit"),
                (0x2_0000_0440, "L1 hit"),
                (0x18_0000_0040, "LFB/MAB hit"),
                (0x1e_0000_0140, "L1 hit"),
                (0x20_0000_0140, "L1 hit"),
                (0x103a_0000_0040, "Remote node, same socket RAM hit"),
            ],
        );
    }

    #[test]
    fn the_other_fields() {
        assert_texts(
            DataSource::tlb,
            &[
                (0, "N/A"),
                (0x800_0000, "N/A hit"),
                (0x6800_0000, "L1 or L2 hit"),
                (0x5000_0000, "L2 miss"),
            ],
        );
        assert_texts(
            DataSource::snoop,
            &[(0, "N/A"), (0x10_0000, "None"), (0x80_0000, "HitM"), (0x40_0020_0000, "Hit or Fwd")],
        );
        assert_texts(DataSource::locked, &[(0, "No"), (1 << 24, "N/A"), (2 << 24, "Yes")]);
        assert_texts(DataSource::blocked, &[(0, "N/A"), (3 << 40, "N/A"), (6 << 40, "Data Addr")]);
    }

    #[test]
    fn the_classes_are_the_columns_of_perf_7() {
        let operations = [(1, "Other"), (2, "Load"), (6, "Ld+St"), (8, "Pfetch"), (16, "Exec")];
        assert_texts(DataSource::operation, &operations);
        assert_texts(
            DataSource::cache,
            &[(2 << 33, "L2"), (12 << 33, "L1-buf"), (13 << 33, "Other")],
        );
        assert_texts(
            DataSource::memory,
            &[(2 << 33, "Other"), (6 << 33, "MSC"), (13 << 33, "RAM")],
        );
        assert_texts(
            DataSource::data_tlb,
            &[
                (0x2800_0000, "L1-Hit"),
                (0x6800_0000, "L?-Hit"),
                (0x8800_0000, "Other"),
                (0x9000_0000, "Miss"),
            ],
        );
    }

    #[test]
    fn the_kernel_s_filler_is_no_access() {
        assert!(!DataSource(0x1e_0508_0021).is_access());
        assert!(DataSource(0x6810_0142).is_access());
    }
}
