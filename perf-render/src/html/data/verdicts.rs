//! A diff's verdict on each function, which colours its bars and always agrees with the table.

use hists_core::Result;
use hists_core::engine::{arrange, recollapse};
use hists_core::model::{Profile, StrId};
use hists_core::report::{self, Comparison, Entry, Key, Layout, Method, Report, Section, Value};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::functions::Code;
use crate::diff::comparison;

/// The values of `TREND` in the page's script.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TrendCode {
    #[default]
    None,
    Noise,
    Slower,
    Faster,
}

impl TrendCode {
    pub fn of(compared: Comparison) -> Self {
        match (compared.judged(), comparison::trend(Some(Method::Change), compared)) {
            (Some(report::Verdict::Noise), _) => Self::Noise,
            (Some(report::Verdict::Slower), _) | (None, comparison::Trend::Worse) => Self::Slower,
            (Some(report::Verdict::Faster), _) | (None, comparison::Trend::Better) => Self::Faster,
            _ => Self::None,
        }
    }
}

impl Serialize for TrendCode {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        out.serialize_u8(*self as u8)
    }
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub trend: TrendCode,
    pub words: String,
}

/// Indexed by a function's name, its object, and whether it is inlined. Empty outside a diff.
#[derive(Default)]
pub struct Verdicts(FxHashMap<(StrId, StrId, bool), Verdict>);

impl Verdicts {
    pub fn new(profile: &Profile, report: &Report, section: &Section) -> Result<Self> {
        let Report { query, layout, .. } = report;
        if profile.meta.sides.is_empty() {
            return Ok(Self::default());
        }
        let has_functions = query.keys.contains(&Key::Symbol);
        if layout.method == Some(Method::Change) && has_functions && !layout.is_cut() {
            return Ok(Self::of_table(report, section));
        }
        let mut query = query.clone();
        if !has_functions {
            query.keys.retain(|&key| key == Key::Dso);
            query.keys.push(Key::Symbol);
        }
        let layout = Layout { method: Some(Method::Change), ..Layout::default() };
        let mut judged = Report { layout, ..recollapse(profile, report, &query)? };
        arrange(profile, &mut judged)?;
        let own = judged.sections.iter().find(|own| own.series == section.series);
        Ok(own.map(|own| Self::of_table(&judged, own)).unwrap_or_default())
    }

    /// A function that has several entries gets the verdict of the first that is not noise.
    fn of_table(report: &Report, section: &Section) -> Self {
        let position = report.query.keys.iter().position(|&key| key == Key::Symbol);
        let cost = if report.query.has_children() { "Children" } else { "Self" };
        let judge = |entry: &Entry| {
            let Value::Symbol { name, object, inlined, .. } = *entry.values.get(position?)? else {
                return None;
            };
            let compared = *entry.comparisons.first()?;
            let (verdict, change) =
                (compared.verdict(), comparison::change(compared, &entry.costs[1]));
            let words = format!("the function's {cost}: {verdict}, {change}");
            let trend = TrendCode::of(compared);
            Some(((name, object, inlined), Verdict { trend, words }))
        };
        let mut verdicts: FxHashMap<_, Verdict> = FxHashMap::default();
        let entries = section.entries.iter().filter(|entry| !report.is_group(entry));
        for (function, verdict) in entries.filter_map(judge) {
            let kept = verdicts.entry(function).or_default();
            let has_moved =
                |it: &Verdict| matches!(it.trend, TrendCode::Slower | TrendCode::Faster);
            if kept.trend == TrendCode::None || (has_moved(&verdict) && !has_moved(kept)) {
                *kept = verdict;
            }
        }
        Self(verdicts)
    }

    pub fn of(&self, code: Code) -> Verdict {
        self.0.get(&(code.name, code.object, code.inlined)).cloned().unwrap_or_default()
    }
}
