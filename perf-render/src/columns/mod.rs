//! Chooses a table's columns and formats each cell. Padding is left to the output that draws them.
//!
//! A column of numbers has one *part* for each series of the section, such as each event of a
//! group.

mod ipc;
mod kind;
mod latency;
mod named;

use std::fmt::Write;

use hists_core::durations::{NANOSECONDS, SPANS, Statistic};
use hists_core::engine::ratios;
use hists_core::events::latency::is_series as is_latency_series;
use hists_core::keys::PART_OF_PERIOD;
use hists_core::model::{Amount, ColumnId, Id, Merge, Profile, Scope};
use hists_core::report::{Cost, Entry, Field, Key, Method, Report, Section, Value, percent};
use hists_core::text::printable;
use hists_core::{Result, units};

pub use self::ipc::Ipc;
pub use self::kind::Column;
pub use self::named::{NamedColumns, narrow_default_keys};
use crate::diff::comparison;
use crate::options::Options;

/// The measures that perf shows as a mean per sample. The stream carries their sums.
pub const MEANS: [&str; 3] = ["weight1", "weight2", "weight3"];

/// The columns of one section.
pub struct Columns<'a> {
    pub profile: &'a Profile,
    pub report: &'a Report,
    pub section: &'a Section,
    pub list: Vec<Column>,
    ipc: Option<Ipc>,
    /// The ratios of two events, which are the same for all events of a group.
    ratios_of_events: Vec<ColumnId>,
}

impl<'a> Columns<'a> {
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        options: &Options,
    ) -> Result<Self> {
        let (meta, keys) = (&profile.meta, &report.query.keys);
        let NamedColumns { columns: named, added } = NamedColumns::of_entries(options, meta, keys)?;
        let mut wanted =
            if added { default_numbers(profile, report, section) } else { named.clone() };
        let defaults = if added { wanted.len() } else { 0 };
        wanted.extend(options.asked_fields().map(Column::Field));
        if added {
            wanted.extend(
                default_measures(profile).map(|column| Column::Field(Field::Measure(column))),
            );
        }
        wanted.extend(named.iter().filter(|column| column.key().is_none()));
        let own_keys = keys
            .iter()
            .enumerate()
            .filter(|&(at, &key)| !is_of_other_event(key, at, section, profile));
        wanted.extend(own_keys.map(|(_, &key)| Column::Field(Field::Key(key))));
        let (positions, mut list) = (latency::Positions::new(section, meta), Vec::new());
        let split = |(at, column)| positions.split(column, at < defaults);
        for column in wanted.into_iter().enumerate().flat_map(split) {
            if !list.contains(&column) {
                list.push(column);
            }
        }
        let ipc =
            list.contains(&Column::Ipc).then(|| Ipc::new(profile, report, section)).transpose()?;
        Ok(Self {
            profile,
            report,
            section,
            list,
            ipc,
            ratios_of_events: ratios::of_events(profile),
        })
    }

    /// How many values a column has in each line: one for each series, or just one.
    pub fn parts(&self, column: Column) -> usize {
        if let Column::Field(Field::Measure(column)) = column
            && self.ratios_of_events.contains(&column)
            && self.profile.meta.sides.is_empty()
        {
            1
        } else if matches!(column, Column::Field(_) | Column::Quantity | Column::Calls)
            && column.key().is_none()
        {
            self.section.series.len()
        } else {
            1
        }
    }

    pub fn title(&self, column: Column) -> String {
        let meta = &self.profile.meta;
        let of_side = |title: &str, side| match self.section.series.len() {
            2 => title.to_owned(),
            _ => format!("{title}/{side}"),
        };
        let title = match column {
            Column::Part(_, at) if is_latency_series(meta, self.section.series[at]) => "Latency",
            Column::Part(field, _) => return self.title(Column::Field(field)),
            Column::Latency(_) => "Latency",
            Column::Field(Field::Overhead) if self.report.query.has_children() => "Self",
            Column::Field(Field::Overhead) => "Overhead",
            Column::Field(Field::Children) => "Children",
            Column::Field(Field::Sys) => "sys",
            Column::Field(Field::Usr) => "usr",
            Column::Field(Field::Samples) => "Samples",
            Column::Field(Field::Period) => "Period",
            Column::Field(Field::Measure(column)) => &meta.columns[column.index()].title,
            Column::Field(Field::Key(key)) => key.title(meta),
            Column::Baseline => return of_side("Baseline", 0),
            Column::Compared(side) => return of_side(comparison::title(self.method()), side),
            Column::Interval(side) => return of_side("Interval", side),
            Column::Verdict(side) => return of_side("Verdict", side),
            Column::Quantity if self.unit(0) == Some(NANOSECONDS) => "Time",
            Column::Quantity => "Size",
            Column::Calls => "Calls",
            Column::Ipc => "IPC",
            Column::Coverage => "IPC Coverage",
        };
        printable(title).into_owned()
    }

    /// A column's value in percent, if it is a share of `whole`, for the series at `part`.
    pub fn share(&self, column: Column, entry: &Entry, whole: &[Cost], part: usize) -> Option<f64> {
        let (column, part) = column.resolve(part);
        let (cost, whole) = (&entry.costs[part], &whole[part]);
        Some(match column {
            Column::Field(Field::Measure(id))
                if self.profile.column_unit(id) == Some(PART_OF_PERIOD) =>
            {
                percent(entry.measure(part, id).and_then(Amount::to_u64).unwrap_or(0), whole.period)
            }
            Column::Field(Field::Overhead) => percent(cost.period, whole.period),
            Column::Field(Field::Sys) => percent(cost.kernel, whole.period),
            Column::Field(Field::Usr) => percent(cost.user, whole.period),
            Column::Field(Field::Children) | Column::Baseline => {
                percent(cost.children, whole.children)
            }
            _ => return None,
        })
    }

    /// Appends a cell's text, escaped for a terminal. A key that a group lacks appends nothing.
    pub fn text(
        &self,
        out: &mut String,
        column: Column,
        entry: &Entry,
        whole: &[Cost],
        part: usize,
    ) {
        let (column, part) = column.resolve(part);
        let cost = &entry.costs[part];
        let compared = |side: usize| entry.comparisons.get(side - 1).copied().unwrap_or_default();
        let ipc = || self.ipc.as_ref().and_then(|ipc| ipc.of(entry));
        // Writing to a string cannot fail.
        let _ = match (column, self.share(column, entry, whole, part)) {
            (Column::Baseline, _) if cost.children_samples == 0 && cost.children == 0 => Ok(()),
            // Most lines of a long table round to zero, and formatting a float for each makes the
            // report about 5% slower.
            (_, Some(..0.005)) => out.write_str("0.00%"),
            (_, Some(share)) => write!(out, "{share:.2}%"),
            (Column::Field(Field::Samples), _) => write!(out, "{}", cost.samples),
            (Column::Field(Field::Period), _) => quantity(out, cost.period.into(), self.unit(part)),
            (Column::Quantity, _) => quantity(out, cost.children.into(), self.unit(part)),
            (Column::Calls, _) => write!(out, "{}", cost.children_samples),
            (Column::Field(Field::Measure(column)), _) => match entry.measure(part, column) {
                Some(sum) if self.is_mean(column) => {
                    write!(out, "{:.1}", sum.to_f64() / cost.samples.max(1) as f64)
                }
                Some(ratio)
                    if ratios::formula(&self.profile.meta.columns[column.index()]).is_some() =>
                {
                    write!(out, "{:.*}", decimals_of_ratio(ratio.to_f64()), ratio.to_f64())
                }
                Some(amount) => quantity(out, amount, self.profile.column_unit(column)),
                None => out.write_str("-"),
            },
            (Column::Field(Field::Key(key)), _) => {
                let start = out.len();
                let cell = self.report.cells(self.profile, entry).find(|cell| cell.key == key);
                let written = cell.map_or(Ok(()), |cell| cell.write(out));
                if let std::borrow::Cow::Owned(escaped) = printable(&out[start..]) {
                    out.replace_range(start.., &escaped);
                }
                written
            }
            (Column::Compared(side), _) => out.write_str(&comparison::result(
                self.method(),
                compared(side),
                &entry.costs[side],
            )),
            (Column::Interval(side), _) => out.write_str(&compared(side).interval_text()),
            (Column::Verdict(side), _) => out.write_str(compared(side).verdict()),
            (Column::Ipc, _) if let Some((ipc, _)) = ipc() => write!(out, "{ipc:.2}"),
            (Column::Coverage, _) if let Some((_, coverage)) = ipc() => {
                write!(out, "{coverage:.1}%")
            }
            _ => out.write_str("-"),
        };
    }

    /// Whether a measure is shown divided by the entry's samples.
    pub fn is_mean(&self, column: ColumnId) -> bool {
        let column = &self.profile.meta.columns[column.index()];
        column.scope == Scope::Measure(Merge::Sum) && MEANS.contains(&column.name.as_str())
    }

    fn unit(&self, part: usize) -> Option<&str> {
        self.profile.unit(self.section.series[part])
    }

    fn method(&self) -> Method {
        self.report.layout.method.unwrap_or(Method::DeltaAbs)
    }
}

/// Two decimals, or as many as it takes to show two digits of a small ratio such as a miss rate.
fn decimals_of_ratio(ratio: f64) -> usize {
    if ratio == 0.0 { 2 } else { (1.0 - ratio.abs().log10().floor()).max(2.0) as usize }
}

fn quantity(out: &mut String, amount: Amount, unit: Option<&str>) -> std::fmt::Result {
    match unit.and_then(|unit| units::readable(amount.to_f64(), unit)) {
        Some(text) => out.write_str(&text),
        None => write!(out, "{amount}"),
    }
}

fn default_numbers(profile: &Profile, report: &Report, section: &Section) -> Vec<Column> {
    let mut columns = default_shares(profile, report, section);
    // When the user selects a time without samples, the browser's section has no series.
    let Some(&first) = section.series.first() else { return columns };
    let has_multiples = |unit| units::readable(0.0, unit).is_some();
    if profile.meta.sides.is_empty() && profile.unit(first).is_some_and(has_multiples) {
        columns.push(Column::Quantity);
        columns
            .extend((profile.meta.series[first.index()].event == SPANS).then_some(Column::Calls));
    }
    columns
}

fn default_shares(profile: &Profile, report: &Report, section: &Section) -> Vec<Column> {
    match report.layout.method.filter(|_| !profile.meta.sides.is_empty()) {
        Some(method) => {
            let each = if method == Method::Change { 3 } else { 1 };
            let of_side =
                |side| [Column::Compared(side), Column::Interval(side), Column::Verdict(side)];
            let compared =
                (1..section.series.len()).flat_map(|side| of_side(side).into_iter().take(each));
            [Column::Baseline].into_iter().chain(compared).collect()
        }
        None if report.query.has_children() => {
            vec![Column::Field(Field::Children), Column::Field(Field::Overhead)]
        }
        None => vec![Column::Field(Field::Overhead)],
    }
}

/// The measures that are shown by default. A script adds a measure so that it is seen, whereas perf
/// shows its own weights only on request.
fn default_measures(profile: &Profile) -> impl Iterator<Item = ColumnId> {
    let mut columns: Vec<_> = profile.meta.columns.iter().enumerate().collect();
    columns.sort_by_key(|(_, column)| Statistic::of(column).map(Statistic::rank));
    columns
        .into_iter()
        .filter(|(_, column)| {
            matches!(column.scope, Scope::Measure(_))
                && !column.is_internal()
                && !MEANS.contains(&column.name.as_str())
        })
        .map(|(index, _)| ColumnId::at(index))
}

/// Whether the key at `position` is a field of a tracepoint that belongs to another table. As in
/// perf, such a column is left out.
fn is_of_other_event(key: Key, position: usize, section: &Section, profile: &Profile) -> bool {
    let name = key.name(&profile.meta);
    let has_it = |fields: &Vec<String>| fields.iter().any(|it| it == name);
    let lacks_it =
        |entry: &Entry| entry.values.get(position).is_none_or(|it| *it == Value::Missing);
    profile.meta.tracepoints.values().any(has_it) && section.entries.iter().all(lacks_it)
}
