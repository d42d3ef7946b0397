//! A diff's verdicts on the call paths of its first entries, for a page whose stacks have gaps.
//!
//! A page with whole stacks works out these verdicts itself, for any selection. Gaps would make its
//! results wrong, so a page with gaps shows the verdicts from here, which are for the whole
//! profile.

use std::collections::VecDeque;

use hists_core::Result;
use hists_core::model::Id;
use hists_core::report::Entry;
use serde::Serialize;

use super::cells::CellId;
use super::functions::FunctionId;
use super::stacks::Stacks;
use super::verdicts::TrendCode;
use crate::calls::{Calls, Direction};
use crate::diff::comparison;
use crate::options::Options;

/// How many entries are explained, and how many calls in each direction each gets.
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
}

#[derive(Serialize)]
struct JudgedCall {
    parent: Option<usize>,
    site: FunctionId,
    cells: [String; 4],
    trend: TrendCode,
}

pub fn of_section(stacks: &mut Stacks<'_>, options: &Options) -> Result<Vec<Explanation>> {
    let Stacks { profile, report, section, .. } = *stacks;
    if !stacks.is_diff() {
        return Ok(Vec::new());
    }
    let calls = Calls::new(profile, report, section, options);
    let entries = section.entries.iter().filter(|entry| !report.is_group(entry));
    let explain = |entry| {
        let (context, place) = stacks.context_and_place(entry);
        let judge = |direction| match &calls {
            Some(calls) => judge_calls(stacks, calls, entry, direction),
            None => Ok(Vec::new()),
        };
        let (callers, callees) = (judge(Direction::Callers)?, judge(Direction::Callees)?);
        Ok(Explanation { context, place, callers, callees })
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
