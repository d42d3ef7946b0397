//! Turns costs into shares of what a report shows.
//!
//! Each event has a table of its own, with its own 100%. A share is therefore that of the event
//! which is worst affected, so that a million sound tracepoints cannot hide a broken profile of
//! `cycles`.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::format::{Events, event_type};
use crate::wording::percentage;

/// Below this percentage of the samples, missing names and cut stacks are not worth a line.
pub const WORTH_A_LINE: f64 = 1.0;
/// For each kind of fault, only this many of the heaviest objects get a line of their own.
pub const LISTED_OBJECTS: usize = 5;

/// The position of an event in its recording.
pub type EventIndex = u16;

/// Costs, by what is wrong with them and by event.
pub type Costs<Fault> = FxHashMap<(Fault, EventIndex), u64>;

/// What the costs are measured in.
#[derive(Clone, Copy)]
pub enum CostUnit<'a> {
    Periods(&'a Events),
    /// The lengths of waits and calls, in nanoseconds. Their index is that of a series of time, and
    /// not that of a recorded event.
    Time,
}

#[derive(Clone, Copy, Default)]
pub struct Share {
    pub percent: f64,
    event: EventIndex,
}

/// The events' totals.
pub struct Totals<'a> {
    unit: CostUnit<'a>,
    /// By event, the first event that counts the same thing. A hybrid processor has one event for
    /// each kind of core.
    counted_as: Vec<EventIndex>,
    costs: FxHashMap<EventIndex, u64>,
}

impl<'a> Totals<'a> {
    pub fn new(unit: CostUnit<'a>, by_event: &Costs<()>) -> Self {
        let events = match unit {
            CostUnit::Periods(events) => events.list(),
            CostUnit::Time => &[],
        };
        let mut first = FxHashMap::default();
        let counted_as = events.iter().enumerate().map(|(index, event)| {
            let (index, attribute) = (index as EventIndex, &event.attribute);
            // Hardware and cache events have their kind of core in the upper half of the
            // configuration.
            match matches!(attribute.kind, event_type::HARDWARE | event_type::CACHE)
                && attribute.config >> 32 != 0
            {
                true => *first.entry((attribute.kind, attribute.config as u32)).or_insert(index),
                false => index,
            }
        });
        let mut totals =
            Self { unit, counted_as: counted_as.collect(), costs: FxHashMap::default() };
        totals.costs = totals
            .sums(by_event, |()| Some(()))
            .into_iter()
            .map(|(key, cost)| (key.1, cost))
            .collect();
        totals.costs.retain(|_, cost| *cost > 0);
        totals
    }

    pub fn counted_as(&self, event: EventIndex) -> EventIndex {
        self.counted_as.get(usize::from(event)).copied().unwrap_or(event)
    }

    /// The events that have any cost, in order, each with its total.
    pub fn events(&self) -> Vec<(EventIndex, u64)> {
        let mut events = Vec::from_iter(self.costs.iter().map(|(&event, &cost)| (event, cost)));
        events.sort_unstable();
        events
    }

    /// The share of each group of faults. `group` gives `None` for a fault that is to be left out.
    pub fn shares<Fault, Group: Copy + Eq + Hash>(
        &self,
        costs: &Costs<Fault>,
        group: impl Fn(&Fault) -> Option<Group>,
    ) -> FxHashMap<Group, Share> {
        let mut worst = FxHashMap::<Group, Share>::default();
        for ((group, event), cost) in self.sums(costs, group) {
            let percent = 100.0 * cost as f64 / self.costs.get(&event).map_or(1.0, |&it| it as f64);
            let known = worst.entry(group).or_insert(Share { percent, event });
            if percent > known.percent || (percent == known.percent && event < known.event) {
                *known = Share { percent, event };
            }
        }
        worst
    }

    /// The share of all the faults that pass `test`.
    pub fn share<Fault>(&self, costs: &Costs<Fault>, test: impl Fn(&Fault) -> bool) -> Share {
        self.shares(costs, |fault| test(fault).then_some(())).remove(&()).unwrap_or_default()
    }

    fn sums<Fault, Group: Eq + Hash>(
        &self,
        costs: &Costs<Fault>,
        group: impl Fn(&Fault) -> Option<Group>,
    ) -> Costs<Group> {
        let mut sums = Costs::default();
        for ((fault, event), &cost) in costs {
            if let Some(group) = group(fault) {
                add(&mut sums, group, self.counted_as(*event), cost);
            }
        }
        sums
    }

    /// Such as "12.5% of the cycles samples", for the `noun` "samples".
    pub fn describe(&self, Share { percent, event }: Share, noun: &str) -> String {
        let percent = percentage(percent);
        match self.unit {
            CostUnit::Periods(events) if self.costs.len() > 1 => {
                format!("{percent} of the {} {noun}", events.list()[usize::from(event)].name)
            }
            CostUnit::Periods(_) => format!("{percent} of the {noun}"),
            CostUnit::Time => format!("{percent} of the {noun} (by time)"),
        }
    }
}

pub fn add<Fault: Eq + Hash>(costs: &mut Costs<Fault>, fault: Fault, event: EventIndex, cost: u64) {
    let total = costs.entry((fault, event)).or_default();
    *total = total.saturating_add(cost);
}
