//! Entries as flat records with named values, for CSV, JSON and Parquet.
//!
//! A record describes one series. An event group therefore gives one list of records for each
//! member, and a diff one for each side after the baseline. The columns do not depend on how many
//! lists there are.

use std::borrow::Cow;

use hists_core::Result;
use hists_core::model::{Amount, ColumnId, Id, Meta, Profile, Scope, Series};
use hists_core::report::*;

use crate::columns::{Column, Ipc, MEANS, NamedColumns};
use crate::options::Options;

/// One value of a record.
pub enum RecordValue<'a> {
    Unknown,
    Text(Cow<'a, str>),
    Whole(u128),
    Real(f64),
    Amount(Amount),
    Flag(bool),
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Own(Field),
    Baseline(Field),
    Comparison(Method),
    Low,
    High,
    Noise,
    Ipc,
    Coverage,
}

impl Content {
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

pub struct RecordColumn {
    pub name: String,
    content: Content,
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
    pub columns: Vec<RecordColumn>,
    /// One for each section, or empty if no column shows IPC.
    ipc: Vec<Ipc>,
}

impl<'a> Records<'a> {
    pub fn new(profile: &'a Profile, report: &'a Report, options: &Options) -> Result<Self> {
        let meta = &profile.meta;
        let mut contents = chosen(meta, report, options)?;
        if !meta.sides.is_empty() {
            let baseline = |content: &Content| match *content {
                Content::Own(field) if !matches!(field, Field::Key(_)) => {
                    Some(Content::Baseline(field))
                }
                _ => None,
            };
            contents.extend(contents.iter().filter_map(baseline).collect::<Vec<_>>());
            contents.extend(report.layout.method.map(Content::Comparison));
            if report.layout.method == Some(Method::Change) {
                contents.extend([Content::Low, Content::High, Content::Noise]);
            }
        }
        let with_ipc = report.sections.iter().filter(|_| contents.contains(&Content::Ipc));
        let ipc =
            with_ipc.map(|section| Ipc::new(profile, report, section)).collect::<Result<_>>()?;
        let columns =
            contents.into_iter().map(|content| RecordColumn { name: content.name(meta), content });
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
    ) -> impl Iterator<Item = (&RecordColumn, Option<RecordValue<'a>>)> {
        let comparison = list.position.checked_sub(1).and_then(|side| entry.comparisons.get(side));
        let interval = comparison.and_then(|comparison| comparison.interval);
        let real =
            |number: Option<f64>| Some(number.map_or(RecordValue::Unknown, RecordValue::Real));
        let ipc =
            self.ipc.get(list.index).filter(|_| list.position == 0).and_then(|ipc| ipc.of(entry));
        self.columns.iter().map(move |column| {
            let value = match column.content {
                Content::Own(field) => self.field(field, entry, list.position, wholes),
                Content::Baseline(field) => self.field(field, entry, 0, wholes),
                Content::Comparison(_) => real(comparison.and_then(|comparison| comparison.value)),
                Content::Low => real(interval.map(|(low, _)| low)),
                Content::High => real(interval.and_then(|(_, high)| high)),
                Content::Ipc => real(ipc.map(|(ipc, _)| ipc)),
                Content::Coverage => real(ipc.map(|(_, coverage)| coverage)),
                Content::Noise => Some(match comparison.filter(|_| interval.is_some()) {
                    Some(comparison) => RecordValue::Flag(comparison.is_noise()),
                    None => RecordValue::Unknown,
                }),
            };
            (column, value)
        })
    }

    fn field(
        &self,
        field: Field,
        entry: &'a Entry,
        position: usize,
        wholes: &[Cost],
    ) -> Option<RecordValue<'a>> {
        let (cost, whole) = (&entry.costs[position], &wholes[position]);
        Some(match field {
            Field::Overhead => RecordValue::Real(percent(cost.period, whole.period)),
            Field::Children if !self.report.query.has_children() => RecordValue::Unknown,
            Field::Children => RecordValue::Real(percent(cost.children, whole.children)),
            Field::Sys => RecordValue::Real(percent(cost.kernel, whole.period)),
            Field::Usr => RecordValue::Real(percent(cost.user, whole.period)),
            Field::Samples => RecordValue::Whole(cost.samples.into()),
            Field::Period => RecordValue::Whole(cost.period.into()),
            Field::Measure(id) => match entry.measure(position, id) {
                Some(sum) if MEANS.contains(&field.name(&self.profile.meta)) => {
                    RecordValue::Real(sum.to_f64() / cost.samples.max(1) as f64)
                }
                amount => amount.map_or(RecordValue::Unknown, RecordValue::Amount),
            },
            Field::Key(key) => {
                key_datum(self.report.cells(self.profile, entry).find(|cell| cell.key == key)?)
            }
        })
    }
}

/// The keys and all the usual numbers or, with `-F`, its columns followed by the keys, as in perf.
fn chosen(meta: &Meta, report: &Report, options: &Options) -> Result<Vec<Content>> {
    let keys = &report.query.keys;
    let NamedColumns { columns: named, added } = NamedColumns::of_entries(options, meta, keys)?;
    let keys = keys.iter().map(|&key| Field::Key(key));
    let is_measure = |id: &ColumnId| {
        let column = &meta.columns[id.index()];
        matches!(column.scope, Scope::Measure(_)) && !column.is_internal()
    };
    let measures = (0..meta.columns.len()).map(ColumnId::at).filter(is_measure).map(Field::Measure);
    let usual =
        keys.clone().chain([Field::Overhead, Field::Children, Field::Samples, Field::Period]);
    let usual = usual.chain(measures).filter(|_| added).map(Content::Own);
    let named = named.into_iter().filter_map(|column| match column {
        // Latency is a series, and so has records of its own.
        Column::Field(field) | Column::Latency(field) => Some(Content::Own(field)),
        Column::Ipc => Some(Content::Ipc),
        Column::Coverage => Some(Content::Coverage),
        _ => None,
    });
    let mut contents = Vec::new();
    for content in usual.chain(named).chain(options.asked_fields().chain(keys).map(Content::Own)) {
        if !contents.contains(&content) {
            contents.push(content);
        }
    }
    Ok(contents)
}

fn key_datum(cell: Cell<'_>) -> RecordValue<'_> {
    match (cell.value, cell.name()) {
        (_, name) if name.is_empty() => RecordValue::Unknown,
        (Value::Flag(flag), _) => RecordValue::Flag(flag),
        (Value::Number(time), _) if cell.key == Key::Time => RecordValue::Real(time as f64 / 1e9),
        (Value::Number(_), name) => {
            name.parse().map_or(RecordValue::Text(name), RecordValue::Whole)
        }
        (_, name) => RecordValue::Text(name),
    }
}

/// Formats a number with six decimals, as perf does for times and ratios, without trailing zeros.
pub fn decimal(number: f64) -> String {
    match format!("{number:.6}").trim_end_matches('0').trim_end_matches('.') {
        "-0" => "0".to_owned(),
        text => text.to_owned(),
    }
}
