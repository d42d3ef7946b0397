//! Chooses pprof's sample types, and converts each sample's costs to the integers that pprof needs.

use hists_core::Result;
use hists_core::engine::diff::repetitions;
use hists_core::model::*;
use hists_core::pprof::ValueType;
use hists_core::report::{Mode, Report};

use super::strings::Strings;
use crate::export::stack_samples::{self, StackSample};

/// Each sample has a value for every type, so the file grows with samples times events. Above this
/// many events, all share one pair of types, and a tag distinguishes them.
const MAX_TYPED_EVENTS: usize = 256;
/// The factors that can make a measure an integer, each with the resulting unit in general and for
/// seconds.
const SCALES: [(f64, &str, &str); 4] = [
    (1.0, "", "seconds"),
    (1e3, "thousandths", "milliseconds"),
    (1e6, "millionths", "microseconds"),
    (1e9, "billionths", "nanoseconds"),
];

/// Where a series' sample count and, after it, its period go among a sample's values.
#[derive(Clone, Copy, Default)]
struct Slot {
    position: usize,
    runs: u64,
    is_baseline: bool,
    /// The remainders from dividing the sample counts and the periods by the number of runs.
    remainders: [u64; 2],
}

/// A summed measure.
#[derive(Clone, Copy)]
struct Measure {
    position: usize,
    scale: f64,
    /// The rounding error so far.
    remainder: f64,
}

pub struct Values {
    pub types: Vec<ValueType>,
    pub default_type: u32,
    /// Comments that name the scaled measures, because some versions of pprof hide unknown units.
    pub comments: Vec<u32>,
    /// Whether the events share their types.
    pub tags_events: bool,
    /// Indexed by series.
    slots: Vec<Slot>,
    /// Indexed by column.
    measures: Vec<Option<Measure>>,
}

impl Values {
    /// The measures come first, and then the samples and the period of each event.
    pub fn new(profile: &Profile, report: &Report, strings: &mut Strings) -> Self {
        let meta = &profile.meta;
        let is_diff = !meta.sides.is_empty();
        let series = report.sections.iter().flat_map(|section| section.series.iter().enumerate());
        let starts_event = |place: usize| !is_diff || place == 0;
        let events = series.clone().filter(|&(place, _)| starts_event(place)).count();
        let mut values = Self {
            types: Vec::new(),
            default_type: 0,
            comments: Vec::new(),
            tags_events: events > MAX_TYPED_EVENTS,
            slots: vec![Slot::default(); meta.series.len()],
            measures: vec![None; meta.columns.len()],
        };
        values.declare_measures(profile, strings);
        if values.tags_events {
            values.declare_event("events", "count", strings);
        }
        for (place, &id) in series {
            let series = &meta.series[id.index()];
            if starts_event(place) && !values.tags_events {
                values.declare_event(&series.event, unit(profile, report, id), strings);
            }
            values.slots[id.index()] = Slot {
                position: values.types.len() - 2,
                runs: repetitions(&profile.meta, id),
                is_baseline: is_diff && series.side == 0,
                remainders: [repetitions(&profile.meta, id) / 2; 2],
            };
        }
        if events == 0 {
            values.declare("samples", "count", strings);
        }
        values
    }

    fn declare(&mut self, name: &str, unit: &str, strings: &mut Strings) {
        self.types.push(ValueType { name: strings.of(name), unit: strings.of(unit) });
    }

    fn declare_event(&mut self, event: &str, unit: &str, strings: &mut Strings) {
        self.declare(&format!("{event}_samples"), "count", strings);
        self.declare(event, unit, strings);
        if self.default_type == 0 {
            self.default_type = strings.of(event);
        }
    }

    fn declare_measures(&mut self, profile: &Profile, strings: &mut Strings) {
        let scales = scales(profile);
        for (index, column) in profile.meta.columns.iter().enumerate() {
            if column.scope != Scope::Measure(Merge::Sum) || column.is_internal() {
                continue;
            }
            let (scale, parts, parts_of_seconds) = SCALES[scales[index]];
            let unit = match profile.column_unit(ColumnId::at(index)) {
                Some("seconds") => parts_of_seconds,
                unit if parts.is_empty() => unit.unwrap_or("count"),
                _ => {
                    self.comments.push(strings.of(&format!("{} is in {parts}", column.name)));
                    parts
                }
            };
            self.measures[index] =
                Some(Measure { position: self.types.len(), scale, remainder: 0.0 });
            self.declare(&column.name, unit, strings);
        }
    }

    pub fn is_baseline(&self, series: SeriesId) -> bool {
        self.slots[series.index()].is_baseline
    }

    /// A sample's values. Rounding errors are carried to the next sample, so totals stay right.
    pub fn of(&mut self, sample: &StackSample) -> Result<Vec<i64>> {
        let slot = &mut self.slots[sample.row.series.index()];
        let sign = if slot.is_baseline { -1 } else { 1 };
        let signed =
            |value: i128| i64::try_from(sign * value).map_err(|_| stack_samples::too_large());
        let mut values = vec![0; self.types.len()];
        let costs = [sample.row.count, sample.period].into_iter().zip(&mut slot.remainders);
        for (value, (cost, remainder)) in values[slot.position..].iter_mut().zip(costs) {
            let (due, runs) = (i128::from(cost) + i128::from(*remainder), i128::from(slot.runs));
            (*value, *remainder) = (signed(due / runs)?, (due % runs) as u64);
        }
        for measured in sample.measures {
            if let Some(measure) = &mut self.measures[measured.column.index()] {
                let own = measured.amount.to_f64() * measure.scale / slot.runs as f64;
                let due = sign as f64 * own + measure.remainder;
                measure.remainder = due - due.round();
                values[measure.position] = signed(sign * due.round() as i128)?;
            }
        }
        Ok(values)
    }
}

fn unit<'a>(profile: &'a Profile, report: &Report, series: SeriesId) -> &'a str {
    let is_clock = profile.meta.series[series.index()].is_clock();
    let unit = profile.unit(series).or(is_clock.then_some("nanoseconds"));
    unit.filter(|_| report.query.mode == Mode::Samples).unwrap_or("count")
}

/// For each column, the first of [`SCALES`] that makes its values whole, or else the last at which
/// their sum still fits.
fn scales(profile: &Profile) -> Vec<usize> {
    const LARGEST_SUM: f64 = 1e18;
    let mut columns = vec![(0, 0.0); profile.meta.columns.len()];
    for measured in &profile.rows.measures {
        let (scale, sum) = &mut columns[measured.column.index()];
        let text = measured.amount.to_string();
        let decimals = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        *scale = decimals.div_ceil(3).max(*scale);
        *sum += measured.amount.to_f64().abs();
    }
    let fitting = |(scale, sum): (usize, f64)| {
        (0..=scale).rfind(|&scale| sum * SCALES[scale].0 < LARGEST_SUM).unwrap_or(0)
    };
    columns.into_iter().map(fitting).collect()
}
