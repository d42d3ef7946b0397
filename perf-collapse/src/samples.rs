//! Reading one run or tick. What depends on a single sample is decided here, as rows are merged
//! on their way in: a raw stream may be far larger than memory.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::str::FromStr;

use hists_core::engine::Merger;
use hists_core::flow::Batch;
use hists_core::model::{
    Amount, ColumnId, ColumnKind, Detail, Id, Measured, Meta, Profile, Row, Rows, Stage,
};
use hists_core::{Error, Result};

use crate::options::Options;

/// The argument of `--where`.
#[derive(Clone)]
pub struct Condition {
    pub name: String,
    /// How a value may compare with `value`.
    pub allowed: &'static [Ordering],
    pub value: String,
}

impl FromStr for Condition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        use Ordering::{Equal, Greater, Less};
        let operators: [(_, &[_]); 5] = [
            ("<=", &[Less, Equal]),
            (">=", &[Greater, Equal]),
            ("<", &[Less]),
            (">", &[Greater]),
            ("=", &[Equal]),
        ];
        let (name, rest) = text.split_at(text.find(['<', '>', '=']).unwrap_or(text.len()));
        let condition = |(operator, allowed)| {
            Some(Self {
                name: name.trim().to_owned(),
                allowed,
                value: rest.strip_prefix(operator)?.trim().to_owned(),
            })
        };
        operators.into_iter().find_map(condition).ok_or("write it like team=web,db or 'bytes>4096'")
    }
}

impl Condition {
    /// The measure that it is about, if it is about one.
    pub fn measure(&self, meta: &Meta) -> Option<ColumnId> {
        let is_measure =
            |column: &ColumnId| matches!(meta.columns[column.index()].kind, ColumnKind::Measure(_));
        meta.column_named(&self.name).filter(is_measure)
    }
}

pub fn cpu_range(text: &str) -> Result<RangeInclusive<i32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range =
        first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or_else(|| "write it like 0,2-3".into())
}

/// The filters on single samples, for the meta of one input.
struct Sieve<'a> {
    cpus: &'a [RangeInclusive<i32>],
    /// For each run, unless any time will do.
    times: Option<Vec<Vec<RangeInclusive<u64>>>>,
    bounds: Vec<(Option<ColumnId>, &'static [Ordering], Amount)>,
}

impl<'a> Sieve<'a> {
    fn new(options: &'a Options, meta: &Meta) -> Result<Self> {
        let gone = |option: &str, what: &str| {
            Error::usage(format!(
                "{option} needs {what}, which an earlier perf-collapse merged away; give it to that stage"
            ))
        };
        if !options.cpu.is_empty() && !meta.detail.cpu {
            return Err(gone("--cpu", "each sample's processor"));
        }
        if options.time.is_some() && meta.detail.time != Some(1) {
            return Err(gone("--time", "each sample's time"));
        }
        let times = options
            .time
            .as_ref()
            .map(|time| meta.runs.iter().map(|run| time.resolve(run.span)).collect());
        let mut bounds = Vec::new();
        for condition in &options.conditions {
            // A script's column is declared only by the first row that has it.
            let undeclared = meta.column_named(&condition.name).is_none()
                && condition.allowed != [Ordering::Equal];
            let measure = condition.measure(meta);
            if measure.is_some() || undeclared {
                bounds.push((
                    measure,
                    condition.allowed,
                    condition.value.parse().map_err(Error::usage)?,
                ));
            }
        }
        Ok(Self { cpus: &options.cpu, times: times.transpose()?, bounds })
    }

    fn is_open(&self) -> bool {
        self.cpus.is_empty() && self.times.is_none() && self.bounds.is_empty()
    }

    fn passes(&self, row: &Row, measures: &[Measured], profile: &Profile) -> bool {
        let in_time = |times: &Vec<Vec<RangeInclusive<u64>>>| {
            let run = profile.tables.threads[row.thread].run.unwrap_or_default();
            times.get(run.index()).into_iter().flatten().any(|range| range.contains(&row.time))
        };
        let within = |&(column, allowed, bound): &(Option<ColumnId>, &[Ordering], Amount)| {
            measures
                .iter()
                .any(|own| Some(own.column) == column && allowed.contains(&own.amount.cmp(&bound)))
        };
        (self.cpus.is_empty() || self.cpus.iter().any(|cpus| cpus.contains(&row.cpu)))
            && self.times.as_ref().is_none_or(in_time)
            && self.bounds.iter().all(within)
    }
}

/// Takes in one run or tick, and merges its rows down to what is wanted.
pub struct Intake<'a> {
    options: &'a Options,
    wanted: Detail,
    merger: Merger,
    /// Rows that an earlier perf-collapse has merged just as far.
    merged: Rows,
}

impl<'a> Intake<'a> {
    pub fn new(options: &'a Options, wanted: Detail) -> Self {
        Self { options, wanted, merger: Merger::default(), merged: Rows::default() }
    }

    pub fn add(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        let (sieve, wanted) = (Sieve::new(self.options, &profile.meta)?, self.wanted);
        let (open, Meta { stage, detail, .. }) = (sieve.is_open(), &profile.meta);
        if open && *stage != Stage::Raw && (detail.cpu, detail.time) == (wanted.cpu, wanted.time) {
            self.merged.extend_from(&batch.rows);
            return Ok(());
        }
        for (row, measures) in batch.rows.iter() {
            if open || sieve.passes(row, measures, profile) {
                let cpu = if wanted.cpu { row.cpu } else { Row::NO_CPU };
                let time = wanted.time.map_or(0, |quantum| row.time - row.time % quantum);
                self.merger.add(&Row { cpu, time, ..*row }, measures, &profile.meta)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, mut profile: Profile) -> Result<Profile> {
        let rest = Batch { rows: std::mem::take(&mut profile.rows), ..Batch::default() };
        if !rest.rows.rows.is_empty() {
            self.add(&profile, &rest)?;
        }
        let (Self { wanted, merger, mut merged, .. }, detail) = (self, &mut profile.meta.detail);
        if let Some((had, _)) =
            detail.time.zip(wanted.time).filter(|(had, quantum)| quantum % had != 0)
        {
            return Err(Error::usage(format!(
                "its times are in slices of {had} ns; give a multiple of that as --time-quantum"
            )));
        }
        (detail.cpu, detail.time) = (detail.cpu && wanted.cpu, detail.time.and(wanted.time));
        let mut rows = merger.finish();
        if rows.rows.len() < merged.rows.len() {
            std::mem::swap(&mut rows, &mut merged);
        }
        rows.extend_from(&merged);
        Ok(Profile { rows, report: None, ..profile })
    }
}
