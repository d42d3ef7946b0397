//! A diff's verdicts on the call paths and source lines of its first entries. The page can add up
//! the cost of any path, but cannot compute intervals, so these are computed in advance.

use std::collections::VecDeque;

use hists_core::Result;
use hists_core::engine::diff::LineChanges;
use hists_core::model::Id;
use hists_core::report::{Entry, Method, Value};
use serde::Serialize;

use super::cells::CellId;
use super::functions::FunctionId;
use super::stacks::Stacks;
use super::verdicts::TrendCode;
use crate::calls::{Calls, Direction};
use crate::diff::comparison;
use crate::options::Options;

/// How many entries are explained, and how many calls in each direction, or lines, each gets.
const ENTRIES: usize = 100;
const CALLS: usize = 100;
/// A call with less than `1 / SMALLEST_CALL` of its entry's cost gets no verdict.
const SMALLEST_CALL: u64 = 200;

#[derive(Serialize)]
pub struct Explanation {
    context: CellId,
    place: CellId,
    callers: Vec<JudgedCall>,
    callees: Vec<JudgedCall>,
    lines: Vec<JudgedLine>,
}

#[derive(Serialize)]
struct JudgedCall {
    parent: Option<usize>,
    site: FunctionId,
    cells: [String; 4],
    trend: TrendCode,
}

#[derive(Serialize)]
struct JudgedLine {
    name: String,
    cells: [String; 4],
    trend: TrendCode,
}

pub fn of_section(stacks: &mut Stacks<'_>, options: &Options) -> Result<Vec<Explanation>> {
    let Stacks { profile, report, section, .. } = *stacks;
    if !stacks.is_diff() {
        return Ok(Vec::new());
    }
    let calls = Calls::new(profile, report, section, options);
    let changes = LineChanges::new(profile, report)?;
    let entries = section.entries.iter().filter(|entry| !report.is_group(entry));
    let explain = |entry| {
        let (context, place) = stacks.context_and_place(entry);
        let judge = |direction| match &calls {
            Some(calls) => judge_calls(stacks, calls, entry, direction),
            None => Ok(Vec::new()),
        };
        let (callers, callees) = (judge(Direction::Callers)?, judge(Direction::Callees)?);
        let lines = changes.iter().flat_map(|changes| changes.of(section, entry)).take(CALLS);
        let lines = lines.filter_map(|line| judge_line(stacks, line)).collect();
        Ok(Explanation { context, place, callers, callees, lines })
    };
    entries.take(ENTRIES).map(explain).collect()
}

/// Visits the paths breadth first, with siblings ordered by their change.
fn judge_calls(
    stacks: &Stacks<'_>,
    calls: &Calls<'_>,
    entry: &Entry,
    direction: Direction,
) -> Result<Vec<JudgedCall>> {
    let mut judged = Vec::new();
    let mut ahead = VecDeque::from([(None, calls.first(entry, direction)?)]);
    while let Some((parent, paths)) = ahead.pop_front() {
        for path in paths.iter().filter(|path| calls.is_significant(path, entry, SMALLEST_CALL)) {
            if judged.len() == CALLS {
                return Ok(judged);
            }
            ahead.push_back((Some(judged.len()), calls.next(path)));
            judged.push(JudgedCall {
                parent,
                site: stacks.frames.list[stacks.frames.at(path.location).index()].site,
                cells: comparison::path_cells(path, stacks.drawn),
                trend: TrendCode::of(path.comparisons[0]),
            });
        }
    }
    Ok(judged)
}

/// As for a path, both costs are means per run, as percentages of the baseline's total.
fn judge_line(stacks: &Stacks<'_>, line: &Entry) -> Option<JudgedLine> {
    let Value::Text(name) = *line.values.last()? else { return None };
    let compared = *line.comparisons.first()?;
    let total = stacks.section.totals[0].period.max(1) as f64 / stacks.runs(0) as f64;
    let share = |part: usize| {
        format!(
            "{:.2}%",
            100.0 * line.costs[part].children as f64 / stacks.runs(part) as f64 / total
        )
    };
    let change = comparison::result(Method::Change, compared, &line.costs[stacks.drawn]);
    Some(JudgedLine {
        name: stacks.profile.tables.strings[name].clone(),
        cells: [share(0), share(stacks.drawn), change, comparison::verdict(compared).into()],
        trend: TrendCode::of(compared),
    })
}
