//! What a stage needs from the stages before it.
//!
//! Profiles flow forward through a pipeline, and needs flow backward. The last stage states what
//! its output shows. Each stage before it turns on those of its own options that provide a need,
//! and adds what its own options look at. perf-ingest finally leaves out whatever nobody needs.
//!
//! For `report --stdio --no-children -g none -s srcline`, perf-render needs nothing but entries,
//! perf-collapse adds [`source_lines`](Needs::source_lines) for its key, and perf-ingest gets
//! `--srcline --max-stack=0 --columns=`.
//!
//! A need that is stated in vain only costs time, whereas a missing one changes the result. A
//! stage that cannot tell therefore states the need.

use crate::durations::{DURATION, Statistic};
use crate::keys::{self, Need};
use crate::model::{BUILT_IN_PREFIX, Meta};
use crate::report::Field;

/// What is known of a pipeline's profile before any of it is read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Situation {
    /// The profile has sides to compare.
    pub is_diff: bool,
    /// A side has several recordings.
    pub has_repeated_runs: bool,
    /// The profile arrives in ticks.
    pub is_live: bool,
    /// perf-collapse passes single samples on, and makes no entries.
    pub is_unmerged: bool,
    /// Every event may turn out to be a tracepoint.
    pub may_be_tracepoints: bool,
    /// perf-ingest is given `--raw-trace`.
    pub has_raw_traces: bool,
}

/// The needs of the rest of a pipeline. The default is to need only the cost of each entry.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Call stacks.
    pub stacks: bool,
    /// The object and the function of each sample.
    pub functions: bool,
    /// Where in its function each sample was.
    pub addresses: Addresses,
    /// The time and the processor of each sample.
    pub times: bool,
    /// Process and thread ids.
    pub thread_ids: bool,
    /// The keys `srcline` and `srcfile`.
    pub source_lines: bool,
    /// The key `func`.
    pub innermost_functions: bool,
    /// The keys of data types, such as `type` and `typeoff`, and the layouts of those types.
    pub data_types: bool,
    /// Inlined calls as frames, unless the user has turned them off.
    pub inlined_frames: bool,
    /// The length of each wait.
    pub durations: bool,
    /// Percentiles of those lengths.
    pub percentiles: Vec<Statistic>,
    /// Every column that perf-ingest makes by default.
    pub default_columns: bool,
    /// Columns, by the names that the user gave. A name may be repeated.
    pub columns: Vec<String>,
    /// Each sample as a row of its own, in place of entries.
    pub single_samples: bool,
    /// Samples in the order of their times.
    pub time_order: bool,
    /// Each frame's address in its process.
    pub virtual_addresses: bool,
    /// Merged rows that keep their slice of time.
    pub timeline: bool,
    /// Entries by function, even where the default key would be a tracepoint's text.
    pub entries_by_function: bool,
    /// A diff that tells changes from noise.
    pub verdicts: bool,
    /// Entries for the blocks of code between branches.
    pub blocks: bool,
    /// The instructions of the hottest functions.
    pub listings: bool,
}

/// The functions in which samples must keep their addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Addresses {
    /// No function.
    #[default]
    None,
    /// The function of this name.
    Of(String),
    /// Every function.
    All,
}

impl Needs {
    /// The needs of an output that may show anything, such as a stream for a script.
    pub fn of_whole_profile() -> Self {
        let mut needs = Self { stacks: true, default_columns: true, ..Self::default() };
        needs.add_sample_details();
        needs
    }

    /// Adds every sample's function, address, time, processor and thread id.
    pub fn add_sample_details(&mut self) {
        (self.functions, self.times, self.thread_ids) = (true, true, true);
        self.addresses = Addresses::All;
    }

    /// Adds what it takes to split or filter rows by the key `name`, which may be abbreviated. No
    /// stream has been read yet, so an unknown name is taken for a column.
    pub fn add_key(&mut self, name: &str) {
        self.add_field(name);
        if let Some(key) = keys::known_in_advance(name) {
            return self.add_all(key.needs);
        }
        if Field::parse(name, &Meta::default()).is_ok() {
            return;
        }
        if let Some(key) = keys::candidates(name).next().filter(|key| key.is_named(name)) {
            return self.add_all(key.needs);
        }
        keys::candidates(name).for_each(|key| self.add_all(key.needs));
        // Nothing is known of a column that is not in the table of keys.
        self.stacks = true;
        self.functions |= name.starts_with(BUILT_IN_PREFIX);
    }

    fn add_all(&mut self, needs: &[Need]) {
        for need in needs {
            match need {
                Need::Stacks => self.stacks = true,
                Need::Functions => self.functions = true,
                Need::Addresses => self.addresses = Addresses::All,
                Need::Times => self.times = true,
                Need::ThreadIds => self.thread_ids = true,
                Need::SourceLines => self.source_lines = true,
                Need::InnermostFunctions => self.innermost_functions = true,
                Need::DataTypes => self.data_types = true,
            }
        }
    }

    /// Adds what it takes to show `name` beside an entry, or to order entries by it.
    pub fn add_field(&mut self, name: &str) {
        let key = keys::known_in_advance(name);
        // Many tracepoints have a field called `type`, and none has data types.
        let may_be_field = key == Some(keys::TYPE);
        if may_be_field || Field::parse(name, &Meta::default()).is_err() && key.is_none() {
            self.columns.push(name.to_owned());
        }
        self.durations |= [DURATION, "mean", "max"].contains(&name);
        if name.starts_with('p') {
            self.percentiles.extend(Statistic::percentile(name).ok());
        }
    }
}

/// The names in a list such as the argument of `--sort`, without a leading `+`.
pub fn names_in(list: &str) -> impl Iterator<Item = &str> {
    list.trim_start_matches('+').split(',').map(str::trim).filter(|name| !name.is_empty())
}
