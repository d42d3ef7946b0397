//! Ratios of two of an entry's numbers, such as `ipc=instructions/cycles`.
//!
//! A ratio is a measure column whose unit holds the formula. Ratios cannot be added up, so they are
//! computed whenever entries are arranged, for groups and for a browser's selection too. Like every
//! measure, a ratio covers Self and not Children. If an event in the formula has a table of its
//! own, the event's cost comes from the entry with the same key values in that table.

use rustc_hash::FxHashMap;

use crate::events::{self, Identity};
use crate::keys::{self, Meaning};
use crate::model::*;
use crate::report::{Entry, Field, Report, Value};
use crate::{Error, Result};

const UNIT_PREFIX: &str = "ratio of ";

/// The formula of a column that is a ratio.
pub fn formula(column: &Column) -> Option<&str> {
    let is_measure = matches!(column.scope, Scope::Measure(_));
    column.unit.as_deref()?.strip_prefix(UNIT_PREFIX).filter(|_| is_measure)
}

/// Adds the ratio `name`, or gives it a new formula. [`arrange`](super::arrange) fills it.
pub fn declare(name: &str, text: &str, profile: &mut Profile) -> Result<()> {
    let meta = &profile.meta;
    let is_taken = match meta.column_named(name) {
        Some(id) => formula(&meta.columns[id.index()]).is_none(),
        None => {
            let is_field = Field::parse(name, meta).is_ok_and(|field| field.name(meta) == name);
            is_field || crate::stream::is_reserved(name, Scope::Row)
        }
    };
    if is_taken {
        return Err(Error::usage(format!("`{name}` names another column; choose another name")));
    }
    parse(text, profile, &events::identities(profile))?;
    let id = profile.meta.declare(Column::new(name, name, Scope::Measure(Merge::Max)));
    profile.meta.columns[id.index()].unit = Some(format!("{UNIT_PREFIX}{text}"));
    Ok(())
}

/// The ratios of one event to another. Each has one value for all events of a table.
pub fn of_events(profile: &Profile) -> Vec<ColumnId> {
    let ratios = Ratios::of(profile, &Report::default()).ratios.into_iter();
    let ratios =
        ratios.filter(|(_, operands)| matches!(operands, [Operand::Event(_), Operand::Event(_)]));
    ratios.map(|(column, _)| column).collect()
}

/// The numerator and the denominator of the ratio in `column`, for entries of the series `own`. An
/// operand that is an event lists only its series that have the same side and kind of core as
/// `own`.
pub fn operands(profile: &Profile, column: ColumnId, own: SeriesId) -> Option<[Operand; 2]> {
    let mut all = Ratios::of(profile, &Report::default());
    let position = all.ratios.iter().position(|&(it, _)| it == column)?;
    let (_, mut operands) = all.ratios.swap_remove(position);
    for operand in &mut operands {
        if let Operand::Event(series) = operand {
            series.retain(|&id| all.counts_for(id, own));
        }
    }
    Some(operands)
}

/// One side of a ratio.
pub enum Operand {
    /// The entry's Self.
    Period,
    /// The entry's samples.
    Samples,
    /// One of the entry's measures.
    Measure(ColumnId),
    /// The series of one event: one for each side of a diff, and for each kind of core.
    Event(Vec<SeriesId>),
}

/// Parses a formula into its numerator and denominator. An event's name may contain slashes too, so
/// each slash is tried as the division sign.
fn parse(text: &str, profile: &Profile, identities: &[Identity]) -> Result<[Operand; 2]> {
    let read = |name: &str| operand(name.trim(), profile, identities);
    let mut outcome = Err(Error::usage("write it like ipc=instructions/cycles"));
    for (at, _) in text.match_indices('/') {
        outcome = outcome.or_else(|_| Ok([read(&text[..at])?, read(&text[at + 1..])?]));
    }
    outcome
}

fn operand(name: &str, profile: &Profile, identities: &[Identity]) -> Result<Operand> {
    let meta = &profile.meta;
    let is_measure = |id: &ColumnId| {
        let column = &meta.columns[id.index()];
        matches!(column.scope, Scope::Measure(_)) && formula(column).is_none()
    };
    let series = events::find(name, meta, identities);
    Ok(match (name, keys::resolve(name, meta, &[])) {
        ("period", _) => Operand::Period,
        ("samples", _) => Operand::Samples,
        (_, Some(Meaning::Measure(column))) if is_measure(&column) => Operand::Measure(column),
        _ if !series.as_ref().is_ok_and(Vec::is_empty) => Operand::Event(series?),
        _ => {
            let measures = (0..meta.columns.len()).map(ColumnId::at).filter(is_measure);
            let measures = measures.filter(|id| !meta.columns[id.index()].is_internal());
            let events = meta.series.iter().filter(|series| series.side == 0);
            let names = (events.map(|series| series.event.as_str()))
                .chain(measures.map(|id| Field::Measure(id).name(meta)));
            return Err(Error::usage(format!(
                "`{name}` is neither an event nor a measure; those are {}. For a field of the samples, give \
                 perf-collapse --weight FIELD, and use `period`",
                Vec::from_iter(names.chain(["period", "samples"])).join(", ")
            )));
        }
    })
}

/// The ratios of a report, with the costs that they need from all its tables.
#[derive(Default)]
pub(super) struct Ratios {
    ratios: Vec<(ColumnId, [Operand; 2])>,
    /// The side and the kind of core of each series.
    series: Vec<(u32, Option<String>)>,
    /// For each series that a formula names, the period of each entry and group by its values.
    periods: FxHashMap<SeriesId, FxHashMap<Vec<Value>, u128>>,
}

impl Ratios {
    /// `report` must have all its entries, and no groups yet. A ratio that an earlier stage has
    /// declared stays empty if the profile no longer has its events.
    pub fn of(profile: &Profile, report: &Report) -> Self {
        let columns = profile.meta.columns.iter().enumerate();
        let formulas =
            columns.filter_map(|(at, column)| Some((ColumnId::at(at), formula(column)?)));
        let formulas = Vec::from_iter(formulas);
        if formulas.is_empty() {
            return Self::default();
        }
        let identities = events::identities(profile);
        let parsed = |(column, text)| Some((column, parse(text, profile, &identities).ok()?));
        let ratios = Vec::from_iter(formulas.into_iter().filter_map(parsed));
        let mut periods: FxHashMap<_, FxHashMap<_, u128>> = FxHashMap::default();
        for operand in ratios.iter().flat_map(|(_, operands)| operands) {
            if let Operand::Event(series) = operand {
                periods.extend(series.iter().map(|&id| (id, FxHashMap::default())));
            }
        }
        let levels = report.levels();
        for section in &report.sections {
            for (position, series) in section.series.iter().enumerate() {
                let Some(periods) = periods.get_mut(series) else { continue };
                for (entry, &keys) in section
                    .entries
                    .iter()
                    .flat_map(|entry| levels.iter().map(move |keys| (entry, keys)))
                {
                    *periods.entry(entry.values[..keys].to_vec()).or_default() +=
                        u128::from(entry.costs[position].period);
                }
            }
        }
        let sides = profile.meta.series.iter().map(|series| series.side);
        let series = sides.zip(identities.into_iter().map(|it| it.core_kind)).collect();
        Self { ratios, series, periods }
    }

    /// Sets the ratios of entries or groups whose costs are those of `series`.
    pub fn fill(&self, entries: &mut [Entry], series: &[SeriesId]) {
        if self.ratios.is_empty() {
            return;
        }
        for entry in entries {
            for (column, operands) in &self.ratios {
                for (position, &own) in series.iter().enumerate() {
                    let parts = operands.each_ref().map(|it| self.value(it, entry, position, own));
                    // An earlier perf-sort may have dropped the entry from the other event's table.
                    if parts.contains(&None) && entry.measure(position, *column).is_some() {
                        continue;
                    }
                    let (index, column) = (position as u32, *column);
                    entry.measures.retain(|old| (old.index, old.column) != (index, column));
                    let amount = quotient(&operands[0], parts);
                    entry.measures.extend(amount.map(|amount| Measured { index, column, amount }));
                }
            }
            entry.measures.sort_by_key(|measured| (measured.index, measured.column));
        }
    }

    /// Whether the series `other` is of the same side and kind of core as `own`.
    fn counts_for(&self, other: SeriesId, own: SeriesId) -> bool {
        let [(side, kind), (its_side, its_kind)] = [own, other].map(|id| &self.series[id.index()]);
        its_side == side && (its_kind.is_none() || kind.is_none() || its_kind == kind)
    }

    /// The operand's number for the series `own`, which is at `position` in the entry's costs.
    fn value(&self, of: &Operand, entry: &Entry, position: usize, own: SeriesId) -> Option<f64> {
        match of {
            Operand::Period => Some(entry.costs[position].period as f64),
            Operand::Samples => Some(entry.costs[position].samples as f64),
            Operand::Measure(column) => entry.measure(position, *column).map(Amount::to_f64),
            Operand::Event(series) => {
                let periods = series.iter().filter(|&&id| self.counts_for(id, own));
                let periods = periods.filter_map(|id| self.periods[id].get(&entry.values));
                periods.copied().reduce(|sum, period| sum + period).map(|sum| sum as f64)
            }
        }
    }
}

/// An event that has no sample in the entry counts as zero, whereas a missing measure is unknown.
fn quotient(numerator: &Operand, [above, below]: [Option<f64>; 2]) -> Option<Amount> {
    let above = above.or(matches!(numerator, Operand::Event(_)).then_some(0.0))?;
    below.filter(|&below| below != 0.0).map(|below| Amount::of_real(above / below))
}
