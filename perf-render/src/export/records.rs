//! Entries as flat records with named values, for CSV, JSON and Parquet.
//!
//! A record describes one series. An event group therefore gives one list of records for each
//! member, and a diff one for each side after the baseline. The columns do not depend on how many
//! lists there are.

use std::borrow::Cow;

use hists_core::Result;
use hists_core::model::{Amount, ColumnId, ColumnKind, Id, Meta, Profile, Series};
use hists_core::report::*;

use crate::column;
use crate::columns::MEANS;
use crate::fields::Fields;
use crate::ipc::Ipc;
use crate::options::Options;

/// One value of a record.
pub enum Datum<'a> {
    Unknown,
    Text(Cow<'a, str>),
    Whole(u128),
    Real(f64),
    Amount(Amount),
    Flag(bool),
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Own(Field),
    Baseline(Field),
    Comparison(Method),
    Low,
    High,
    Noise,
    Ipc,
    Coverage,
}

impl Source {
    fn name(self, meta: &Meta) -> String {
        match self {
            Self::Own(Field::Key(Key::Column(id))) if meta.built_in_column("event") == Some(id) => {
                "event"
            }
            Self::Own(field) => field.name(meta),
            Self::Baseline(field) => return format!("baseline_{}", field.name(meta)),
            Self::Comparison(method) => method.name(),
            Self::Low => "change_low",
            Self::High => "change_high",
            Self::Noise => "noise",
            Self::Ipc => "ipc",
            Self::Coverage => "ipc_coverage",
        }
        .to_owned()
    }
}

pub struct Column {
    pub name: String,
    source: Source,
}

/// One series of one section.
#[derive(Clone, Copy)]
pub struct List<'a> {
    pub section: &'a Section,
    /// The position of the section in the report.
    index: usize,
    /// The position of the series in the section.
    pub position: usize,
    pub series: &'a Series,
}

pub struct Records<'a> {
    pub profile: &'a Profile,
    pub report: &'a Report,
    pub columns: Vec<Column>,
    /// One for each section, or empty if no column shows IPC.
    ipc: Vec<Ipc>,
}

impl<'a> Records<'a> {
    pub fn new(profile: &'a Profile, report: &'a Report, options: &Options) -> Result<Self> {
        let meta = &profile.meta;
        let mut sources = chosen(meta, report, options)?;
        if !meta.sides.is_empty() {
            let baseline = |source: &Source| match *source {
                Source::Own(field) if !matches!(field, Field::Key(_)) => {
                    Some(Source::Baseline(field))
                }
                _ => None,
            };
            sources.extend(sources.iter().filter_map(baseline).collect::<Vec<_>>());
            sources.extend(report.layout.method.map(Source::Comparison));
            if report.layout.method == Some(Method::Change) {
                sources.extend([Source::Low, Source::High, Source::Noise]);
            }
        }
        let with_ipc = report.sections.iter().filter(|_| sources.contains(&Source::Ipc));
        let ipc =
            with_ipc.map(|section| Ipc::new(profile, report, section)).collect::<Result<_>>()?;
        let columns = sources.into_iter().map(|source| Column { name: source.name(meta), source });
        Ok(Self { profile, report, columns: columns.collect(), ipc })
    }

    pub fn lists(&self) -> impl Iterator<Item = List<'a>> {
        let meta = &self.profile.meta;
        self.report.sections.iter().enumerate().flat_map(move |(index, section)| {
            let baseline = usize::from(!meta.sides.is_empty() && section.series.len() > 1);
            let series = section.series.iter().enumerate().skip(baseline);
            series.map(move |(position, id)| List {
                section,
                index,
                position,
                series: &meta.series[id.index()],
            })
        })
    }

    /// The name of a list's side, in a diff.
    pub fn side(&self, list: List) -> Option<&'a str> {
        self.profile.meta.sides.get(list.series.side as usize).map(String::as_str)
    }

    /// A value for each column. It is `None` for the keys that a group does not have.
    pub fn record(
        &self,
        list: List<'a>,
        entry: &'a Entry,
        wholes: &'a [Cost],
    ) -> impl Iterator<Item = (&Column, Option<Datum<'a>>)> {
        let comparison = list.position.checked_sub(1).and_then(|side| entry.comparisons.get(side));
        let interval = comparison.and_then(|comparison| comparison.interval);
        let real = |number: Option<f64>| Some(number.map_or(Datum::Unknown, Datum::Real));
        let ipc =
            self.ipc.get(list.index).filter(|_| list.position == 0).and_then(|ipc| ipc.of(entry));
        self.columns.iter().map(move |column| {
            let datum = match column.source {
                Source::Own(field) => self.field(field, entry, list.position, wholes),
                Source::Baseline(field) => self.field(field, entry, 0, wholes),
                Source::Comparison(_) => real(comparison.and_then(|comparison| comparison.value)),
                Source::Low => real(interval.map(|(low, _)| low)),
                Source::High => real(interval.and_then(|(_, high)| high)),
                Source::Ipc => real(ipc.map(|(ipc, _)| ipc)),
                Source::Coverage => real(ipc.map(|(_, coverage)| coverage)),
                Source::Noise => Some(match comparison.filter(|_| interval.is_some()) {
                    Some(comparison) => Datum::Flag(comparison.is_noise()),
                    None => Datum::Unknown,
                }),
            };
            (column, datum)
        })
    }

    fn field(
        &self,
        field: Field,
        entry: &'a Entry,
        position: usize,
        wholes: &[Cost],
    ) -> Option<Datum<'a>> {
        let (cost, whole) = (&entry.costs[position], &wholes[position]);
        Some(match field {
            Field::Overhead => Datum::Real(percent(cost.period, whole.period)),
            Field::Children if !self.report.query.has_children() => Datum::Unknown,
            Field::Children => Datum::Real(percent(cost.children, whole.children)),
            Field::Sys => Datum::Real(percent(cost.kernel, whole.period)),
            Field::Usr => Datum::Real(percent(cost.user, whole.period)),
            Field::Samples => Datum::Whole(cost.samples.into()),
            Field::Period => Datum::Whole(cost.period.into()),
            Field::Measure(id) => match entry.measure(position, id) {
                Some(sum) if MEANS.contains(&field.name(&self.profile.meta)) => {
                    Datum::Real(sum.to_f64() / cost.samples.max(1) as f64)
                }
                amount => amount.map_or(Datum::Unknown, Datum::Amount),
            },
            Field::Key(key) => {
                key_datum(self.report.cells(self.profile, entry).find(|cell| cell.key == key)?)
            }
        })
    }
}

/// The keys and all the usual numbers or, with `-F`, its columns followed by the keys, as in perf.
fn chosen(meta: &Meta, report: &Report, options: &Options) -> Result<Vec<Source>> {
    let keys = &report.query.keys;
    let Fields { columns: named, added } = Fields::of_entries(options, meta, keys)?;
    let keys = keys.iter().map(|&key| Field::Key(key));
    let is_measure = |id: &ColumnId| {
        let column = &meta.columns[id.index()];
        matches!(column.kind, ColumnKind::Measure(_)) && !column.is_internal()
    };
    let measures = (0..meta.columns.len()).map(ColumnId::at).filter(is_measure).map(Field::Measure);
    let usual =
        keys.clone().chain([Field::Overhead, Field::Children, Field::Samples, Field::Period]);
    let usual = usual.chain(measures).filter(|_| added).map(Source::Own);
    let named = named.into_iter().filter_map(|column| match column {
        column::Column::Field(field) => Some(Source::Own(field)),
        column::Column::Ipc => Some(Source::Ipc),
        column::Column::Coverage => Some(Source::Coverage),
        _ => None,
    });
    let mut sources = Vec::new();
    for source in usual.chain(named).chain(options.asked_fields().chain(keys).map(Source::Own)) {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    Ok(sources)
}

fn key_datum(cell: Cell<'_>) -> Datum<'_> {
    match (cell.value, cell.name()) {
        (_, name) if name.is_empty() => Datum::Unknown,
        (Value::Flag(flag), _) => Datum::Flag(flag),
        (Value::Number(time), _) if cell.key == Key::Time => Datum::Real(time as f64 / 1e9),
        (Value::Number(_), name) => name.parse().map_or(Datum::Text(name), Datum::Whole),
        (_, name) => Datum::Text(name),
    }
}

/// Formats a number with six decimals, as perf does for times and ratios, without trailing zeros.
pub fn decimal(number: f64) -> String {
    match format!("{number:.6}").trim_end_matches('0').trim_end_matches('.') {
        "-0" => "0".to_owned(),
        text => text.to_owned(),
    }
}
