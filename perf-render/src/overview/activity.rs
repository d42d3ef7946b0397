//! Cost over time, for the activity strip that the browser and text reports draw.
//!
//! A row's time is rounded down to a *slice*, and its *moment* is the middle of that slice. The
//! strip divides the profile into *slots* of whole slices, and draws one bar for each slot.

use std::ops::Range;

use hists_core::Result;
use hists_core::durations::{CRITICAL_PATH, WALL};
use hists_core::engine::{Membership, Weigher};
use hists_core::model::{Id, Profile, Row, SeriesId};
use hists_core::report::{Mode, Query, percent};
use rustc_hash::FxHashMap;

const MARKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The explanation for a missing strip, with its remedy.
pub const NO_TIMES: &str = "the rows have no times; add --keep time to perf-collapse";

/// Gives each row a moment, in nanoseconds. A single recording keeps its own clock. Several
/// recordings share no clock, so each then counts from its own start.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    profile: &'a Profile,
    /// The length of a slice, in nanoseconds.
    quantum: u64,
}

impl<'a> Clock<'a> {
    /// `None` unless rows have times.
    pub fn of(profile: &'a Profile) -> Option<Self> {
        let quantum = profile.meta.detail.time?.max(1);
        profile.rows.rows.iter().any(|row| row.time > 0).then_some(Self { profile, quantum })
    }

    /// The middle of the row's slice, which is also the time that `--time` tests.
    pub fn moment(&self, row: &Row) -> u64 {
        let middle = row.time.saturating_add(self.quantum / 2);
        if !self.is_relative() {
            return middle;
        }
        middle.saturating_sub(
            self.start(self.profile.tables.threads[row.thread].run.unwrap_or_default().index()),
        )
    }

    /// The argument of `--time` that selects the rows of these moments.
    pub fn argument(&self, moments: &Range<u64>) -> String {
        let sign = if self.is_relative() { "+" } else { "" };
        format!("{sign}{},{sign}{}", seconds(moments.start), seconds(moments.end - 1))
    }

    /// The moment that is displayed as time zero.
    pub fn zero(&self) -> u64 {
        if self.is_relative() { 0 } else { self.start(0) - self.start(0) % self.quantum }
    }

    /// A range of moments as text, such as `1.5s to 2s`.
    pub fn describe(&self, moments: &Range<u64>) -> String {
        let [start, end] = [moments.start, moments.end].map(|it| it.saturating_sub(self.zero()));
        format!("{}s to {}s", seconds(start), seconds(end))
    }

    fn is_relative(&self) -> bool {
        self.profile.meta.runs.len() > 1
    }

    fn start(&self, run: usize) -> u64 {
        self.profile.meta.runs.get(run).and_then(|run| run.span).map_or(0, |(first, _)| first)
    }
}

/// Nanoseconds as seconds, exactly and without trailing zeros.
pub fn seconds(nanoseconds: u64) -> String {
    let text = format!("{}.{:09}", nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Equal slots of time, which cover all the rows of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots {
    start: u64,
    /// Always a whole number of slices. Otherwise some slots would hold one more slice than others.
    pub length: u64,
    pub count: usize,
}

impl Slots {
    /// The moments of the slots at these positions.
    pub fn moments(&self, slots: Range<usize>) -> Range<u64> {
        let start =
            |slot: usize| self.start.saturating_add(self.length.saturating_mul(slot as u64));
        start(slots.start)..start(slots.end)
    }

    /// The index of the slot that holds `moment`, or of the nearest slot.
    pub fn holding(&self, moment: u64) -> usize {
        ((moment.saturating_sub(self.start) / self.length) as usize).min(self.count - 1)
    }
}

/// The first and the last moment of a profile.
#[derive(Clone, Copy)]
pub struct Extent {
    first: u64,
    last: u64,
    quantum: u64,
}

impl Extent {
    pub fn of(clock: Clock<'_>) -> Self {
        let moments = clock.profile.rows.rows.iter().map(|row| clock.moment(row));
        let (first, last) = moments.fold((u64::MAX, 0), |(a, b), it| (it.min(a), it.max(b)));
        Self { first: first.min(last), last, quantum: clock.quantum }
    }

    /// Divides the extent into at most `most` slots, and at least one.
    pub fn slots(&self, most: usize) -> Slots {
        let start = self.first - self.first % self.quantum;
        let slices = ((self.last - start) / self.quantum).saturating_add(1);
        let each = slices.div_ceil(most.max(1) as u64);
        let count = slices.div_ceil(each) as usize;
        Slots { start, length: each.saturating_mul(self.quantum), count }
    }
}

/// The cost of one series at each moment.
#[derive(Default)]
pub struct CostOverTime {
    periods: FxHashMap<u64, u64>,
    /// Whether periods are nanoseconds of CPU time.
    is_processor_time: bool,
}

impl CostOverTime {
    /// The activity of the rows that `query` selects, separately for each value of `group`.
    ///
    /// For wall-clock time only running time counts, as the total would just be the thread count.
    pub fn by_group<Group: std::hash::Hash + Eq>(
        clock: Clock<'_>,
        query: &Query,
        series: SeriesId,
        group: impl Fn(&Row) -> Group,
    ) -> Result<FxHashMap<Group, Self>> {
        let (profile, meta) = (clock.profile, &clock.profile.meta);
        let event = meta.series[series.index()].event.split([':', '/']).next().unwrap_or_default();
        let state = meta.column_named("state").filter(|_| [WALL, CRITICAL_PATH].contains(&event));
        let is_running = |row: &Row| {
            let label = state.and_then(|state| profile.tables.label(row.labels, state));
            label.is_none_or(|label| profile.tables.strings[label] == "running")
        };
        // Branches have no times of their own, so a report of branches shows its samples.
        let mode = Some(query.mode).filter(|&mode| mode != Mode::Branches).unwrap_or_default();
        let mut query = Query { keys: Vec::new(), mode, ..query.clone() };
        query.selections.retain(|selection| !selection.key.needs_branches());
        let mut membership = Membership::new(profile, &query)?;
        let weigher = Weigher::new(profile, mode);
        let is_processor_time = mode == Mode::Samples
            && (meta.series[series.index()].is_clock() || [WALL, CRITICAL_PATH].contains(&event));
        let mut groups: FxHashMap<Group, Self> = FxHashMap::default();
        for row in profile.rows.rows.iter().filter(|row| row.series == series && is_running(row)) {
            if query.selections.is_empty() || membership.entry_number(row).is_some() {
                let activity = groups.entry(group(row)).or_default();
                activity.is_processor_time = is_processor_time;
                let period = activity.periods.entry(clock.moment(row)).or_default();
                *period = period.saturating_add(weigher.period(row)?);
            }
        }
        Ok(groups)
    }

    /// The activity of all the rows that `query` selects.
    pub fn new(clock: Clock<'_>, query: &Query, series: SeriesId) -> Result<Self> {
        Ok(Self::by_group(clock, query, series, |_| ())?.remove(&()).unwrap_or_default())
    }

    /// The cost summed over all moments.
    pub fn total(&self) -> u64 {
        self.periods.values().fold(0, |sum, &period| sum.saturating_add(period))
    }

    /// The cost in each slot.
    pub fn in_slots(&self, slots: Slots) -> Vec<u64> {
        let mut sums = vec![0_u64; slots.count];
        for (&moment, &period) in &self.periods {
            let sum = &mut sums[slots.holding(moment)];
            *sum = sum.saturating_add(period);
        }
        sums
    }

    /// Describes the cost of a span of time, in CPUs for CPU time and otherwise as a percentage.
    pub fn rate(&self, period: u64, nanoseconds: u64) -> String {
        match self.is_processor_time {
            true => format!("{:.2} CPUs", period as f64 / nanoseconds.max(1) as f64),
            false => format!("{:.1}% of the cost", percent(period, self.total())),
        }
    }
}

/// The bar character for `period` on a scale up to `highest`. Only zero is blank.
pub fn mark(period: u64, highest: u64) -> char {
    if period == 0 {
        return ' ';
    }
    let eighths = (8.0 * period as f64 / highest.max(1) as f64).round() as usize;
    MARKS[eighths.clamp(1, 8) - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_hold_whole_slices_and_cover_every_moment() {
        let extent = Extent { first: 1005, last: 1995, quantum: 10 };
        assert_eq!(extent.slots(30), Slots { start: 1000, length: 40, count: 25 });
        assert_eq!(extent.slots(500).count, 100);
        assert_eq!(extent.slots(0).moments(0..1), 1000..2000);
        let widest = Extent { first: 0, last: u64::MAX, quantum: 1 }.slots(7);
        assert_eq!(widest.holding(u64::MAX), 6);
    }

    #[test]
    fn a_small_cost_still_shows() {
        assert_eq!(String::from_iter([0, 1, 500, 1000].map(|it| mark(it, 1000))), " ▁▄█");
    }
}
